//! One filter in a chain, and its parameters by name.

use std::fmt;
use std::path::{Path, PathBuf};

use super::parameter::{Definition, Kind};
use super::{Filter, definition};
use crate::error::{Error, Result};
use crate::frame::Size;
use crate::plan::FilterKey;
use crate::user_files;

#[derive(Clone)]
pub struct Step {
    pub(super) definition: &'static Definition,
    /// How many filters of the same definition come before it.
    pub(super) occurrence: usize,
    pub(super) filter: Box<dyn Filter>,
    /// Those that were read when it was loaded.
    pub(super) files: Vec<PathBuf>,
}

impl Step {
    pub(super) fn new(definition: &'static Definition, filter: Box<dyn Filter>) -> Self {
        Self {
            definition,
            occurrence: 0,
            filter,
            files: Vec::new(),
        }
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        let (name, value) = match text.split_once('=') {
            Some((name, value)) => (name.trim(), Some(value.trim())),
            None => (text, None),
        };
        // What follows a decimal comma may go on with further parameters.
        let first_word = name.split(':').next().unwrap_or(name);
        if first_word.trim().parse::<f64>().is_ok() {
            return Err(Error::usage(format!("'{text}' is not a filter"))
                .remedy("commas separate filters: write decimals with a point, as in blur=2.5"));
        }
        let definition = definition(name)?;
        let filter = (definition.parse)(value).map_err(|error| error.about(text))?;
        Ok(Self::new(definition, filter))
    }

    pub(super) fn key(&self) -> FilterKey {
        FilterKey {
            name: self.definition.name,
            occurrence: self.occurrence,
        }
    }

    pub(super) fn is(&self, definition: &Definition) -> bool {
        self.definition.name == definition.name
    }

    /// The same filter without its pictures, kernels and models.
    pub(super) fn unloaded(&self) -> Self {
        Self::parse(&self.to_string()).expect("a filter reads back as it is written")
    }

    /// For a filter whose parameters are all numbers, in the order of its definition.
    fn numbers(&self) -> Result<Vec<f64>> {
        let text = self.to_string();
        let value = text.split_once('=').map(|(_, value)| value);
        self.definition.parse_all_numbers(value)
    }

    /// A parameter as it would be written. `None` if the filter does not use it.
    pub fn setting(&self, name: &str) -> Option<String> {
        if !self.definition.has_only_numbers() {
            return self.filter.setting(name);
        }
        let position = self.definition.position(name).ok()?;
        Some(self.numbers().ok()?[position].to_string())
    }

    /// A parameter's number in a picture of `size`.
    pub fn number(&self, name: &str, size: Size) -> Option<f64> {
        match self.setting(name) {
            Some(text) => text.parse().ok(),
            None => self.filter.implied_number(name, size),
        }
    }

    /// The filter with one parameter changed. It is not loaded.
    pub(super) fn with_setting(&self, name: &str, value: &str) -> Result<Self> {
        if let Some(text) = self.filter.text_with(name, value) {
            return Self::parse(&text);
        }
        let definition = self.definition;
        let position = definition.position(name)?;
        if !definition.has_only_numbers() {
            return Err(
                Error::usage(format!("{}.{name} cannot be set alone", definition.name))
                    .remedy(format!("write {}", definition.syntax)),
            );
        }
        let mut numbers = self.numbers()?;
        numbers[position] = definition.parameters[position].parse_number(value)?;
        let pairs = definition.parameters.iter().zip(numbers);
        let parts: Vec<String> = pairs
            .map(|(parameter, number)| format!("{}={number}", parameter.name))
            .collect();
        Self::parse(&format!("{}={}", definition.name, parts.join(":")))
    }

    /// The parameter that names a file, if one is in use, and that name.
    pub fn file(&self) -> Option<(&'static str, String)> {
        let parameters = self.definition.parameters.iter();
        parameters
            .filter(|parameter| matches!(parameter.kind, Kind::File))
            .find_map(|parameter| Some((parameter.name, self.setting(parameter.name)?)))
    }

    /// The same filter, for use outside `folder`, where its relative path starts.
    pub(super) fn with_full_path(&self, folder: &Path) -> Result<Self> {
        let Some((parameter, name)) = self.file() else {
            return Ok(self.clone());
        };
        let path = user_files::locate(&name, folder);
        match path.to_str() {
            Some(text) if !text.contains(',') => self.with_setting(parameter, text),
            _ => Err(
                Error::usage(format!("a chain cannot name {}", path.display()))
                    .remedy("move the file to a path that is UTF-8 and has no comma"),
            ),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.filter.fmt(f)
    }
}
