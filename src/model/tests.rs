//! Our layers against LiteRT, on the real models. `make test` fetches them all.

use std::io::{Seek, Write};
use std::process::Command;

use super::*;
use crate::backend::cpu::instruction_sets;
use crate::frame::Size;

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/model");

/// The middle of a picture of a head and shoulders before a wall, with `noise` added.
fn portrait(size: Size, noise: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    let pixel = |i: usize| {
        let x = (i % size.width + (256 - size.width) / 2) as f32;
        let y = (i / size.width) as f32;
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
    (0..size.pixels())
        .flat_map(pixel)
        .map(|value: f32| (value + noise * (random.f32() - 0.5)).clamp(0.0, 1.0))
        .collect()
}

/// Every output for each of the pictures, one after another.
fn run_litert(path: &str, pictures: &[f32]) -> Vec<f32> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(bytemuck::cast_slice(pictures)).unwrap();
    input.rewind().unwrap();
    let ran = Command::new("target/python/bin/python")
        .args(["tests/litert.py", path])
        .stdin(input)
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    let (floats, _) = ran.stdout.as_chunks();
    floats
        .iter()
        .map(|&bytes| f32::from_ne_bytes(bytes))
        .collect()
}

/// Checks every instruction set, and gives LiteRT's values.
fn check_against_litert(model: &file::ModelFile, output_count: usize) -> Vec<f32> {
    let path = format!("{MODELS}/{}", model.name);
    let network = model.read(path.as_ref()).unwrap();
    let size = network.picture_size();
    let pictures = [0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 3.0].map(|noise| portrait(size, noise));
    let expected = run_litert(&path, &pictures.concat());

    let mut workspace = Workspace::new(&network);
    for set in instruction_sets() {
        let mut found = Vec::new();
        for picture in &pictures {
            for (y, row) in picture.chunks(3 * size.width).enumerate() {
                network.picture_row(&mut workspace, y).copy_from_slice(row);
            }
            network.run(set.level, &mut workspace);
            for index in 0..output_count {
                let mut output = Vec::new();
                network.read_output(&workspace, index, &mut output);
                found.extend(output);
            }
        }
        let error =
            |(found, expected): (&f32, &f32)| (found - expected).abs() / expected.abs().max(1.0);
        let worst = found.iter().zip(&expected).map(error).fold(0.0, f32::max);
        println!("{}: within {worst}", set.name);
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().all(|value| value.is_finite()) && worst < 0.001);
    }
    expected
}

#[test]
fn the_person_model_matches_litert() {
    let expected = check_against_litert(&file::PERSON, 1);
    let count = |range: std::ops::Range<f32>| expected.iter().filter(|p| range.contains(p)).count();
    assert!(
        count(0.9..2.0) > 1000 && count(0.1..0.9) > 300,
        "the pictures reach every part of the range"
    );
}

#[test]
fn the_face_model_matches_litert() {
    check_against_litert(&file::FACE, 2);
}
