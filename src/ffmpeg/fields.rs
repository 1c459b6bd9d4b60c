//! Whether a video is interlaced, and which field comes first.
//!
//! What ffprobe says of a track is often "unknown", and "top first" for any interlaced H.264. Only a frame tells.

use std::io::Write;
use std::path::Path;
use std::thread;

use serde::Deserialize;

use super::arguments::Arguments;
use super::child::Child;
use super::probe::Track;
use crate::frame::Fields;

/// Codecs whose frames ffmpeg never marks as interlaced.
const ALWAYS_PROGRESSIVE: [&str; 8] = ["vp8", "vp9", "av1", "hevc", "gif", "apng", "png", "webp"];
/// A file mostly starts with a key frame. A broadcast may take this many packets to reach one.
const PACKETS_TO_TRY: [u32; 2] = [2, 250];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    frames: Vec<FrameFlags>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FrameFlags {
    interlaced_frame: u8,
    top_field_first: u8,
}

impl FrameFlags {
    fn fields(&self) -> Fields {
        if self.interlaced_frame == 0 {
            Fields::Progressive
        } else if self.top_field_first == 0 {
            Fields::BottomFirst
        } else {
            Fields::TopFirst
        }
    }
}

/// With no `path`, the recording's `start` is looked at.
pub fn of(video: &Track, path: Option<&Path>, start: &[u8]) -> Fields {
    if video.field_order == "progressive" || ALWAYS_PROGRESSIVE.contains(&video.codec_name.as_str())
    {
        return Fields::Progressive;
    }
    for packets in PACKETS_TO_TRY {
        if let Some(frame) = first_key_frame(video, path, start, packets) {
            return frame.fields();
        }
    }
    Fields::Progressive
}

fn first_key_frame(
    video: &Track,
    path: Option<&Path>,
    start: &[u8],
    packets: u32,
) -> Option<FrameFlags> {
    let mut arguments = Arguments::default();
    arguments.words(&format!(
        "-select_streams {} -read_intervals %+#{packets} -skip_frame nokey",
        video.index
    ));
    arguments
        .words("-show_entries frame=interlaced_frame,top_field_first")
        .input(path);
    let mut ffprobe = Child::ffprobe(&arguments, "look at a frame").ok()?;
    let mut input = ffprobe.input();
    let listing: Listing = thread::scope(|scope| {
        scope.spawn(move || input.write_all(start));
        serde_json::from_reader(std::io::BufReader::new(ffprobe.output())).ok()
    })?;
    listing.frames.into_iter().next()
}
