//! Settings that have been checked, with every default filled in.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Options;
use super::chains::{Audience, ChainSettings, Named};
use super::file::{Config, FileSetting};
use super::merge::merge;
use crate::backend::Choice;
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::frame::{PixelFormat, Rate};
use crate::latency::Files;
use crate::pipeline::{Feed, Timing};
use crate::sink::{self, Destination};
use crate::source::camera::{self, ControlValues, Selector};
use crate::source::{Input, Wanted};

/// How long the pattern runs when nobody can see it.
const UNSEEN_PATTERN_SECONDS: f64 = 5.0;

pub struct Settings {
    pub feed: Feed,
    pub chains: ChainSettings,
    pub audience: Audience,
    pub model: Option<PathBuf>,
    pub camera_controls: ControlValues,
    pub daemon: bool,
    pub socket: Option<PathBuf>,
    /// The keys of the config file that a reload cannot change, with their values.
    pub fixed: Vec<FileSetting>,
    pub backend: Choice,
    pub outputs: Vec<Destination>,
    pub output_format: Option<PixelFormat>,
    pub overwrite: bool,
    pub report: Option<PathBuf>,
    pub records: Files,
    pub max_latency_ms: Option<f64>,
    /// The config file, if there is one.
    pub config: Option<PathBuf>,
    /// What it held when it was read.
    pub config_text: String,
    /// What the user should know of the defaults that were taken.
    pub notes: Vec<&'static str>,
}

/// `config` is the part of the config file that the flags leave in force.
fn chain_settings(options: &Options, config: &Config) -> Result<ChainSettings> {
    let named = match (&config.filter, &options.filter, &options.preset) {
        (Some(recipe), ..) => Named::Chain(recipe.clone()),
        (None, Some(text), _) => Named::Chain(Recipe::typed(text)?),
        (None, None, Some(name)) => Named::Preset(name.clone()),
        (None, None, None) => Named::Nothing,
    };
    let is_named_in_file = config.names_a_chain();
    Ok(ChainSettings {
        named,
        named_in: options.config.clone().filter(|_| is_named_in_file),
        presets: config.presets.clone(),
        file_is_blank: config.text.trim_start_matches('\u{feff}').trim().is_empty(),
    })
}

fn timing(input: &Input, realtime: bool, outputs: &[Destination]) -> Timing {
    let watched = outputs.iter().all(Destination::is_watched);
    match input {
        Input::Camera(_) => Timing::Live,
        Input::Pattern => Timing::Replayed,
        _ if input.is_file() && (realtime || watched) => Timing::Replayed,
        _ if realtime => Timing::Live,
        _ if watched => Timing::Played,
        _ => Timing::Batch,
    }
}

fn parse_outputs(names: &[OsString]) -> Result<Vec<Destination>> {
    let outputs: Vec<Destination> = names
        .iter()
        .map(|name| Destination::parse(name))
        .collect::<Result<_>>()?;
    let windows = outputs
        .iter()
        .filter(|&output| *output == Destination::Window);
    if windows.count() > 1 {
        return Err(Error::usage("there can be only one window"));
    }
    let may_use_pipewire = |output: &&Destination| {
        matches!(output, Destination::PipeWire | Destination::Virtual(None))
    };
    if outputs.contains(&Destination::PipeWire)
        && outputs.iter().filter(may_use_pipewire).count() > 1
    {
        return Err(
            Error::usage("there can be only one PipeWire camera").remedy("-o virtual includes it")
        );
    }
    Ok(outputs)
}

/// A file that is missing passes, because opening it gives the better error.
fn can_be_read_again(input: &Input) -> bool {
    *input != Input::Stdin && input.metadata().is_none_or(|file| file.is_file())
}

/// Whether there is a virtual camera, and every output has to wait for a reader.
fn starts_unwatched(outputs: &[Destination]) -> bool {
    let waits_for_reader =
        |output: &Destination| output.is_virtual_camera() || output.fifo().is_some();
    outputs.iter().any(Destination::is_virtual_camera) && outputs.iter().all(waits_for_reader)
}

impl Settings {
    /// Whether the run listens for `softlens ctl`.
    pub fn is_controlled(&self) -> bool {
        self.daemon || self.socket.is_some() || self.feed.timing.is_live()
    }

    /// `flags` are the command line's, without the program's name.
    pub fn load(flags: &[OsString]) -> Result<Self> {
        let (options, config) = merge(flags)?;
        let chains = chain_settings(&options, &config)?;
        let mut fixed = config.settings;
        fixed.retain(|setting| !setting.names_a_chain());
        let mut notes = Vec::new();

        let mut outputs = parse_outputs(&options.output)?;
        let input = match options.input.as_deref() {
            Some(text) => Input::parse(text),
            None if outputs.is_empty() && !options.daemon && !camera::machine_has_one() => {
                notes.push(
                    "there is no camera, so this is the built-in pattern; softlens doctor says why",
                );
                Input::Pattern
            }
            None => Input::Camera(Selector::First),
        };
        let mut limit = options.frames;
        if outputs.is_empty() && sink::display_is_set() {
            outputs.push(Destination::Window);
        } else if outputs.is_empty() {
            notes.push("there is no display, so no picture is shown; to keep one, pass -o out.y4m");
            outputs.push(Destination::Null);
            if input == Input::Pattern && limit.is_none() {
                let rate = options.fps.unwrap_or(Rate::DEFAULT);
                limit = Some((rate.per_second() * UNSEEN_PATTERN_SECONDS).ceil() as u64);
            }
        }
        if options.looping && !can_be_read_again(&input) {
            return Err(Error::usage(format!("--loop cannot read {input} again"))
                .remedy("name a file with -i"));
        }
        let is_for_calls = options.daemon || outputs.iter().any(Destination::is_virtual_camera);
        let audience = if is_for_calls {
            Audience::Call
        } else {
            Audience::User
        };
        let wanted = Wanted {
            patient: options.daemon,
            on_demand: !options.always_on
                && matches!(input, Input::Camera(_))
                && starts_unwatched(&outputs),
            keeps_hdr: outputs.iter().all(Destination::holds_hdr),
            keeps_alpha: options
                .output_format
                .is_some_and(|format| format.has_alpha())
                || outputs
                    .iter()
                    .any(|output| matches!(output, Destination::Png(_))),
            size: options.size,
            rate: options.fps,
            encoding: options.input_format,
            range: options.input_range,
            driver: options.camera_driver.unwrap_or_default(),
        };
        let timing = timing(&input, options.realtime, &outputs);
        Ok(Self {
            feed: Feed {
                timing,
                input,
                wanted,
                limit,
                looping: options.looping,
                always_on: options.always_on,
            },
            chains,
            audience,
            model: options.model,
            camera_controls: config.camera,
            daemon: options.daemon,
            socket: options.socket,
            fixed,
            backend: Choice {
                profile: options.frame_log.is_some() || options.trace.is_some(),
                is_file_job: timing == Timing::Batch,
                ..options.backend.choice()
            },
            outputs,
            output_format: options.output_format,
            overwrite: options.overwrite,
            report: options.report,
            records: Files {
                frame_log: options.frame_log,
                trace: options.trace,
                plot: options.plot,
            },
            max_latency_ms: options.max_latency,
            config: options.config,
            config_text: config.text,
            notes,
        })
    }
}
