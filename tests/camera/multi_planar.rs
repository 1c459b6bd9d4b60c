//! A camera that has only the multi-planar interface.

use crate::capture::assert_bars;
use crate::support::{Folder, counts, wait_until};
use crate::virtual_camera;

fn multi_planar() -> Folder {
    crate::fresh_with("multiplanar=2", "")
}

/// vivid puts a header before its YUYV, and has each planar format with a buffer for every plane.
#[test]
fn every_format_is_read_from_its_buffers() {
    let folder = multi_planar();
    for (format, code) in [
        ("yuyv422", "YUYV"),
        ("nv12", "NM12"),
        ("yuv420p", "YM12"),
        ("yuv422p", "YM16"),
        ("yuv444p", "YM24"),
        ("rgb24", "RGB3"),
    ] {
        let arguments = format!(
            "--input-format {format} --size 320x180 --frames 2 -f none --output-format rgb24 -o raw:-"
        );
        assert_bars(
            &folder
                .run(&arguments)
                .exits(0, &format!("320x180 {format}"))
                .stdout,
            320,
            180,
            None,
        );
        assert!(
            folder
                .shell("v4l2-ctl --get-fmt-video")
                .ok()
                .text()
                .contains(code)
        );
    }
    assert_eq!(
        folder.run("devices --json").ok().json()["cameras"][0]["auto"],
        true
    );
}

#[test]
fn nokhwa_says_that_it_cannot() {
    let done = multi_planar()
        .run("--camera-driver nokhwa --frames 1 -o null")
        .exits(1, "multi-planar");
    assert!(done.stderr.contains("--camera-driver v4l2"));
}

#[test]
fn the_manuals_camera_commands_run() {
    crate::run_the_manuals_camera_commands(&multi_planar());
}

#[test]
fn a_call_gets_its_picture() {
    let folder = multi_planar();
    crate::support::manual::furnish(&folder);
    let _run = virtual_camera::start(&folder, "--size 320x180 --fps 5 --preset call -o virtual");
    let _reader = virtual_camera::reader(&folder);
    wait_until("frames", || counts(&folder.status())[1] > 3);
    let seen = folder.run("ctl snapshot seen.png").ok();
    let pixels = folder.decode("seen.png", "gray");
    assert!(
        pixels[0].abs_diff(pixels[319]) > 100,
        "the bars run from white to black: {}",
        seen.stderr
    );
}
