//! The options of a run. Each is both a flag and a key of the config file.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, value_parser};

use crate::backend::{Backend, Choice};
use crate::frame::{Encoding, PixelFormat, Range, Rate, Size};
use crate::source::camera::Driver;

#[derive(Args, Clone, Debug, Default)]
pub struct Options {
    /// /dev/videoN, camera:N, camera:NAME, pipewire[:NAME], pattern, a file or - [default: the first camera]
    #[arg(short, long, allow_hyphen_values = true)]
    pub input: Option<OsString>,

    /// Filters joined by commas, or none; --help lists them
    /// [default: gray,blur=2; with --daemon or a virtual camera, the preset call]
    #[arg(short, long, value_name = "CHAIN")]
    pub filter: Option<String>,

    /// A chain by its name: call, or one from the config file
    #[arg(long, value_name = "NAME", conflicts_with = "filter")]
    pub preset: Option<String>,

    /// window, virtual, pipewire, /dev/videoN, null, - (Y4M), raw:-, or a .y4m, .yuv, .png, .mp4, .mkv, .webm, .mov or .avi file;
    /// may be repeated [default: window]
    #[arg(short, long, allow_hyphen_values = true)]
    pub output: Vec<OsString>,

    /// Replace output files that exist
    #[arg(short = 'y', long)]
    pub overwrite: bool,

    /// The format to write [default: the input's, where the output can hold it]
    #[arg(long, value_name = "FORMAT")]
    pub output_format: Option<PixelFormat>,

    /// A local copy of the segmentation model; the face model may lie beside it [default: fetched once, into ~/.cache/softlens]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,

    /// The TOML config file; flags win over it [default: ~/.config/softlens/config.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// The camera's size, or that of raw frames [default: 1280x720]
    #[arg(long, value_name = "WxH", help_heading = "Input")]
    pub size: Option<Size>,

    /// The camera's rate, or that of the file: 30, 29.97 or 30000/1001 [default: 30]
    #[arg(long, value_name = "N", help_heading = "Input")]
    pub fps: Option<Rate>,

    /// gray, yuv420p, yuv422p, yuv444p, nv12, yuyv422, uyvy422, rgb24, bgr24, rgba, bgra or mjpeg
    #[arg(long, value_name = "FORMAT", help_heading = "Input")]
    pub input_format: Option<Encoding>,

    /// limited or full, in place of what the input says
    #[arg(long, value_name = "RANGE", help_heading = "Input")]
    pub input_range: Option<Range>,

    /// Stop after N frames
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..), help_heading = "Input")]
    pub frames: Option<u64>,

    /// Repeat the file
    #[arg(long = "loop", id = "loop", help_heading = "Input")]
    pub looping: bool,

    /// Treat a file or pipe as live: pace a file at its rate, and let the newest frame win
    #[arg(long, help_heading = "Input")]
    pub realtime: bool,

    /// How cameras are read
    #[arg(
        long,
        value_name = "DRIVER",
        ignore_case = true,
        help_heading = "Input"
    )]
    pub camera_driver: Option<Driver>,

    #[command(flatten)]
    pub backend: BackendOptions,

    /// Run as a service: wait for the camera, tell systemd of our state, and remember what ctl sets
    #[arg(long, help_heading = "Service")]
    pub daemon: bool,

    /// Keep the camera on even while no application reads the virtual camera
    #[arg(long, help_heading = "Service")]
    pub always_on: bool,

    /// Where `softlens ctl` reaches this run [default: $XDG_RUNTIME_DIR/softlens.sock]
    #[arg(long, value_name = "PATH", help_heading = "Service")]
    pub socket: Option<PathBuf>,

    /// Write the summary as JSON
    #[arg(long, value_name = "FILE", help_heading = "Latency")]
    pub report: Option<PathBuf>,

    /// Write a CSV row for every frame
    #[arg(long, value_name = "FILE", help_heading = "Latency")]
    pub frame_log: Option<PathBuf>,

    /// Write a trace for Perfetto
    #[arg(long, value_name = "FILE", help_heading = "Latency")]
    pub trace: Option<PathBuf>,

    /// Draw latency over time, as SVG
    #[arg(long, value_name = "FILE", help_heading = "Latency")]
    pub plot: Option<PathBuf>,

    /// Exit with status 3 if the 99th percentile of the total is above this
    #[arg(long, value_name = "MS", value_parser = crate::latency::parse_budget, help_heading = "Latency")]
    pub max_latency: Option<f64>,
}

#[derive(Args, Clone, Debug, Default)]
pub struct BackendOptions {
    /// Where filters run [default: auto]
    #[arg(long, ignore_case = true, help_heading = "Back end")]
    pub backend: Option<Backend>,

    /// An OpenCL device's number, or part of its name, from `softlens devices`
    #[arg(long, value_name = "N|NAME", help_heading = "Back end")]
    pub device: Option<String>,

    /// The most CPU threads [default: one a core, up to 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256), help_heading = "Back end")]
    pub threads: Option<u16>,
}

impl BackendOptions {
    pub fn choice(&self) -> Choice {
        Choice {
            kind: self.backend.unwrap_or_default(),
            device: self.device.clone(),
            threads: self.threads.map(Into::into),
            profile: false,
            is_file_job: false,
        }
    }
}
