//! Who is shown, and how clean their edge is.

use crate::clips::{self, HEIGHT, Square, WIDTH};
use crate::support::MODEL;
use crate::support::video::mean;
use crate::with_samples;

/// A part of a mask that is at least this white on average counts as shown.
const SHOWN: f64 = 250.0;

#[test]
fn a_scene_with_nobody_in_it_is_covered() {
    let folder = with_samples();
    for (sample, crop) in [
        ("y4m/kodim03_420_full.y4m", "crop=640x360+60+90"),
        ("y4m/kodim03_420_full.y4m", "none"),
        ("y4m/avm_420p8.y4m", "none"),
        ("people/asl_book.mkv", "crop=210x118+0+0"),
        ("people/asl_book.mkv", "crop=180x320+460+160"),
        ("people/corridor.gif", "crop=480x56+0+0"),
        ("containers/bunny_1s.webm", "none"),
    ] {
        let job =
            format!("-i samples/{sample} --frames 12 --model {MODEL} -f {crop},mask -o raw:-");
        let share = mean(&folder.run(&job).ok().stdout) / 255.0;
        assert!(share < 0.005, "{sample}, {crop}: {share} is shown");
    }
}

#[test]
fn three_people_are_all_kept() {
    let folder = with_samples();
    clips::make(&folder, "corridor.gif", "null");
    let masks = clips::filtered(&folder, "mask");
    assert_eq!(masks.len(), 41);
    for (index, mask) in masks.iter().enumerate() {
        let opacity = |x, y| mean(&Square::around(x, y, 12).of(mask, 480));
        let chests = [105, 225, 340].map(|x| opacity(x, 235));
        assert!(
            chests.iter().all(|&chest| chest > SHOWN),
            "frame {index}: {chests:?}"
        );
        assert_eq!(
            [opacity(30, 30), opacity(450, 90)],
            [0.0; 2],
            "frame {index}"
        );
    }
}

#[test]
fn someone_who_slides_in_is_found_within_half_a_second() {
    let folder = with_samples();
    // Her face is whole from frame 20 on, and she stops near the edge.
    for (shift, chest_x) in [("min(-200,-870+900*t)", 100), ("max(240,900-900*t)", 540)] {
        clips::make_with_moving_person(&folder, shift, 45);
        let masks = clips::filtered(&folder, "mask");
        assert_eq!(mean(&masks[10]), 0.0);
        let is_shown =
            |mask: &Vec<u8>| mean(&Square::around(chest_x, 300, 40).of(mask, WIDTH)) > SHOWN;
        let last_hidden = masks.iter().rposition(|mask| !is_shown(mask)).unwrap();
        println!("{shift}: shown from frame {}", last_hidden + 1);
        assert!(last_hidden < 20 + 15);
    }
}

#[test]
fn someone_whose_face_is_covered_stays() {
    let folder = with_samples();
    clips::make(
        &folder,
        "asl_book.mkv",
        "drawbox=255:90:100:95:0x806040:fill:enable='gte(n,10)'",
    );
    for (index, mask) in clips::filtered(&folder, "mask").iter().enumerate() {
        let chest = mean(&Square::around(300, 300, 60).of(mask, WIDTH));
        assert!(chest > SHOWN, "frame {index}: {chest}");
    }
}

/// The share of the person's outline, in rows of sleeves, that is much paler than what lies just inside it.
fn pale_share(masks: &[Vec<u8>], frames: &[Vec<u8>]) -> f64 {
    const PALER_LEVELS: u8 = 20;
    let mut is_pale = Vec::new();
    for (mask, frame) in masks.iter().zip(frames) {
        for y in 210..HEIGHT - 100 {
            let opacities = &mask[y * WIDTH..][..WIDTH];
            let row = &frame[y * WIDTH..][..WIDTH];
            let left = opacities.iter().position(|&opacity| opacity > 127).unwrap();
            let right = opacities
                .iter()
                .rposition(|&opacity| opacity > 127)
                .unwrap();
            for (edge, inside) in [(left, left + 6), (right, right - 6)] {
                let palest_near = |x: usize| *row[x - 2..=x + 2].iter().max().unwrap();
                is_pale.push(u8::from(
                    palest_near(edge).saturating_sub(palest_near(inside)) > PALER_LEVELS,
                ));
            }
        }
    }
    mean(&is_pale)
}

#[test]
fn a_pale_wall_leaves_no_rim_over_a_dark_colour() {
    let folder = with_samples();
    for sample in ["asl_walk.mkv", "asl_again.mkv"] {
        let clip = clips::make(&folder, sample, "trim=end_frame=50");
        let masks = clips::filtered(&folder, "mask");
        let multiply = |(mask, frame): (&Vec<u8>, &Vec<u8>)| {
            let pairs = mask.iter().zip(frame);
            pairs
                .map(|(&opacity, &level)| (u16::from(opacity) * u16::from(level) / 255) as u8)
                .collect()
        };
        let uncleaned: Vec<Vec<u8>> = masks.iter().zip(&clip.frames).map(multiply).collect();
        let before = pale_share(&masks, &uncleaned);
        let after = pale_share(&masks, &clips::filtered(&folder, "background=color:101010"));
        println!(
            "{sample}: {after:.4} of the outline is pale, and {before:.4} with the mask alone"
        );
        assert!(after < 0.03 && after < before / 4.0);
    }
}
