//! Y4M and raw frames.

use std::sync::Arc;
use std::time::Duration;

use log::info;

use super::pipe::FrameWriter;
use super::y4m::{Length, y4m_header};
use super::{Flow, Opening, Output, Role, Setup, Sink, Target};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Model};

/// How uncompressed frames are set apart in a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Y4m,
    Raw,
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

pub fn output(name: String, framing: Framing, target: Target, setup: &Setup) -> Result<Output> {
    let format = setup.format;
    if framing == Framing::Y4m
        && let Some(format) = format
        && format != format.as_planar()
    {
        return Err(Error::usage(format!("Y4M cannot hold {format}")).remedy(
            "choose gray, yuv420p, yuv422p or yuv444p, or write raw frames to a .raw file",
        ));
    }
    let fit = move |layout: Layout, _| {
        let natural = if framing == Framing::Y4m {
            layout.format.as_planar()
        } else {
            layout.format
        };
        Ok(layout.with_format(format.unwrap_or(natural)))
    };
    let role = if target.is_file() {
        Role::Recording
    } else {
        Role::Stream
    };
    let shown = name.clone();
    let is_live = setup.live;
    let fills_gaps = is_live && role == Role::Recording;
    let frame_limit = setup.frame_limit;
    let open = move |opening: Opening| -> Result<Box<dyn Sink>> {
        let Opening {
            layout,
            mut rate,
            origin,
            ..
        } = opening;
        let mut length = None;
        let mut marker: &[u8] = b"";
        let mut header = Vec::new();
        match framing {
            Framing::Y4m => {
                if !fills_gaps && let Some(recording) = origin.timed_recording() {
                    rate = recording.mean_rate(rate, frame_limit);
                    // Live frames may be dropped, which makes the stream shorter.
                    if !is_live {
                        length = Some(Length::new(rate));
                    }
                }
                marker = b"FRAME\n";
                header = y4m_header(layout, rate).into_bytes();
            }
            Framing::Raw => describe_raw(&name, layout),
        }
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

/// Raw frames have no header, so the user is told what a reader has to know.
fn describe_raw(name: &str, layout: Layout) {
    let matrix = if layout.format.model() == Model::Yuv {
        format!(", BT.{}", layout.matrix.number())
    } else {
        String::new()
    };
    info!(
        "{name}: raw {layout}, {} range{matrix}",
        layout.range.name()
    );
}

impl Frames {
    fn put(&mut self, prefix: &[u8], frame: Option<&Frame>) -> Result<Flow> {
        self.writer
            .write(prefix, frame)
            .map_err(|error| Error::io(format_args!("write {}", self.name), error))
    }

    /// Does nothing from the second call on.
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
        if complete && let Some(length) = &self.length {
            length.warn_if_changed(&self.name);
        }
        let committed = self.target.commit(complete && written.is_ok());
        written.and(committed)
    }
}
