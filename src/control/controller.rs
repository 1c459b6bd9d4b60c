//! Which chain is in force. A change is loaded and tried here, off the frame path.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use crossbeam_channel::bounded;
use log::{error, info, warn};
use parking_lot::Mutex;
use sd_notify::NotifyState;
use serde_json::{Value, json};

use super::remembered::Remembered;
use super::start::{Sources, Start};
use super::watcher::Watcher;
use crate::backend::{Accelerator, Guest};
use crate::config::{self, Settings};
use crate::error::{Error, Result};
use crate::filter::{Chain, Recipe, Resources};

use crate::pipeline::{Planner, Shared};

use crate::sink::png;
use crate::user_files;

const REHEARSAL_PATIENCE: Duration = Duration::from_secs(60);
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(10);

/// What is in force.
struct State {
    sources: Sources,
    /// Those of the chain.
    files: Vec<PathBuf>,
    /// The turn of the latest `set` that applied.
    set_at: u64,
}

pub struct Controller {
    flags: Vec<OsString>,
    fixed: Vec<(String, Vec<OsString>)>,
    input: String,
    is_open_ended: bool,
    /// It is not held while a chain loads, so that a slow kernel never keeps a room uncovered.
    state: Mutex<State>,
    /// Numbers the changes as they are asked for. None overrides a `set` that came after it.
    turns: AtomicU64,
    reloading: Mutex<()>,
    taking_snapshot: Mutex<()>,
    remembered: Option<Remembered>,
    watcher: Option<Watcher>,
    resources: Resources,
    accelerator: Accelerator,
    planner: Arc<Planner>,
    shared: Arc<Shared>,
    quit: Box<dyn Fn() + Send + Sync>,
}

impl Controller {
    /// `flags` are those that `settings` came from.
    pub fn new(
        start: Start,
        (flags, settings): (&[OsString], &Settings),
        (planner, shared): (Arc<Planner>, Arc<Shared>),
        quit: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        // A job on a file gives the same result whatever is saved meanwhile.
        let is_open_ended = settings.is_controlled() || !settings.feed.input.is_file();
        let unwatched =
            |error| warn!("saved files will not be noticed, so use `softlens ctl reload`: {error}");
        let controller = Arc::new(Self {
            flags: flags.into(),
            fixed: settings.fixed.clone(),
            input: settings.feed.input.to_string(),
            is_open_ended,
            state: Mutex::new(State { sources: start.sources, files: start.files, set_at: 0 }),
            turns: AtomicU64::new(1),
            reloading: Mutex::new(()),
            taking_snapshot: Mutex::new(()),
            remembered: start.remembered,
            watcher: is_open_ended.then(|| Watcher::new().map_err(unwatched).ok()).flatten(),
            resources: start.resources,
            accelerator: start.accelerator,
            planner,
            shared,
            quit: Box::new(quit),
        });
        // Only a folder that exists can be watched for the config file that is yet to be written.
        if let Some(config) =
            user_files::config_file().filter(|_| settings.daemon && settings.config.is_none())
        {
            let _ = std::fs::create_dir_all(config.with_file_name(""));
        }
        controller.watch(&controller.state.lock(), &[]);
        let this = controller.clone();
        thread::spawn(move || {
            while let Some(watcher) = &this.watcher {
                watcher.wait();
                let _ = this.reload();
            }
        });
        controller
    }

    /// `refused` are the files of a chain that did not load, and that a save may mend.
    fn watch(&self, state: &State, refused: &[PathBuf]) {
        if let Some(watcher) = &self.watcher {
            let config = state.sources.config.clone().or_else(user_files::config_file);
            watcher.watch(state.files.iter().chain(refused).cloned().chain(config));
        }
    }

    /// Runs new kernels once on a blank frame, so that their slow first launch does not hold up the video.
    fn rehearse(&self, chain: &Chain) -> Result<()> {
        let Some(input) = self.planner.input() else { return Ok(()) };
        let new = chain.plan(input, None)?;
        if new.kernels().next().is_none() {
            return Ok(());
        }
        let old = self.planner.chain().plan(input, None);
        let known: Vec<_> =
            old.iter().flat_map(|old| old.kernels()).map(|(_, old)| (&old.source, &old.name)).collect();
        if new.kernels().all(|(_, new)| known.contains(&(&new.source, &new.name))) {
            return Ok(());
        }
        let ((report, done), accelerator) = (bounded(1), self.accelerator.clone());
        thread::spawn(move || report.send(Guest::rehearse(&accelerator, &new)));
        let hung = |_| Err(Error::usage("the kernel does not finish").remedy("check it for endless loops"));
        done.recv_timeout(REHEARSAL_PATIENCE).unwrap_or_else(hung)
    }

    /// Loads `recipe`, and puts it in force with the sources that `settle` leaves. That is told whether a later
    /// `set` has overtaken this change, and then the chain stays as it is. So does all if anything fails.
    fn apply(
        &self,
        recipe: &Recipe,
        turn: u64,
        settle: impl FnOnce(&mut State, bool) -> Result<()>,
    ) -> Result<()> {
        let mut files = Vec::new();
        let loaded = recipe.load_noting(&self.resources, &mut files);
        let tried = loaded
            .and_then(|chain| self.rehearse(&chain).map(|()| chain).map_err(|error| recipe.blame(error)));

        let mut state = self.state.lock();
        let applied = tried.and_then(|chain| {
            let is_overtaken = state.set_at > turn;
            if !is_overtaken {
                let changed = self.planner.change(|wishes| {
                    if wishes.chain.to_string() != chain.to_string() {
                        wishes.blur_steps = 0;
                    }
                    wishes.chain = chain;
                });
                changed.map_err(|error| recipe.blame(error))?;
                state.files = std::mem::take(&mut files);
            }
            settle(&mut state, is_overtaken)?;
            let Sources { configured, set, .. } = &state.sources;
            self.remembered.iter().for_each(|remembered| remembered.store(configured, set.as_ref()));
            Ok(())
        });
        self.watch(&state, &files);
        applied
    }

    pub fn set(&self, recipe: &Recipe) -> Result<()> {
        let turn = self.turns.fetch_add(1, SeqCst);
        self.apply(recipe, turn, |state, is_overtaken| {
            if is_overtaken {
                return Err(Error::new("another chain was set while this one was loading"));
            }
            info!("the chain is now {}", self.planner.chain());
            (state.sources.set, state.set_at) = (Some(recipe.clone()), turn);
            Ok(())
        })
    }

    pub fn set_preset(&self, name: &str) -> Result<()> {
        let recipe = config::preset(&self.state.lock().sources.presets, name)?;
        self.set(&recipe)
    }

    fn read_again(&self) -> Result<()> {
        let (old, turn) = {
            let state = self.state.lock();
            (state.sources.clone(), state.set_at)
        };
        // An editor or a shell may leave the file missing or empty for a moment.
        let is_blank = |path: &PathBuf| {
            user_files::read_text(path).is_ok_and(|text| text.trim().is_empty()) || !path.exists()
        };
        if let Some(path) = old.config.filter(|path| old.is_from_file && is_blank(path)) {
            return Err(Error::usage(format!("{} is missing or empty", path.display())));
        }
        let settings = Settings::load(&self.flags)?;
        let new = Sources::new(&settings, old.set.filter(|_| settings.recipe.text == old.configured.text));
        self.apply(&new.in_force().clone(), turn, |state, is_overtaken| {
            state.sources = if is_overtaken { Sources { set: state.sources.set.take(), ..new } } else { new };
            Ok(())
        })?;

        let differs =
            |setting: &&(String, _)| !settings.fixed.contains(setting) || !self.fixed.contains(setting);
        let keys: BTreeSet<String> = settings
            .fixed
            .iter()
            .chain(&self.fixed)
            .filter(differs)
            .map(|(id, _)| id.replace('_', "-"))
            .collect();
        if !keys.is_empty() {
            warn!("these take effect at the next start: {}", Vec::from_iter(keys).join(", "));
        }
        Ok(())
    }

    /// Reads the config file and the chain's files again, and logs the outcome.
    pub fn reload(&self) -> Result<()> {
        if !self.is_open_ended {
            return Ok(());
        }
        let _alone = self.reloading.lock();
        let _ = NotifyState::monotonic_usec_now()
            .and_then(|now| sd_notify::notify(&[NotifyState::Reloading, now]));
        let result = self.read_again();
        match &result {
            Ok(()) => info!("reloaded; the chain is {}", self.planner.chain()),
            Err(error) => error!("{}", error.clone().about("the old chain goes on")),
        }
        let _ = sd_notify::notify(&[NotifyState::Ready]);
        result
    }

    /// The next filtered frame, as a PNG file. A camera that is off is switched on for it.
    pub fn snapshot(&self) -> Result<Vec<u8>> {
        let (_alone, (sender, frames)) = (self.taking_snapshot.lock(), bounded(1));
        self.planner.change(|wishes| wishes.snapshot = Some(sender))?;
        self.shared.demand.change(true);
        let frame = frames.recv_timeout(SNAPSHOT_PATIENCE);
        self.shared.demand.change(false);
        self.planner.change(|wishes| wishes.snapshot = None)?;
        let frame = frame.map_err(|_| Error::new(format!("{} sends no frames", self.input)))?;
        png::encode(&frame).map_err(|error| Error::io("encode the picture", error))
    }

    /// The report so far, with the chain and the input's state.
    pub fn status(&self) -> Value {
        let mut status = json!(self.shared.ledger.report(false));
        status["filter"] = self.planner.chain().to_string().into();
        status["input"] = self.input.as_str().into();
        status["state"] = json!(self.shared.state());
        status["model_loaded"] = self.resources.model.network().is_some().into();
        status["pid"] = std::process::id().into();
        status
    }

    pub fn quit(&self) {
        (self.quit)();
    }
}
