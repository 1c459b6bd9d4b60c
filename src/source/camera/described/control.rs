//! A camera's own settings, such as its exposure.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    /// The driver's number for it.
    pub id: u32,
    /// As v4l2-ctl writes it, such as `white_balance_automatic`.
    pub name: String,
    /// As the driver writes it.
    pub title: String,
    #[serde(flatten)]
    pub kind: ControlKind,
    /// `None` if it cannot be read, as with a button or a step of a motor.
    pub value: Option<i64>,
    pub default: i64,
    /// An automatic mode has taken it over.
    pub inactive: bool,
    pub read_only: bool,
    /// Whether it is one of the system's standard settings of the picture, and not one of this driver alone.
    pub standard: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ControlKind {
    Number { least: i64, most: i64, step: u64 },
    Switch,
    Menu { entries: Vec<MenuEntry> },
    Button,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MenuEntry {
    pub value: i64,
    pub title: String,
}

/// A title in lower case, with an underscore for each run of spaces and marks. That is v4l2-ctl's rule.
pub fn control_name(title: &str) -> String {
    let words = title.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.join("_").to_lowercase()
}

impl Control {
    /// Whether it may decide if other controls are active.
    pub fn is_mode(&self) -> bool {
        matches!(self.kind, ControlKind::Switch | ControlKind::Menu { .. })
    }

    /// The values that it takes.
    pub fn choices(&self) -> String {
        match &self.kind {
            ControlKind::Number {
                least,
                most,
                step: 0 | 1,
            } => format!("{least} to {most}"),
            ControlKind::Number { least, most, step } => {
                format!("{least} to {most} in steps of {step}")
            }
            ControlKind::Switch => "0 or 1".into(),
            ControlKind::Menu { entries } => {
                let entry = |entry: &MenuEntry| format!("{}: {}", entry.value, entry.title);
                entries.iter().map(entry).collect::<Vec<_>>().join(", ")
            }
            ControlKind::Button => "a button, which 1 presses".into(),
        }
    }

    /// Reads a number, a menu entry's title, `on`, `off` or `default`.
    pub fn parse_value(&self, text: &str) -> Result<i64> {
        if self.read_only {
            return Err(Error::usage(format!("{} can only be read", self.name)));
        }
        let word = control_name(text);
        let number = text.trim().parse::<i64>().ok();
        let value = match &self.kind {
            _ if word == "default" => Some(self.default),
            ControlKind::Number { least, most, .. } => {
                number.filter(|number| (least..=most).contains(&number))
            }
            ControlKind::Switch | ControlKind::Button => match word.as_str() {
                "on" | "true" => Some(1),
                "off" | "false" => Some(0),
                _ => number.filter(|number| (0..=1).contains(number)),
            },
            ControlKind::Menu { entries } => {
                let is_meant = |entry: &&MenuEntry| match number {
                    Some(number) => entry.value == number,
                    // "50hz" finds "50 Hz".
                    None => control_name(&entry.title).replace('_', "") == word.replace('_', ""),
                };
                entries.iter().find(is_meant).map(|entry| entry.value)
            }
        };
        value.ok_or_else(|| {
            Error::usage(format!("{} cannot be '{}'", self.name, text.trim()))
                .remedy(format!("it takes {}", self.choices()))
        })
    }
}
