//! Settings that have been checked, with every default filled in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::FromArgMatches;
use clap::parser::ValueSource;

use super::Options;
use super::file::{self, Config};
use crate::backend::Choice;
use crate::error::{Error, Result};
use crate::filter::{Chain, Recipe};
use crate::frame::{PixelFormat, Rate};
use crate::latency::Files;
use crate::pipeline::{Feed, Timing};
use crate::sink::{self, Destination};
use crate::source::camera::{self, Selector};
use crate::source::{Input, Wanted};
use crate::user_files;

/// How long the pattern runs when nobody can see it.
const UNSEEN_PATTERN_SECONDS: f64 = 5.0;

const BUILT_IN_PRESETS: [(&str, &str); 2] = [("default", Chain::DEFAULT), ("call", "background=blur")];

pub struct Settings {
    pub feed: Feed,
    pub recipe: Recipe,
    /// Whether the config file chose it.
    pub is_chain_from_file: bool,
    pub presets: BTreeMap<String, Recipe>,
    pub model: Option<PathBuf>,
    pub daemon: bool,
    pub socket: Option<PathBuf>,
    /// The keys of the config file that a reload cannot change, with their values.
    pub fixed: Vec<(String, Vec<OsString>)>,
    pub backend: Choice,
    pub outputs: Vec<Destination>,
    pub output_format: Option<PixelFormat>,
    pub overwrite: bool,
    pub report: Option<PathBuf>,
    pub records: Files,
    pub max_latency_ms: Option<f64>,
    /// The config file, if there is one.
    pub config: Option<PathBuf>,
    /// What the user should know of the defaults that were taken.
    pub notes: Vec<&'static str>,
}

fn options_of(flags: &[OsString]) -> Result<(Options, clap::ArgMatches)> {
    let parse = || {
        let matches = file::parser().try_get_matches_from(flags)?;
        Ok((Options::from_arg_matches(&matches)?, matches))
    };
    parse().map_err(|error: clap::Error| Error::usage(error.to_string()))
}

/// The options that `flags` and the config file give together, and the part of that file that applies.
fn merge(flags: &[OsString]) -> Result<(Options, Config)> {
    let (options, matches) = options_of(flags)?;
    let Some(path) =
        options.config.clone().or_else(|| user_files::config_file().filter(|path| path.exists()))
    else {
        return Ok((options, Config::default()));
    };
    // The everyday config describes the user's camera and service, not a recording that they name on the command line.
    let names_recording =
        matches!(options.input.as_deref().map(Input::parse), Some(Input::Path(_) | Input::Stdin));
    let is_foreign = |id: &str| {
        names_recording
            && options.config.is_none()
            && ["size", "fps", "input_format", "input_range", "daemon", "socket"].contains(&id)
    };
    let is_typed = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let names_chain = is_typed("filter") || is_typed("preset");
    let mut config = Config::read(&path)?;
    config.settings.retain(|(id, _)| !(is_typed(id) || is_foreign(id) || names_chain && is_chain(id)));
    config.filter.take_if(|_| names_chain);
    let merged: Vec<OsString> =
        config.settings.iter().flat_map(|(_, flags)| flags).chain(flags).cloned().collect();
    Ok((Options { config: Some(path), ..options_of(&merged)?.0 }, config))
}

fn is_chain(id: &str) -> bool {
    matches!(id, "filter" | "preset")
}

/// The preset of that name, in any letter case.
pub fn preset(presets: &BTreeMap<String, Recipe>, name: &str) -> Result<Recipe> {
    let unknown = || Error::unknown("preset", name, &presets.keys().map(String::as_str).collect::<Vec<_>>());
    let name = name.trim().to_lowercase();
    let mut recipe = presets.get(&name).cloned().ok_or_else(unknown)?;
    recipe.preset = Some(name);
    Ok(recipe)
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

impl Settings {
    /// Whether the run listens for `softlens ctl`.
    pub fn is_controlled(&self) -> bool {
        self.daemon || self.socket.is_some() || self.feed.timing.is_live()
    }

    /// `flags` are the command line's, without the program's name.
    pub fn load(flags: &[OsString]) -> Result<Self> {
        let (options, Config { settings: mut fixed, filter, mut presets }) = merge(flags)?;
        let is_chain_from_file = fixed.extract_if(.., |(id, _)| is_chain(id)).count() > 0;
        let mut notes = Vec::new();
        for (name, chain) in BUILT_IN_PRESETS {
            presets.entry(name.into()).or_insert(Recipe::typed(chain)?);
        }
        let recipe = match (filter, &options.preset) {
            (Some(recipe), _) => recipe,
            (None, Some(name)) => preset(&presets, name)?,
            (None, None) => Recipe::typed(options.filter.as_deref().unwrap_or(Chain::DEFAULT))?,
        };
        let mut outputs =
            options.output.iter().map(|text| Destination::parse(text)).collect::<Result<Vec<_>>>()?;
        if outputs.iter().filter(|&output| *output == Destination::Window).count() > 1 {
            return Err(Error::usage("there can be only one window"));
        }
        let input = match options.input.as_deref() {
            Some(text) => Input::parse(text),
            None if outputs.is_empty() && !options.daemon && !camera::machine_has_one() => {
                notes.push("there is no camera, so this is the built-in pattern");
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
            let unseen =
                (options.fps.unwrap_or(Rate::DEFAULT).per_second() * UNSEEN_PATTERN_SECONDS).ceil() as u64;
            limit = limit.or((input == Input::Pattern).then_some(unseen));
        }
        if options.looping
            && (input == Input::Stdin || input.metadata().is_some_and(|input| !input.is_file()))
        {
            return Err(
                Error::usage(format!("--loop cannot read {input} again")).remedy("name a file with -i")
            );
        }
        let is_virtual = |output: &Destination| matches!(output, Destination::Virtual(_));
        let wanted = Wanted {
            patient: options.daemon,
            on_demand: !options.always_on
                && matches!(input, Input::Camera(_))
                && outputs.iter().all(is_virtual),
            size: options.size,
            rate: options.fps,
            encoding: options.input_format,
            range: options.input_range,
            driver: options.camera_driver.unwrap_or_default(),
        };
        Ok(Self {
            feed: Feed {
                timing: timing(&input, options.realtime, &outputs),
                input,
                wanted,
                limit,
                looping: options.looping,
            },
            recipe,
            is_chain_from_file,
            presets,
            model: options.model,
            daemon: options.daemon,
            socket: options.socket,
            fixed,
            backend: Choice {
                profile: options.frame_log.is_some() || options.trace.is_some(),
                ..options.backend.choice()
            },
            outputs,
            output_format: options.output_format,
            overwrite: options.overwrite,
            report: options.report,
            records: Files { frame_log: options.frame_log, trace: options.trace, plot: options.plot },
            max_latency_ms: options.max_latency,
            config: options.config,
            notes,
        })
    }
}

/// The socket that the everyday config file names. `ctl` has to work even while another key is wrong.
pub fn default_socket() -> Option<PathBuf> {
    let table: toml::Table = user_files::read_text(&user_files::config_file()?).ok()?.parse().ok()?;
    Some(table.iter().find(|(key, _)| key.eq_ignore_ascii_case("socket"))?.1.as_str()?.trim().into())
}
