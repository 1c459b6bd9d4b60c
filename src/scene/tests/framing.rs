//! The view of `follow`.

use crate::plan::View;
use crate::scene::cells::Area;
use crate::scene::framing::Framing;

const FRAME_SECONDS: f32 = 1.0 / 30.0;
const MAX_ZOOM: f64 = 2.0;
/// Of a frame that is 1920 pixels wide.
const PIXEL: f64 = 1.0 / 1920.0;

fn face(x: f32, y: f32) -> Area {
    Area::around((x, y), 20.0, 20.0)
}

fn in_cells(view: View) -> Area {
    let Area { right, bottom, .. } = Area::WHOLE;
    Area {
        left: view.left as f32 * right,
        top: view.top as f32 * bottom,
        right: (view.left + view.side) as f32 * right,
        bottom: (view.top + view.side) as f32 * bottom,
    }
}

fn first_view(faces: &[Area], max_zoom: f64) -> View {
    Framing::new(faces, max_zoom).update(faces, max_zoom, 0.0)
}

fn play(framing: &mut Framing, faces: &[Area], seconds: f32) -> Vec<View> {
    let frames = 0..(seconds / FRAME_SECONDS) as usize;
    frames
        .map(|_| framing.update(faces, MAX_ZOOM, FRAME_SECONDS))
        .collect()
}

#[test]
fn one_person_is_in_the_middle_with_room_above_the_head() {
    let face = face(110.0, 60.0);
    let view = in_cells(first_view(&[face], MAX_ZOOM));
    assert!((view.middle().0 - 110.0).abs() < 0.01);
    // The hair reaches about half a face above the eyebrows.
    let faces_above = (face.top - view.top) / face.height();
    assert!((0.75..1.5).contains(&faces_above), "{faces_above}");
    assert!(view.bottom > face.bottom + face.height());
}

#[test]
fn every_head_of_a_group_is_in_the_view() {
    let faces = [face(70.0, 70.0), face(120.0, 50.0), face(170.0, 80.0)];
    let view = first_view(&faces, MAX_ZOOM);
    assert!(view.side < 1.0);
    for face in faces {
        assert!(in_cells(view).contains(face.widened(10.0, 10.0)));
    }
}

#[test]
fn it_goes_no_closer_than_it_may() {
    let far = [Area::around((128.0, 60.0), 4.0, 4.0)];
    for max_zoom in [1.0, 1.5, 8.0] {
        assert_eq!(first_view(&far, max_zoom).side, 1.0 / max_zoom);
    }
    let mut framing = Framing::new(&far, 2.2);
    assert_eq!(play(&mut framing, &far, 6.0).last().unwrap().side, 0.5);
}

#[test]
fn jitter_and_a_short_lean_do_not_move_it() {
    let home = [face(128.0, 60.0)];
    let mut framing = Framing::new(&home, MAX_ZOOM);
    let first = first_view(&home, MAX_ZOOM);
    let mut random = fastrand::Rng::with_seed(1);
    let mut jitter = |cells: f32| cells * (2.0 * random.f32() - 1.0);
    for _ in 0..600 {
        let side = 20.0 + jitter(2.0);
        let face = Area::around((128.0 + jitter(6.0), 60.0 + jitter(4.0)), side, side);
        assert_eq!(framing.update(&[face], MAX_ZOOM, FRAME_SECONDS), first);
    }
    let mut views = play(&mut framing, &[face(150.0, 60.0)], 0.4);
    views.extend(play(&mut framing, &home, 1.0));
    assert!(views.iter().all(|&view| view == first));
}

#[test]
fn a_move_is_eased_in_sub_pixel_steps_and_does_not_overshoot() {
    let mut framing = Framing::new(&[face(90.0, 60.0)], MAX_ZOOM);
    let mut views = play(&mut framing, &[face(90.0, 60.0)], 0.1);
    let there = [face(160.0, 60.0)];
    views.extend(play(&mut framing, &there, 6.0));
    assert_eq!(views.last(), Some(&first_view(&there, MAX_ZOOM)));

    let steps: Vec<f64> = views
        .windows(2)
        .map(|two| two[1].left - two[0].left)
        .collect();
    let fastest = steps.iter().copied().fold(0.0, f64::max);
    assert!(steps.iter().all(|&step| step >= 0.0));
    assert!(steps.iter().any(|&step| step > 0.0 && step < PIXEL / 4.0));
    for two in steps.windows(2) {
        assert!((two[1] - two[0]).abs() < 0.3 * fastest, "{two:?}");
    }
}

#[test]
fn a_move_is_the_same_at_any_frame_rate() {
    let [slow, fast] = [15, 60].map(|rate| {
        let mut framing = Framing::new(&[face(90.0, 60.0)], MAX_ZOOM);
        let mut view = View::WHOLE;
        for _ in 0..rate {
            view = framing.update(&[face(160.0, 60.0)], MAX_ZOOM, 1.0 / rate as f32);
        }
        view.left
    });
    assert!((slow - fast).abs() < PIXEL);
}

#[test]
fn it_waits_for_a_lost_face_and_then_goes_wide() {
    let home = [face(90.0, 60.0)];
    let mut framing = Framing::new(&home, MAX_ZOOM);
    let close = first_view(&home, MAX_ZOOM);
    assert_eq!(play(&mut framing, &[], 0.8).last(), Some(&close));
    assert_eq!(play(&mut framing, &[], 6.0).last(), Some(&View::WHOLE));
    assert_eq!(first_view(&[], MAX_ZOOM), View::WHOLE);
}

#[test]
fn the_view_stays_inside_the_picture_whatever_the_faces_do() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut framing = Framing::new(&[], 8.0);
    for _ in 0..500 {
        let mut faces = Vec::new();
        for _ in 0..random.usize(..3) {
            let side = 200.0 * random.f32().powi(4);
            let middle = (256.0 * random.f32(), 144.0 * random.f32());
            faces.push(Area::around(middle, side, side));
        }
        for _ in 0..random.usize(1..30) {
            let view = framing.update(&faces, 8.0, random.f32().powi(6));
            let overhang =
                (-view.left.min(view.top)).max(view.left.max(view.top) + view.side - 1.0);
            assert!(overhang < PIXEL / 10.0 && view.side > 0.124, "{view:?}");
        }
    }
}
