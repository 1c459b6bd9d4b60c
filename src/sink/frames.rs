//! Y4M and raw frames.

use std::sync::Arc;
use std::time::Duration;

use log::info;

use super::file::Target;
use super::pipe::FrameWriter;
use super::{Flow, Output, Role, Setup, Sink};
use crate::error::{Error, Result};
use crate::frame::{Fields, Frame, Layout, PixelFormat, Rate, Siting, Size};

/// The longest header that GStreamer reads.
const GSTREAMER_HEADER_BYTES: usize = 79;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Y4m,
    Raw,
}

pub fn y4m_header(layout: Layout, rate: Rate) -> String {
    let Layout { size, pixel_aspect: (across, down), .. } = layout;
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
    let tags =
        format!("YUV4MPEG2 W{width} H{height} F{frames}:{seconds} I{fields} A{across}:{down} C{space}");
    let with_range = format!("{tags} XCOLORRANGE={}\n", layout.range.name().to_uppercase());
    let is_implied = layout.range == Layout::untagged(size, layout.format).range;
    if is_implied && with_range.len() > GSTREAMER_HEADER_BYTES { tags + "\n" } else { with_range }
}

struct Frames {
    name: String,
    target: Target,
    writer: FrameWriter,
    /// Goes before each frame.
    marker: &'static [u8],
    /// Goes before the first.
    header: Vec<u8>,
}

pub fn output(name: String, container: Container, target: Target, setup: &Setup) -> Result<Output> {
    let format = setup.format;
    if let Some(format) =
        format.filter(|format| container == Container::Y4m && *format != format.planar_twin())
    {
        return Err(Error::usage(format!("Y4M cannot hold {format}"))
            .remedy("choose gray, yuv420p, yuv422p or yuv444p, or write raw frames to a .raw file"));
    }
    let fit = move |layout: Layout, _| {
        let natural = if container == Container::Y4m { layout.format.planar_twin() } else { layout.format };
        Ok(layout.with_format(format.unwrap_or(natural)))
    };
    let (role, shown) = (if target.is_file() { Role::Recording } else { Role::Stream }, name.clone());
    let open = move |layout: Layout, rate, _: &_| -> Result<Box<dyn Sink>> {
        let file = target.open().map_err(|error| Error::io(format_args!("write {name}"), error))?;
        let (marker, header): (&[u8], _) = match container {
            Container::Y4m => (b"FRAME\n", y4m_header(layout, rate).into_bytes()),
            Container::Raw => {
                info!("{name}: raw {layout}, {} range", layout.range.name());
                (b"", Vec::new())
            }
        };
        Ok(Box::new(Frames { name, target, writer: FrameWriter::new(file), marker, header }))
    };
    Ok(Output { name: shown, role, fit: Box::new(fit), open: Box::new(open) })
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
    fn write(&mut self, frame: &Arc<Frame>, _: Duration) -> Result<Flow> {
        self.put_header()?;
        self.put(self.marker, Some(frame))
    }

    fn has_caught_up(&self) -> bool {
        self.writer.is_drained()
    }

    fn finish(mut self: Box<Self>, complete: bool) -> Result<()> {
        self.put_header()?;
        self.target.commit(complete)
    }
}
