//! The program: its commands, its terminal and its signals.

mod console;
mod devices;
mod run;

use std::io::Write;
use std::{panic, thread};

use clap::{Parser, Subcommand};
use crossbeam_channel::Sender;

use crate::bench;
use crate::config::Options;
use crate::error::{Error, Result};
use crate::pipeline::Task;

const EXAMPLES: &str = "Examples:
  softlens                                         the camera, gray and blurred, in a window
  softlens -i clip.y4m -f gray,blur=4 -o out.y4m   a recording
  softlens -i pattern --frames 300 -o null         latency, with no camera or display";

/// A fast, exact webcam and video filter for any GPU or none.
#[derive(Parser)]
#[command(name = "softlens", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// List cameras and OpenCL devices, and test each device
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Time filters on this machine's back ends, beside the copy or transfer floor
    Bench(bench::Options),
}

/// Writes what a command was asked for to standard output. A reader that has left is no error.
fn print(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(crate::sink::private_stdout()?, "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::io("write standard output", error))
        }
        _ => Ok(()),
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our types have only string keys")
}

/// Gives the exit status.
fn execute(cli: Cli, main_thread: &Sender<Task>) -> Result<u8> {
    crate::sink::private_stdout()?;
    match cli.command {
        None => run::run(&std::env::args_os().skip(1).collect::<Vec<_>>(), main_thread),
        Some(Command::Devices { json }) => devices::run(json).map(|()| 0),
        Some(Command::Bench(options)) => {
            let rows = bench::run(&options)?;
            print(if options.json { json(&rows) } else { bench::table(&rows) }).map(|()| 0)
        }
    }
}

/// Runs the `softlens` command. The calling thread is kept for the window.
pub fn main() -> ! {
    let cli = Cli::parse();
    console::install();
    let (main_thread, tasks) = crossbeam_channel::unbounded::<Task>();
    thread::spawn(move || {
        let result = panic::catch_unwind(panic::AssertUnwindSafe(|| execute(cli, &main_thread)));
        let status = result.unwrap_or(Ok(1)).unwrap_or_else(|error| {
            log::error!("{error}");
            error.exit_status()
        });
        // Other threads may be stuck in a read or inside a GPU driver, so no exit handler may run.
        signal_hook::low_level::exit(status.into());
    });
    tasks.iter().for_each(|task| task());
    unreachable!("the other thread ends the process")
}
