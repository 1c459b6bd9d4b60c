//! What a decoding ffmpeg is asked for: which samples, and two tiny frames before each picture (see `decoder`).

use std::path::Path;

use super::arguments::{Arguments, Passthrough};
use super::probe::{self, Pixels, Probe, Track};
use crate::frame::{Model, PixelFormat};

/// The formats that need no conversion. The j formats are listed so that full range stays as it is.
const PLAIN_FORMATS: &str = "yuv420p|yuvj420p|yuv422p|yuvj422p|yuv444p|yuvj444p|gray|rgb24|rgba";
/// The pixel aspect is sent in so many parts of one.
pub const ASPECT_UNIT: u32 = 720;
/// A pixel may be up to twenty times as wide as it is high.
const MAX_ASPECT: u32 = 20 * ASPECT_UNIT;
pub const WIDTH_STREAM: usize = 0;
pub const ASPECT_STREAM: usize = 1;
pub const PICTURE_STREAM: usize = 2;

/// The samples that ffmpeg is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Samples {
    /// As they are decoded.
    Plain,
    /// Converted to that format. YUV keeps its range.
    Converted(PixelFormat),
    /// Limited-range 4:2:0 with ten bits in two bytes.
    TenBits,
}

/// How a recording is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoding {
    samples: Samples,
    /// Whether a video that is converted has full range. The frames of some codecs do not say so themselves.
    is_full_range: bool,
    /// The decoder to use in place of ffmpeg's own.
    library: Option<&'static str>,
    clock_track: Option<usize>,
    passthrough: Passthrough,
}

impl Decoding {
    /// What most files need, so that decoding can start while ffprobe is still at work.
    pub const USUAL: Self = Self {
        samples: Samples::Plain,
        is_full_range: false,
        library: None,
        clock_track: None,
        passthrough: Passthrough::Vsync,
    };

    /// With `needs_ten_bits` the samples are limited-range 4:2:0, with two bytes each. With `keeps_alpha`,
    /// YUV that has alpha becomes RGBA. Otherwise it stays YUV.
    pub fn of(video: &Track, probe: &Probe, needs_ten_bits: bool, keeps_alpha: bool) -> Self {
        let library = if keeps_alpha {
            alpha_library(video)
        } else {
            None
        };
        let is_plain = PLAIN_FORMATS.split('|').any(|name| name == video.pix_fmt);
        let pixels = probe.pixels_of(video);
        let samples = if needs_ten_bits {
            Samples::TenBits
        } else if library.is_some() {
            Samples::Converted(PixelFormat::Rgba)
        } else if let Some(pixels) = pixels
            && !is_plain
        {
            Samples::Converted(nearest_format(pixels, keeps_alpha))
        } else {
            Samples::Plain
        };
        let is_yuv = pixels.is_none_or(|pixels| pixels.flags.rgb == 0 && pixels.nb_components > 2);
        let is_full_range = samples != Samples::Plain && (video.color_range == "pc" || !is_yuv);
        let clock_track = probe.clock_track().filter(|&track| track != video.index);
        Self {
            samples,
            is_full_range,
            library,
            clock_track,
            passthrough: probe.passthrough(),
        }
    }

    /// The filters that give the samples that are asked for.
    fn conversion(self) -> String {
        let range = if self.is_full_range { "pc" } else { "tv" };
        match self.samples {
            Samples::Plain => format!("format={PLAIN_FORMATS}"),
            Samples::Converted(format) if format.model() == Model::Yuv => {
                format!("scale=in_range={range}:out_range={range},format={format}")
            }
            Samples::Converted(format) => {
                format!("scale=in_range={range}:out_range=pc,format={format}")
            }
            Samples::TenBits => format!("scale=in_range={range}:out_range=tv,format=yuv420p10le"),
        }
    }

    /// Gives the outputs `width`, `aspect` and `picture`.
    fn filter_graph(self) -> String {
        let convert = self.conversion();
        let width = row_of_length("iw");
        let aspect = row_of_length(&format!("clip(round(sar*{ASPECT_UNIT}),1,{MAX_ASPECT})"));
        format!("[0:V:0]{convert},split=3[a][b][picture];[a]{width}[width];[b]{aspect}[aspect]")
    }

    pub(super) fn bytes_per_sample(self) -> usize {
        if self.samples == Samples::TenBits {
            2
        } else {
            1
        }
    }

    pub(super) fn arguments(self, path: Option<&Path>) -> Arguments {
        let mut arguments = Arguments::default();
        if let Some(library) = self.library {
            arguments.words(&format!("-c:v {library}"));
        }
        arguments.input(path);
        arguments.words("-filter_complex").one(self.filter_graph());
        arguments.words(
            "-map [width] -map [aspect] -map [picture] -noautoscale -map_metadata -1 -map_chapters -1",
        );
        arguments.words(self.passthrough.words());
        // After a pause of 10 s, ffmpeg would otherwise send a picture ahead of its two tiny frames.
        arguments.words("-max_interleave_delta 0");
        arguments.words("-enc_time_base 1:720000 -c:v rawvideo -write_index 0 -f nut pipe:1");
        if let Some(track) = self.clock_track {
            probe::read_clock_track(&mut arguments, track, 0..1);
        }
        arguments
    }
}

/// WebM keeps alpha beside the frames, where only libvpx looks for it.
fn alpha_library(video: &Track) -> Option<&'static str> {
    match (video.codec_name.as_str(), video.tags.get("alpha_mode")) {
        ("vp8", Some("1")) => Some("libvpx"),
        ("vp9", Some("1")) => Some("libvpx-vp9"),
        _ => None,
    }
}

/// The filters that turn each frame into one grey row, with as many bytes as ffmpeg's `expression` gives.
fn row_of_length(expression: &str) -> String {
    format!("crop=iw:1:0:0:exact=1,scale='{expression}':1:flags=neighbor:eval=frame,format=gray")
}

/// Our format that loses least of `pixels`.
fn nearest_format(pixels: &Pixels, keeps_alpha: bool) -> PixelFormat {
    if pixels.flags.alpha != 0 && keeps_alpha {
        PixelFormat::Rgba
    } else if pixels.flags.rgb != 0 {
        PixelFormat::Rgb24
    } else if pixels.nb_components <= 2 {
        PixelFormat::Gray
    } else if pixels.log2_chroma_w == 0 {
        PixelFormat::Yuv444p
    } else if pixels.log2_chroma_h == 0 {
        PixelFormat::Yuv422p
    } else {
        PixelFormat::Yuv420p
    }
}
