//! The program: its commands, its terminal and its signals.

mod attach;
mod cli;
mod compare;
mod console;
mod ctl;
mod devices;
mod doctor;
mod events;
mod progress;
mod run;
mod service;
mod summary;
mod supervisor;

use std::ffi::OsString;
use std::io::Write;
use std::{panic, thread};

use clap::{CommandFactory, Parser};
use crossbeam_channel::Sender;

use crate::config::Settings;
use crate::control::Client;
use crate::error::{Error, Result};
use crate::latency::Figures;
use crate::os::signals;
use crate::pipeline::Task;
use crate::sink::Protected;
use crate::{bench, probe, setup};
use cli::{Cli, Command, ModelCommand};

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;

/// Writes what a command was asked for to standard output. A reader that has left is no error.
fn print(text: impl std::fmt::Display) -> Result<()> {
    print_if_read(text).map(drop)
}

/// As `print`, and gives false if the reader has left.
fn print_if_read(text: impl std::fmt::Display) -> Result<bool> {
    match writeln!(crate::sink::private_stdout()?, "{text}") {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::io("write standard output", error)),
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our types have only string keys")
}

fn measure_latency(options: &probe::Options, main_thread: &Sender<Task>) -> Result<u8> {
    if let Some(path) = &options.report {
        Protected::default().claim(path)?;
        Figures::Report.check_replaceable(path, false)?;
    }
    let reading = probe::run(options, main_thread)?;
    log::info!("{reading}");
    summary::save_report(options.report.as_deref(), &reading)?;
    let p99_ms = (reading.frames.counts.delivered > 0).then_some(reading.latency_ms.total.p99);
    Ok(summary::judge_latency(p99_ms, options.max_latency))
}

fn open_panel(client: Client, or_start: bool, main_thread: &Sender<Task>) -> Result<u8> {
    if !or_start || client.is_listening() {
        attach::run(attach::reach(client)?, main_thread)?;
        return Ok(SUCCESS);
    }
    let mut flags = Vec::new();
    if !Settings::load(&["--output=null".into()])?
        .chains
        .names_a_chain()
    {
        flags.push("--preset=call".into());
    }
    run::run(&flags, true, main_thread)
}

/// Gives the exit status.
fn execute(cli: Cli, main_thread: &Sender<Task>) -> Result<u8> {
    // From here on nothing but `print` and the outputs can reach standard output.
    crate::sink::private_stdout()?;
    let Some(command) = cli.command else {
        let flags: Vec<OsString> = std::env::args_os().skip(1).collect();
        if flags.is_empty()
            && let Some(service) = attach::service_with_camera()
        {
            log::info!("softlens is running already, so this is its panel");
            return attach::run(service, main_thread).map(|()| SUCCESS);
        }
        return run::run(&flags, flags.is_empty(), main_thread);
    };
    match command {
        Command::Setup(options) => setup::run(&options)?,
        Command::Devices { json } => devices::run(json)?,
        Command::Doctor => {
            let findings = doctor::examine();
            print(doctor::text(&findings))?;
            if findings.iter().any(doctor::Finding::is_fault) {
                return Ok(FAILURE);
            }
        }
        Command::Ctl(options) => ctl::run(options)?,
        Command::Panel { socket, or_start } => {
            return open_panel(Client::at(socket)?, or_start, main_thread);
        }
        Command::Model(ModelCommand::Fetch) => {
            print(crate::model::Store::fetch()?.display())?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "softlens", &mut script);
            print(String::from_utf8_lossy(&script))?;
        }
        Command::Man { folder } => {
            clap_mangen::generate_to(Cli::command(), &folder)
                .map_err(|error| Error::io(format_args!("write to {}", folder.display()), error))?;
        }
        Command::Latency(options) => return measure_latency(&options, main_thread),
        Command::Compare(options) => {
            let verdict = compare::run(&options)?;
            let text = if options.json {
                json(&verdict)
            } else {
                verdict.to_string()
            };
            print(text)?;
            if !verdict.passed {
                return Ok(FAILURE);
            }
        }
        Command::Bench(options) => {
            let rows = bench::run(&options)?;
            let text = if options.json {
                json(&rows)
            } else {
                bench::table(&rows)
            };
            print(text)?;
        }
    }
    Ok(SUCCESS)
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
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| execute(cli, &main_thread)));
        let status = match outcome {
            Ok(Ok(status)) => status,
            Ok(Err(error)) => {
                log::error!("{error}");
                error.exit_status()
            }
            // The panic has printed its own message.
            Err(_) => FAILURE,
        };
        // Other threads may be stuck in a read or inside a GPU driver, so no exit handler may run.
        signals::exit_at_once(status);
    });
    for task in tasks {
        task();
    }
    unreachable!("the other thread ends the process")
}
