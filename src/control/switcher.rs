//! Puts a chosen chain in force. It is loaded and tried on the calling thread, off the frame path.

use std::path::PathBuf;
use std::sync::Arc;

use log::{info, warn};
use parking_lot::Mutex;

use super::choice::Choice;
use super::rehearsal::Rehearsal;
use super::start::Start;
use super::state_file::StateFile;
use super::watcher::Watcher;

use crate::config::ChainSettings;
use crate::error::{Error, Result};
use crate::filter::{Chain, LoadNotes, Recipe, Resources};
use crate::pipeline::Planner;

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
}

/// A chain that is ready to be put in force.
struct Loaded {
    chain: Chain,
    notes: LoadNotes,
}

pub struct Switcher {
    /// It is not locked while a chain loads, so that a slow kernel never keeps a room uncovered.
    state: Mutex<State>,
    state_file: Option<StateFile>,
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
            choice: start.choice,
            files: start.files,
            last_asked: 0,
            last_chosen: 0,
        };
        Self {
            state: Mutex::new(state),
            state_file: start.state_file,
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

    /// Applies a chain. A later change wins. On failure nothing changes.
    pub fn set(&self, recipe: &Recipe) -> Result<Warnings> {
        let number = self.next_number();
        let loaded = self.load(recipe)?;

        let mut state = self.state.lock();
        if state.last_chosen > number {
            return Err(Error::new(
                "another chain was set while this one was loading",
            ));
        }
        let choice = state.choice.after_set(recipe.clone());
        let mut warnings = self.put_in_force(&mut state, choice, loaded)?;
        state.last_chosen = number;
        info!("the chain is now {}", recipe.text);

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
        let chosen_before = state.last_chosen;
        drop(state);

        let choice = before.after_reload(settings.clone())?;
        let is_another_chain = choice.in_force().text != before.in_force().text;
        let loaded = self.load(choice.in_force())?;

        let mut state = self.state.lock();
        let has_missed_a_set = state.last_chosen != chosen_before;
        if has_missed_a_set && (state.last_chosen > number || !is_another_chain) {
            // A `set` came while this was loading. Its chain stays, on top of the new settings.
            state.choice = choice.after_set(state.choice.in_force().clone());
            return Ok(Vec::from_iter(self.remember(&state.choice)));
        }

        let warnings = self.put_in_force(&mut state, choice, loaded)?;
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

    fn load(&self, recipe: &Recipe) -> Result<Loaded> {
        let mut notes = LoadNotes::default();
        match self.load_and_rehearse(recipe, &mut notes) {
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

    fn load_and_rehearse(&self, recipe: &Recipe, notes: &mut LoadNotes) -> Result<Chain> {
        let chain = recipe.load_noting(&self.resources, notes)?;
        self.rehearsal
            .run(&chain, &self.planner)
            .map_err(|error| recipe.blame(error))?;
        Ok(chain)
    }

    /// Makes `choice` the state, and gives the planner its chain.
    fn put_in_force(&self, state: &mut State, choice: Choice, loaded: Loaded) -> Result<Warnings> {
        let old = self.chain();
        let new = loaded.chain;
        let uncovering = uncovering(&old, &new);
        let configured = choice.configured().text.parse()?;
        let changed = self.planner.change(|request| {
            if old.to_string() != new.to_string() {
                request.blur_steps = 0;
            }
            request.chain = new;
            request.configured = configured;
        });
        changed.map_err(|error| choice.in_force().blame(error))?;

        state.choice = choice;
        state.files = loaded.notes.files;
        self.watch(&state.files);
        let mut warnings = loaded.notes.warnings;
        warnings.extend(uncovering);
        warnings.extend(self.remember(&state.choice));
        for warning in &warnings {
            warn!("{warning}");
        }
        Ok(warnings)
    }

    /// Gives a warning if the choice cannot be stored.
    fn remember(&self, choice: &Choice) -> Option<String> {
        let state_file = self.state_file.as_ref()?;
        let error = state_file.write(choice.to_remember()).err()?;
        Some(format!(
            "this chain cannot be remembered, so a restart will not keep it: {error}"
        ))
    }

    fn watch(&self, files: &[PathBuf]) {
        if let Some(watcher) = &self.watcher {
            watcher.watch(files);
        }
    }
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
