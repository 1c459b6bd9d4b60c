//! Finds a video encoder that this machine's ffmpeg has, and gives its options.

use std::path::Path;

use super::arguments::{Arguments, Passthrough};
use super::child::Child;
use super::muxer::Muxer;
use super::origin::Colour;
use crate::error::{Error, Result};
use crate::frame::{Fields, Layout, Matrix, Range, Rate, Siting};
use crate::os::files::ZEROS_PATH;

/// OpenH264 has no measure of quality, and at this rate it looks about as good as x264 does with ours.
const OPENH264_BITS_PER_PIXEL: f64 = 0.3;
const OPENH264_MIN_BITS_PER_SECOND: f64 = 5e5;
const OPENH264_MAX_BITS_PER_SECOND: f64 = 1e8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Library {
    X264,
    /// Fedora's own ffmpeg has only this one for H.264.
    OpenH264,
    Vpx,
}

impl Library {
    /// The best first.
    fn all_for(muxer: &Muxer) -> &'static [Self] {
        if muxer.is_webm() {
            &[Self::Vpx]
        } else {
            &[Self::X264, Self::OpenH264]
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::X264 => "libx264",
            Self::OpenH264 => "libopenh264",
            Self::Vpx => "libvpx-vp9",
        }
    }
}

/// The video that is to be encoded.
pub struct Video<'a> {
    pub layout: Layout,
    pub rate: Rate,
    /// The clock that its frames' times are on.
    pub ticks_per_second: u64,
    pub colour: &'a Colour,
    /// Whether the encoder must keep up with a camera.
    pub is_live: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VideoEncoder {
    library: Library,
    passthrough: Passthrough,
}

impl VideoEncoder {
    /// The one that `find` gives on most machines.
    pub fn usual(muxer: &Muxer) -> Self {
        Self {
            library: Library::all_for(muxer)[0],
            passthrough: Passthrough::Vsync,
        }
    }

    /// The best that can encode a frame. A list of encoders would not do: Fedora lists OpenH264 even where
    /// only a stand-in for that library is installed. `action` says what it is for, as in "write out.mp4".
    pub fn find(muxer: &Muxer, action: &str) -> Result<Self> {
        let mut first_failure = None;
        for &library in Library::all_for(muxer) {
            for passthrough in [Passthrough::Vsync, Passthrough::FpsMode] {
                let encoder = Self {
                    library,
                    passthrough,
                };
                let mut ffmpeg = Child::ffmpeg(&encoder.trial_arguments(), action)?;
                let Err(error) = ffmpeg.finish() else {
                    return Ok(encoder);
                };
                if first_failure.is_none() {
                    first_failure = Some(error);
                }
            }
        }
        let failure: Error = first_failure.expect("every muxer has a library");
        Err(failure.remedy(if muxer.is_webm() {
            "install an ffmpeg that has libvpx, or write MP4"
        } else {
            "install an ffmpeg that has libx264 or OpenH264 (on Fedora: sudo dnf swap noopenh264 openh264), or write WebM"
        }))
    }

    /// Encodes one small frame, and throws the result away.
    fn trial_arguments(self) -> Arguments {
        let mut arguments = Arguments::default();
        arguments.words("-f rawvideo -pixel_format yuv420p -video_size 32x32");
        arguments.input(Some(Path::new(ZEROS_PATH)));
        arguments.words("-frames:v 1");
        arguments.words(self.passthrough.words());
        arguments.words(&format!("-c:v {} -threads 1 -f null -", self.name()));
        arguments
    }

    pub fn name(self) -> &'static str {
        self.library.name()
    }

    /// Adds the options that encode the first input as the output's stream 0.
    pub fn add_options(self, arguments: &mut Arguments, video: &Video, muxer: &Muxer) {
        arguments.words(&format!(
            "-map 0:v {} -c:0 {}",
            self.passthrough.words(),
            self.name()
        ));
        arguments.words(&self.quality(video));
        if muxer.is_untimed() {
            // A container without times cannot reorder frames, so it gets no B-frames.
            let (frames, seconds) = video.rate.fraction();
            arguments.words(&format!("-bf:0 0 -enc_time_base:0 {seconds}:{frames}"));
        } else {
            arguments.words(&format!("-enc_time_base:0 1:{}", video.ticks_per_second));
        }
        let siting = match video.layout.siting {
            Siting::Centre => "center",
            Siting::Left => "left",
            Siting::TopLeft => "topleft",
        };
        arguments.words(&format!("-chroma_sample_location:0 {siting}"));

        let mut filters = colour_tags(video);
        if let Some(first_field) = self.first_field(video.layout.fields) {
            filters += &format!(",setfield={first_field}");
            arguments.words("-flags:0 +ildct");
        }
        arguments.words("-filter:0").one(filters);
    }

    fn quality(self, video: &Video) -> String {
        match self.library {
            Library::X264 if video.is_live => {
                "-crf:0 18 -preset:0 ultrafast -tune:0 zerolatency".into()
            }
            Library::X264 => "-crf:0 18 -preset:0 veryfast".into(),
            Library::Vpx => {
                "-crf:0 24 -b:0 0 -deadline:0 realtime -cpu-used:0 7 -row-mt:0 1".into()
            }
            Library::OpenH264 => {
                let pixels_per_second = video.layout.size.pixels() as f64 * video.rate.per_second();
                let bits_per_second = (pixels_per_second * OPENH264_BITS_PER_PIXEL)
                    .clamp(OPENH264_MIN_BITS_PER_SECOND, OPENH264_MAX_BITS_PER_SECOND);
                format!("-b:0 {bits_per_second:.0}")
            }
        }
    }

    /// Only x264 encodes fields.
    fn first_field(self, fields: Fields) -> Option<&'static str> {
        match (self.library, fields) {
            (Library::X264, Fields::TopFirst) => Some("tff"),
            (Library::X264, Fields::BottomFirst) => Some("bff"),
            _ => None,
        }
    }
}

/// The filter that tags the frames, since NUT carries no colour.
fn colour_tags(video: &Video) -> String {
    let range = if video.layout.range == Range::Full {
        "pc"
    } else {
        "tv"
    };
    let matrix = match video.layout.matrix {
        Matrix::Bt601 => "smpte170m",
        Matrix::Bt709 => "bt709",
        Matrix::Bt2020 => "bt2020nc",
    };
    let primaries = known_name(&video.colour.primaries);
    let transfer = known_name(&video.colour.transfer);
    format!(
        "setparams=range={range}:colorspace={matrix}:color_primaries={primaries}:color_trc={transfer}"
    )
}

/// One of ffprobe's names, if the filter takes it too.
fn known_name(name: &str) -> &str {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plain && !["", "reserved"].contains(&name) {
        name
    } else {
        "unknown"
    }
}
