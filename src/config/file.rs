//! The TOML config file. Its keys are the flags' names, and its values go through the flags' parsers.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, Args, Command};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::Options;
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::sink::Destination;
use crate::user_files;

/// A checked config file.
#[derive(Default)]
pub struct Config {
    /// Each setting's clap id, and the flags that it stands for.
    pub settings: Vec<(String, Vec<OsString>)>,
    pub filter: Option<Recipe>,
    /// By their names in lower case.
    pub presets: BTreeMap<String, Recipe>,
    pub text: String,
}

pub fn parser() -> Command {
    Options::augment_args(Command::new("softlens").no_binary_name(true))
}

type Key<'a> = Spanned<DeString<'a>>;

fn text_of(value: &DeValue) -> Result<String> {
    let number = match value {
        DeValue::String(text) => return Ok(text.trim().into()),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .ok()
            .map(|n| n.to_string()),
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().map(|n| n.to_string()),
        _ => None,
    };
    number.ok_or_else(|| {
        Error::usage(format!(
            "it takes text or a number, not this {}",
            value.type_str()
        ))
    })
}

/// Each key, and the flag that it stands for.
fn keys() -> Vec<(String, Arg)> {
    let key = |flag: &Arg| {
        Some((
            flag.get_long().filter(|&long| long != "config")?.to_owned(),
            flag.clone(),
        ))
    };
    parser().get_arguments().filter_map(key).collect()
}

/// What clap found wrong with a value, without its advice about flags.
fn refusal(error: &clap::Error) -> Error {
    let rendered = error.to_string();
    let first_paragraph = rendered
        .split("\n\n")
        .next()
        .unwrap_or_default()
        .trim_start_matches("error: ");
    Error::usage(
        error
            .source()
            .map_or(first_paragraph.into(), ToString::to_string),
    )
}

/// The value of `key` as a shell would have passed it, with `~/` expanded. The model is looked for in `folder`.
fn with_full_path(key: &str, value: &str, folder: &Path) -> String {
    if key == "model" {
        return user_files::locate(value, folder).display().to_string();
    }
    // An output's name may start with its kind, as in raw:~/frames.
    let (kind, name) = value.split_at(
        value
            .find(":~/")
            .filter(|_| key == "output")
            .map_or(0, |colon| colon + 1),
    );
    format!("{kind}{}", user_files::expand_home(name).display())
}

/// The clap id of a key, and the flags that stand for its value. `folder` holds the config file.
fn setting(
    key: &str,
    value: &DeValue,
    folder: &Path,
    keys: &[(String, Arg)],
) -> Result<(String, Vec<OsString>)> {
    let Some((name, flag)) = keys
        .iter()
        .find(|(name, _)| key.trim().replace('_', "-").eq_ignore_ascii_case(name))
    else {
        return Err(Error::unknown(
            "key",
            key,
            &keys
                .iter()
                .map(|(name, _)| &**name)
                .chain(["presets"])
                .collect::<Vec<_>>(),
        ));
    };
    let flags = || {
        let texts: Vec<String> = match (flag.get_action(), value) {
            (ArgAction::SetTrue, DeValue::Boolean(on)) => {
                return Ok(on.then(|| format!("--{name}").into()).into_iter().collect());
            }
            (ArgAction::SetTrue, _) => {
                return Err(Error::usage("it takes true or false, with no quotes"));
            }
            (ArgAction::Append, DeValue::Array(values)) => values
                .iter()
                .map(|value| text_of(value.get_ref()))
                .collect::<Result<_>>()?,
            _ => vec![text_of(value)?],
        };
        let texts: Vec<String> = texts
            .iter()
            .map(|text| with_full_path(name, text, folder))
            .collect();
        if name == "output" {
            texts
                .iter()
                .try_for_each(|text| Destination::parse(text.as_ref()).map(drop))?;
        }
        let flags: Vec<OsString> = texts
            .iter()
            .map(|text| format!("--{name}={text}").into())
            .collect();
        parser()
            .try_get_matches_from(&flags)
            .map(|_| flags)
            .map_err(|error| refusal(&error))
    };
    Ok((
        flag.get_id().to_string(),
        flags().map_err(|error| error.about(key))?,
    ))
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&user_files::read_text(path)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let line_at = |at: usize| text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        let place = |at: usize| format!("{}, line {}", path.display(), 1 + line_at(at));
        let malformed = |error: toml::de::Error| {
            let at = error.span().map_or(0, |span| span.start);
            // Escaped, it shows what an editor hides, such as a no-break space.
            let line: String = text
                .split('\n')
                .nth(line_at(at))
                .unwrap_or_default()
                .trim_end()
                .chars()
                .take(100)
                .collect();
            Error::usage(error.message().trim())
                .about(place(at))
                .remedy(format!("the line reads: {line:?}"))
        };
        let document = DeTable::parse(text).map_err(malformed)?;
        let folder = std::path::absolute(path)
            .unwrap_or_default()
            .with_file_name("");
        let blame = |key: &Key| {
            let place = place(key.span().start);
            move |error: Error| error.about(&place).into_usage()
        };
        let recipe = |key: &Key, value: &DeValue| {
            let recipe = text_of(value)
                .and_then(|text| Recipe::written(&text, &folder, Some(place(key.span().start))));
            recipe
                .map_err(|error| error.about(key.get_ref()))
                .map_err(blame(key))
        };

        let mut config = Self {
            text: text.into(),
            ..Self::default()
        };
        let keys = keys();
        for (key, value) in document.get_ref() {
            let twice = || {
                blame(key)(Error::usage(format!(
                    "{key} is set twice, in two spellings"
                )))
            };
            if key.get_ref().eq_ignore_ascii_case("presets") {
                let not_a_table = || {
                    blame(key)(
                        Error::usage("presets is a table")
                            .remedy("write [presets], then name = \"chain\""),
                    )
                };
                for (name, chain) in value.get_ref().as_table().ok_or_else(not_a_table)? {
                    let lower = name.get_ref().trim().to_lowercase();
                    if keys.iter().any(|(key, _)| *key == lower.replace('_', "-")) {
                        let misplaced = Error::usage(format!(
                            "{name} is a setting, but stands among the presets"
                        ));
                        return Err(blame(name)(misplaced.remedy("move it above [presets]")));
                    }
                    config
                        .presets
                        .insert(lower, recipe(name, chain.get_ref())?)
                        .map_or(Ok(()), |_| Err(twice()))?;
                }
                continue;
            }
            let (id, flags) =
                setting(key.get_ref(), value.get_ref(), &folder, &keys).map_err(blame(key))?;
            if config.settings.iter().any(|(other, _)| *other == id) {
                return Err(twice());
            }
            if id == "filter" {
                config.filter = Some(recipe(key, value.get_ref())?);
            }
            config.settings.push((id, flags));
            if config
                .settings
                .iter()
                .filter(|(id, _)| id == "filter" || id == "preset")
                .count()
                == 2
            {
                return Err(blame(key)(
                    Error::usage("both filter and preset are set").remedy("remove one"),
                ));
            }
        }
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<OsString>> {
        let config = Config::parse(text, Path::new("c.toml"))?;
        Ok(config
            .settings
            .into_iter()
            .flat_map(|(_, flags)| flags)
            .collect())
    }

    #[test]
    fn the_commented_default_names_every_key_with_a_valid_value() {
        let text = include_str!("../../config/softlens.toml");
        let switched_on: Vec<&str> = text
            .lines()
            .map(|line| {
                line.strip_prefix('#')
                    .filter(|rest| !rest.starts_with(' '))
                    .unwrap_or(line)
            })
            .collect();
        let without = |key: &str| {
            let lines: Vec<&str> = switched_on
                .iter()
                .copied()
                .filter(|line| !line.starts_with(key))
                .collect();
            Config::parse(&lines.join("\n"), Path::new("default")).unwrap()
        };
        for config in [without("filter ="), without("preset =")] {
            assert_eq!(
                (config.settings.len(), config.presets.is_empty()),
                (keys().len() - 1, false)
            );
        }
    }

    #[test]
    fn the_commented_default_sets_nothing() {
        assert_eq!(
            parse(include_str!("../../config/softlens.toml")).unwrap(),
            Vec::<OsString>::new()
        );
    }

    #[test]
    fn files_read_as_editors_save_them() {
        let clean = parse("fps = 30\ninput-format = \"yuyv\"\n").unwrap();
        assert_eq!(
            parse("\u{feff}\r\n FPS=30.0 \r\n\r\ninput_format = ' yuyv '").unwrap(),
            clean
        );
    }

    #[test]
    fn faults_name_the_line_and_the_cause() {
        for (text, expected) in [
            (
                "\nfiltr = 'gray'",
                "line 2: unknown key 'filtr'\n  did you mean 'filter'",
            ),
            ("filter = 'blur=999'", "line 1: filter: blur=999: sigma"),
            ("size = 'big'", "line 1: size: 'big' is not a size"),
            ("loop = 'yes'", "true or false"),
            ("\n\nfps = ", "line 3"),
            ("fps = 1\nFPS = 2", "twice"),
            ("fps\u{a0}= 1", r"fps\u{a0}= 1"),
            ("[presets]\n\nsoft = 'blr'", "line 3: soft: unknown filter"),
            ("[presets]\nfilter = 'blur'", "line 2: filter is a setting"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
