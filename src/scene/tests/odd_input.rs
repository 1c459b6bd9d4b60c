//! Frames of any shape and content, at any times.

use std::time::Duration;

use super::stage::{Stage, Thing, area};
use super::store;
use crate::frame::{Frame, Layout, PixelFormat, Size};
use crate::model::Need;
use crate::plan::matte::CELL_PLANE;
use crate::plan::{Question, Sight, Subject, Topic, Value, Values, View};
use crate::scene::cells::{Area, CellShape};
use crate::scene::source;

const SIZES: [(usize, usize); 8] = [
    (1, 1),
    (2, 2),
    (8192, 2),
    (2, 4000),
    (3, 5),
    (13, 13),
    (255, 145),
    (90, 161),
];
const PIXEL_ASPECTS: [(u32, u32); 6] = [(1, 1), (1, 1), (0, 0), (4, 3), (1, 1000), (u32::MAX, 1)];

fn random_layout(size: (usize, usize), random: &mut fastrand::Rng) -> Layout {
    let formats: Vec<PixelFormat> = PixelFormat::all().collect();
    let (width, height) = size;
    Layout {
        pixel_aspect: random.choice(PIXEL_ASPECTS).unwrap(),
        ..Layout::untagged(Size { width, height }, random.choice(formats).unwrap())
    }
}

/// Black, white, noise, or noise in the dark.
fn random_frame(layout: Layout, random: &mut fastrand::Rng) -> Frame {
    let levels = random.choice([0..=0, 255..=255, 0..=255, 0..=20]).unwrap();
    let mut frame = Frame::new(layout);
    for (_, bytes) in frame.planes_mut() {
        bytes.fill_with(|| random.u8(levels.clone()));
    }
    frame
}

/// A question on every topic. The answers' slots hold settings until they are filled.
fn every_question(layout: Layout, subject: Subject) -> (Vec<Question>, Values) {
    let colours = layout.format.components().min(3);
    let mut values = Values(vec![Value::Setting(2.0)]);
    let mut questions = Vec::new();
    for (topic, count) in [
        (Topic::Matte(subject), 0),
        (Topic::Noise { strength: 0 }, 2 * colours),
        (Topic::Light { strength: 0 }, 1 + colours),
        (Topic::Framing { max_zoom: 0 }, View::slot_count(layout)),
    ] {
        let first = values.0.len();
        values.0.resize(first + count, Value::Setting(0.0));
        questions.push(Question {
            topic,
            answers: first..first + count,
        });
    }
    (questions, values)
}

#[test]
fn the_scene_answers_every_question_about_any_frame() {
    let store = store();
    let need = Need {
        without_person_model: "the test fails",
        without_face_model: None,
        is_essential: true,
    };
    store.request(need).expect("`make test` fetches the models");

    // One scene sees them all, as it does when the chain or the camera changes.
    let mut scene = source(store)();
    let mut random = fastrand::Rng::with_seed(1);
    let mut cells = Frame::new(Layout::plane(CELL_PLANE));
    for size in SIZES.repeat(4) {
        let layout = random_layout(size, &mut random);
        let subject = random.choice([Subject::People, Subject::Any]).unwrap();
        for _ in 0..3 {
            let frame = random_frame(layout, &mut random);
            let planes: Vec<_> = frame.plane_refs().collect();
            let sight = Sight {
                layout,
                planes: &planes,
                time: Duration::from_millis(random.u64(..3000)),
            };
            let (questions, mut values) = every_question(layout, subject);
            scene
                .observe(sight, &questions, &mut cells, &mut values)
                .unwrap();
            assert!(!values.0.contains(&Value::Setting(0.0)), "{layout}");
        }
    }
}

fn random_thing(random: &mut fastrand::Rng) -> Thing {
    let left = random.i32(-20..256);
    let top = random.i32(-20..144);
    if random.bool() {
        return Thing::person(left, top, random.i32(2..60));
    }
    let width = random.choice([1, 2, 40, 300]).unwrap();
    let height = random.choice([1, 2, 40, 300]).unwrap();
    Thing::furniture(area(left..left + width, top..top + height), random.u8(80..))
}

/// The made-up models check that they are shown whole cells inside the picture.
#[test]
fn the_models_are_shown_a_part_of_the_picture_whatever_its_shape() {
    let mut random = fastrand::Rng::with_seed(2);
    for size in SIZES.repeat(5) {
        let mut stage = Stage::new(&[]);
        stage.shape = CellShape::of_picture(random_layout(size, &mut random).display_aspect());
        stage.subject = random.choice([Subject::People, Subject::Any]).unwrap();
        for _ in 0..25 {
            match random.u8(..6) {
                0 | 1 => stage.models.things.push(random_thing(&mut random)),
                2 => _ = stage.models.things.pop(),
                3 => stage.wall = random.u8(..255),
                _ => stage.frame_seconds = random.choice([0.0, 0.03, 0.4, 1.5]).unwrap(),
            }
            for thing in &mut stage.models.things {
                thing.shift(random.i8(-2..=2).into());
            }
            stage.step();
            let mut faces = stage.people.faces();
            assert!(faces.all(|face| Area::WHOLE.contains(face.area)));
        }
    }
}
