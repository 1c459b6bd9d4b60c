//! `denoise` on real clips, with noise of a known strength added.

use crate::clips::{self, Square};
use crate::support::Folder;
use crate::support::video::{Y4m, mean, psnr};
use crate::with_samples;

/// A second of signing. Halving its size takes out most of the camera's own noise.
const SMALL: &str = "trim=start_frame=15:end_frame=45,scale=320:240:flags=area,crop=192:144:56:36";
const WIDTH: usize = 192;
const LUMA_BYTES: usize = WIDTH * 144;

/// Leaves the noisy clip in clip.y4m.
fn denoised(folder: &Folder, clean: &Y4m, sigma: f64) -> Vec<Vec<u8>> {
    let mut noisy = Y4m::parse(&clean.bytes());
    clips::add_noise(&mut noisy, sigma);
    folder.write("clip.y4m", noisy.bytes());
    clips::filtered(folder, "denoise")
}

/// Of luma and of chroma.
fn psnrs(frames: &[Vec<u8>], clean: &Y4m) -> [f64; 2] {
    [0..LUMA_BYTES, LUMA_BYTES..LUMA_BYTES * 3 / 2].map(|part| {
        let join = |frames: &[Vec<u8>]| -> Vec<u8> {
            frames
                .iter()
                .flat_map(|frame| &frame[part.clone()])
                .copied()
                .collect()
        };
        psnr(&join(frames), &join(&clean.frames))
    })
}

#[test]
fn it_is_within_half_a_decibel_of_nlmeans_that_is_told_the_noise() {
    let folder = with_samples();
    let clean = clips::make(&folder, "asl_book.mkv", SMALL);
    let mut least_lead = f64::INFINITY;
    for sigma in [2.0, 6.0, 12.0] {
        let ours = psnrs(&denoised(&folder, &clean, sigma), &clean);
        let peer = format!(
            "ff -i clip.y4m -vf nlmeans=s={}:p=5:r=9 -f yuv4mpegpipe -",
            0.7 * sigma
        );
        let theirs = psnrs(&Y4m::parse(&folder.shell(&peer).ok().stdout).frames, &clean);
        println!("sigma {sigma}: {ours:.2?} dB, nlmeans {theirs:.2?}");
        least_lead = least_lead.min(ours[0] - theirs[0]).min(ours[1] - theirs[1]);
    }
    assert!(least_lead > -0.5);
}

#[test]
fn a_clean_clip_is_hardly_changed() {
    let folder = with_samples();
    for sample in ["asl_again.mkv", "office_720p.264"] {
        let clean = clips::make(&folder, sample, "trim=end_frame=19");
        let frames = clips::filtered(&folder, "denoise");
        let each = frames
            .iter()
            .zip(&clean.frames)
            .map(|(ours, clean)| psnr(ours, clean));
        let worst = each.fold(f64::INFINITY, f64::min);
        println!("{sample}: {worst:.1} dB in the worst frame");
        assert!(worst > 45.0);
    }
}

#[test]
fn a_moving_thing_leaves_no_trail() {
    const CONTRAST: u8 = 30;
    const STEP: usize = 8;
    let folder = with_samples();
    let mut clean = clips::make(
        &folder,
        "asl_book.mkv",
        &format!("{SMALL},trim=end_frame=1,loop=19:1"),
    );
    for (index, frame) in clean.frames.iter_mut().enumerate() {
        for row in frame.chunks_mut(WIDTH).skip(20).take(24) {
            for level in &mut row[index * STEP..][..24] {
                *level = level.saturating_sub(CONTRAST);
            }
        }
    }
    let frames = denoised(&folder, &clean, 6.0);
    let mut errors = Vec::new();
    for (index, (ours, clean)) in frames.iter().zip(&clean.frames).enumerate().skip(5) {
        let just_left = Square {
            left: (index - 1) * STEP,
            top: 28,
            side: STEP - 2,
        };
        errors.push(mean(&just_left.of(clean, WIDTH)) - mean(&just_left.of(ours, WIDTH)));
    }
    let trail = errors.iter().sum::<f64>() / errors.len() as f64;
    println!("a trail of {trail:.2} levels");
    assert!(trail < 0.05 * f64::from(CONTRAST));
}

#[test]
fn nothing_is_carried_over_a_cut() {
    let folder = with_samples();
    let mut clean = clips::make(&folder, "asl_book.mkv", SMALL);
    let next = clips::make(&folder, "asl_again.mkv", SMALL);
    let after_cut = clean.frames.len();
    clean.frames.push(next.frames[0].clone());
    let frames = denoised(&folder, &clean, 8.0);

    // Whatever came before the cut, the frame after it is the same.
    let mut other = Y4m::parse(&folder.read("clip.y4m"));
    for frame in &mut other.frames[..after_cut] {
        frame[..LUMA_BYTES].reverse();
    }
    folder.write("clip.y4m", other.bytes());
    let agreement = psnr(
        &frames[after_cut],
        &clips::filtered(&folder, "denoise")[after_cut],
    );
    println!("{agreement:.1} dB between two pasts");
    assert!(agreement > 50.0);
}
