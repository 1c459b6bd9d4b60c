//! Y4M and raw frames.

use std::sync::Arc;
use std::time::Duration;

use log::{info, warn};

use super::pipe::FrameWriter;
use super::{Flow, Opening, Output, Role, Setup, Sink, Target};
use crate::error::{Error, Result};
use crate::frame::{Fields, Frame, Layout, Matrix, Model, PixelFormat, Rate, Siting, Size};

/// The longest header that GStreamer reads.
const GSTREAMER_HEADER_BYTES: usize = 79;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Y4m,
    Raw,
}

pub fn y4m_header(layout: Layout, rate: Rate) -> String {
    let Layout {
        size,
        pixel_aspect: (across, down),
        ..
    } = layout;
    let (frames, seconds) = rate.fraction();
    let fields = match layout.fields {
        Fields::Progressive => 'p',
        Fields::TopFirst => 't',
        Fields::BottomFirst => 'b',
    };
    let space = match (layout.format, layout.siting) {
        (PixelFormat::Gray, _) => "mono",
        (PixelFormat::Yuv420p, Siting::Centre) => "420jpeg",
        (PixelFormat::Yuv420p, Siting::Left) => "420mpeg2",
        (PixelFormat::Yuv420p, Siting::TopLeft) => "420paldv",
        (PixelFormat::Yuv422p, _) => "422",
        _ => "444",
    };
    let Size { width, height } = size;
    let usual = Layout::untagged(size, layout.format);
    // Each tag, and whether readers assume the same without it.
    let mut tags = vec![
        (
            format!("YUV4MPEG2 W{width} H{height} F{frames}:{seconds}"),
            false,
        ),
        (format!("I{fields}"), layout.fields == Fields::Progressive),
        (format!("A{across}:{down}"), across == down),
        (format!("C{space}"), false),
    ];
    if layout.format.model() == Model::Yuv && layout.matrix != usual.matrix {
        tags.push((
            format!("{}{}", Matrix::Y4M_TAG, layout.matrix.number()),
            false,
        ));
    }
    tags.push((
        format!("XCOLORRANGE={}", layout.range.name().to_uppercase()),
        layout.range == usual.range,
    ));

    loop {
        let header = tags
            .iter()
            .map(|(tag, _)| tag.as_str())
            .collect::<Vec<_>>()
            .join(" ")
            + "\n";
        match tags.iter().rposition(|&(_, is_implied)| is_implied) {
            Some(implied) if header.len() > GSTREAMER_HEADER_BYTES => tags.remove(implied),
            _ => return header,
        };
    }
}

struct Frames {
    name: String,
    target: Target,
    writer: FrameWriter,
    /// Goes before each frame.
    marker: &'static [u8],
    /// Goes before the first.
    header: Vec<u8>,
    /// For a Y4M whose frames had times of their own.
    length: Option<Length>,
}

/// Compares how long a Y4M plays with how long its frames took in the input.
struct Length {
    rate: Rate,
    frames: u64,
    first_time: Option<Duration>,
    last_time: Duration,
}

impl Length {
    /// A difference of up to this share is not worth a word.
    const TOLERANCE: f64 = 0.1;

    fn add(&mut self, time: Duration) {
        self.frames += 1;
        self.first_time.get_or_insert(time);
        self.last_time = time;
    }

    fn warn_if_changed(&self, name: &str) {
        let Some(first_time) = self.first_time else {
            return;
        };
        let period = self.rate.time_of(1);
        let original = (self.last_time.saturating_sub(first_time) + period).as_secs_f64();
        let played = self.rate.time_of(self.frames).as_secs_f64();
        if (played - original).abs() > Self::TOLERANCE * original + period.as_secs_f64() {
            warn!(
                "{name} plays for {played:.2} s in place of {original:.2} s, because Y4M has one rate\n  set that with --fps"
            );
        }
    }
}

pub fn output(name: String, container: Container, target: Target, setup: &Setup) -> Result<Output> {
    let format = setup.format;
    if let Some(format) =
        format.filter(|format| container == Container::Y4m && *format != format.planar_twin())
    {
        return Err(Error::usage(format!("Y4M cannot hold {format}")).remedy(
            "choose gray, yuv420p, yuv422p or yuv444p, or write raw frames to a .raw file",
        ));
    }
    let fit = move |layout: Layout, _| {
        let natural = if container == Container::Y4m {
            layout.format.planar_twin()
        } else {
            layout.format
        };
        Ok(layout.with_format(format.unwrap_or(natural)))
    };
    let (role, shown) = (
        if target.is_file() {
            Role::Recording
        } else {
            Role::Stream
        },
        name.clone(),
    );
    let is_live = setup.live;
    let fills_gaps = is_live && role == Role::Recording;
    let frame_limit = setup.frame_limit;
    let open = move |Opening {
                         layout,
                         mut rate,
                         origin,
                         ..
                     }|
          -> Result<Box<dyn Sink>> {
        let mut length = None;
        let (marker, header): (&[u8], _) = match container {
            Container::Y4m => {
                if let Some(recording) = origin.timed_recording().filter(|_| !fills_gaps) {
                    rate = recording.mean_rate(rate, frame_limit);
                    // Live frames may be dropped, which makes the stream shorter.
                    length = (!is_live).then_some(Length {
                        rate,
                        frames: 0,
                        first_time: None,
                        last_time: Duration::ZERO,
                    });
                }
                (b"FRAME\n", y4m_header(layout, rate).into_bytes())
            }
            Container::Raw => {
                let is_yuv = layout.format.model() == Model::Yuv;
                let matrix = if is_yuv {
                    format!(", BT.{}", layout.matrix.number())
                } else {
                    String::new()
                };
                info!(
                    "{name}: raw {layout}, {} range{matrix}",
                    layout.range.name()
                );
                (b"", Vec::new())
            }
        };
        let file = target
            .open()
            .map_err(|error| Error::io(format_args!("write {name}"), error))?;
        origin.name_tracks_left_out_of(&name);

        Ok(Box::new(Frames {
            name,
            target,
            writer: FrameWriter::new(file),
            marker,
            header,
            length,
        }))
    };
    Ok(Output::new(shown, role, fit, open))
}

impl Frames {
    fn put(&mut self, prefix: &[u8], frame: Option<&Frame>) -> Result<Flow> {
        self.writer
            .write(prefix, frame)
            .map_err(|error| Error::io(format_args!("write {}", self.name), error))
    }

    fn put_header(&mut self) -> Result<Flow> {
        let header = std::mem::take(&mut self.header);
        self.put(&header, None)
    }
}

impl Sink for Frames {
    fn write(&mut self, frame: &Arc<Frame>, time: Duration) -> Result<Flow> {
        if let Some(length) = &mut self.length {
            length.add(time);
        }
        self.put_header()?;
        self.put(self.marker, Some(frame))
    }

    fn has_caught_up(&self) -> bool {
        self.writer.is_drained()
    }

    fn finish(mut self: Box<Self>, complete: bool) -> Result<()> {
        let written = self.put_header();
        if let Some(length) = self.length.as_ref().filter(|_| complete) {
            length.warn_if_changed(&self.name);
        }
        let committed = self.target.commit(complete && written.is_ok());
        written.and(committed)
    }
}
