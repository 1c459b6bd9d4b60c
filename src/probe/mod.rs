//! `softlens latency`: measures the delay through any program, or from a screen into a camera.

mod code;
mod command;
mod glass;
mod grid;
mod reading;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, value_parser};
use crossbeam_channel::Sender;

use crate::error::Result;
use crate::frame::{Encoding, Rate, Size};
use crate::pipeline::Task;
pub use reading::Reading;

#[derive(Args)]
pub struct Options {
    /// Measure from the screen into the input: a window flashes, and the camera watches it
    #[arg(long, conflicts_with = "command")]
    pub glass: bool,

    /// With --glass, what watches the window [default: the first camera]
    #[arg(short, long, requires = "glass", allow_hyphen_values = true)]
    input: Option<OsString>,

    /// With --glass, the camera's format, or that of raw frames
    #[arg(long, value_name = "FORMAT", requires = "glass")]
    input_format: Option<Encoding>,

    /// The size of the frames [default: 1280x720]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,

    /// Frames a second [default: 30]
    #[arg(long, value_name = "N")]
    fps: Option<Rate>,

    /// How many frames to send [default: 300], or flashes to show [default: 30]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000))]
    frames: Option<u32>,

    /// Write the summary as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Exit with status 3 if the 99th percentile is above this
    #[arg(long, value_name = "MS", value_parser = crate::latency::parse_budget)]
    pub max_latency: Option<f64>,

    /// A program that takes Y4M on stdin and writes it to stdout
    #[arg(last = true, required_unless_present = "glass")]
    command: Vec<OsString>,
}

pub fn run(options: &Options, main_thread: &Sender<Task>) -> Result<Reading> {
    if options.glass {
        glass::measure(options, main_thread)
    } else {
        command::measure(options)
    }
}
