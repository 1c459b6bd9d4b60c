//! What lasts from frame to frame: history planes and the scene.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::background::{cells_of, write_bright_matte};
use super::parity::every_engine;
use super::*;
use crate::error::{Error, Result};
use crate::frame::PixelFormat::*;
use crate::plan::reference::Stream;
use crate::plan::{
    FilterKey, NewObserver, Observer, Op, Picture, Question, Sight, Subject, Values,
};

/// A plan of `before`, and then of a filter called `name` whose ops `lower` adds.
fn plan_with(
    input: Layout,
    before: &str,
    name: &'static str,
    lower: impl FnOnce(&mut Graph, Picture) -> Picture,
) -> Arc<Plan> {
    let mut graph = Graph::new(input);
    let picture = before.parse::<Chain>().unwrap().lower(&mut graph).unwrap();
    graph.begin_filter(FilterKey {
        name,
        occurrence: 0,
    });
    let picture = lower(&mut graph, picture);
    let product = graph.pack(&picture);
    Arc::new(graph.finish(&[product]))
}

/// Its result is the mean of the frame and its own last result.
fn add_trail(graph: &mut Graph, picture: Picture) -> Picture {
    picture.map(|_, plane| {
        graph.with_history(plane, |graph, earlier| {
            let mean = graph.mix(&[(earlier, 0.5), (plane, 0.5)], 0.0);
            (mean, mean)
        })
    })
}

/// Its result is the frame before.
fn add_delay(graph: &mut Graph, picture: Picture) -> Picture {
    picture.map(|_, plane| graph.with_history(plane, |_, earlier| (earlier, plane)))
}

fn flat(input: Layout, level: u8) -> Arc<Frame> {
    frame(input, &vec![level; input.frame_bytes()])
}

/// Counts its looks, and its mask depends on that count, so a look too many shows in every later frame.
struct Counting {
    own_looks: u8,
    all_looks: Arc<AtomicUsize>,
}

impl Observer for Counting {
    fn observe(
        &mut self,
        sight: Sight,
        _: &[Question],
        cells: &mut Frame,
        _: &mut Values,
    ) -> Result<()> {
        self.own_looks += 1;
        self.all_looks.fetch_add(1, SeqCst);
        let shifted: Vec<u8> = cells_of(sight)
            .iter()
            .map(|byte| byte.wrapping_add(self.own_looks.wrapping_mul(37)))
            .collect();
        write_bright_matte(shifted, cells);
        Ok(())
    }
}

fn counting() -> (Arc<NewObserver>, Arc<AtomicUsize>) {
    let looks = Arc::new(AtomicUsize::new(0));
    let all_looks = looks.clone();
    let new_observer: Arc<NewObserver> = Arc::new(move || {
        Box::new(Counting {
            own_looks: 0,
            all_looks: all_looks.clone(),
        })
    });
    (new_observer, looks)
}

fn add_room_blur(
    graph: &mut Graph,
    mut picture: Picture,
    new_observer: &Arc<NewObserver>,
) -> Picture {
    let matte = graph.matte(&mut picture, new_observer, Subject::People);
    let room = graph.blur_room(&picture, matte, 4.0);
    graph.compose(picture, matte, &room)
}

#[test]
fn history_advances_once_a_frame_and_outlasts_a_change_that_keeps_its_filter() {
    let input = layout(5, 3, Gray);
    let trail = plan_with(input, "none", "trail", add_trail);
    let mirrored_trail = plan_with(input, "mirror,blur=1", "trail", add_trail);
    let smaller_trail = plan_with(input, "crop=2x2", "trail", add_trail);
    let delay = plan_with(input, "none", "delay", add_delay);
    let plain = plan(input, "none", &[Gray]);
    for mut engine in every_engine() {
        // Each step has a plan, the level of its input and the level of its result.
        let steps = [
            (&trail, 200, 200),
            (&trail, 0, 100),
            (&mirrored_trail, 0, 50),
            (&trail, 10, 30),
            // It starts afresh after a frame without the filter, at another size, and for another filter.
            (&plain, 70, 70),
            (&trail, 80, 80),
            (&smaller_trail, 20, 20),
            (&trail, 90, 90),
            (&delay, 1, 1),
            (&delay, 2, 1),
            (&delay, 3, 2),
        ];
        for (step, (plan, level, expected)) in steps.into_iter().enumerate() {
            let result = run(&mut engine, plan, &flat(input, level)).remove(0);
            assert_eq!(result[0], expected, "step {step} on {:?}", engine.current());
        }
    }
}

#[test]
fn history_gives_the_same_bytes_on_every_back_end() {
    let mut random = fastrand::Rng::with_seed(5);
    for input in [
        layout(1283, 721, Yuv420p),
        layout(33, 7, Yuyv422),
        layout(1, 1, Rgba),
    ] {
        let plan = plan_with(input, "blur=1", "both", |graph, picture| {
            let trailed = add_trail(graph, picture);
            add_delay(graph, trailed)
        });
        let mut engines = every_engine();
        let mut stream = Stream::default();
        for _ in 0..4 {
            let frame = noise(input, &mut random);
            let expected = stream.run(&plan, &plan.values, &frame);
            for engine in &mut engines {
                assert!(
                    run(engine, &plan, &frame) == expected,
                    "{:?}: {input}",
                    engine.current()
                );
            }
        }
    }
}

/// The ways in which the CPU comes to redo frames that a GPU had begun.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Error,
    Hang,
}

/// Each frame's results. OpenCL finishes two frames, and has as many as it can take in flight at the fault.
pub fn run_with_fault(plan: &Arc<Plan>, frames: &[Arc<Frame>], fault: Fault) -> Vec<Vec<Vec<u8>>> {
    let mut engine = opencl_engine();
    let mut results: Vec<_> = frames[..2]
        .iter()
        .map(|frame| run(&mut engine, plan, frame))
        .collect();
    let time_of_third = engine.frame_time;
    let mut in_flight = 0;
    while engine.has_room() {
        engine.submit(plan, &plan.values, frames[2 + in_flight].clone());
        in_flight += 1;
    }
    let has_history = !plan.history.is_empty();
    assert_eq!(in_flight, if has_history { 1 } else { opencl::SLOTS });
    // The successor makes its thread one of its pool, so it needs a new one.
    std::thread::scope(|scope| {
        scope.spawn(|| {
            match fault {
                Fault::Error => {
                    engine.leave_gpu(&Error::new("a test"));
                    results.extend((0..in_flight).map(|_| finish(&mut engine)));
                }
                Fault::Hang => {
                    engine = engine.successor()().unwrap();
                    engine.frame_index = 2;
                    engine.frame_time = time_of_third;
                }
            }
            for frame in &frames[results.len()..] {
                results.push(run(&mut engine, plan, frame));
            }
        });
    });
    assert_eq!(engine.current().0, "cpu");
    results
}

#[test]
fn frames_that_the_cpu_redoes_advance_nothing_twice() {
    let input = layout(64, 36, Yuv420p);
    let mut random = fastrand::Rng::with_seed(6);
    let frames: Vec<_> = (0..7).map(|_| noise(input, &mut random)).collect();
    for (fault, has_history) in [
        (Fault::Error, false),
        (Fault::Error, true),
        (Fault::Hang, false),
        (Fault::Hang, true),
    ] {
        let (new_observer, looks) = counting();
        let plan = plan_with(input, "none", "test", |graph, picture| {
            let picture = add_room_blur(graph, picture, &new_observer);
            if has_history {
                add_trail(graph, picture)
            } else {
                picture
            }
        });
        let mut stream = Stream::default();
        let expected: Vec<_> = frames
            .iter()
            .map(|frame| stream.run(&plan, &plan.values, frame))
            .collect();
        looks.store(0, SeqCst);

        let results = run_with_fault(&plan, &frames, fault);
        assert!(results == expected, "{fault:?}, history: {has_history}");
        assert_eq!(looks.load(SeqCst), frames.len(), "{fault:?}");
    }
}

#[test]
fn the_scene_is_looked_at_once_a_frame_only_when_asked_and_across_a_change() {
    let input = layout(64, 36, Nv12);
    let frame = noise(input, &mut fastrand::Rng::with_seed(7));
    for mut engine in [cpu_engine(), opencl_engine()] {
        let (new_observer, looks) = counting();
        let once = plan_with(input, "none", "first", |graph, picture| {
            add_room_blur(graph, picture, &new_observer)
        });
        let twice = plan_with(input, "gray", "first", |graph, picture| {
            let picture = add_room_blur(graph, picture, &new_observer);
            let smaller = graph.convert(&picture, layout(32, 18, Nv12));
            graph.begin_filter(FilterKey {
                name: "second",
                occurrence: 0,
            });
            add_room_blur(graph, smaller, &new_observer)
        });
        let unused = plan_with(input, "blur=1", "first", |graph, mut picture| {
            graph.matte(&mut picture, &new_observer, Subject::People);
            picture
        });
        assert!(
            !unused
                .nodes
                .iter()
                .any(|node| matches!(node.op, Op::Scene { .. }))
        );

        let mut stream = Stream::default();
        for (plan, new_looks) in [
            (&once, 1),
            (&twice, 1),
            (&once, 1),
            (&unused, 0),
            (&twice, 1),
        ] {
            let expected = stream.run(plan, &plan.values, &frame);
            looks.store(0, SeqCst);
            assert!(run(&mut engine, plan, &frame) == expected);
            assert_eq!(looks.load(SeqCst), new_looks);
        }
    }
}
