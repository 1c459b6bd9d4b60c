//! Answers what `ctl`, saved files and signals ask of a run.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use log::{error, info, warn};
use parking_lot::Mutex;
use sd_notify::NotifyState;
use serde_json::{Value, json};

use super::start::Start;
use super::switcher::{Switcher, Warnings};
use super::watcher::Watcher;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::pipeline::{Planner, Shared, Viewer};
use crate::sink::png;
use crate::user_files;

const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(10);

pub struct Controller {
    /// The command line's, which still win over the config file at a reload.
    flags: Vec<OsString>,
    /// The config file's keys that a reload cannot change, as they were at the start.
    fixed: Vec<(String, Vec<OsString>)>,
    input: String,
    /// False for a job on a file, which gives the same result whatever is saved meanwhile.
    reloads: bool,
    switcher: Switcher,
    /// Held during a reload.
    reloading: Mutex<()>,
    /// Why the latest reload failed, if it did.
    reload_error: Mutex<Option<Error>>,
    taking_snapshot: Mutex<()>,
    planner: Arc<Planner>,
    shared: Arc<Shared>,
    quit: Box<dyn Fn() + Send + Sync>,
}

fn start_watcher(settings: &Settings) -> Option<Arc<Watcher>> {
    let config = settings.config.clone().or_else(user_files::config_file);
    if let Some(config) = config.as_ref().filter(|_| settings.daemon) {
        // Only a folder that exists can be watched for a config file that is yet to be written.
        let _ = fs::create_dir_all(config.with_file_name(""));
    }
    match Watcher::new(config) {
        Ok(watcher) => Some(Arc::new(watcher)),
        Err(error) => {
            warn!("saved files will not be noticed, so use `softlens ctl reload`: {error}");
            None
        }
    }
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
            start_watcher(settings)
        } else {
            None
        };
        let controller = Arc::new(Self {
            flags: flags.into(),
            fixed: settings.fixed.clone(),
            input: settings.feed.input.to_string(),
            reloads,
            switcher: Switcher::new(start, planner.clone(), watcher.clone()),
            reloading: Mutex::new(()),
            reload_error: Mutex::new(None),
            taking_snapshot: Mutex::new(()),
            planner,
            shared,
            quit: Box::new(quit),
        });
        if let Some(watcher) = watcher {
            let controller = controller.clone();
            let config_text = settings.config_text.clone();
            thread::spawn(move || {
                // A save while the first chain was loading came before the watch.
                if watcher.config_text() != config_text {
                    let _ = controller.reload();
                }
                loop {
                    watcher.wait();
                    // A failure is logged, and shown in the status.
                    let _ = controller.reload();
                }
            });
        }
        controller
    }

    pub fn set(&self, recipe: &Recipe) -> Result<Warnings> {
        self.switcher.set(recipe)
    }

    pub fn set_preset(&self, name: &str) -> Result<Warnings> {
        self.switcher.set(&self.switcher.preset(name)?)
    }

    /// Reads the config file and the chain's files again, and logs the outcome.
    pub fn reload(&self) -> Result<Warnings> {
        if !self.reloads {
            return Ok(Warnings::new());
        }
        let _alone = self.reloading.lock();
        if let Ok(now) = NotifyState::monotonic_usec_now() {
            let _ = sd_notify::notify(&[NotifyState::Reloading, now]);
        }
        let result = self.read_again();
        *self.reload_error.lock() = result.clone().err();
        match &result {
            Ok(_) => info!("reloaded; the chain is {}", self.planner.wishes().chain),
            Err(error) => error!("{}", error.clone().about("the old chain goes on")),
        }
        let _ = sd_notify::notify(&[NotifyState::Ready]);
        result
    }

    fn read_again(&self) -> Result<Warnings> {
        let settings = Settings::load(&self.flags)?;
        let mut warnings = self.switcher.reload(&settings.chains)?;

        let before = BTreeSet::from_iter(&self.fixed);
        let after = BTreeSet::from_iter(&settings.fixed);
        let changed: BTreeSet<String> = before
            .symmetric_difference(&after)
            .map(|(id, _)| id.replace('_', "-"))
            .collect();
        if !changed.is_empty() {
            let warning = format!(
                "these take effect at the next start: {}",
                Vec::from_iter(changed).join(", ")
            );
            warn!("{warning}");
            warnings.push(warning);
        }
        Ok(warnings)
    }

    /// The next filtered frame, as a PNG file. A camera that is off is switched on for it.
    pub fn snapshot(&self) -> Result<Vec<u8>> {
        let _alone = self.taking_snapshot.lock();
        let (sender, frames) = crossbeam_channel::bounded(1);
        self.planner
            .change(|wishes| wishes.snapshot = Some(sender))?;
        self.shared.demand.set_watching(Viewer::Snapshot, true);
        let frame = frames.recv_timeout(SNAPSHOT_PATIENCE);
        self.shared.demand.set_watching(Viewer::Snapshot, false);
        self.planner.change(|wishes| wishes.snapshot = None)?;

        let frame = frame.map_err(|_| Error::new(format!("{} sends no frames", self.input)))?;
        png::encode(&frame).map_err(|error| Error::io("encode the picture", error))
    }

    /// The report so far, with the chain and the input's state.
    pub fn status(&self) -> Value {
        let chains = self.planner.chains_in_use();
        let mut status = json!(self.shared.ledger.report(false));
        status["filter"] = json!(chains.outputs);
        status["window_filter"] = json!(chains.window);
        status["reload_error"] = json!(self.reload_error.lock().as_ref().map(Error::to_string));
        status["input"] = json!(self.input);
        status["state"] = json!(self.shared.state());
        status["model_loaded"] = json!(self.switcher.has_model());
        status["pid"] = json!(std::process::id());
        status
    }

    pub fn quit(&self) {
        (self.quit)();
    }
}
