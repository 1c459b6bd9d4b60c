//! The rules for which chain is in force. They touch no file and no clock: each takes a state and gives the next.
//!
//! They keep one promise. A room that the user asked to hide is shown only when the user asks for that, and
//! never because settings were lost or the program was restarted.

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::config::{Audience, ChainSettings};
use crate::error::{Error, Result};
use crate::filter::Recipe;

/// Stands in for a remembered chain that is lost, because that chain may have been hiding the room.
pub const FULL_COVER: &str = "blur=100";

/// What a service keeps for its next start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remembered {
    /// The text of the configured chain that `set` was chosen over.
    pub configured: String,
    pub set: Recipe,
}

/// What a service finds at its start.
#[derive(Clone, Debug)]
pub enum Recalled {
    Nothing,
    Found(Remembered),
    Unreadable,
}

/// A chain that `ctl` chose.
#[derive(Clone, Debug)]
struct Override {
    recipe: Recipe,
    /// Whether it may show what the configured chain hides. That is so only in the run in which the user chose
    /// it, and only until the configured chain changes in any way.
    may_uncover: bool,
}

#[derive(Clone, Debug)]
pub struct Choice {
    audience: Audience,
    settings: ChainSettings,
    /// The chain that the settings name, or the default.
    configured: Recipe,
    /// The text of the chain that the settings named last. It stays while they name none, so that a config
    /// file which is lost and comes back is not taken for a new choice.
    last_named: String,
    set: Option<Override>,
}

impl Choice {
    pub fn at_start(
        settings: ChainSettings,
        audience: Audience,
        recalled: Recalled,
    ) -> Result<Self> {
        let configured = settings.chain(audience)?;
        let mut choice = Self {
            audience,
            settings,
            last_named: configured.text.clone(),
            configured,
            set: None,
        };
        let remembered = match recalled {
            Recalled::Nothing => return Ok(choice),
            Recalled::Found(remembered) => remembered,
            Recalled::Unreadable => Remembered {
                configured: choice.last_named.clone(),
                set: Recipe::typed(FULL_COVER)?,
            },
        };
        let is_outdated =
            choice.settings.names_a_chain() && choice.configured.text != remembered.configured;
        if !is_outdated {
            let recipe = follow_preset(remembered.set, &choice.settings);
            choice.set = Some(Override {
                recipe,
                may_uncover: false,
            });
            choice.last_named = remembered.configured;
        }
        Ok(choice)
    }

    /// After `ctl set`.
    pub fn after_set(&self, recipe: Recipe) -> Self {
        Self {
            set: Some(Override {
                recipe,
                may_uncover: true,
            }),
            ..self.clone()
        }
    }

    /// After the config file was read again. An error means that the state stays as it is.
    pub fn after_reload(&self, settings: ChainSettings) -> Result<Self> {
        if settings.file_is_blank
            && let Some(file) = &self.settings.named_in
        {
            // Editors and shells leave a file so for a moment.
            return Err(Error::usage(format!(
                "{} is missing or empty",
                file.display()
            )));
        }
        let configured = settings.chain(self.audience)?;
        if self.is_fallback(&settings, &configured)
            && !configured.hides_as_much_as(&self.configured)
        {
            let cause = format!(
                "the config file has lost the chain {}",
                self.configured.text
            );
            return Err(Error::usage(cause)
                .remedy("to show more, name a chain in it, such as filter = \"none\""));
        }

        let is_named = settings.names_a_chain();
        let is_new_choice = is_named && configured.text != self.last_named;
        let is_unchanged =
            is_named == self.settings.names_a_chain() && configured.text == self.configured.text;
        let set = match &self.set {
            Some(set) if !is_new_choice => Some(Override {
                recipe: follow_preset(set.recipe.clone(), &settings),
                may_uncover: set.may_uncover && is_unchanged,
            }),
            _ => None,
        };
        let last_named = if is_named {
            configured.text.clone()
        } else {
            self.last_named.clone()
        };
        Ok(Self {
            audience: self.audience,
            settings,
            configured,
            last_named,
            set,
        })
    }

    /// Whether `configured` comes from a default, because the new `settings` lack a chain or a preset.
    fn is_fallback(&self, settings: &ChainSettings, configured: &Recipe) -> bool {
        if !settings.names_a_chain() && configured.preset.is_none() {
            return true;
        }
        let is_newly_named =
            settings.names_a_chain() && configured.preset != self.configured.preset;
        settings.is_built_in(configured) && !is_newly_named
    }

    /// The chain that `ctl` chose, if it is the one in force.
    pub fn set_in_force(&self) -> Option<&Recipe> {
        let set = self.set.as_ref()?;
        let is_allowed = set.may_uncover || !self.configured.is_safer_than(&set.recipe);
        is_allowed.then_some(&set.recipe)
    }

    pub fn in_force(&self) -> &Recipe {
        self.set_in_force().unwrap_or(&self.configured)
    }

    pub fn configured(&self) -> &Recipe {
        &self.configured
    }

    pub fn preset(&self, name: &str) -> Result<Recipe> {
        self.settings.preset(name)
    }

    pub fn preset_names(&self) -> Vec<String> {
        self.settings.preset_names(self.audience)
    }

    pub fn to_remember(&self) -> Option<Remembered> {
        let set = self.set.as_ref()?;
        Some(Remembered {
            configured: self.last_named.clone(),
            set: set.recipe.clone(),
        })
    }
}

/// A chain that was chosen by a preset's name follows that preset, unless its definition has been lost.
fn follow_preset(recipe: Recipe, settings: &ChainSettings) -> Recipe {
    let Some(Ok(current)) = recipe.preset.as_ref().map(|name| settings.preset(name)) else {
        return recipe;
    };
    if settings.is_built_in(&current) && !current.hides_as_much_as(&recipe) {
        recipe
    } else {
        current
    }
}
