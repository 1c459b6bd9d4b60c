//! What the flags and the config file say about chains.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::filter::{Chain, Recipe};

const CALL_PRESET: &str = "call";
const DEFAULT_PRESET: &str = "default";
const BUILT_IN_PRESETS: [(&str, &str); 3] = [
    (DEFAULT_PRESET, Chain::DEFAULT),
    (CALL_PRESET, "background=blur"),
    // `denoise` looks first, so all four share its look. `follow` enlarges a room that is already hidden.
    ("studio", "denoise,light,background=blur,follow"),
];

/// Who may see the picture. This decides the chain when the user names none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// The user is at the window, or is making a file.
    User,
    /// A service or a virtual camera: other people may see it at any time.
    Call,
}

/// How the user chose the chain.
#[derive(Clone, Debug, Default)]
pub enum Named {
    #[default]
    Nothing,
    Preset(String),
    Chain(Recipe),
}

#[derive(Clone, Debug, Default)]
pub struct ChainSettings {
    pub named: Named,
    /// The config file, if it is that file and not a flag which names the chain.
    pub named_in: Option<PathBuf>,
    /// The config file's own presets, by their names in lower case.
    pub presets: BTreeMap<String, Recipe>,
    /// Whether the config file is missing, or holds only white space.
    pub file_is_blank: bool,
}

impl ChainSettings {
    pub fn names_a_chain(&self) -> bool {
        !matches!(self.named, Named::Nothing)
    }

    /// The preset of that name, in any letter case.
    pub fn preset(&self, name: &str) -> Result<Recipe> {
        let key = name.trim().to_lowercase();
        let built_in = BUILT_IN_PRESETS.iter().find(|(known, _)| *known == key);
        let mut recipe = match (self.presets.get(&key), built_in) {
            (Some(own), _) => own.clone(),
            (None, Some((_, chain))) => Recipe::typed(chain)?,
            (None, None) => return Err(self.unknown_preset(name)),
        };
        recipe.preset = Some(key);
        Ok(recipe)
    }

    /// The presets to offer, in alphabetical order. The built-in `default` shows the room, so a call is never
    /// stepped through it.
    pub fn preset_names(&self, audience: Audience) -> Vec<String> {
        let mut names = BTreeSet::from(BUILT_IN_PRESETS.map(|(name, _)| name));
        if audience == Audience::Call {
            names.remove(DEFAULT_PRESET);
        }
        names.extend(self.presets.keys().map(String::as_str));
        names.into_iter().map(String::from).collect()
    }

    fn unknown_preset(&self, name: &str) -> Error {
        let known = self.preset_names(Audience::User);
        Error::unknown(
            "preset",
            name,
            &Vec::from_iter(known.iter().map(String::as_str)),
        )
    }

    /// Whether `recipe` is a preset that the config file does not define.
    pub fn is_built_in(&self, recipe: &Recipe) -> bool {
        recipe
            .preset
            .as_ref()
            .is_some_and(|name| !self.presets.contains_key(name))
    }

    /// The chain that is named, or else the default for the audience.
    pub fn chain(&self, audience: Audience) -> Result<Recipe> {
        match (&self.named, audience) {
            (Named::Chain(recipe), _) => Ok(recipe.clone()),
            (Named::Preset(name), _) => self.preset(name),
            (Named::Nothing, Audience::Call) => self.preset(CALL_PRESET),
            (Named::Nothing, Audience::User) => Recipe::typed(Chain::DEFAULT),
        }
    }
}
