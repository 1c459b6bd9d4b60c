//! Values that come with each frame, through `adjust` and `zoom`.

use super::parity::every_engine;
use super::*;
use crate::frame::PixelFormat::*;
use crate::plan::reference::Stream;

fn filtered(input: Layout, chain: &str, bytes: &[u8]) -> Vec<u8> {
    run(
        &mut cpu_engine(),
        &plan(input, chain, &[input.format]),
        &frame(input, bytes),
    )
    .remove(0)
}

/// Each parameter with the ends of its range.
const RANGES: [(&str, f64, f64); 7] = [
    ("adjust.exposure", -4.0, 4.0),
    ("adjust.contrast", 0.0, 4.0),
    ("adjust.saturation", 0.0, 4.0),
    ("adjust.warmth", -2.0, 2.0),
    ("zoom", 1.0, 16.0),
    ("zoom.x", 0.0, 1.0),
    ("zoom.y", 0.0, 1.0),
];

#[test]
fn every_frame_in_flight_has_its_own_values_on_every_back_end() {
    let mut engines = every_engine();
    let mut random = fastrand::Rng::with_seed(11);
    let texts = [
        "adjust,zoom",
        "zoom,blur=1,adjust",
        "gray,adjust,rotate=90,zoom",
    ];
    for (index, format) in PixelFormat::all().enumerate() {
        let input = match index {
            0 => layout(1283, 721, format),
            1 => layout(1, 1, format),
            _ => layout(random.usize(1..300), random.usize(1..70), format),
        };
        let mut chain: Chain = texts[index % texts.len()].parse().unwrap();
        let plan = chain.plan(input, None).unwrap();
        let picture = noise(input, &mut random);
        let mut sequence = Vec::new();
        for _ in 0..4 {
            for (name, least, most) in RANGES {
                // Two draws in seven land on an end of the range.
                let share = (random.f64() * 1.4 - 0.2).clamp(0.0, 1.0);
                chain
                    .set_value(name, least + share * (most - least))
                    .unwrap();
            }
            let mut values = plan.values.clone();
            chain.write_values(&plan, &mut values);
            sequence.push(values);
        }
        let expected: Vec<_> = sequence
            .iter()
            .map(|values| Stream::default().run(&plan, values, &picture))
            .collect();

        for engine in &mut engines {
            let backend = engine.current();
            let mut results = Vec::new();
            for values in &sequence {
                if !engine.has_room() {
                    results.push(finish(engine));
                }
                engine.submit(&plan, values, picture.clone());
            }
            while results.len() < sequence.len() {
                results.push(finish(engine));
            }
            assert!(results == expected, "{backend:?}: {input} through {chain}");
            assert_eq!(engine.current(), backend);
        }
    }
}

#[test]
fn neutral_values_change_nothing() {
    for format in PixelFormat::all() {
        let input = layout(38, 21, format);
        let bytes = noise(input, &mut fastrand::Rng::with_seed(1)).to_vec();
        assert!(
            filtered(input, "adjust,zoom=1:x=0.2", &bytes) == bytes,
            "{format}"
        );
    }
}

#[test]
fn adjust_does_what_the_manual_says() {
    let pixel = layout(1, 1, Rgba);
    let adjusted = |text: &str, rgba: [u8; 4]| filtered(pixel, &format!("adjust={text}"), &rgba);
    // One stop doubles the light, which multiplies the levels by 1.37.
    assert_eq!(adjusted("exposure=1", [100, 50, 0, 9]), [137, 69, 0, 9]);
    assert_eq!(
        adjusted("contrast=3", [100, 130, 200, 9]),
        [45, 135, 255, 9]
    );
    assert_eq!(
        adjusted("saturation=0", [200, 100, 50, 9]),
        [118, 118, 118, 9]
    );
    assert_eq!(adjusted("warmth=1", [100, 100, 100, 9]), [110, 98, 86, 9]);
    assert_eq!(
        adjusted("warmth=-2:exposure=4:saturation=4", [0, 0, 0, 9]),
        [0, 0, 0, 9]
    );
}

#[test]
fn adjust_looks_the_same_in_yuv_as_in_rgb() {
    let chain = "adjust=exposure=0.3:contrast=1.2:saturation=0.7:warmth=0.8";
    let rgb = layout(2, 720, Rgb24);
    let yuv = rgb.with_format(Nv12);
    let colour = frame(rgb, &[150, 110, 90].repeat(rgb.size.pixels()));
    let mut engine = cpu_engine();
    let direct = run(&mut engine, &plan(rgb, chain, &[Rgb24]), &colour).remove(0);
    let converted = run(&mut engine, &plan(rgb, "none", &[Nv12]), &colour).remove(0);
    let through_yuv = run(
        &mut engine,
        &plan(yuv, chain, &[Rgb24]),
        &frame(yuv, &converted),
    )
    .remove(0);
    assert!(
        direct
            .iter()
            .zip(&through_yuv)
            .all(|(a, b)| a.abs_diff(*b) <= 2),
        "{:?}",
        [&direct[..3], &through_yuv[..3]]
    );
}

/// A cubic curve gives a slope back exactly, so each result tells which place it was taken from.
#[test]
fn zoom_keeps_its_point_in_place_in_every_plane() {
    let input = layout(120, 80, Yuv420p);
    // Across in luma and U, and down in V. The places are in luma pixels from the picture's edge.
    let slopes = |across: &dyn Fn(f64) -> f64, down: &dyn Fn(f64) -> f64| -> Vec<f64> {
        let luma = (0..120 * 80).map(|at| 2.0 * across(f64::from(at % 120) + 0.5));
        let u = (0..60 * 40).map(|at| 2.0 * across(f64::from(at % 60) * 2.0 + 1.0));
        let v = (0..60 * 40).map(|at| 3.0 * down(f64::from(at / 60) * 2.0 + 1.0));
        luma.chain(u).chain(v).collect()
    };
    let bytes: Vec<u8> = slopes(&|x| x, &|y| y)
        .iter()
        .map(|&level| level as u8)
        .collect();
    for (factor, x, y) in [(2.0, 0.5, 0.5), (1.37, 0.2, 0.9), (16.0, 0.75, 0.3)] {
        let closer = |point: f64| move |place: f64| point + (place - point) / factor;
        let expected = slopes(&closer(120.0 * x), &closer(80.0 * y));
        let result = filtered(input, &format!("zoom={factor}:x={x}:y={y}"), &bytes);
        assert!(
            crate::exact::worst_error(&result, &expected) <= 0.6,
            "zoom={factor}"
        );
    }
}
