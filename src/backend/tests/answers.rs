//! The ops that read what the scene answers: those of `denoise`, `light` and `follow`, and a replaced room.

use std::time::Duration;

use super::background::{cells_of, write_bright_matte};
use super::history::{Fault, run_with_fault};
use super::parity::{cpu_engines, every_engine};
use super::*;
use crate::error::Result;
use crate::frame::PixelFormat::*;
use crate::plan::noise::Noise;
use crate::plan::reference::Stream;
use crate::plan::tone::{Curve, Tint};
use crate::plan::{
    FilterKey, NOISE_SLOTS_PER_COMPONENT, NewObserver, Observer, Op, Picture, Question, Sight,
    Subject, Supplier, Topic, Value, Values, View,
};

const STUDIO: &str = "denoise,light,background=blur,follow";

/// A number from a range. Two draws in five land on an end of it.
fn draw(random: &mut fastrand::Rng, least: f64, most: f64) -> f64 {
    let share = ((random.f64() - 0.2) / 0.6).clamp(0.0, 1.0);
    least + share * (most - least)
}

fn random_noise(random: &mut fastrand::Rng) -> Noise {
    let most = random.choice([0.6, 6.0, Noise::MAX_SIGMA.into()]).unwrap();
    let at_black = draw(random, 0.0, most) as f32;
    let at_white = draw(random, 0.0, most) as f32;
    Noise::new(at_black, at_white, random.u8(..8) == 0)
}

fn random_curve(random: &mut fastrand::Rng) -> Curve {
    let most = random.choice([2.0, Curve::MAX_GAIN]).unwrap();
    let gains = [(); Curve::POINTS].map(|()| draw(random, 0.0, most));
    Curve::new(|level| gains[level as usize / Curve::SPACING as usize])
}

fn random_tint(random: &mut fastrand::Rng) -> Tint {
    let (black, white) = random.choice([(0, 255), (16, 235)]).unwrap();
    let most = f64::from(Tint::MAX_PER_LUMA);
    Tint {
        pivot: random.choice([black, 128]).unwrap(),
        black,
        white,
        per_luma: draw(random, -most, most) as i16,
    }
}

fn random_view(random: &mut fastrand::Rng) -> View {
    let side = draw(random, 1.0 / 8.0, 1.0);
    View {
        left: draw(random, 0.0, 1.0 - side),
        top: draw(random, 0.0, 1.0 - side),
        side,
    }
}

/// Its answers depend on all that it has been shown, so a wrong picture or a look too many spoils every later frame.
#[derive(Default)]
struct Erratic {
    seed: u64,
}

impl Observer for Erratic {
    fn observe(
        &mut self,
        sight: Sight,
        questions: &[Question],
        cells: &mut Frame,
        values: &mut Values,
    ) -> Result<()> {
        for plane in sight.planes {
            let rows = plane.bytes.chunks(plane.shape.stride_bytes);
            for row in rows.take(plane.shape.rows) {
                for &byte in &row[..plane.shape.row_bytes] {
                    self.seed = self.seed.wrapping_mul(31).wrapping_add(byte.into());
                }
            }
        }
        let random = &mut fastrand::Rng::with_seed(self.seed);
        for question in questions {
            let answers = &mut values.0[question.answers.clone()];
            match question.topic {
                Topic::Matte(_) => write_bright_matte(cells_of(sight), cells),
                Topic::Noise { .. } => answers.fill_with(|| Value::Noise(random_noise(random))),
                Topic::Light { .. } => {
                    answers[0] = Value::Curve(random_curve(random));
                    answers[1..].fill_with(|| Value::Tint(random_tint(random)));
                }
                Topic::Framing { .. } => random_view(random).write(sight.layout, answers),
            }
        }
        Ok(())
    }
}

/// A video with other noise at every time.
struct NoiseVideo(Layout);

impl Supplier for NoiseVideo {
    fn frame_at(&self, time: Duration) -> Result<Arc<Frame>> {
        let seed = time.as_millis() as u64;
        Ok(noise(self.0, &mut fastrand::Rng::with_seed(seed)))
    }
}

/// A filter that gets its answers from `Erratic`.
#[derive(Clone, Copy, Debug)]
enum Step {
    Denoise,
    Light,
    Follow,
    Video,
}

const EVERY_STEP: &[Step] = &[Step::Denoise, Step::Light, Step::Video, Step::Follow];

fn add_step(graph: &mut Graph, mut picture: Picture, step: Step) -> Picture {
    let new_observer: Arc<NewObserver> = Arc::new(|| Box::<Erratic>::default());
    let layout = picture.layout;
    let setting = graph.add_setting(layout, 1.0);
    match step {
        Step::Denoise => {
            let topic = Topic::Noise { strength: setting };
            let count = NOISE_SLOTS_PER_COMPONENT * picture.colour_count();
            let first_slot = graph.ask(&mut picture, &new_observer, topic, count);
            graph.denoise(picture, first_slot)
        }
        Step::Light => {
            let topic = Topic::Light { strength: setting };
            let count = 1 + picture.colour_count();
            let first_slot = graph.ask(&mut picture, &new_observer, topic, count);
            graph.relight(picture, first_slot)
        }
        Step::Follow => {
            let topic = Topic::Framing { max_zoom: setting };
            let count = View::slot_count(layout);
            let first_slot = graph.ask(&mut picture, &new_observer, topic, count);
            graph.zoom(picture, first_slot)
        }
        Step::Video => {
            let matte = graph.matte(&mut picture, &new_observer, Subject::People);
            let room = graph.supplied(Arc::new(NoiseVideo(layout.planar())), layout.planar());
            let person = graph.clean_edge(picture, matte, Some(&room));
            graph.compose(person, matte, &room)
        }
    }
}

fn erratic_plan(input: Layout, steps: &[Step]) -> Arc<Plan> {
    let mut graph = Graph::new(input);
    let mut picture = graph.input_picture();
    for (occurrence, &step) in steps.iter().enumerate() {
        graph.begin_filter(FilterKey {
            name: "step",
            occurrence,
        });
        picture = add_step(&mut graph, picture, step);
    }
    let product = graph.pack(&picture);
    Arc::new(graph.finish(&[product]))
}

/// A dim slope with grain, which stands still. A patch moves over it, whose bytes are all 0 or 255.
fn clip(input: Layout, frame_count: usize) -> Vec<Arc<Frame>> {
    let mut random = fastrand::Rng::with_seed(input.frame_bytes() as u64);
    let mut frames = Vec::new();
    for index in 0..frame_count {
        let mut bytes = Vec::new();
        for shape in input.planes() {
            for at in 0..shape.row_bytes * shape.rows {
                let across = 256 * (at % shape.row_bytes) / shape.row_bytes;
                let down = 256 * (at / shape.row_bytes) / shape.rows;
                let is_in_patch = (across + 40 * index) % 256 < 70 && down < 128;
                bytes.push(if is_in_patch {
                    255 * u8::from(random.bool())
                } else {
                    ((across + down) * 4 / 9) as u8 + random.u8(..24)
                });
            }
        }
        frames.push(frame(input, &bytes));
    }
    frames
}

/// Engines and the reference, which all see the same frames and so keep the same state from plan to plan.
struct Comparison {
    engines: Vec<Engine>,
    stream: Stream,
}

impl Comparison {
    fn of(engines: Vec<Engine>) -> Self {
        Self {
            engines,
            stream: Stream::default(),
        }
    }

    fn check(&mut self, plan: &Arc<Plan>, frame_count: usize, name: &str) {
        for (index, frame) in clip(plan.input, frame_count).iter().enumerate() {
            let expected = self.stream.run(plan, &plan.values, frame);
            for engine in &mut self.engines {
                assert!(
                    run(engine, plan, frame) == expected,
                    "{:?}: frame {index} of {} through {name}",
                    engine.current(),
                    plan.input
                );
            }
        }
    }

    fn check_steps(&mut self, input: Layout, steps: &[Step], frame_count: usize) {
        let plan = erratic_plan(input, steps);
        self.check(&plan, frame_count, &format!("{steps:?}"));
    }
}

fn check_every_format_and_small_sizes(engines: Vec<Engine>) {
    let mut comparison = Comparison::of(engines);
    let mut random = fastrand::Rng::with_seed(1);
    let sides = [1, 2, 3, 4, 5, 7, 9, 16, 17, 19, 31, 33, 63, 65, 130];
    for format in PixelFormat::all() {
        for step in [Step::Denoise, Step::Light, Step::Follow] {
            comparison.check_steps(layout(1, 1, format), &[step], 2);
            for _ in 0..3 {
                let width = random.choice(sides).unwrap();
                let height = *random.choice(&sides[..12]).unwrap();
                comparison.check_steps(layout(width, height, format), &[step], 4);
            }
        }
        let input = layout(random.usize(1..90), random.usize(1..50), format);
        comparison.check_steps(input, EVERY_STEP, 2);
    }
}

#[test]
fn any_answers_give_the_same_bytes_on_the_cpu() {
    check_every_format_and_small_sizes(cpu_engines());
}

#[test]
fn any_answers_give_the_same_bytes_on_opencl() {
    check_every_format_and_small_sizes(vec![opencl_engine()]);
}

#[test]
fn strips_that_start_on_odd_rows_and_long_thin_frames_give_the_same_bytes() {
    let mut comparison = Comparison::of(every_engine());
    let steps = [Step::Denoise, Step::Light];
    comparison.check_steps(layout(1283, 723, Yuv420p), &steps, 2);
    comparison.check_steps(layout(8192, 2, Yuyv422), EVERY_STEP, 2);
    comparison.check_steps(layout(2, 4000, Nv12), EVERY_STEP, 2);
}

/// The mean of a still picture passes through each of its tags.
#[test]
fn a_long_clip_gives_the_same_bytes() {
    let mut comparison = Comparison::of(every_engine());
    let input = layout(70, 45, Gray);
    comparison.check(&plan(input, "denoise=4", &[Gray]), 30, "denoise=4");
}

#[test]
fn steps_in_any_order_give_the_same_bytes() {
    let mut comparison = Comparison::of(every_engine());
    let mut random = fastrand::Rng::with_seed(2);
    for format in [Gray, Yuv420p, Uyvy422, Bgra].repeat(2) {
        let steps = [(); 5].map(|()| *random.choice(EVERY_STEP).unwrap());
        let input = layout(random.usize(1..90), random.usize(1..50), format);
        comparison.check_steps(input, &steps, 2);
    }
}

/// Each with the number of its looks at the scene.
const CHAINS: [(&str, usize); 9] = [
    ("denoise", 1),
    (STUDIO, 1),
    ("gray,denoise", 1),
    ("blur=1,denoise,mirror,follow", 2),
    ("denoise,denoise", 2),
    ("denoise,zoom=2,light", 1),
    ("light,light=2,denoise", 3),
    ("denoise,background=color:102030:subject=any", 1),
    ("light,rotate=90,background=transparent:subject=any", 1),
];

#[test]
fn filters_share_a_look_for_as_long_as_it_holds() {
    for format in PixelFormat::all() {
        for (chain, look_count) in CHAINS {
            let plan = plan(layout(64, 36, format), chain, &[format]);
            let nodes = plan.nodes.iter();
            let scenes = nodes.filter(|node| matches!(node.op, Op::Scene { .. }));
            assert_eq!(scenes.count(), look_count, "{chain} on {format}");
            assert_eq!(plan.looks.len(), look_count, "{chain} on {format}");
        }
    }
}

#[test]
fn loaded_chains_give_the_same_bytes() {
    // The models run once for each engine, so there are few.
    let threaded = cpu_engines().swap_remove(1);
    let mut comparison = Comparison::of(vec![threaded, opencl_engine()]);
    let mut random = fastrand::Rng::with_seed(3);
    for format in PixelFormat::all() {
        for (chain, _) in CHAINS {
            if chain == STUDIO || random.u8(..3) == 0 {
                let input = layout(random.usize(1..120), random.usize(1..70), format);
                comparison.check(&plan(input, chain, &[format, Nv12]), 2, chain);
            }
        }
    }
    for (chain, _) in CHAINS {
        comparison.check(&plan(layout(67, 37, Nv12), chain, &[Nv12]), 3, chain);
    }
}

#[test]
fn frames_that_the_cpu_redoes_get_the_same_answers_and_means() {
    let input = layout(65, 37, Yuv420p);
    let frames = clip(input, 7);
    // Without `denoise`, several frames are in flight.
    for steps in [EVERY_STEP, &EVERY_STEP[1..]] {
        let plan = erratic_plan(input, steps);
        let mut stream = Stream::default();
        let expected: Vec<_> = frames
            .iter()
            .map(|frame| stream.run(&plan, &plan.values, frame))
            .collect();
        for fault in [Fault::Error, Fault::Hang] {
            let results = run_with_fault(&plan, &frames, fault);
            assert!(results == expected, "{fault:?} in {steps:?}");
        }
    }
}

/// `make test` also runs this under Oclgrind.
#[test]
fn every_kernel_of_denoise_and_light() {
    let mut comparison = Comparison::of(vec![opencl_engine()]);
    let steps = [Step::Denoise, Step::Light, Step::Follow];
    comparison.check_steps(layout(13, 7, Yuv420p), &steps, 2);
    comparison.check_steps(layout(1, 1, Gray), &steps, 2);
}
