//! The one door through which `ctl` and signals reach a run. The work is done in the files beside it.

use std::ffi::OsString;
use std::sync::Arc;

use serde_json::{Value, json};

use super::reloader::Reloader;
use super::snapshot::Snapshots;
use super::start::Start;
use super::switcher::{Switcher, Warnings};
use super::watcher::Watcher;
use crate::config::Settings;
use crate::error::Result;
use crate::filter::Recipe;
use crate::pipeline::{Planner, Shared};

pub struct Controller {
    input_name: String,
    switcher: Arc<Switcher>,
    /// `None` for a job on a file, which gives the same result whatever is saved meanwhile.
    reloader: Option<Arc<Reloader>>,
    snapshots: Snapshots,
    planner: Arc<Planner>,
    shared: Arc<Shared>,
    quit: Box<dyn Fn() + Send + Sync>,
}

impl Controller {
    /// `flags` are those that `settings` came from.
    pub fn new(
        start: Start,
        flags: &[OsString],
        settings: &Settings,
        planner: Arc<Planner>,
        shared: Arc<Shared>,
        quit: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        let reloads = settings.is_controlled() || !settings.feed.input.is_file();
        let watcher = if reloads {
            Watcher::for_run(settings)
        } else {
            None
        };
        let switcher = Arc::new(Switcher::new(start, planner.clone(), watcher.clone()));
        let reloader = if reloads {
            Some(Reloader::start(flags, settings, switcher.clone(), watcher))
        } else {
            None
        };
        let input_name = settings.feed.input.to_string();
        Arc::new(Self {
            snapshots: Snapshots::new(input_name.clone(), planner.clone(), shared.clone()),
            input_name,
            switcher,
            reloader,
            planner,
            shared,
            quit: Box::new(quit),
        })
    }

    pub fn set(&self, recipe: &Recipe) -> Result<Warnings> {
        self.switcher.set(recipe)
    }

    pub fn set_preset(&self, name: &str) -> Result<Warnings> {
        let recipe = self.switcher.preset(name)?;
        self.switcher.set(&recipe)
    }

    pub fn reload(&self) -> Result<Warnings> {
        match &self.reloader {
            Some(reloader) => reloader.reload(),
            None => Ok(Warnings::new()),
        }
    }

    pub fn snapshot(&self) -> Result<Vec<u8>> {
        self.snapshots.take()
    }

    /// The report so far, with the chain and the input's state.
    pub fn status(&self) -> Value {
        let chains = self.planner.chains_in_use();
        let reload_error = self
            .reloader
            .as_ref()
            .and_then(|reloader| reloader.last_error());
        let mut status = json!(self.shared.ledger.report(false));
        status["filter"] = json!(chains.outputs);
        status["window_filter"] = json!(chains.window);
        status["reload_error"] = json!(reload_error);
        status["input"] = json!(self.input_name);
        status["state"] = json!(self.shared.input_state());
        status["model_loaded"] = json!(self.switcher.has_model());
        status["pid"] = json!(std::process::id());
        status
    }

    pub fn quit(&self) {
        (self.quit)();
    }
}
