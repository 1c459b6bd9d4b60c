//! Changes one filter of a chain and keeps the rest. An edit gives a new text, which is then loaded as any other.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::parameter::{Definition, Kind};
use super::step::Step;
use super::{Chain, EFFECTS, definition};
use crate::error::{Error, Result};
use crate::frame::Size;

/// Steps add up to so many decimal places, so that 0.1 and 0.2 make 0.3.
const STEP_PRECISION: f64 = 1e6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    To(String),
    By(f64),
}

/// A new value for one parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    pub filter: String,
    /// `None` means the filter's first.
    pub parameter: Option<String>,
    pub change: Change,
    /// Where a relative path in the value starts.
    pub folder: PathBuf,
}

impl Tuning {
    /// Reads `FILTER[.PARAMETER]=VALUE`. A number with a sign is a step, unless a second `=` comes before it.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let malformed = || {
            Error::usage(format!("'{text}' sets no value"))
                .remedy("write FILTER=VALUE or FILTER.PARAMETER=VALUE, as in zoom.x=0.3 or blur=+2")
        };
        let (name, value) = text.split_once('=').ok_or_else(malformed)?;
        let value = value.trim();
        let change = match (value.strip_prefix('='), value.parse::<f64>()) {
            _ if value.is_empty() => return Err(malformed()),
            (Some(exact), _) => Change::To(exact.trim().into()),
            (None, Ok(step)) if value.starts_with(['+', '-']) && step.is_finite() => {
                Change::By(step)
            }
            (None, _) => Change::To(value.into()),
        };
        let (filter, parameter) = match name.split_once('.') {
            Some((filter, parameter)) => (filter, Some(parameter.trim().into())),
            None => (name, None),
        };
        Ok(Self {
            filter: filter.trim().into(),
            parameter,
            change,
            folder: folder.into(),
        })
    }
}

#[derive(Clone)]
struct Entry {
    step: Step,
    is_on: bool,
}

/// A chain with the filters that have been switched off, which keep their values and their places.
#[derive(Clone, Default)]
pub struct Draft {
    entries: Vec<Entry>,
}

impl Draft {
    /// The files of `chain` are not held.
    pub fn of(chain: &Chain) -> Self {
        let entry = |step: &Step| Entry {
            step: step.unloaded(),
            is_on: true,
        };
        Self {
            entries: chain.steps().iter().map(entry).collect(),
        }
    }

    /// The chain of the filters that are on.
    pub fn text(&self) -> String {
        let in_force = self.entries.iter().filter(|entry| entry.is_on);
        Chain::of_steps(in_force.map(|entry| entry.step.clone())).to_string()
    }

    /// Switches every filter of that name on or off; with `None`, to the other state.
    pub fn switch(&mut self, name: &str, to_on: Option<bool>) -> Result<()> {
        let definition = definition(name.trim())?;
        let is_it = |entry: &Entry| entry.step.is(definition);
        let is_on = self.entries.iter().any(|entry| is_it(entry) && entry.is_on);
        let to_on = to_on.unwrap_or(!is_on);
        if to_on && !self.entries.iter().any(is_it) {
            self.insert(Step::parse(definition.name)?);
        }
        for entry in self.entries.iter_mut().filter(|entry| is_it(entry)) {
            entry.is_on = to_on;
        }
        Ok(())
    }

    /// Changes the first filter of that name, and switches it on. A chain that lacks it gains it.
    ///
    /// The chain's relative paths start at `folder`, and its input has `size`.
    pub fn tune(&mut self, tuning: &Tuning, folder: &Path, size: Size) -> Result<()> {
        let definition = definition(&tuning.filter)?;
        let index = self
            .entries
            .iter()
            .position(|entry| entry.step.is(definition));
        let old = index.map(|index| &self.entries[index].step);
        let mut step = match &tuning.change {
            Change::To(value) => with_value(definition, old, tuning.parameter.as_deref(), value)?,
            Change::By(amount) => stepped(definition, old, tuning, *amount, size)?,
        };
        let sets_file = step.file().is_some_and(|(file_parameter, _)| {
            let parameter = tuning.parameter.as_deref().unwrap_or(file_parameter);
            parameter.eq_ignore_ascii_case(file_parameter)
        });
        if sets_file && tuning.folder != folder {
            step = step.with_full_path(&tuning.folder)?;
        }
        match index {
            Some(index) => self.entries[index] = Entry { step, is_on: true },
            None => self.insert(step),
        }
        Ok(())
    }

    /// An effect goes before the first one that works better after it. Any other filter goes last.
    fn insert(&mut self, step: Step) {
        let rank = |step: &Step| EFFECTS.iter().position(|effect| step.is(effect.definition));
        let comes_later = |entry: &Entry| rank(&step).is_some() && rank(&entry.step) > rank(&step);
        let index = self.entries.iter().position(comes_later);
        let index = index.unwrap_or(self.entries.len());
        self.entries.insert(index, Entry { step, is_on: true });
    }
}

fn with_value(
    definition: &Definition,
    old: Option<&Step>,
    parameter: Option<&str>,
    value: &str,
) -> Result<Step> {
    if value.contains(',') {
        return Err(
            Error::usage(format!("'{value}' has a comma, which would end the filter"))
                .remedy("write decimals with a point, and rename a file that has a comma"),
        );
    }
    let first = definition.parameters.first();
    let first_number = first.filter(|first| matches!(first.kind, Kind::Number(_)));
    let name = match (parameter, first_number) {
        (Some(name), _) => name,
        (None, Some(first)) if value.parse::<f64>().is_ok() => first.name,
        (None, _) => return Step::parse(&format!("{}={value}", definition.name)),
    };
    match old {
        Some(old) => old.with_setting(name, value),
        None => Step::parse(definition.name)?.with_setting(name, value),
    }
}

/// A step stops at the end of the parameter's range.
fn stepped(
    definition: &Definition,
    old: Option<&Step>,
    tuning: &Tuning,
    amount: f64,
    size: Size,
) -> Result<Step> {
    let first_name = definition.parameters.first().map(|first| first.name);
    let name = tuning
        .parameter
        .as_deref()
        .or(first_name)
        .unwrap_or_default();
    let range = definition.number(name);
    let start = match (old, range) {
        (Some(old), _) => old.number(name, size),
        // A filter that is not there has no strength yet.
        (None, Some(range)) if Some(name) == first_name => Some(range.least.max(0.0)),
        (None, range) => range.and_then(|range| range.default),
    };
    let Some(start) = start else {
        let filter = old.map_or(definition.name.into(), Step::to_string);
        return Err(
            Error::usage(format!("{filter} has no number '{name}' to step from"))
                .remedy(format!("give a value: {}", definition.syntax)),
        );
    };
    let mut value = ((start + amount) * STEP_PRECISION).round() / STEP_PRECISION;
    if let Some(range) = range {
        value = value.clamp(range.least, range.most);
    }
    with_value(definition, old, Some(name), &value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An edit with `=` tunes, and any other toggles.
    fn edited(chain: &str, edits: &str) -> Result<String> {
        let mut draft = Draft::of(&chain.parse()?);
        for edit in edits.split(' ') {
            if edit.contains('=') {
                let tuning = Tuning::parse(edit, Path::new("/here"))?;
                draft.tune(&tuning, Path::new("/config"), Size::DEFAULT)?;
            } else {
                draft.switch(edit, None)?;
            }
        }
        Ok(draft.text())
    }

    #[test]
    fn an_edit_changes_one_thing() {
        for (chain, edits, expected) in [
            ("gray,blur=2", "BLUR=+2", "gray,blur=4"),
            ("gray,blur=2", "blur=-9", "gray,blur=0"),
            (
                "zoom=3:y=0.2",
                "zoom.x=0.1 zoom.X=+0.2",
                "zoom=3:x=0.3:y=0.2",
            ),
            ("zoom=3:y=0.2", "zoom=1.5", "zoom=1.5:y=0.2"),
            (
                "adjust=exposure=1",
                "adjust.exposure=-0.25",
                "adjust=exposure=0.75",
            ),
            (
                "adjust=exposure=1",
                "adjust.exposure==-0.25",
                "adjust=exposure=-0.25",
            ),
            (
                "background=blur:subject=any",
                "background=+5",
                "background=blur:35:subject=any",
            ),
            (
                "background=blur",
                "background.color=00b140",
                "background=color:00b140",
            ),
            (
                "background=blur",
                "background=image:a.jpg",
                "background=image:/here/a.jpg",
            ),
            (
                "background=image:a.jpg",
                "background.subject=any",
                "background=image:a.jpg:subject=any",
            ),
            (
                "kernel=a.cl:k=1:j=2",
                "kernel.k=+2 kernel.i=5",
                "kernel=a.cl:k=3:j=2:i=5",
            ),
            (
                "background=image:a.jpg",
                "background.image=a.jpg",
                "background=image:/here/a.jpg",
            ),
            ("rotate=90,gray", "rotate=180", "rotate=180,gray"),
            (
                "none",
                "zoom=+0.1 blur=+2 adjust.contrast=+0.5",
                "adjust=contrast=1.5,zoom=1.1,blur=2",
            ),
            (
                "background=blur",
                "follow light denoise",
                "denoise,light,background=blur,follow",
            ),
            ("gray,blur=7", "grey blur", "none"),
            (
                "blur=7,mirror,gray",
                "blur mirror blur mirror",
                "blur=7,mirror,gray",
            ),
            ("blur=7,gray", "blur blur=+1", "blur=8,gray"),
        ] {
            assert_eq!(edited(chain, edits).unwrap(), expected, "{chain}: {edits}");
        }
    }

    #[test]
    fn a_bad_edit_names_the_cause() {
        for (chain, edit, cause) in [
            ("blur=2", "blurr=3", "did you mean 'blur'"),
            ("blur=2", "blur=300", "from 0 to 256"),
            ("blur=2", "blur=", "sets no value"),
            ("blur=2", "blur=2,5", "comma"),
            ("zoom", "zoom.z=1", "unknown parameter 'z'"),
            (
                "background=image:a.jpg",
                "background=-5",
                "no number 'sigma'",
            ),
            ("background=blur", "background.image=a,mask", "comma"),
            ("gray", "gray=1", "no value"),
            ("gray", "crop", "crop"),
        ] {
            let error = edited(chain, edit).unwrap_err().to_string();
            assert!(error.contains(cause), "{edit}: {error}");
        }
    }
}
