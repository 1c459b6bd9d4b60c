//! The program: its commands, its terminal and its signals.

mod compare;
mod console;
mod devices;
mod doctor;
mod run;
mod supervisor;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::{panic, thread};

use clap::{CommandFactory, Parser, Subcommand};
use crossbeam_channel::Sender;

use crate::config::Options;
use crate::error::{Error, Result};
use crate::latency::Figures;
use crate::pipeline::Task;
use crate::sink::{Destination, Protected};
use crate::{bench, control, filter, ruler};

const EXAMPLES: &str = "Examples:
  softlens                                         the camera, gray and blurred, in a window
  softlens --preset call -o virtual                a blurred room in any call
  softlens -i clip.y4m -f gray,blur=4 -o out.y4m   a recording
  softlens -i pattern --frames 300 -o null         latency, with no camera or display";

/// A fast, exact webcam and video filter for any GPU or none.
#[derive(Parser)]
#[command(name = "softlens", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
#[command(after_long_help = format!("{}\n{EXAMPLES}", filter::help()))]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

impl Cli {
    fn may_show_window(&self) -> bool {
        let is_window = |output: &OsString| Destination::parse(output) == Ok(Destination::Window);
        match &self.command {
            None => self.options.output.is_empty() || self.options.output.iter().any(is_window),
            Some(Command::Latency(options)) => options.glass,
            Some(Command::Doctor) => true,
            Some(_) => false,
        }
    }
}

#[derive(Subcommand)]
enum Command {
    /// List cameras and OpenCL devices, and test each device
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Try each part of the set-up, and print the command that mends each fault
    Doctor,
    /// Talk to the running instance
    Ctl(control::client::Options),
    /// Manage the model that `background` needs
    #[command(subcommand)]
    Model(ModelCommand),
    /// Time filters on this machine's back ends, beside the copy or transfer floor
    Bench(bench::Options),
    /// Measure the per-frame latency of any program, or from the screen into a camera
    Latency(ruler::Options),
    /// Compare two videos or pictures; exit with status 1 if they differ
    Compare(compare::Options),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Man { folder: std::path::PathBuf },
}

#[derive(Subcommand)]
enum ModelCommand {
    /// Download it, if it is not cached yet, and print where it is
    Fetch,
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

fn save_report(path: Option<&Path>, report: &impl serde::Serialize) -> Result<()> {
    let save = |path: &Path| {
        std::fs::write(path, json(report) + "\n")
            .map_err(|error| Error::io(format_args!("write {}", path.display()), error))
    };
    path.map_or(Ok(()), save)
}

/// The exit status for a 99th percentile, which is `None` if no frame was measured.
fn judge_latency(p99_ms: Option<f64>, budget_ms: Option<f64>) -> u8 {
    match (p99_ms, budget_ms) {
        (None, Some(_)) => log::error!("no frame was delivered, so the latency budget is missed"),
        (Some(p99), Some(budget)) if p99 > budget => {
            log::error!("the latency's p99 is {p99:.3} ms, above the budget of {budget} ms")
        }
        _ => return 0,
    }
    3
}

fn measure_latency(options: &ruler::Options, main_thread: &Sender<Task>) -> Result<u8> {
    if let Some(path) = &options.report {
        Protected::default().claim(path)?;
        Figures::Report.check_replaceable(path, false)?;
    }
    let reading = ruler::run(options, main_thread)?;
    log::info!("{reading}");
    save_report(options.report.as_deref(), &reading)?;
    Ok(judge_latency(
        (reading.frames.counts.delivered > 0).then_some(reading.latency_ms.total.p99),
        options.max_latency,
    ))
}

/// Gives the exit status.
fn execute(cli: Cli, main_thread: &Sender<Task>) -> Result<u8> {
    crate::sink::private_stdout()?;
    match cli.command {
        None => run::run(
            &std::env::args_os().skip(1).collect::<Vec<_>>(),
            main_thread,
        ),
        Some(Command::Devices { json }) => devices::run(json).map(|()| 0),
        Some(Command::Doctor) => {
            let findings = doctor::examine();
            print(doctor::text(&findings))
                .map(|()| findings.iter().any(doctor::Finding::is_fault).into())
        }
        Some(Command::Ctl(options)) => control::client::run(options)?
            .map_or(Ok(()), print)
            .map(|()| 0),
        Some(Command::Model(ModelCommand::Fetch)) => {
            print(crate::model::Store::fetch()?.0.display()).map(|()| 0)
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "softlens", &mut script);
            print(String::from_utf8_lossy(&script)).map(|()| 0)
        }
        Some(Command::Man { folder }) => clap_mangen::generate_to(Cli::command(), &folder)
            .map(|()| 0)
            .map_err(|error| Error::io(format_args!("write to {}", folder.display()), error)),
        Some(Command::Latency(options)) => measure_latency(&options, main_thread),
        Some(Command::Compare(options)) => {
            let verdict = compare::run(&options)?;
            print(if options.json {
                json(&verdict)
            } else {
                verdict.to_string()
            })
            .map(|()| (!verdict.passed).into())
        }
        Some(Command::Bench(options)) => {
            let rows = bench::run(&options)?;
            print(if options.json {
                json(&rows)
            } else {
                bench::table(&rows)
            })
            .map(|()| 0)
        }
    }
}

/// Runs the `softlens` command. The calling thread is kept for the window.
pub fn main() -> ! {
    let cli = Cli::parse();
    if cli.may_show_window() {
        // SAFETY: no other thread has been started yet.
        unsafe { crate::sink::prefer_x11() };
    }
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
