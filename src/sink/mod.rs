//! Outputs. Each says which layout it needs, and then only writes: conversion is part of the plan.

mod container;
mod frames;
mod pipe;
mod pipewire;
pub mod png;
mod protected;
mod second_pass;
mod setup;
mod spec;
mod stdout;
mod target;
mod virtual_camera;
mod window;
mod y4m;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use pipe::FrameWriter;
pub use protected::Protected;
pub use setup::Setup;
pub use spec::Destination;
pub use stdout::private_stdout;
pub use target::Target;
pub use window::{check_x11, display_is_set, output as window_output, prefer_x11};
pub use y4m::y4m_header;

use crate::error::{Error, Result};
use crate::ffmpeg::Origin;
use crate::frame::{Frame, Layout, Rate};

/// A dark gray, out of 255.
const PLACEHOLDER_LEVEL: f64 = 48.0;

/// What outputs get while there is no picture.
pub fn placeholder(layout: Layout) -> Frame {
    Frame::filled(layout, [PLACEHOLDER_LEVEL; 3])
}

/// The error for a kind of file that cannot be written without a frame.
fn no_frame(name: impl std::fmt::Display) -> Error {
    Error::new(format!("{name} is not written, because there was no frame"))
}

/// Whether an output wants more frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Open,
    /// Its reader has gone, or its window was closed.
    Closed,
}

/// An open output. It lives on one thread.
pub trait Sink {
    /// `time` is the frame's place in the stream.
    fn write(&mut self, frame: &Arc<Frame>, time: Duration) -> Result<Flow>;

    /// As `write`, while the input has no picture.
    fn stand_by(&mut self, placeholder: &Arc<Frame>, time: Duration) -> Result<Flow> {
        self.write(placeholder, time)
    }

    /// Whether it stores the times that the input's file gave its frames.
    fn keeps_input_times(&self) -> bool {
        false
    }

    /// Whether a frame written now would be read next, and not wait behind an earlier one.
    fn has_caught_up(&self) -> bool {
        true
    }

    /// How often `idle` must be called while no frames come.
    fn idle_period(&self) -> Option<Duration> {
        None
    }

    /// `last` is the frame that was written last.
    fn idle(&mut self, _last: Option<&Arc<Frame>>) -> Result<Flow> {
        Ok(Flow::Open)
    }

    /// Offers a line on the rate and the latency.
    fn show_status(&mut self, _status: &dyn Fn() -> String) {}

    /// `complete` is false when the job failed or was interrupted.
    fn finish(self: Box<Self>, _complete: bool) -> Result<()> {
        Ok(())
    }
}

/// How an output takes frames from a live input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A file with a fixed rate: frames queue, and one is repeated over a gap.
    Recording,
    /// The newest frame wins.
    Stream,
    /// As a stream. It keeps nothing, so it loses nothing either.
    Null,
    /// As a stream, on the main thread, and its layout may change.
    Display,
    /// As a stream. It has a reader only at times, and its layout may change between them.
    VirtualCamera,
}

/// What an output tells the supervisor about the end of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Quit,
    /// The window's thread will never end.
    DisplayLost,
}

/// What an output asks of the planner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewChange {
    ToggleOriginal,
    StepBlur(i32),
    /// The output needs another layout.
    Refit,
}

pub type SendRequest = Arc<dyn Fn(Request) + Send + Sync>;
/// It makes the new plan at once, which calls every output's `Fit`. So the caller must hold no lock that its own takes.
pub type ChangeView = Arc<dyn Fn(ViewChange) + Send + Sync>;

/// Names the applications that read a virtual camera now.
pub type ListReaders = Arc<dyn Fn() -> Vec<String> + Send + Sync>;

/// From the layout of the filtered picture to the one that an output needs.
pub type Fit = Box<dyn FnMut(Layout, Rate) -> Result<Layout> + Send>;
pub type Opener = Box<dyn FnOnce(Opening) -> Result<Box<dyn Sink>> + Send>;

/// What an output is opened with.
pub struct Opening {
    pub layout: Layout,
    pub rate: Rate,
    pub origin: Origin,
    /// A virtual camera calls it when it gains its first reader, and when it loses its last.
    pub report_readers: Box<dyn Fn(bool) + Send + Sync>,
}

/// An output that has been checked, and is opened when its first frame is ready.
pub struct Output {
    pub name: String,
    pub role: Role,
    /// The FIFO that it writes to, if it is one.
    pub fifo: Option<PathBuf>,
    pub readers: Option<ListReaders>,
    pub fit: Fit,
    pub open: Opener,
}

impl Output {
    fn new(
        name: String,
        role: Role,
        fit: impl FnMut(Layout, Rate) -> Result<Layout> + Send + 'static,
        open: impl FnOnce(Opening) -> Result<Box<dyn Sink>> + Send + 'static,
    ) -> Self {
        Self {
            name,
            role,
            fifo: None,
            readers: None,
            fit: Box::new(fit),
            open: Box::new(open),
        }
    }
}
