//! The TOML config file. Its keys are the flags' names, and its values go through the flags' parsers.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, Args, Command};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::Options;
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::sink::Destination;
use crate::source::camera::ControlValues;
use crate::source::camera::described::control_name;
use crate::user_files;

/// How much of a malformed line an error quotes.
const QUOTED_CHARS: usize = 100;

/// One key of the config file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileSetting {
    /// clap's name for the option.
    pub id: String,
    /// The flags that the key and its value stand for.
    pub flags: Vec<OsString>,
}

impl FileSetting {
    pub fn names_a_chain(&self) -> bool {
        self.id == "filter" || self.id == "preset"
    }
}

/// A checked config file.
#[derive(Default)]
pub struct Config {
    pub settings: Vec<FileSetting>,
    pub filter: Option<Recipe>,
    /// By their names in lower case.
    pub presets: BTreeMap<String, Recipe>,
    /// The `[camera]` table.
    pub camera: ControlValues,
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

/// A key that the file may have, and the flag that it stands for.
struct KnownKey {
    name: String,
    flag: Arg,
}

fn keys() -> Vec<KnownKey> {
    let mut keys = Vec::new();
    for flag in parser().get_arguments() {
        if let Some(name) = flag.get_long()
            && name != "config"
        {
            keys.push(KnownKey {
                name: name.into(),
                flag: flag.clone(),
            });
        }
    }
    keys
}

/// Letter case does not matter, and an underscore may stand for a hyphen.
fn find_key<'a>(keys: &'a [KnownKey], written: &str) -> Option<&'a KnownKey> {
    let name = written.trim().replace('_', "-");
    keys.iter().find(|key| key.name.eq_ignore_ascii_case(&name))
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
    let kind_bytes = match value.find(":~/") {
        Some(colon) if key == "output" => colon + 1,
        _ => 0,
    };
    let (kind, name) = value.split_at(kind_bytes);
    format!("{kind}{}", user_files::expand_home(name).display())
}

/// The flags that stand for a key's value, checked by their own parsers. `folder` holds the config file.
fn flags_for(key: &KnownKey, value: &DeValue, folder: &Path) -> Result<Vec<OsString>> {
    let name = &key.name;
    let texts: Vec<String> = match (key.flag.get_action(), value) {
        (ArgAction::SetTrue, DeValue::Boolean(true)) => {
            return Ok(vec![format!("--{name}").into()]);
        }
        (ArgAction::SetTrue, DeValue::Boolean(false)) => return Ok(Vec::new()),
        (ArgAction::SetTrue, _) => {
            return Err(Error::usage("it takes true or false, with no quotes"));
        }
        (ArgAction::Append, DeValue::Array(values)) => values
            .iter()
            .map(|value| text_of(value.get_ref()))
            .collect::<Result<_>>()?,
        _ => vec![text_of(value)?],
    };
    let mut flags: Vec<OsString> = Vec::new();
    for text in texts {
        let text = with_full_path(name, &text, folder);
        if name == "output" {
            Destination::parse(text.as_ref())?;
        }
        flags.push(format!("--{name}={text}").into());
    }
    parser()
        .try_get_matches_from(&flags)
        .map_err(|error| refusal(&error))?;
    Ok(flags)
}

/// Fills a `Config` from a file's keys, and names the line in each error.
struct Reader<'a> {
    text: &'a str,
    path: &'a Path,
    /// Relative paths in the file start here.
    folder: PathBuf,
    keys: Vec<KnownKey>,
    config: Config,
}

impl Reader<'_> {
    /// Counted from zero.
    fn line_index(&self, byte_offset: usize) -> usize {
        self.text
            .bytes()
            .take(byte_offset)
            .filter(|&byte| byte == b'\n')
            .count()
    }

    fn place(&self, byte_offset: usize) -> String {
        format!(
            "{}, line {}",
            self.path.display(),
            self.line_index(byte_offset) + 1
        )
    }

    fn blame(&self, key: &Key, error: Error) -> Error {
        error.about(self.place(key.span().start)).into_usage()
    }

    fn set_twice(&self, key: &Key) -> Error {
        self.blame(
            key,
            Error::usage(format!("{key} is set twice, in two spellings")),
        )
    }

    fn malformed(&self, error: &toml::de::Error) -> Error {
        let byte_offset = error.span().map_or(0, |span| span.start);
        let line = self
            .text
            .split('\n')
            .nth(self.line_index(byte_offset))
            .unwrap_or_default();
        let quoted: String = line.trim_end().chars().take(QUOTED_CHARS).collect();
        // Escaped, it shows what an editor hides, such as a no-break space.
        Error::usage(error.message().trim())
            .about(self.place(byte_offset))
            .remedy(format!("the line reads: {quoted:?}"))
    }

    fn recipe(&self, key: &Key, value: &DeValue) -> Result<Recipe> {
        let blame = |error: Error| self.blame(key, error.about(key.get_ref()));
        let text = text_of(value).map_err(blame)?;
        let place = self.place(key.span().start);
        Recipe::written(&text, &self.folder, Some(place)).map_err(blame)
    }

    fn add_presets(&mut self, key: &Key, value: &DeValue) -> Result<()> {
        let Some(table) = value.as_table() else {
            let error =
                Error::usage("presets is a table").remedy("write [presets], then name = \"chain\"");
            return Err(self.blame(key, error));
        };
        for (name, chain) in table {
            let lower = name.get_ref().trim().to_lowercase();
            if find_key(&self.keys, &lower).is_some() {
                let error =
                    Error::usage(format!("{name} is a setting, but stands among the presets"));
                return Err(self.blame(name, error.remedy("move it above [presets]")));
            }
            let recipe = self.recipe(name, chain.get_ref())?;
            if self.config.presets.contains_key(&lower) {
                return Err(self.set_twice(key));
            }
            self.config.presets.insert(lower, recipe);
        }
        Ok(())
    }

    /// Only the camera can tell whether it has these controls, and what they take.
    fn add_camera_controls(&mut self, key: &Key, value: &DeValue) -> Result<()> {
        let Some(table) = value.as_table() else {
            let error = Error::usage("camera is a table of the camera's controls");
            return Err(self.blame(
                key,
                error.remedy("to choose a camera, write input = \"camera:NAME\""),
            ));
        };
        for (name, value) in table {
            if find_key(&self.keys, name.get_ref()).is_some() {
                let error = Error::usage(format!(
                    "{name} is a setting, but stands among the camera's controls"
                ));
                return Err(self.blame(name, error.remedy("move it above [camera]")));
            }
            let text = match value.get_ref() {
                DeValue::Boolean(is_on) => is_on.to_string(),
                other => {
                    text_of(other).map_err(|error| self.blame(name, error.about(name.get_ref())))?
                }
            };
            if self
                .config
                .camera
                .insert(control_name(name.get_ref()), text)
                .is_some()
            {
                return Err(self.set_twice(name));
            }
        }
        Ok(())
    }

    fn add_setting(&mut self, key: &Key, value: &DeValue) -> Result<()> {
        let Some(known) = find_key(&self.keys, key.get_ref()) else {
            let mut names: Vec<&str> = self.keys.iter().map(|known| known.name.as_str()).collect();
            names.extend(["presets", "camera"]);
            return Err(self.blame(key, Error::unknown("key", key.get_ref(), &names)));
        };
        let flags = flags_for(known, value, &self.folder)
            .map_err(|error| self.blame(key, error.about(key.get_ref())))?;
        let setting = FileSetting {
            id: known.flag.get_id().to_string(),
            flags,
        };
        if self
            .config
            .settings
            .iter()
            .any(|other| other.id == setting.id)
        {
            return Err(self.set_twice(key));
        }
        if setting.id == "filter" {
            self.config.filter = Some(self.recipe(key, value)?);
        }
        if setting.names_a_chain() && self.config.names_a_chain() {
            let error = Error::usage("both filter and preset are set").remedy("remove one");
            return Err(self.blame(key, error));
        }
        self.config.settings.push(setting);
        Ok(())
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&user_files::read_text(path)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let mut reader = Reader {
            text,
            path,
            folder: std::path::absolute(path)
                .unwrap_or_default()
                .with_file_name(""),
            keys: keys(),
            config: Self {
                text: text.into(),
                ..Self::default()
            },
        };
        let document = DeTable::parse(text).map_err(|error| reader.malformed(&error))?;
        for (key, value) in document.get_ref() {
            if key.get_ref().eq_ignore_ascii_case("presets") {
                reader.add_presets(key, value.get_ref())?;
            } else if key.get_ref().eq_ignore_ascii_case("camera") {
                reader.add_camera_controls(key, value.get_ref())?;
            } else {
                reader.add_setting(key, value.get_ref())?;
            }
        }
        Ok(reader.config)
    }

    pub fn names_a_chain(&self) -> bool {
        self.settings.iter().any(FileSetting::names_a_chain)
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
            .flat_map(|setting| setting.flags)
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
            ("camera = 0", "to choose a camera"),
            ("[camera]\nfps = 5", "line 2: fps is a setting"),
            ("[camera]\ngain = 1\nGain = 2", "twice"),
            ("[presets]\nfilter = 'blur'", "line 2: filter is a setting"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
