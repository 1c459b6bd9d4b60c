//! Puts a chosen chain in force. It is loaded and tried on the calling thread, off the frame path.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use log::{info, warn};
use parking_lot::Mutex;

use super::choice::{Choice, Remembered};
use super::deferred::Deferred;
use super::rehearsal::Rehearsal;
use super::start::Start;
use super::watcher::Watcher;

use crate::config::ChainSettings;
use crate::error::{Error, Result};
use crate::filter::{Chain, Draft, LoadNotes, Recipe, Resources, Tuning};
use crate::frame::Size;
use crate::pipeline::Planner;
use crate::state_file::StateFile;

/// What the user should know of a change that was made.
pub type Warnings = Vec<String>;

struct State {
    choice: Choice,
    /// The files of the chain in force.
    files: Vec<PathBuf>,
    /// Changes are numbered as they are asked for.
    last_asked: u64,
    /// The number of the latest change that chose a chain. No earlier one may undo it.
    last_chosen: u64,
    /// How many chains have been put in force.
    generation: u64,
    /// The latest edit, which knows the filters that were switched off.
    draft: Draft,
    /// The latest preset that was in force. `next` goes on from it, also after an edit.
    last_preset: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    /// Another chain takes the place of the old one, and of the window's steps.
    Whole,
    Switch,
    /// It may be one of many from a slider or a held key, of which only the last is logged and stored.
    Tuning,
}

/// A chain that is ready to be put in force.
struct Loaded {
    chain: Chain,
    notes: LoadNotes,
}

pub struct Switcher {
    /// It is not locked while a chain loads, so that a slow kernel never keeps a room uncovered.
    state: Mutex<State>,
    /// Held during an edit, so that each starts from the result of the one before.
    editing: Mutex<()>,
    state_file: Option<StateFile<Remembered>>,
    storing: Deferred,
    /// Notices saves of the chain's files. A job on a file has none.
    watcher: Option<Arc<Watcher>>,
    resources: Resources,
    rehearsal: Rehearsal,
    planner: Arc<Planner>,
}

impl Switcher {
    pub fn new(start: Start, planner: Arc<Planner>, watcher: Option<Arc<Watcher>>) -> Self {
        if let Some(watcher) = &watcher {
            watcher.watch(&start.files);
        }
        let state = State {
            last_preset: start.choice.in_force().preset.clone(),
            choice: start.choice,
            files: start.files,
            last_asked: 0,
            last_chosen: 0,
            generation: 0,
            draft: Draft::default(),
        };
        Self {
            state: Mutex::new(state),
            editing: Mutex::new(()),
            state_file: start.state_file,
            storing: Deferred::new(),
            watcher,
            resources: start.resources,
            rehearsal: start.rehearsal,
            planner,
        }
    }

    /// The chain in force.
    pub fn chain(&self) -> Chain {
        self.planner.request().chain
    }

    pub fn has_model(&self) -> bool {
        self.resources.model.person_network().is_some()
    }

    pub fn preset(&self, name: &str) -> Result<Recipe> {
        let state = self.state.lock();
        state.choice.preset(name)
    }

    /// The presets to offer, and the one that is in force.
    pub fn presets(&self) -> (Vec<String>, Option<String>) {
        let text = self.chain().to_string();
        let state = self.state.lock();
        let names = state.choice.preset_names();
        let is_in_force = |name: &&String| {
            state
                .choice
                .preset(name)
                .is_ok_and(|preset| preset.text == text)
        };
        // Of two presets with the same chain, the one that was chosen counts.
        let in_force = state
            .last_preset
            .iter()
            .chain(&names)
            .find(is_in_force)
            .cloned();
        (names, in_force)
    }

    /// It has the name of a preset only if that name gives it.
    pub fn recipe_in_force(&self) -> Result<Recipe> {
        let state = self.state.lock();
        let chosen = state.choice.in_force();
        let text = self.chain().to_string();
        // A chain outlasts the loss of its preset, and a blur stands in for one that did not load at the start.
        let preset = chosen
            .preset
            .as_ref()
            .and_then(|name| state.choice.preset(name).ok());
        match preset {
            Some(preset) if preset.text == text => Ok(preset),
            _ => Recipe::written(&text, chosen.folder(), None),
        }
    }

    /// Applies a chain. A later change wins. On failure nothing changes.
    pub fn set(&self, recipe: &Recipe) -> Result<Warnings> {
        let number = self.next_number();
        let loaded = self.load(recipe, &Chain::default())?;

        let mut state = self.state.lock();
        if state.last_chosen > number {
            return Err(Error::new(
                "another chain was set while this one was loading",
            ));
        }
        let warnings = self.choose(&mut state, recipe, loaded, Change::Whole)?;
        state.last_chosen = number;
        state.draft = Draft::default();
        Ok(warnings)
    }

    pub fn next_preset(&self) -> Result<Warnings> {
        let _turn = self.editing.lock();
        let (names, in_force) = self.presets();
        let current = in_force.or(self.state.lock().last_preset.clone());
        let later = names.iter().find(|&name| Some(name) > current.as_ref());
        self.set(&self.preset(later.unwrap_or(&names[0]))?)
    }

    pub fn tune(&self, tuning: &Tuning) -> Result<Warnings> {
        let size = self
            .planner
            .input()
            .map_or(Size::DEFAULT, |layout| layout.size);
        self.edit(Change::Tuning, |draft, folder| {
            draft.tune(tuning, folder, size)
        })
    }

    pub fn switch(&self, filter: &str, to_on: Option<bool>) -> Result<Warnings> {
        self.edit(Change::Switch, |draft, _| draft.switch(filter, to_on))
    }

    /// Changes the chain in force. `change` also gets the folder at which its relative paths start.
    fn edit(
        &self,
        kind: Change,
        change: impl Fn(&mut Draft, &Path) -> Result<()>,
    ) -> Result<Warnings> {
        let _turn = self.editing.lock();
        loop {
            let number = self.next_number();
            let state = self.state.lock();
            let generation = state.generation;
            let old = self.chain();
            let mut draft = state.draft.clone();
            let folder = state.choice.in_force().folder().to_owned();
            drop(state);

            if draft.text() != old.to_string() {
                draft = Draft::of(&old);
            }
            change(&mut draft, &folder)?;
            let recipe = Recipe::written(&draft.text(), &folder, None)?;
            let loaded = self.load(&recipe, &old)?;

            let mut state = self.state.lock();
            // If another chain has come meanwhile, the edit is made again on that one.
            if state.generation == generation {
                let warnings = self.choose(&mut state, &recipe, loaded, kind)?;
                // A chain that is still loading wins over an edit, unless it could uncover what the edit has hidden.
                if self.chain().cover().hides_room() && !old.cover().hides_room() {
                    state.last_chosen = number;
                }
                state.draft = draft;
                return Ok(warnings);
            }
        }
    }

    /// Puts a chain in force that the user has chosen over the configured one.
    fn choose(
        &self,
        state: &mut State,
        recipe: &Recipe,
        loaded: Loaded,
        kind: Change,
    ) -> Result<Warnings> {
        let choice = state.choice.after_set(recipe.clone());
        let mut warnings = self.put_in_force(state, choice, loaded, kind)?;
        if kind != Change::Tuning {
            log_chain(&recipe.text);
        }
        let configured = state.choice.configured();
        if self.state_file.is_some() && configured.is_safer_than(recipe) {
            warnings.push(format!(
                "this chain is not remembered: a restart goes back to {}",
                configured.text
            ));
        }
        Ok(warnings)
    }

    /// Applies settings that were read again, and loads the chain's files again. On failure nothing changes.
    pub fn reload(&self, settings: &ChainSettings) -> Result<Warnings> {
        let number = self.next_number();
        let state = self.state.lock();
        let before = state.choice.clone();
        let generation = state.generation;
        drop(state);

        let choice = before.after_reload(settings.clone())?;
        let is_another_chain = choice.in_force().text != before.in_force().text;
        let loaded = self.load(choice.in_force(), &Chain::default())?;

        let mut state = self.state.lock();
        let has_missed_a_set = state.generation != generation;
        if has_missed_a_set && (state.last_chosen > number || !is_another_chain) {
            // A `set` or an edit came while this was loading. Its chain stays, on top of the new settings.
            state.choice = choice.after_set(state.choice.in_force().clone());
            return Ok(Vec::from_iter(self.remember(&state.choice)));
        }

        let warnings = self.put_in_force(&mut state, choice, loaded, Change::Whole)?;
        if is_another_chain {
            state.last_chosen = number;
        }
        Ok(warnings)
    }

    fn next_number(&self) -> u64 {
        let mut state = self.state.lock();
        state.last_asked += 1;
        state.last_asked
    }

    /// The filters that `reused` has too are not loaded again.
    fn load(&self, recipe: &Recipe, reused: &Chain) -> Result<Loaded> {
        let mut notes = LoadNotes::default();
        match self.load_and_rehearse(recipe, reused, &mut notes) {
            Ok(chain) => Ok(Loaded { chain, notes }),
            Err(error) => {
                // A save of one of its files may mend the chain, so they are watched with those in force.
                let state = self.state.lock();
                notes.files.extend_from_slice(&state.files);
                self.watch(&notes.files);
                Err(error)
            }
        }
    }

    fn load_and_rehearse(
        &self,
        recipe: &Recipe,
        reused: &Chain,
        notes: &mut LoadNotes,
    ) -> Result<Chain> {
        let chain = recipe.load_reusing(reused, &self.resources, notes)?;
        self.rehearsal
            .run(&chain, &self.planner)
            .map_err(|error| recipe.blame(error))?;
        Ok(chain)
    }

    /// Makes `choice` the state, and gives the planner its chain.
    fn put_in_force(
        &self,
        state: &mut State,
        choice: Choice,
        loaded: Loaded,
        kind: Change,
    ) -> Result<Warnings> {
        let old = self.chain();
        let new = loaded.chain;
        // The step at which something is covered or uncovered must not be missed, nor lost in a crash.
        let is_minor = kind == Change::Tuning && what_is_hidden(&old) == what_is_hidden(&new);
        let uncovering = uncovering(&old, &new);
        let configured = choice.configured().text.parse()?;
        let changed = self.planner.change(|request| {
            if kind == Change::Whole && old.to_string() != new.to_string() {
                request.blur_steps = 0;
            }
            request.chain = new;
            request.configured = configured;
        });
        changed.map_err(|error| choice.in_force().blame(error))?;

        state.generation += 1;
        if let Some(preset) = &choice.in_force().preset {
            state.last_preset = Some(preset.clone());
        }
        state.choice = choice;
        state.files = loaded.notes.files;
        self.watch(&state.files);
        let mut warnings = loaded.notes.warnings;
        warnings.extend(uncovering);
        if is_minor {
            self.remember_later(&state.choice);
            return Ok(warnings);
        }
        warnings.extend(self.remember(&state.choice));
        for warning in &warnings {
            warn!("{warning}");
        }
        Ok(warnings)
    }

    /// Gives a warning if the choice cannot be stored.
    fn remember(&self, choice: &Choice) -> Option<String> {
        self.storing.cancel();
        store(self.state_file.as_ref()?, choice)
    }

    fn remember_later(&self, choice: &Choice) {
        let state_file = self.state_file.clone();
        let choice = choice.clone();
        self.storing.schedule(move || {
            log_chain(&choice.in_force().text);
            if let Some(warning) = state_file.and_then(|file| store(&file, &choice)) {
                warn!("{warning}");
            }
        });
    }

    pub fn flush(&self) {
        self.storing.flush();
    }

    fn watch(&self, files: &[PathBuf]) {
        if let Some(watcher) = &self.watcher {
            watcher.watch(files);
        }
    }
}

fn log_chain(text: &str) {
    info!("the chain is now {text}");
}

/// Gives a warning if that fails.
fn store(state_file: &StateFile<Remembered>, choice: &Choice) -> Option<String> {
    let error = state_file.write(choice.to_remember().as_ref()).err()?;
    Some(format!(
        "this chain cannot be remembered, so a restart will not keep it: {error}"
    ))
}

/// Whether the room is, and whether the person is.
fn what_is_hidden(chain: &Chain) -> [bool; 2] {
    let cover = chain.cover();
    [cover.hides_room(), cover.hides_person()]
}

/// A warning if `new` shows what `old` hid.
fn uncovering(old: &Chain, new: &Chain) -> Option<String> {
    let before = old.cover();
    let after = new.cover();
    if before.hides_room() && !after.hides_room() {
        Some(format!(
            "the room is now visible: {new} does not hide it, as {old} did"
        ))
    } else if !after.includes(&before) {
        Some(format!("more may now be visible: {new} has replaced {old}"))
    } else {
        None
    }
}
