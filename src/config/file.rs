//! The TOML config file. Its keys are the flags' names, and its values go through the flags' parsers.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args, Command};
use toml::{Spanned, Value};

use super::Options;
use crate::error::{Error, Result};
use crate::filter::Chain;
use crate::sink::Destination;

const MAX_BYTES: u64 = 1 << 20;

/// A checked config file.
#[derive(Default)]
pub struct Config {
    /// Each setting's clap id, and the flags that it stands for.
    pub settings: Vec<(String, Vec<OsString>)>,
}

pub fn default_path() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("softlens/config.toml"))
}

pub fn parser() -> Command {
    Options::augment_args(Command::new("softlens").no_binary_name(true))
}

fn text_of(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        other => Err(Error::usage(format!("it takes text or a number, not this {}", other.type_str()))),
    }
}

/// What clap found wrong with a value, without its advice about flags.
fn refusal(error: &clap::Error) -> Error {
    let rendered = error.to_string();
    let first_paragraph = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Error::usage(error.source().map_or(first_paragraph.into(), ToString::to_string))
}

fn setting(key: &str, value: &Value) -> Result<(String, Vec<OsString>)> {
    let parser = parser();
    let keys = || {
        parser
            .get_arguments()
            .filter_map(|flag| Some((flag.get_long().filter(|&long| long != "config")?, flag)))
    };
    let Some((name, flag)) = keys().find(|(name, _)| key.trim().replace('_', "-").eq_ignore_ascii_case(name))
    else {
        return Err(Error::unknown("key", key, &keys().map(|(name, _)| name).collect::<Vec<_>>()));
    };
    let flags = || {
        let texts = match (flag.get_action(), value) {
            (ArgAction::SetTrue, Value::Boolean(on)) => {
                return Ok(on.then(|| format!("--{name}").into()).into_iter().collect());
            }
            (ArgAction::SetTrue, _) => return Err(Error::usage("it takes true or false, with no quotes")),
            (ArgAction::Append, Value::Array(values)) => values.iter().map(text_of).collect::<Result<_>>()?,
            _ => vec![text_of(value)?],
        };
        for text in &texts {
            match name {
                "filter" => drop(text.parse::<Chain>()?),
                "output" => drop(Destination::parse(text.as_ref())?),
                _ => {}
            }
        }
        let flags: Vec<OsString> = texts.iter().map(|text| format!("--{name}={text}").into()).collect();
        parser.clone().try_get_matches_from(&flags).map(|_| flags).map_err(|error| refusal(&error))
    };
    Ok((flag.get_id().to_string(), flags().map_err(|error| error.about(key))?))
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1)));
        let text =
            text.map_err(|error| Error::io(format_args!("read {}", path.display()), error).into_usage())?;
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::usage(format!(
                "{} is larger than 1 MB, the limit for a config file",
                path.display()
            )));
        }
        Self::parse(&text, path)
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let place = |at: usize| {
            format!(
                "{}, line {}",
                path.display(),
                1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count()
            )
        };
        let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| {
            Error::usage(error.message().trim()).about(place(error.span().map_or(0, |span| span.start)))
        })?;
        let mut config = Self::default();
        for (key, value) in &table {
            let about_line = |error: Error| error.about(place(key.span().start)).into_usage();
            let (id, flags) = setting(key.get_ref(), value).map_err(about_line)?;
            if config.settings.iter().any(|(other, _)| *other == id) {
                return Err(about_line(Error::usage(format!("{key} is set twice, in two spellings"))));
            }
            config.settings.push((id, flags));
        }
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<OsString>> {
        let config = Config::parse(text, Path::new("c.toml"))?;
        Ok(config.settings.into_iter().flat_map(|(_, flags)| flags).collect())
    }

    #[test]
    fn the_commented_default_names_every_key_with_a_valid_value() {
        let text = include_str!("../../config/softlens.toml");
        let switched_on: Vec<&str> = text
            .lines()
            .map(|line| line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line))
            .collect();
        let config = Config::parse(&switched_on.join("\n"), Path::new("default")).unwrap();
        assert_eq!(config.settings.len(), parser().get_arguments().count() - 1);
    }

    #[test]
    fn files_read_as_editors_save_them() {
        let clean = parse("fps = 30\ninput-format = \"yuyv\"\n").unwrap();
        assert_eq!(parse("\u{feff}\r\n FPS=30.0 \r\n\r\ninput_format = ' yuyv '").unwrap(), clean);
    }

    #[test]
    fn faults_name_the_line_and_the_cause() {
        for (text, expected) in [
            ("\nfiltr = 'gray'", "line 2: unknown key 'filtr'\n  did you mean 'filter'"),
            ("filter = 'blur=999'", "line 1: filter: blur=999: sigma"),
            ("size = 'big'", "line 1: size: 'big' is not a size"),
            ("loop = 'yes'", "true or false"),
            ("\n\nfps = ", "line 3"),
            ("fps = 1\nFPS = 2", "twice"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
