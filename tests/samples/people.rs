//! `background` on real people.

use crate::support::video::{Y4m, mean, worst_difference};
use crate::support::{Folder, MODEL, PROJECT};
use crate::{clips, with_samples};

/// Each frame's opacity.
fn masks(folder: &Folder, input: &str) -> Vec<u8> {
    folder
        .run(&format!("{input} --model {MODEL} -f mask -o raw:-"))
        .ok()
        .stdout
}

/// The same from LiteRT, with its output enlarged and no more.
fn bare_masks(folder: &Folder, input: &str, size: &str) -> Vec<u8> {
    let python = format!("{PROJECT}/target/python/bin/python");
    let floats = "import sys, numpy; sys.stdout.buffer.write(numpy.frombuffer(sys.stdin.buffer.read(), 'u1').astype('f4') / 255)";
    let shrink = format!("ff {input} -vf scale=256:144:flags=area -pix_fmt rgb24 -f rawvideo -");
    let enlarge = format!(
        "ffmpeg -v error -f rawvideo -s 256x144 -pix_fmt grayf32 -i - -vf scale={size}:flags=bilinear -pix_fmt gray -f rawvideo -"
    );
    folder
        .shell(&format!(
            "{shrink} | {python} -c \"{floats}\" | {python} {PROJECT}/tests/litert.py {MODEL} | {enlarge}"
        ))
        .ok()
        .stdout
}

#[test]
fn the_mask_is_closer_to_the_reference_than_the_bare_models() {
    let (folder, photo) = (with_samples(), "-i samples/people/tfjs_pose.jpg");
    let reference = folder.decode("samples/people/tfjs_pose_mask.png", "rgb24");
    let overlap = |mask: Vec<u8>| {
        let pairs = || {
            mask.iter()
                .zip(reference.chunks(3))
                .map(|(&ours, rgb)| (ours > 127, rgb[2] > 127))
        };
        pairs().filter(|(a, b)| a & b).count() as f64
            / pairs().filter(|(a, b)| a | b).count() as f64
    };
    let (ours, bare) = (
        overlap(masks(&folder, photo)),
        overlap(bare_masks(&folder, photo, "1000:667")),
    );
    println!("IoU {ours:.3}, bare {bare:.3}");
    assert!(ours > bare.max(0.875) + 0.02);
}

const PIXELS: usize = 640 * 480;

#[test]
fn the_mask_is_steady_on_a_noisy_still() {
    let folder = with_samples();
    for strength in [4, 12, 25] {
        let noisy =
            format!("trim=end_frame=1,loop=39:1,format=yuv420p,noise=alls={strength}:allf=t");
        folder
            .shell(&format!(
                "ff -i samples/people/asl_book.mkv -vf {noisy} -fps_mode passthrough still.y4m"
            ))
            .ok();
        let flicker = |masks: Vec<u8>| {
            assert_eq!(masks.len(), 40 * PIXELS);
            masks
                .iter()
                .zip(&masks[PIXELS..])
                .map(|(a, b)| f64::from(a.abs_diff(*b)))
                .sum::<f64>()
                / masks.len() as f64
        };
        let (ours, bare) = (
            flicker(masks(&folder, "-i still.y4m")),
            flicker(bare_masks(&folder, "-i still.y4m", "640:480")),
        );
        println!("noise {strength}: flicker {ours:.4}, bare {bare:.4}");
        assert!(ours < bare / 3.0);
    }
}

#[test]
fn the_mask_does_not_trail_behind_motion_or_a_cut() {
    let folder = with_samples();
    // The clip, and after it a cut to the same room with the person elsewhere.
    let graph = "split[a][b];[b]trim=end_frame=3,crop=480:480:160:0,pad=640:480[c];[a][c]concat";
    folder
        .shell(&format!(
            "ff -i samples/people/asl_book.mkv -lavfi '{graph}' -fps_mode passthrough clip.y4m"
        ))
        .ok();
    let (clip, in_turn) = (
        Y4m::parse(&folder.read("clip.y4m")),
        masks(&folder, "-i clip.y4m"),
    );
    for index in (10..clip.frames.len() - 3)
        .step_by(6)
        .chain([clip.frames.len() - 3])
    {
        folder.write(
            "one.y4m",
            Y4m {
                tags: clip.tags.clone(),
                frames: vec![clip.frames[index].clone()],
            }
            .bytes(),
        );
        let alone = masks(&folder, "-i one.y4m");
        let wrong = alone
            .iter()
            .zip(&in_turn[index * PIXELS..])
            .filter(|(a, b)| a.abs_diff(**b) > 200)
            .count();
        println!("frame {index}: {wrong} pixels differ from its own mask");
        assert!(
            wrong < PIXELS / 2000
                && alone.iter().filter(|&&opacity| opacity == 255).count() > PIXELS / 10
        );
    }
}

#[test]
fn a_run_repeats_exactly_on_either_back_end_and_leaves_the_person_alone() {
    let folder = with_samples();
    let job = |options: &str| {
        let input = format!("-i samples/people/asl_book.mkv --frames 8 --model {MODEL}");
        Y4m::parse(&folder.run(&format!("{input} {options} -o -")).ok().stdout).frames
    };
    let (first, plain) = (job("--preset call --backend cpu"), job("-f none"));
    assert!(
        first == job("--preset call --backend cpu --threads 1")
            && first == job("--preset call --backend opencl")
    );
    let difference = |x: usize, y: usize| {
        worst_difference(
            &first[7][y * 640 + x..][..60],
            &plain[7][y * 640 + x..][..60],
        )
    };
    assert!(difference(280, 300) == 0 && difference(20, 300) > 40);
}

#[test]
fn studio_gives_the_same_bytes_on_either_back_end_and_with_one_thread() {
    let folder = with_samples();
    let dim = "trim=start_frame=20:end_frame=32,lutyuv=y=val/2,noise=alls=6:allf=t";
    let clip = clips::make(&folder, "asl_book.mkv", dim);
    let job = |options: &str| {
        let job = format!("-i clip.y4m --model {MODEL} --preset studio {options} -o -");
        Y4m::parse(&folder.run(&job).ok().stdout).frames
    };
    let first = job("--backend cpu");
    assert_eq!(first.len(), 12);
    assert!(mean(&first[11][..PIXELS]) > 1.3 * mean(&clip.frames[11][..PIXELS]));
    assert!(first == job("--backend cpu --threads 1"));
    assert!(first == job("--backend opencl"));
}
