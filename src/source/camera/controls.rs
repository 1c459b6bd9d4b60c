//! Sets several of a camera's controls. Automatic modes go first, because they decide which values can be set.

use std::collections::BTreeMap;

use log::warn;

use super::described::{Control, control_name};
use super::finder::Located;
use crate::error::{Error, Result};

/// Values as users write them, by the controls' names.
pub type ControlValues = BTreeMap<String, String>;

struct Change<'a> {
    /// As it was before.
    control: &'a Control,
    value: i64,
}

fn parse_change<'a>(controls: &'a [Control], name: &str, value: &str) -> Result<Change<'a>> {
    let wanted = control_name(name);
    let Some(control) = controls.iter().find(|control| control.name == wanted) else {
        let standard = controls.iter().filter(|control| control.standard);
        let names: Vec<&str> = standard.map(|control| control.name.as_str()).collect();
        return Err(Error::unknown("camera control", name, &names));
    };
    Ok(Change {
        control,
        value: control.parse_value(value)?,
    })
}

fn is_inactive(change: &Change, controls: &[Control]) -> bool {
    controls
        .iter()
        .any(|now| now.id == change.control.id && now.inactive)
}

impl Located {
    pub fn controls(&self) -> Result<Vec<Control>> {
        Ok(self.driver.controls(&self.path)?)
    }

    fn set_control(&self, control: &Control, value: i64) -> Result<()> {
        Ok(self.driver.set_control(&self.path, control, value)?)
    }

    /// Sets all of the values or none. Gives those that the camera keeps, as numbers and by their proper names.
    pub fn set_controls(&self, values: &ControlValues) -> Result<BTreeMap<String, i64>> {
        let before = self.controls()?;
        if before.is_empty() {
            return Err(Error::usage(format!("{} has no controls", self.name)));
        }
        let mut changes = Vec::new();
        for (name, value) in values {
            changes.push(parse_change(&before, name, value)?);
        }
        changes.sort_by_key(|change| !change.control.is_mode());

        for (index, change) in changes.iter().enumerate() {
            if let Err(error) = self.make_change(change, &changes[..index]) {
                self.take_back(&changes[..index]);
                return Err(error);
            }
        }
        let lasting = changes
            .iter()
            .filter(|change| change.control.value.is_some());
        Ok(lasting
            .map(|change| (change.control.name.clone(), change.value))
            .collect())
    }

    fn make_change(&self, change: &Change, earlier: &[Change]) -> Result<()> {
        let has_new_mode = earlier.iter().any(|change| change.control.is_mode());
        let is_inactive = if has_new_mode {
            is_inactive(change, &self.controls()?)
        } else {
            change.control.inactive
        };
        if is_inactive {
            return Err(
                Error::usage(format!("{} is automatic now", change.control.name))
                    .remedy("switch its automatic mode off, before or in the same command"),
            );
        }
        self.set_control(change.control, change.value)
    }

    fn take_back(&self, changes: &[Change]) {
        for change in changes.iter().rev() {
            if let Some(value) = change.control.value {
                // The failure that led here is the one to report.
                let _ = self.set_control(change.control, value);
            }
        }
    }

    /// Sets what can be set, and logs the rest. A value that an automatic mode overrules is passed over.
    pub fn restore_controls(&self, values: &ControlValues) {
        if values.is_empty() {
            return;
        }
        for sets_modes in [true, false] {
            let controls = self.controls().unwrap_or_default();
            for (name, value) in values {
                let outcome = match parse_change(&controls, name, value) {
                    Ok(change)
                        if change.control.is_mode() != sets_modes || change.control.inactive =>
                    {
                        Ok(())
                    }
                    Ok(change) => self.set_control(change.control, change.value),
                    Err(_) if sets_modes => Ok(()),
                    Err(error) => Err(error),
                };
                if let Err(error) = outcome {
                    warn!("{}", error.about(&self.name));
                }
            }
        }
    }

    /// Gives every standard control its default. Modes go last, since they may lock the others.
    pub fn reset_controls(&self) -> Result<()> {
        let mut controls = self.controls()?;
        controls.retain(|control| control.standard && !control.read_only && !control.inactive);
        controls.retain(|control| control.value.is_some_and(|value| value != control.default));
        controls.sort_by_key(Control::is_mode);
        for control in &controls {
            self.set_control(control, control.default)?;
        }
        Ok(())
    }
}
