//! `follow` on real people.

use crate::clips::{self, HEIGHT, WIDTH};
use crate::support::video::{noise, worst_difference};
use crate::with_samples;

/// The top of the head in a mask.
fn crown(mask: &[u8]) -> (usize, usize) {
    let at = mask
        .iter()
        .position(|&opacity| opacity > 127)
        .expect("somebody is in view");
    (at % WIDTH, at / WIDTH)
}

#[test]
fn the_view_is_close_and_still_while_people_sign() {
    let folder = with_samples();
    let poster = noise(220 * 130, 1);
    for sample in clips::SIGNING {
        // A poster on the wall shows the slightest move in the view's corner.
        let mut clip = clips::make(&folder, sample, "null");
        for frame in &mut clip.frames {
            for (row, poster_row) in frame.chunks_mut(WIDTH).zip(poster.chunks(220)) {
                row[..220].copy_from_slice(poster_row);
            }
        }
        folder.write("clip.y4m", clip.bytes());
        let frames = clips::filtered(&folder, "follow");
        let settled = &frames[15][..32];
        assert!(settled != &poster[..32], "{sample} stays wide");
        let moved = frames[15..]
            .iter()
            .position(|frame| &frame[..32] != settled);
        assert_eq!(moved, None, "{sample}");
    }
}

#[test]
fn the_head_stays_in_view_with_room_above_it() {
    let folder = with_samples();
    for sample in clips::SIGNING {
        clips::make(&folder, sample, "framestep=3");
        for (index, mask) in clips::filtered(&folder, "follow,mask").iter().enumerate() {
            let (x, y) = crown(mask);
            assert!(
                (WIDTH / 3..WIDTH * 2 / 3).contains(&x),
                "{sample}, frame {index}: {x}"
            );
            assert!(
                (HEIGHT / 30..HEIGHT / 4).contains(&y),
                "{sample}, frame {index}: {y}"
            );
        }
    }
}

#[test]
fn it_follows_a_move_and_goes_wide_when_the_person_has_left() {
    let folder = with_samples();
    // She steps 120 pixels to the right, stays until 3.5 s, and walks out.
    let shift = "clip(240*(t-0.5),0,120)+max(0,900*(t-3.5))";
    let clip = clips::make_with_moving_person(&folder, shift, 285);
    let masks = clips::filtered(&folder, "follow,mask --frames 100");
    let places: Vec<usize> = masks.iter().map(|mask| crown(mask).0).collect();
    assert!(places[30] > places[0] + 60, "the view moves with ease");
    assert!(places[99].abs_diff(places[0]) < 30);

    let frames = clips::filtered(&folder, "follow");
    assert!(worst_difference(&frames[100], &clip.frames[100]) > 50);
    assert!(frames.last() == clip.frames.last());
}
