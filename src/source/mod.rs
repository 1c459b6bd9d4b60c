//! Inputs. Each reads straight into pooled frames, and leaves pacing and dropping to the pipeline.

mod bytes;
pub mod camera;
mod container;
mod frames;
pub mod jpeg;
mod mjpeg;
mod packet;
mod pattern;
mod photo;
mod png;
mod raw;
mod spec;
mod y4m;

use std::time::{Duration, Instant};

pub use frames::{frames, next_timed_frame};
pub use packet::Packet;
pub use spec::Input;

use crate::error::Result;
use crate::ffmpeg::Origin;
use crate::frame::{Encoding, Frame, Layout, Model, Pool, Range, Rate, Size};

/// What the user asked of the input: the camera mode wanted, or what raw input holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    pub size: Option<Size>,
    pub rate: Option<Rate>,
    pub encoding: Option<Encoding>,
    pub range: Option<Range>,
    pub driver: camera::Driver,
    /// A camera that is missing or busy at the start is waited for.
    pub patient: bool,
    /// The camera is not started before a frame is asked of it.
    pub on_demand: bool,
    /// HDR is left as it is, because every output can be tagged. Otherwise it is tone-mapped.
    pub keeps_hdr: bool,
    /// An output can hold alpha. Browsers give opaque video an alpha channel, so YUV is not made RGBA without need.
    pub keeps_alpha: bool,
}

/// A frame as it came from the input.
pub enum Payload {
    Raw(Frame),
    /// Still compressed, so that dropping it wastes no decoding. The layout is that of the result.
    Jpeg(Packet, Layout),
}

impl Payload {
    pub fn layout(&self) -> Layout {
        match self {
            Self::Raw(frame) => frame.layout(),
            Self::Jpeg(_, layout) => *layout,
        }
    }
}

/// The outcome of one attempt to read a frame.
pub enum Next {
    Frame(Shot),
    /// A frame that cannot be used, and why.
    Damaged(String),
    /// Nothing yet; ask again.
    Waiting,
    /// The camera is away, busy or stalled; ask again. Its frames had, or will have, about this layout.
    Absent(Layout),
    End,
}

/// A frame, and what the source knows of its time.
pub struct Shot {
    pub payload: Payload,
    /// The driver's timestamp.
    pub captured_at: Option<Instant>,
    /// Its place in a recording whose frames are not evenly spaced.
    pub time: Option<Duration>,
    /// Frames that the driver lost just before this one.
    pub missed: u32,
}

impl From<Payload> for Next {
    fn from(payload: Payload) -> Self {
        Self::Frame(Shot {
            payload,
            captured_at: None,
            time: None,
            missed: 0,
        })
    }
}

/// What a source knows before its frames come.
#[derive(Clone, Debug)]
pub struct Stream {
    /// For the start-up line.
    pub description: String,
    /// `None` where only the frames tell.
    pub layout: Option<Layout>,
    pub rate: Rate,
    /// How many frames there are, where that is known.
    pub frames: Option<u64>,
    pub origin: Origin,
    /// What the user should know of how it is read.
    pub notices: Vec<String>,
}

impl Stream {
    fn new(description: String, layout: Option<Layout>, rate: Option<Rate>) -> Self {
        Self {
            description,
            layout,
            rate: rate.unwrap_or(Rate::DEFAULT),
            frames: None,
            origin: Origin::default(),
            notices: Vec::new(),
        }
    }
}

/// Y4M from a pipe that is already open.
pub fn open_y4m(name: &str, pipe: std::fs::File) -> Result<Box<dyn Source>> {
    y4m::open(bytes::Bytes::new(name.into(), pipe), &Wanted::default())
}

pub trait Source {
    fn stream(&self) -> &Stream;

    /// May block for as long as a pipe is silent.
    fn next(&mut self, pool: &Pool) -> Result<Next>;

    /// Says that no more frames are wanted. It fails if some were lost before the last that was given.
    fn stop_early(&mut self) -> Result<()> {
        Ok(())
    }

    /// After the end, starts again from the first frame. False if the input has to be opened again for that.
    fn rewind(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Lets go of a camera until `next` is called, and gives the layout that `Next::Absent` would.
    fn rest(&mut self) -> Option<Layout> {
        None
    }
}

impl Wanted {
    /// For an input that states its own size and format: a line for each option that is ignored.
    fn ignored_by(&self, name: &str, own: Option<Layout>) -> Vec<String> {
        let mut notices = Vec::new();
        if let Some(size) = self.size
            && own.is_none_or(|own| own.size != size)
        {
            notices.push(format!("--size is ignored, because {name} has a size of its own\n  to resize it, use: -f scale={size}"));
        }
        if let Some(Encoding::Raw(format)) = self.encoding
            && own.is_none_or(|own| own.format != format)
        {
            notices.push(format!("--input-format is ignored, because {name} has a format of its own\n  to convert it, use: --output-format {format}"));
        }
        notices
    }

    /// The layout with the user's range in place of its own. RGB keeps its range.
    fn retag(&self, layout: Layout) -> Layout {
        match self.range {
            Some(range) if layout.format.model() != Model::Rgb => Layout { range, ..layout },
            _ => layout,
        }
    }
}
