//! `softlens setup`: from a fresh install to a camera that calls can use, and back.
//!
//! It first finds what is lacking and shows it as a list of steps. Each step that succeeds is noted in a record,
//! from which `--undo` makes the list that takes them back.

mod check;
mod module;
mod programs;
mod record;
mod service;
mod step;

use std::io;

use clap::Args;
use log::{error, info};

use crate::config::{self, Settings};
use crate::error::{Error, Result};
use crate::state_file::StateFile;
use crate::{model, os, user_files};
use record::{Owner, Record};
use step::Step;

#[derive(Args)]
pub struct Options {
    /// Remove what setup has made, and nothing else
    #[arg(long)]
    undo: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Leave out the kernel module, so that no root is needed; only applications that use PipeWire will see softlens
    #[arg(long, conflicts_with = "undo")]
    no_module: bool,
}

/// Steps of which each needs those before it.
type Part = Vec<Step>;

fn record_file() -> StateFile<Record> {
    StateFile::named("setup")
}

fn model_steps(settings: &Settings) -> Part {
    let is_cached = model::cache_paths().iter().all(|path| path.exists());
    if settings.model.is_some() || is_cached {
        return Part::new();
    }
    vec![Step::FetchModels]
}

fn config_steps() -> Part {
    let missing = user_files::config_file().filter(|path| user_files::is_absent(path));
    Vec::from_iter(missing.map(|path| Step::Write {
        path,
        text: config::TEMPLATE.into(),
        owner: Owner::User,
        purpose: "a config file with every setting explained",
    }))
}

/// Shows the steps, and fails unless the user agrees to them.
fn get_consent(lines: &[String], options: &Options) -> Result<()> {
    let list: Vec<String> = lines.iter().map(|line| format!("\n  - {line}")).collect();
    info!("softlens will:{}", list.concat());
    if options.yes {
        return Ok(());
    }
    eprint!("Go on? [y/N] ");
    let mut answer = String::new();
    io::stdin()
        .read_line(&mut answer)
        .map_err(|error| Error::io("read the answer", error))?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::new("nothing was changed").remedy("answer y, or pass --yes")),
    }
}

/// Stops at the first step that fails, and gives whether none did. The record is stored after each.
fn carry_out(part: &[Step], record: &mut Record) -> Result<bool> {
    for step in part {
        let outcome = step.run(record);
        record_file().write((!record.is_empty()).then_some(record))?;
        match outcome {
            Ok(()) => info!("done: {step}"),
            Err(error) => {
                error!("{error}");
                return Ok(false);
            }
        }
    }
    Ok(true)
}

fn set_up(options: &Options, mut record: Record) -> Result<()> {
    let settings = Settings::load(&["--output=null".into()])?;
    let files = [model_steps(&settings), config_steps()];
    let module = if options.no_module {
        Part::new()
    } else {
        module::steps()
    };
    let service = service::steps(&record, module.contains(&Step::LoadModule))?;

    let steps = files.iter().flatten().chain(&module).chain(&service);
    let mut lines: Vec<String> = steps.map(Step::to_string).collect();
    if lines.is_empty() {
        info!("all is set up already");
    } else {
        lines.push("read the virtual camera for a moment, which switches the real one on".into());
        get_consent(&lines, options)?;
    }

    let mut has_files = true;
    for part in &files {
        has_files &= carry_out(part, &mut record)?;
    }
    if !carry_out(&module, &mut record)? {
        info!("going on without the module; run setup again when that is mended");
    }
    if !carry_out(&service, &mut record)? {
        return Err(Error::new("the service is not running")
            .remedy("see why with: journalctl --user -u softlens"));
    }
    check::run()?;
    if !has_files {
        return Err(Error::new("a step has failed").remedy("mend it, and run setup again"));
    }
    info!("Choose the camera \"softlens\" in your call. `softlens panel` shows the controls.");
    Ok(())
}

fn undo(options: &Options, mut record: Record) -> Result<()> {
    let steps = record.steps_back();
    if steps.is_empty() {
        info!("setup has made nothing that is still there");
        return record_file().write(None);
    }
    get_consent(&Vec::from_iter(steps.iter().map(Step::to_string)), options)?;
    let mut is_whole = true;
    for step in steps {
        is_whole &= carry_out(&[step], &mut record)?;
    }
    if !is_whole {
        return Err(
            Error::new("something is left").remedy("mend the cause, and run setup --undo again")
        );
    }
    record_file().write(None)
}

pub fn run(options: &Options) -> Result<()> {
    if os::process::is_root() && std::env::var_os("SUDO_USER").is_some_and(|user| user != "root") {
        return Err(
            Error::usage("under sudo this would set softlens up for root")
                .remedy("run it as yourself; it calls sudo where that is needed"),
        );
    }
    let record = record_file().read()?.unwrap_or_default();
    if options.undo {
        undo(options, record)
    } else {
        set_up(options, record)
    }
}
