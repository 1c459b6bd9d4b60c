//! `light` on real people, under light that is changed by known amounts.

use crate::clips::{self, Square};
use crate::support::video::{Y4m, mean};
use crate::support::{Folder, MODEL};
use crate::with_samples;

const GAMMA: f64 = 2.2;
const HALVED: &str = "scale=320:240:flags=area";
const WIDTH: usize = 320;
const PIXELS: usize = WIDTH * 240;
/// In the first frame of each signing clip at that size.
const FACES: [(&str, Square); 2] = [
    ("asl_book.mkv", Square::around(152, 68, 16)),
    ("asl_again.mkv", Square::around(161, 64, 16)),
];
const WALL: Square = Square::around(75, 60, 30);

/// An ffmpeg filter that changes the red, green and blue light by so many stops.
fn relit(stops: [f64; 3]) -> String {
    let [red, green, blue] = stops.map(|stops| (stops / GAMMA).exp2());
    format!("colorchannelmixer=rr={red}:gg={green}:bb={blue}")
}

/// For each frame of clip.y4m after a chain, the red, green and blue light in `square`, in stops from white.
fn colours(folder: &Folder, chain: &str, square: Square) -> Vec<[f64; 3]> {
    let job = format!("-i clip.y4m --model {MODEL} -f {chain} --output-format rgb24 -o raw:-");
    let bytes = folder.run(&job).ok().stdout;
    let colour_of = |frame: &[[u8; 3]]| {
        let pixels = square.of(frame, WIDTH);
        [0, 1, 2].map(|channel| {
            let levels: Vec<u8> = pixels.iter().map(|pixel| pixel[channel]).collect();
            GAMMA * (mean(&levels) / 255.0).log2()
        })
    };
    bytes.as_chunks().0.chunks(PIXELS).map(colour_of).collect()
}

/// As `colours`, for green alone, which is most of the brightness.
fn brightness(folder: &Folder, chain: &str, square: Square) -> Vec<f64> {
    colours(folder, chain, square)
        .iter()
        .map(|colour| colour[1])
        .collect()
}

fn spread(values: &[f64]) -> f64 {
    let most = values.iter().copied().fold(f64::MIN, f64::max);
    let least = values.iter().copied().fold(f64::MAX, f64::min);
    most - least
}

#[test]
fn a_darkened_face_comes_out_like_a_well_lit_one_which_hardly_moves() {
    let folder = with_samples();
    for (sample, face) in FACES {
        let start = format!("trim=end_frame=3,{HALVED}");
        clips::make(&folder, sample, &start);
        let well_lit = brightness(&folder, "light", face)[2];
        let moved = well_lit - brightness(&folder, "none", face)[2];
        let errors = [1.0, 2.0, 3.0, 4.0].map(|stops| {
            clips::make(&folder, sample, &format!("{start},{}", relit([-stops; 3])));
            brightness(&folder, "light", face)[2] - well_lit
        });
        println!("{sample}: moves {moved:.2} stops; darkened, it is off by {errors:.2?}");
        assert!(moved.abs() < 0.5);
        assert!(errors.iter().all(|error| error.abs() < 0.5));
    }
}

#[test]
fn a_tungsten_or_blue_cast_is_halved() {
    let folder = with_samples();
    let warmth = |chain: &str| {
        let [red, _, blue] = colours(&folder, chain, WALL)[2];
        red - blue
    };
    let mut shares_left = Vec::new();
    for (sample, _) in FACES {
        let start = format!("trim=end_frame=3,{HALVED}");
        clips::make(&folder, sample, &start);
        let neutral = warmth("none");
        for cast in [[0.0, -0.5, -1.3], [-0.9, -0.4, 0.0]] {
            clips::make(&folder, sample, &format!("{start},{}", relit(cast)));
            shares_left.push((warmth("light") - neutral) / (warmth("none") - neutral));
        }
    }
    println!("of each cast, {shares_left:.2?} is left");
    assert!(shares_left.iter().all(|share| share.abs() < 0.5));
}

#[test]
fn a_lamp_that_is_switched_on_settles_within_a_second_and_a_half() {
    let folder = with_samples();
    for stops in [1.0, 3.0] {
        let dark = relit([-stops; 3]);
        clips::make(
            &folder,
            "asl_book.mkv",
            &format!("{HALVED},{dark}:enable='lt(n,20)'"),
        );
        let before = brightness(&folder, "none", WALL);
        assert!(before[20] - before[19] > 0.9 * stops);
        let after = brightness(&folder, "light", WALL);
        let is_unsettled = |&frame: &usize| (after[frame] - before[frame]).abs() > 0.15;
        let frames_taken = (20..after.len())
            .rfind(is_unsettled)
            .map_or(0, |frame| frame - 19);
        println!("{stops} stops: settled {frames_taken} frames after the lamp");
        assert!(frames_taken <= 45);
    }
}

#[test]
fn the_room_does_not_pump_while_someone_signs() {
    let folder = with_samples();
    let mut swings = Vec::new();
    for sample in clips::SIGNING {
        clips::make(
            &folder,
            sample,
            &format!("{HALVED},{},noise=alls=4:allf=t", relit([-2.0; 3])),
        );
        let before = brightness(&folder, "none", WALL);
        let after = brightness(&folder, "light", WALL);
        // The camera's own exposure settles at the start of a clip.
        let gains: Vec<f64> = after
            .iter()
            .zip(before)
            .map(|(after, before)| after - before)
            .skip(30)
            .collect();
        assert!(gains[0] > 1.0, "{sample}");
        swings.push(spread(&gains));
    }
    println!("the gain swings by {swings:.3?} stops");
    assert!(swings.iter().all(|&swing| swing < 0.1));
}

#[test]
fn a_dark_ramp_is_lifted_without_bands() {
    let folder = with_samples();
    let row: Vec<f64> = (0..WIDTH)
        .map(|x| 20.0 + 30.0 * x as f64 / WIDTH as f64)
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut frame = || -> Vec<u8> {
        // A real ramp lies between the levels, and only its noise shows where.
        let levels = row.iter().cycle().take(PIXELS);
        levels
            .map(|level| (level + 3.0 * (random.f64() - random.f64())).round() as u8)
            .collect()
    };
    let clip = Y4m {
        tags: "W320 H240 F30:1 Cmono XCOLORRANGE=FULL".into(),
        frames: (0..20).map(|_| frame()).collect(),
    };
    folder.write("clip.y4m", clip.bytes());

    for chain in ["light", "denoise,light"] {
        let lifted = &clips::filtered(&folder, chain)[19];
        assert!(mean(lifted) > 2.0 * mean(&clip.frames[19]), "{chain}");
        let column = |x: usize| {
            mean(
                &lifted
                    .iter()
                    .skip(x)
                    .step_by(WIDTH)
                    .copied()
                    .collect::<Vec<_>>(),
            )
        };
        let steepest = (1..WIDTH)
            .map(|x| (column(x) - column(x - 1)).abs())
            .fold(0.0, f64::max);
        let levels = column(20) as u8..column(WIDTH - 20) as u8;
        let unused = levels
            .clone()
            .filter(|level| !lifted.contains(level))
            .count();
        println!("{chain}: steps of up to {steepest:.2}; {unused} of {levels:?} unused");
        // One level of the input becomes more than four.
        assert!(steepest < 2.0 && unused == 0, "{chain}");
    }
}
