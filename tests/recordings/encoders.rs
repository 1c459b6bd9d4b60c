//! An ffmpeg that lacks an encoder, as Fedora's lacks x264.

use crate::support::Folder;
use crate::{codecs, under_test};

/// Runs `line` with an ffmpeg that knows none of the encoders that match the shell pattern `lacking`.
/// Its OpenH264, if that is left, is really x264, since not every build has it.
fn lacking(folder: &Folder, lacking: &str, line: &str) -> crate::support::Done {
    let real = std::env::var("FFMPEG_UNDER_TEST")
        .map_or(folder.shell("which ffmpeg").text(), |bin| bin + "/ffmpeg");
    let script = format!(
        "#!/bin/bash
        for word; do case $word in {lacking}) echo \"Unknown encoder '$word'\" >&2; exit 1;; esac; done
        {real} -v quiet -encoders | grep libopenh264 >/dev/null && exec {real} \"$@\"
        exec {real} \"${{@/libopenh264/libx264}}\""
    );
    folder.write("lacking/ffmpeg", script);
    folder.shell(
        &under_test(&format!("chmod +x lacking/ffmpeg; {line}"))
            .replace("PATH='", "PATH='lacking:"),
    )
}

const JOB: &str = "softlens -i pattern --size 64x48 --frames 5 -o out.mp4";

#[test]
fn another_h264_encoder_is_taken() {
    let folder = Folder::new();
    lacking(&folder, "libx264", JOB).ok();
    assert_eq!(codecs(&folder, "out.mp4"), ["h264"]);
    assert_eq!(folder.probe("out.mp4", "nb_read_frames"), "5");
    assert!(
        lacking(&folder, "libx264", "softlens doctor")
            .text()
            .contains("MP4 by libopenh264")
    );
}

#[test]
fn with_no_h264_encoder_the_remedy_is_named() {
    let folder = Folder::new();
    lacking(&folder, "lib*264", JOB).exits(1, "install an ffmpeg that has libx264 or OpenH264");
    assert!(!folder.path("out.mp4").exists());
    assert!(
        lacking(&folder, "lib*264", "softlens doctor")
            .text()
            .contains("FAULT ffmpeg")
    );
}
