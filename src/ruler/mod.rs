//! `softlens latency`: one ruler for any program, and for the way from a screen into a camera.

mod code;
mod command;
mod glass;
mod reckoning;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, value_parser};
use crossbeam_channel::Sender;

use crate::error::Result;
use crate::frame::{Encoding, Frame, Rate, Size};
use crate::pipeline::Task;
pub use reckoning::Reading;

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

/// The mean brightness of the middle of each cell, row by row, when the frame is cut into a grid.
fn cells(frame: &Frame, columns: usize, rows: usize) -> Vec<f64> {
    const SAMPLES: usize = 4;
    let (layout, (shape, bytes)) = (frame.layout(), frame.plane(0));
    let (step, offset) = layout.format.place_of(0);
    let along = |cell: usize, cells: usize, pixels: usize| {
        (0..SAMPLES).map(move |i| {
            ((cell as f64 + 0.41 + 0.06 * i as f64) / cells as f64 * pixels as f64) as usize
        })
    };
    let cell = |index: usize| {
        let row = |y: usize| {
            along(index % columns, columns, layout.size.width)
                .map(move |x| f64::from(bytes[y * shape.stride_bytes + x * step + offset]))
        };
        along(index / columns, rows, layout.size.height)
            .flat_map(row)
            .sum::<f64>()
            / (SAMPLES * SAMPLES) as f64
    };
    (0..columns * rows).map(cell).collect()
}
