//! File jobs through ffmpeg. `make test-ffmpegs` runs these with several versions of it.
//!
//! FFMPEG_UNDER_TEST names the folder with the ffmpeg and ffprobe that softlens is to use. The inputs are made, and
//! the results judged, by the system's own.

mod damage;
mod encoders;
mod matrix;
mod parts;
mod pictures;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use support::{Done, Folder};

/// A line of bash in which `softlens` uses the ffmpeg under test.
fn under_test(line: &str) -> String {
    let folder = std::env::var("FFMPEG_UNDER_TEST").map_or(String::new(), |folder| folder + ":");
    format!("softlens() {{ PATH='{folder}'$PATH command softlens \"$@\"; }}; {line}")
}

#[track_caller]
fn job(folder: &Folder, arguments: &str) -> Done {
    folder.shell(&under_test(&format!("softlens --backend cpu {arguments}")))
}

/// What ffprobe says of a file's tracks, chapters and tags.
#[track_caller]
fn describe(folder: &Folder, name: &str) -> serde_json::Value {
    folder
        .shell(&format!(
            "ffprobe -v error -of json -show_streams -show_format -show_chapters {name}"
        ))
        .ok()
        .json()
}

/// The codec of each track.
#[track_caller]
fn codecs(folder: &Folder, name: &str) -> Vec<String> {
    let tracks = describe(folder, name)["streams"]
        .as_array()
        .unwrap()
        .clone();
    tracks
        .iter()
        .map(|track| track["codec_name"].as_str().unwrap_or("?").into())
        .collect()
}

/// The inputs for a small clip with sound.
fn clip(seconds: f64) -> String {
    format!("-f lavfi -i testsrc2=96x64:r=25:d={seconds} -f lavfi -i sine=d={seconds}:r=48000")
}
