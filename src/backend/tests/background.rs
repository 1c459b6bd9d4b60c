//! The ops of `background`, with a mask that is known.

use super::parity::{cpu_engines, every_engine};
use super::*;
use crate::backend::cpu::Converter;
use crate::error::Result;
use crate::frame::PixelFormat::*;
use crate::plan::matte::{CELL_PLANE, CELLS, Refine};
use crate::plan::{
    FilterKey, NewObserver, Observer, Op, Picture, Product, Question, Sight, Subject, Values,
    reference,
};

/// The bytes of the cells that show a picture. The fourth of each is zero.
pub fn cells_of(sight: Sight) -> Vec<u8> {
    let mut graph = Graph::new(sight.layout);
    let mut bytes = [128, 128, 128, 0].map(|level| graph.flat(level, CELLS));
    for (byte, plane) in bytes[..3].iter_mut().zip(graph.input_picture().components) {
        *byte = graph.shrink(plane, CELLS);
    }
    let planes = vec![graph.add(Op::Interleave, &bytes, CELL_PLANE)];
    let mut cells = Frame::new(Layout::plane(CELL_PLANE));
    let mut converter = Converter::new(
        graph,
        Product {
            layout: cells.layout(),
            planes,
        },
    )
    .unwrap();
    converter.run(sight.planes, &mut cells).unwrap();
    cells.to_vec()
}

/// Takes a cell's first component for its probability, so that whatever is bright is the person.
pub fn write_bright_matte(mut bytes: Vec<u8>, cells: &mut Frame) {
    let mut probabilities: Vec<u8> = bytes.iter().step_by(4).copied().collect();
    Refine::settle(&mut probabilities);
    for (cell, probability) in bytes.chunks_exact_mut(4).zip(probabilities) {
        cell[3] = probability;
    }
    cells.read_from(&mut &bytes[..]).unwrap();
}

struct Bright;

impl Observer for Bright {
    fn observe(
        &mut self,
        sight: Sight,
        _: &[Question],
        cells: &mut Frame,
        _: &mut Values,
    ) -> Result<()> {
        write_bright_matte(cells_of(sight), cells);
        Ok(())
    }
}

/// What takes the place of the room.
#[derive(Clone, Copy, Debug)]
enum Room {
    Blurred { sigma: f64 },
    Noise,
}

fn add_background(graph: &mut Graph, mut picture: Picture, room: Room) -> Picture {
    let new_observer: Arc<NewObserver> = Arc::new(|| Box::new(Bright));
    let opacity = graph.matte(&mut picture, &new_observer, Subject::People);
    let room = match room {
        Room::Blurred { sigma } => graph.blur_room(&picture, opacity, sigma),
        Room::Noise => graph.constant(&noise(picture.layout, &mut fastrand::Rng::with_seed(9))),
    };
    graph.compose(picture, opacity, &room)
}

fn plan_for(input: Layout, room: Room) -> Arc<Plan> {
    let mut graph = Graph::new(input);
    let picture = graph.input_picture();
    let composed = add_background(&mut graph, picture, room);
    let product = graph.pack(&composed);
    Arc::new(graph.finish(&[product]))
}

/// How far a byte of the first plane lies outside a disc, in a frame that is `width` bytes wide.
fn outside_disc(at: usize, (width, height): (usize, usize)) -> f64 {
    ((at % width) as f64 - width as f64 / 2.0).hypot((at / width) as f64 - height as f64 / 2.0)
        - height as f64 / 3.0
}

/// A bright disc on a dark ground, both with `grain`.
fn figure(layout: Layout, grain: u8) -> Arc<Frame> {
    let plane = layout.planes().next().unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let level = |at| {
        if outside_disc(at, (plane.row_bytes, plane.rows)) < 0.0 {
            255 - grain
        } else {
            20
        }
    };
    frame(
        layout,
        &(0..layout.frame_bytes())
            .map(|at| level(at) + random.u8(..=grain))
            .collect::<Vec<_>>(),
    )
}

fn check(engines: &mut [Engine], input: Layout, room: Room) {
    let plan = plan_for(input, room);
    let frame = figure(input, 90);
    let expected = reference::run(&plan, &frame);
    for engine in engines {
        assert!(
            run(engine, &plan, &frame) == expected,
            "{:?}: {input}, {room:?}",
            engine.current()
        );
    }
}

#[test]
fn the_same_bytes_on_the_cpu() {
    check_shapes(cpu_engines());
}

#[test]
fn the_same_bytes_on_opencl() {
    check_shapes(vec![opencl_engine()]);
}

fn check_shapes(mut engines: Vec<Engine>) {
    for (width, height, format, room) in [
        (1280, 720, Yuyv422, Room::Blurred { sigma: 24.0 }),
        (641, 363, Yuv420p, Room::Blurred { sigma: 5.0 }),
        (301, 555, Nv12, Room::Noise),
        (257, 143, Rgba, Room::Blurred { sigma: 0.7 }),
        (90, 31, Gray, Room::Blurred { sigma: 256.0 }),
        (2000, 2, Bgr24, Room::Noise),
        (1, 1, Yuv420p, Room::Blurred { sigma: 2.0 }),
    ] {
        check(&mut engines, layout(width, height, format), room);
    }
}

/// Planes are kept between phases here, and their memory is used again within a frame and for the next.
#[test]
fn several_backgrounds_in_a_row_give_the_same_bytes() {
    let mut engines = every_engine();
    for input in [
        layout(641, 363, Yuv420p),
        layout(90, 31, Gray),
        layout(256, 144, Rgb24),
    ] {
        let mut graph = Graph::new(input);
        let mut picture = graph.input_picture();
        let mut products = Vec::new();
        for (occurrence, room) in [
            Room::Blurred { sigma: 9.0 },
            Room::Noise,
            Room::Blurred { sigma: 2.0 },
            Room::Blurred { sigma: 24.0 },
        ]
        .into_iter()
        .enumerate()
        {
            // As after a user's kernel, each has to look at the scene for itself.
            graph.begin_filter(FilterKey {
                name: "background",
                occurrence,
            });
            picture.seen = None;
            picture = add_background(&mut graph, picture, room);
            products.push(graph.pack(&picture));
        }
        // The first product must outlast the later phases, and the two that are left out need not.
        let plan = Arc::new(graph.finish(&[products[0].clone(), products[3].clone()]));
        for frame in [figure(input, 90), figure(input, 10)] {
            let expected = reference::run(&plan, &frame);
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

/// `make test` also runs this under Oclgrind.
#[test]
fn every_kernel_of_the_background() {
    check(
        &mut [opencl_engine()],
        layout(21, 13, Yuv420p),
        Room::Blurred { sigma: 3.0 },
    );
}

#[test]
fn the_person_is_untouched_and_leaves_no_halo() {
    let mut engine = cpu_engine();
    let size = (5 * CELLS.width, 5 * CELLS.height);
    let input = layout(size.0, size.1, Gray);
    for (sigma, grain) in [(3.0, 0), (8.0, 0), (24.0, 0), (100.0, 0), (24.0, 30)] {
        let frame = figure(input, grain);
        let result = run(
            &mut engine,
            &plan_for(input, Room::Blurred { sigma }),
            &frame,
        )
        .remove(0);
        for (at, (&after, before)) in result.iter().zip(frame.to_vec()).enumerate() {
            // The mask has five pixels to a cell, and still its edge is within two of the picture's.
            let is_right = match outside_disc(at, size) {
                ..-2.0 => after == before,
                ..0.0 => true,
                _ => {
                    after.abs_diff(20 + grain / 2) <= 3
                        || (outside_disc(at, size) < 2.0 && after <= 20 + grain)
                }
            };
            assert!(
                is_right,
                "sigma {sigma}: {before} became {after}, {} from the edge",
                outside_disc(at, size)
            );
        }
    }
}

#[test]
fn the_room_gets_the_sigma_that_was_asked_for() {
    let mut engine = cpu_engine();
    let input = layout(640, 360, Gray);
    let checks: Vec<u8> = (0..input.frame_bytes())
        .map(|at| 70 * ((at % 640 / 64 + at / 640 / 60) % 2) as u8)
        .collect();
    for sigma in [1.0, 3.0, 9.0, 24.0] {
        let [room, plain] = [
            plan_for(input, Room::Blurred { sigma }),
            plan(input, &format!("blur={sigma}"), &[Gray]),
        ]
        .map(|plan| run(&mut engine, &plan, &frame(input, &checks)).remove(0));
        let worst = room
            .iter()
            .zip(plain)
            .map(|(a, b)| a.abs_diff(b))
            .max()
            .unwrap();
        assert!(worst <= 4, "sigma {sigma}: {worst}");
    }
}
