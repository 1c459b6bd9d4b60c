//! vivid as a capture card: interlaced signals, and pixels that are not square.

use crate::capture::assert_bars;
use crate::support::Folder;

const S_VIDEO: &str = "input_types=2";
const HDMI: &str = "input_types=3";

/// Checks a recording's Y4M header for each of the `tags`, and a frame for the bars.
#[track_caller]
fn assert_records(folder: &Folder, arguments: &str, [width, height]: [usize; 2], tags: &str) {
    folder
        .run(&format!("{arguments} -f none --frames 2 -yo out.y4m"))
        .ok();
    let recording = folder.read("out.y4m");
    let header = String::from_utf8_lossy(recording.split(|&byte| byte == b'\n').next().unwrap());
    for tag in format!("W{width} H{height} {tags}").split(' ') {
        assert!(
            header.split(' ').any(|found| found == tag),
            "no {tag} in {header}"
        );
    }
    let picture = folder
        .run(&format!(
            "{arguments} -f none --frames 1 --output-format rgb24 -o raw:-"
        ))
        .ok()
        .stdout;
    // One row from each field.
    assert_bars(&picture, width, height, None);
    assert_bars(&picture, width, height - 1, None);
}

#[test]
fn the_standard_gives_the_size_the_field_order_and_the_pixel_aspect() {
    for interface in ["multiplanar=1", "multiplanar=2"] {
        let folder = crate::fresh_with(&format!("{S_VIDEO} {interface}"), "");
        assert_records(&folder, "", [720, 576], "It A59:54 F25:1");
        folder.shell("v4l2-ctl --set-standard ntsc").ok();
        assert_records(&folder, "", [720, 480], "Ib A10:11 F30000:1001");
    }
}

#[test]
fn a_scaled_picture_fills_the_frame_and_keeps_its_shape() {
    let folder = crate::fresh_with(S_VIDEO, "");
    assert_records(&folder, "--size 360x576", [360, 576], "It A59:27");
    assert_records(&folder, "--size 768x576", [768, 576], "It A295:288");
}

#[test]
fn a_card_that_cannot_crop_or_scale_is_read_as_its_standard_says() {
    let folder = crate::fresh_with(&format!("{S_VIDEO} ccs_cap_mode=0"), "");
    assert_records(&folder, "", [720, 576], "It A59:54");
}

#[test]
fn fields_that_come_one_by_one_make_whole_frames() {
    let folder = crate::fresh_with(HDMI, "");
    assert_records(&folder, "", [1280, 720], "Ip A1:1");
    let first_interlaced =
        "awk '/Index/ { entry = $2 } /format: interlaced/ { print entry; exit }'";
    let index = folder
        .shell(&format!(
            "v4l2-ctl --list-dv-timings >timings; {first_interlaced} timings"
        ))
        .ok();
    folder
        .shell(&format!(
            "v4l2-ctl --set-dv-bt-timings index={}",
            index.text()
        ))
        .ok();
    assert_records(&folder, "--size 640x360", [640, 360], "It A1:1 F25:1");
    assert!(
        folder
            .shell("v4l2-ctl --get-fmt-video")
            .ok()
            .text()
            .contains("Alternating")
    );
    folder
        .run("--camera-driver nokhwa --frames 1 -o null")
        .exits(1, "--camera-driver v4l2");
}
