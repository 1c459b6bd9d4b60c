//! Results against float64, which is the only oracle.

use super::*;
use crate::exact::{self, gaussian_weights};
use crate::frame::PixelFormat::*;

fn sigmas() -> impl Iterator<Item = f64> {
    let steps = (0..90).map(|i| 0.15 * 1.087f64.powi(i));
    [
        0.0, 1e-200, 0.21, 0.5, 1.0, 2.0, 4.0, 5.49, 5.5, 6.0, 8.0, 10.0, 30.0, 64.0, 256.0,
    ]
    .into_iter()
    .chain(steps)
}

/// A sum of waves. As in photographs, detail weakens with its frequency.
fn cloud_level(x: f64, y: f64) -> f64 {
    let mut level = 128.0;
    for octave in 1..9 {
        let bend = (y * 0.05 * f64::from(octave)).sin() * 3.0;
        let wave = (x * 0.02 * 1.8f64.powi(octave) + bend).sin();
        level += wave * 50.0 / f64::from(octave);
    }
    level
}

/// Pictures that provoke each kind of error in a blur of `sigma`.
fn pictures(size: Size, sigma: f64) -> Vec<(&'static str, Vec<u8>)> {
    let draw = |shade: &dyn Fn(f64, f64) -> f64| -> Vec<u8> {
        (0..size.pixels())
            .map(|i| shade((i % size.width) as f64, (i / size.width) as f64) as u8)
            .collect()
    };
    let white_if = |is_white: &dyn Fn(f64, f64) -> bool| {
        draw(&|x, y| if is_white(x, y) { 255.0 } else { 0.0 })
    };
    let (mid_x, mid_y) = ((size.width / 2) as f64, (size.height / 2) as f64);
    let checks =
        |side: f64| white_if(&|x, y| ((x / side).floor() + (y / side).floor()) % 2.0 == 0.0);
    let mut random = fastrand::Rng::with_seed(4);
    vec![
        ("noise", (0..size.pixels()).map(|_| random.u8(..)).collect()),
        (
            "black and white noise",
            (0..size.pixels()).map(|_| 255 * random.u8(..2)).collect(),
        ),
        ("clouds", draw(&cloud_level)),
        ("fine checks", checks(1.0)),
        (
            "checks at the aliasing frequency",
            checks((sigma / 4.0).max(1.0).floor()),
        ),
        ("checks of sigma", checks((1.5 * sigma).max(1.0))),
        (
            "a square that fills the taps",
            white_if(&|x, y| (x - mid_x).abs().max((y - mid_y).abs()) <= 3.0 * sigma),
        ),
        ("a border", white_if(&|x, y| x == 0.0 || y == 0.0)),
    ]
}

#[test]
fn every_blur_is_within_one_level() {
    let mut engine = cpu_engine();
    for sigma in sigmas() {
        let input = layout(
            41 + (5.0 * sigma.min(40.0)) as usize,
            30 + (4.0 * sigma.min(40.0)) as usize,
            Gray,
        );
        let plan = plan(input, &format!("blur={sigma}"), &[Gray]);
        let weights = gaussian_weights(sigma);
        for (name, picture) in pictures(input.size, sigma) {
            let result = run(&mut engine, &plan, &frame(input, &picture));
            let error = exact::worst_error(
                &result[0],
                &exact::convolve(&picture, input.size, &weights, &weights),
            );
            assert!(error <= 1.0, "sigma {sigma} on {name}: {error}");
        }
    }
}

#[test]
fn subsampled_planes_get_sigma_divided_on_each_axis() {
    let mut engine = cpu_engine();
    let input = layout(101, 67, Yuv422p);
    let chroma = input.component_size(1);
    for sigma in [0.6, 3.0, 4.5, 7.0, 21.0] {
        let plan = plan(input, &format!("blur={sigma}"), &[Yuv422p]);
        let frame = noise(input, &mut fastrand::Rng::with_seed(5));
        let v = input.frame_bytes() - chroma.pixels()..;
        let expected = exact::convolve(
            &frame.to_vec()[v.clone()],
            chroma,
            &gaussian_weights(sigma / 2.0),
            &gaussian_weights(sigma),
        );
        assert!(
            exact::worst_error(&run(&mut engine, &plan, &frame)[0][v], &expected) <= 1.0,
            "sigma {sigma}"
        );
    }
}

#[test]
fn user_taps_are_within_one_level() {
    let mut engine = cpu_engine();
    let input = layout(90, 70, Gray);
    for taps in [
        vec![1, 4, 8, 16, 32, 134, 32, 16, 8, 4, 1],
        vec![1, 0, 1],
        vec![1; 63],
        vec![0, 5, 0],
    ] {
        let text: Vec<String> = taps.iter().map(u32::to_string).collect();
        let plan = plan(input, &format!("convolve={}", text.join(":")), &[Gray]);
        let sum = f64::from(taps.iter().sum::<u32>());
        let side: Vec<f64> = taps[taps.len() / 2..]
            .iter()
            .map(|&tap| f64::from(tap) / sum)
            .collect();
        for (name, picture) in pictures(input.size, 3.0) {
            let result = run(&mut engine, &plan, &frame(input, &picture));
            assert!(
                exact::worst_error(
                    &result[0],
                    &exact::convolve(&picture, input.size, &side, &side)
                ) <= 1.0,
                "{taps:?} on {name}"
            );
        }
    }
}

#[test]
fn flat_pictures_do_not_change() {
    let mut engine = cpu_engine();
    let input = layout(9, 7, Yuv422p);
    let chains = sigmas()
        .map(|sigma| format!("blur={sigma}"))
        .chain([format!("convolve={}", ["1"; 63].join(":"))]);
    for chain in chains {
        let plan = plan(input, &chain, &[Yuv422p]);
        for level in 0..=255 {
            let flat = vec![level; input.frame_bytes()];
            assert_eq!(
                run(&mut engine, &plan, &frame(input, &flat))[0],
                flat,
                "{chain}"
            );
        }
    }
}

#[test]
fn colours_convert_by_the_standards() {
    // Full red in limited-range BT.601 and BT.709, then black and white.
    let mut engine = cpu_engine();
    for (height, rgb, yuv) in [
        (2, [255, 0, 0], [81, 90, 240]),
        (720, [255, 0, 0], [63, 102, 240]),
        (2, [0; 3], [16, 128, 128]),
        (2, [255; 3], [235, 128, 128]),
    ] {
        let from = layout(2, height, Rgb24);
        let pixels = 2 * height;
        let planar = run(
            &mut engine,
            &plan(from, "none", &[Yuv420p]),
            &frame(from, &rgb.repeat(pixels)),
        )
        .remove(0);
        assert_eq!([planar[0], planar[pixels], planar[pixels * 5 / 4]], yuv);
        let from = layout(2, height, Yuv420p);
        let back = run(
            &mut engine,
            &plan(from, "none", &[Rgb24]),
            &frame(from, &planar),
        )
        .remove(0);
        assert!(
            back.iter()
                .zip(rgb.iter().cycle())
                .all(|(a, b)| a.abs_diff(*b) <= 1)
        );
    }
}
