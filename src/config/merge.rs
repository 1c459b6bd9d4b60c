//! Lays the command line's flags over the config file.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, FromArgMatches};

use super::Options;
use super::file::{self, Config, FileSetting};
use crate::error::{Error, Result};
use crate::source::Input;
use crate::user_files;

/// In the everyday config file these describe the user's camera and service. They do not apply to a recording
/// that is named on the command line.
const CAMERA_AND_SERVICE_IDS: [&str; 6] = [
    "size",
    "fps",
    "input_format",
    "input_range",
    "daemon",
    "socket",
];

fn parse(flags: &[OsString]) -> Result<(Options, ArgMatches)> {
    let usage = |error: clap::Error| Error::usage(error.to_string());
    let matches = file::parser().try_get_matches_from(flags).map_err(usage)?;
    let options = Options::from_arg_matches(&matches).map_err(usage)?;
    Ok((options, matches))
}

/// The file that `--config` names, or else the everyday one if it exists.
fn config_path(typed: &Options) -> Option<PathBuf> {
    match &typed.config {
        Some(path) => Some(path.clone()),
        None => user_files::config_file().filter(|path| !user_files::is_absent(path)),
    }
}

/// The options that `flags` and the config file give together, and the part of that file that applies.
pub fn merge(flags: &[OsString]) -> Result<(Options, Config)> {
    let (typed, matches) = parse(flags)?;
    let Some(path) = config_path(&typed) else {
        return Ok((typed, Config::default()));
    };
    let input = typed.input.as_deref().map(Input::parse);
    let names_recording = matches!(input, Some(Input::Path(_) | Input::Stdin));
    let skips_camera_keys = names_recording && typed.config.is_none();
    let is_typed = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let is_chain_typed = is_typed("filter") || is_typed("preset");
    let is_overruled = |setting: &FileSetting| {
        is_typed(&setting.id)
            || (skips_camera_keys && CAMERA_AND_SERVICE_IDS.contains(&setting.id.as_str()))
            || (is_chain_typed && setting.names_a_chain())
    };

    let mut config = Config::read(&path)?;
    config.settings.retain(|setting| !is_overruled(setting));
    if is_chain_typed {
        config.filter = None;
    }
    let mut all_flags = Vec::new();
    for setting in &config.settings {
        all_flags.extend_from_slice(&setting.flags);
    }
    all_flags.extend_from_slice(flags);
    let (mut options, _) = parse(&all_flags)?;
    options.config = Some(path);
    Ok((options, config))
}

/// The socket that the everyday config file names. `ctl` has to work even while another key is wrong.
pub fn default_socket() -> Option<PathBuf> {
    let text = user_files::read_text(&user_files::config_file()?).ok()?;
    let table: toml::Table = text.parse().ok()?;
    let (_, value) = table
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case("socket"))?;
    Some(user_files::expand_home(value.as_str()?.trim()))
}
