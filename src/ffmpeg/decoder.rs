//! An ffmpeg that decodes a recording's video, and tells the size and shape of every frame.
//!
//! A video may change its size or its pixel aspect at any frame, but NUT states them only once. So ffmpeg sends
//! two tiny frames before each picture, whose lengths are the picture's width and its pixel aspect.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::time::Duration;

use super::child::{Arguments, Child, Passthrough};
use super::nut;
use super::probe::{self, Pixels, Probe, Track};
use crate::error::{Error, Result};
use crate::frame::{Layout, Model, PIPE_BYTES, PixelFormat, Rate, Size};
use crate::os::pipes;

/// The formats that need no conversion. The j formats are listed so that full range stays as it is.
const PLAIN_FORMATS: &str = "yuv420p|yuvj420p|yuv422p|yuvj422p|yuv444p|yuvj444p|gray|rgb24|rgba";
/// The pixel aspect is sent in so many parts of one.
const ASPECT_UNIT: u32 = 720;
const WIDTH_STREAM: usize = 0;
const ASPECT_STREAM: usize = 1;
const PICTURE_STREAM: usize = 2;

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
    /// Of the video, if it is converted. The frames of some codecs do not say so themselves.
    is_full_range: bool,
    /// In place of ffmpeg's own.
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
        // WebM keeps alpha beside the frames, where only libvpx looks for it.
        let library = match (video.codec_name.as_str(), video.tags.get("alpha_mode")) {
            _ if !keeps_alpha => None,
            ("vp8", Some("1")) => Some("libvpx"),
            ("vp9", Some("1")) => Some("libvpx-vp9"),
            _ => None,
        };
        let is_plain = PLAIN_FORMATS.split('|').any(|name| name == video.pix_fmt);
        let pixels = probe.pixels_of(video);
        let samples = match pixels {
            _ if needs_ten_bits => Samples::TenBits,
            _ if library.is_some() => Samples::Converted(PixelFormat::Rgba),
            Some(pixels) if !is_plain => Samples::Converted(nearest_format(pixels, keeps_alpha)),
            _ => Samples::Plain,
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

    fn arguments(self, path: Option<&Path>) -> Arguments {
        let range = if self.is_full_range { "pc" } else { "tv" };
        let convert = match self.samples {
            Samples::Plain => format!("format={PLAIN_FORMATS}"),
            Samples::Converted(format) if format.model() == Model::Yuv => {
                format!("scale=in_range={range}:out_range={range},format={format}")
            }
            Samples::Converted(format) => {
                format!("scale=in_range={range}:out_range=pc,format={format}")
            }
            Samples::TenBits => format!("scale=in_range={range}:out_range=tv,format=yuv420p10le"),
        };
        let measure = |length: &str| {
            format!(
                "crop=iw:1:0:0:exact=1,scale='{length}':1:flags=neighbor:eval=frame,format=gray"
            )
        };
        let graph = format!(
            "[0:V:0]{convert},split=3[a][b][picture];[a]{}[width];[b]{}[aspect]",
            measure("iw"),
            measure(&format!(
                "clip(round(sar*{ASPECT_UNIT}),1,{})",
                20 * ASPECT_UNIT
            )),
        );

        let mut arguments = Arguments::default();
        if let Some(library) = self.library {
            arguments.words(&format!("-c:v {library}"));
        }
        arguments.input(path);
        arguments.words("-filter_complex").one(graph);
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

/// Our format that loses least of `pixels`.
fn nearest_format(pixels: &Pixels, keeps_alpha: bool) -> PixelFormat {
    match (pixels.log2_chroma_w, pixels.log2_chroma_h) {
        _ if pixels.flags.alpha != 0 && keeps_alpha => PixelFormat::Rgba,
        _ if pixels.flags.rgb != 0 => PixelFormat::Rgb24,
        _ if pixels.nb_components <= 2 => PixelFormat::Gray,
        (0, _) => PixelFormat::Yuv444p,
        (_, 0) => PixelFormat::Yuv422p,
        _ => PixelFormat::Yuv420p,
    }
}

/// A frame whose samples come next in the decoder's output.
pub struct Announced {
    pub time: Duration,
    /// It has no colour tags.
    pub layout: Layout,
}

pub struct Decoder {
    ffmpeg: Child,
    /// Reads larger than its buffer pass it by, so frames are not copied.
    output: BufReader<File>,
    nut: nut::Reader,
    bytes_per_sample: usize,
    /// The pixel aspect of the first frame, as it is sent.
    first_aspect: Option<usize>,
}

impl Decoder {
    /// With no `path`, the recording is to be written to `input`.
    pub fn start(decoding: Decoding, path: Option<&Path>, name: &str) -> Result<Self> {
        let mut ffmpeg = Child::ffmpeg(&decoding.arguments(path), &format!("read {name}"))?;
        let output = ffmpeg.output();
        pipes::request_capacity(&output, PIPE_BYTES);
        Ok(Self {
            ffmpeg,
            output: BufReader::with_capacity(1024, output),
            nut: nut::Reader::default(),
            bytes_per_sample: if decoding.samples == Samples::TenBits {
                2
            } else {
                1
            },
            first_aspect: None,
        })
    }

    pub fn input(&mut self) -> File {
        self.ffmpeg.input()
    }

    /// Waits for the first frame, and gives its layout and the rate that the file states.
    pub fn read_header(&mut self, name: &str) -> Result<(Layout, Option<Rate>)> {
        match self.nut.read_header(&mut self.output) {
            Ok(()) => Ok((
                self.nut
                    .layout(PICTURE_STREAM)
                    .map_err(|error| error.about(name))?,
                self.nut.rate,
            )),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Error::new(format!(
                "{name} holds no video:\n  {}",
                self.finish()?
            ))),
            Err(error) => Err(Error::io(format_args!("read {name}"), error)),
        }
    }

    /// `None` at the end. Otherwise the caller reads the frame's `samples`.
    pub fn next_frame(&mut self) -> io::Result<Option<Announced>> {
        let mut lengths = [0; PICTURE_STREAM];
        while let Some(frame) = self.nut.next_frame(&mut self.output)? {
            if frame.stream == PICTURE_STREAM {
                let layout =
                    self.layout(lengths[WIDTH_STREAM], lengths[ASPECT_STREAM], frame.bytes)?;
                return Ok(Some(Announced {
                    time: frame.time,
                    layout,
                }));
            }
            lengths[frame.stream] = frame.bytes;
            io::copy(
                &mut self.samples().take(frame.bytes as u64),
                &mut io::sink(),
            )?;
        }
        Ok(None)
    }

    /// The samples of the frame that was announced last.
    pub fn samples(&mut self) -> impl Read {
        self.nut.take_elided().chain(&mut self.output)
    }

    fn layout(&mut self, width: usize, aspect: usize, bytes: usize) -> io::Result<Layout> {
        let first = self.nut.layout(PICTURE_STREAM).map_err(io::Error::other)?;
        let with_height = |height| Layout {
            size: Size { width, height },
            ..first
        };
        let fits = |layout: &Layout| layout.frame_bytes() * self.bytes_per_sample == bytes;
        let heights = [first.size.height].into_iter().chain(1..=Size::MAX_SIDE);
        let Some(mut layout) = heights.map(with_height).find(fits) else {
            return Err(io::Error::other(format!(
                "ffmpeg sent {bytes} bytes for a frame that is {width} wide"
            )));
        };
        Size::new(width, layout.size.height).map_err(io::Error::other)?;
        if *self.first_aspect.get_or_insert(aspect) != aspect {
            layout.pixel_aspect = num_rational::Ratio::new(aspect as u32, ASPECT_UNIT).into_raw();
        }
        Ok(layout)
    }

    /// Ends ffmpeg, and gives the errors that it has printed.
    pub fn interrupt(&mut self) -> String {
        self.ffmpeg.interrupt()
    }

    /// Waits for ffmpeg's end, and gives the errors that it printed though it succeeded.
    pub fn finish(&mut self) -> Result<String> {
        self.ffmpeg.finish()
    }
}
