//! Our layers against LiteRT, on the real model. `make test` fetches both.

use std::io::{Seek, Write};
use std::process::Command;

use super::*;
use crate::backend::cpu::instruction_sets;

const MODEL: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/target/model/selfie_segmentation_landscape.tflite"
);

/// A head and shoulders before a wall, with `noise` added.
fn portrait(noise: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    let pixel = |i: usize| {
        let x = (i % 256) as f32;
        let y = (i / 256) as f32;
        let inside = |middle: (f32, f32), half: (f32, f32)| {
            ((x - middle.0) / half.0).hypot((y - middle.1) / half.1) < 1.0
        };
        match () {
            () if inside((120.0, 56.0), (2.5, 1.5)) || inside((136.0, 56.0), (2.5, 1.5)) => {
                [0.1; 3]
            }
            () if inside((128.0, 62.0), (19.0, 24.0)) => [0.85, 0.63, 0.52],
            () if inside((128.0, 52.0), (23.0, 27.0)) => [0.15, 0.1, 0.05],
            () if inside((128.0, 144.0), (60.0, 58.0)) => [0.2, 0.25, 0.5],
            () => [0.7 + x / 2000.0, 0.75, 0.7],
        }
    };
    (0..256 * 144)
        .flat_map(pixel)
        .map(|value: f32| (value + noise * (random.f32() - 0.5)).clamp(0.0, 1.0))
        .collect()
}

#[test]
fn every_instruction_set_matches_litert() {
    let pictures = [0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 3.0].map(portrait).concat();
    let mut input = tempfile::tempfile().unwrap();
    input
        .write_all(bytemuck::cast_slice(&pictures))
        .and_then(|()| input.rewind())
        .unwrap();
    let ran = Command::new("target/python/bin/python")
        .args(["tests/litert.py", MODEL])
        .stdin(input)
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    let expected: Vec<f32> = ran
        .stdout
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_ne_bytes(bytes))
        .collect();
    let share = |range: std::ops::Range<f32>| expected.iter().filter(|p| range.contains(p)).count();
    assert!(
        share(0.9..2.0) > 1000 && share(0.1..0.9) > 300,
        "the pictures reach every part of the range"
    );

    let network = Network::parse(&std::fs::read(MODEL).unwrap()).unwrap();
    let mut workspace = Workspace::new(&network);
    for set in instruction_sets() {
        let mut found = Vec::<f32>::new();
        for picture in pictures.chunks(256 * 144 * 3) {
            picture
                .chunks(256 * 3)
                .enumerate()
                .for_each(|(y, row)| workspace.picture_row(y).copy_from_slice(row));
            found.extend(network.run(set.level, &mut workspace).flatten());
        }
        let worst = found
            .iter()
            .zip(&expected)
            .map(|(a, b)| (a - b).abs())
            .fold(0.0, f32::max);
        println!("{}: within {worst}", set.name);
        assert!(
            found.len() == expected.len() && found.iter().all(|p| p.is_finite()) && worst < 0.001
        );
    }
}
