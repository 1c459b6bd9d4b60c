//! The commands and their help.

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use super::{compare, ctl};
use crate::config::Options;
use crate::sink::Destination;
use crate::{bench, filter, probe, setup};

const EXAMPLES: &str = "Examples:
  softlens setup                                   a camera with a blurred room, for any call
  softlens                                         the camera in a window, with its controls
  softlens --preset call -o virtual                the camera for calls, without the service
  softlens -i clip.y4m -f gray,blur=4 -o out.y4m   a recording
  softlens -i pattern --frames 300 -o null         latency, with no camera or display";

/// A fast, exact webcam and video filter for any GPU or none.
#[derive(Parser)]
#[command(name = "softlens", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
#[command(after_long_help = format!("{}\n{EXAMPLES}", filter::help()))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

impl Cli {
    pub fn may_show_window(&self) -> bool {
        let is_window = |output: &OsString| Destination::parse(output) == Ok(Destination::Window);
        match &self.command {
            None => self.options.output.is_empty() || self.options.output.iter().any(is_window),
            Some(Command::Latency(options)) => options.glass,
            Some(Command::Doctor | Command::Panel { .. }) => true,
            Some(_) => false,
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Make a camera that calls can use: the models, the config, the kernel module and the service
    Setup(setup::Options),
    /// List cameras and OpenCL devices, and test each device
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Try each part of the set-up, and print the command that mends each fault
    Doctor,
    /// Show what the call sees, with the controls of the running service
    Panel {
        /// The running instance's socket [default: the config file's, or $XDG_RUNTIME_DIR/softlens.sock]
        #[arg(long, value_name = "PATH")]
        socket: Option<std::path::PathBuf>,
        /// If none is running, show the camera, with the configured chain or else the preset call
        #[arg(long)]
        or_start: bool,
    },
    /// Talk to the running instance
    Ctl(ctl::Options),
    /// Manage the models that find people and faces
    #[command(subcommand)]
    Model(ModelCommand),
    /// Time filters on this machine's back ends, beside the copy or transfer floor
    Bench(bench::Options),
    /// Measure the per-frame latency of any program, or from the screen into a camera
    Latency(probe::Options),
    /// Compare two videos or pictures; exit with status 1 if they differ
    Compare(compare::Options),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Man { folder: std::path::PathBuf },
}

#[derive(Subcommand)]
pub enum ModelCommand {
    /// Download those that are not cached yet, and print where the segmentation model is
    Fetch,
}
