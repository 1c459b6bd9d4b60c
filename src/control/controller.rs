//! Which chain is in force. A change is loaded and tried here, off the frame path.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam_channel::bounded;
use log::{error, info, warn};
use parking_lot::Mutex;
use sd_notify::NotifyState;
use serde_json::{Value, json};

use super::remembered::Remembered;
use super::watcher::Watcher;
use crate::backend::{Accelerator, Guest};
use crate::config::{self, Settings};
use crate::error::{Error, Result};
use crate::filter::{Chain, Recipe, Resources};
use crate::model::Store;
use crate::pipeline::{Planner, Shared};

use crate::sink::png;

/// Stands in for a remembered chain that no longer loads, which may have been hiding the room.
const COVER: &str = "blur=100";
const REHEARSAL_PATIENCE: Duration = Duration::from_secs(60);
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(10);

/// Where the chain comes from.
struct Sources {
    /// By the flags or the config file.
    configured: Recipe,
    /// By `ctl`. It counts until the configured chain changes.
    set: Option<Recipe>,
    presets: BTreeMap<String, Recipe>,
    config: Option<PathBuf>,
    /// Those of the chain in force.
    files: Vec<PathBuf>,
}

/// The chain that a run starts with.
pub struct Start {
    pub chain: Chain,
    sources: Sources,
    remembered: Option<Remembered>,
    resources: Resources,
    accelerator: Accelerator,
}

impl Start {
    pub fn load(settings: &Settings, socket: Option<&Path>, accelerator: &Accelerator) -> Result<Self> {
        let resources = Resources {
            compiler: Arc::new(accelerator.clone()),
            model: Store::new(settings.model.clone(), settings.feed.timing.is_live()),
        };
        let remembered = socket.filter(|_| settings.daemon).and_then(Remembered::new);
        let (configured, mut files) = (settings.recipe.clone(), Vec::new());
        let recalled = remembered.as_ref().map_or(Ok(None), |remembered| remembered.recall(&configured));
        let chain = match &recalled {
            Ok(None) => {
                remembered.iter().for_each(|remembered| remembered.store(&configured, None));
                configured.load_noting(&resources, &mut files)?
            }
            recalled => {
                let loaded = recalled
                    .clone()
                    .and_then(|set| set.expect("matched above").load_noting(&resources, &mut files));
                info!("going on with the chain that ctl set");
                loaded.or_else(|error| {
                    error!(
                        "{}",
                        error.about("the whole picture is blurred, because that chain no longer loads")
                    );
                    COVER.parse()
                })?
            }
        };
        let (set, presets) =
            (recalled.unwrap_or_else(|_| Recipe::typed(COVER).ok()), settings.presets.clone());
        let sources = Sources { configured, set, presets, config: settings.config.clone(), files };
        Ok(Self { chain, sources, remembered, resources, accelerator: accelerator.clone() })
    }

    /// The files that the chain was loaded from.
    pub fn files(&self) -> &[PathBuf] {
        &self.sources.files
    }
}

pub struct Controller {
    flags: Vec<OsString>,
    fixed: Vec<(String, Vec<OsString>)>,
    input: String,
    /// Held for the whole of a change, so that changes apply in their order.
    sources: Mutex<Sources>,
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
            sources: Mutex::new(start.sources),
            taking_snapshot: Mutex::new(()),
            remembered: start.remembered,
            watcher: is_open_ended.then(|| Watcher::new().map_err(unwatched).ok()).flatten(),
            resources: start.resources,
            accelerator: start.accelerator,
            planner,
            shared,
            quit: Box::new(quit),
        });
        controller.watch(&controller.sources.lock(), &[]);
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
    fn watch(&self, sources: &Sources, refused: &[PathBuf]) {
        if let Some(watcher) = &self.watcher {
            let config = sources.config.clone().or_else(crate::user_files::config_file);
            watcher.watch(sources.files.iter().chain(refused).cloned().chain(config));
        }
    }

    /// Runs new kernels once on a blank frame, so that neither a slow first launch nor a hang stops the video.
    fn rehearse(&self, chain: &Chain) -> Result<()> {
        let Some(input) = self.planner.input() else { return Ok(()) };
        let (new, old) = (chain.plan(input, None)?, self.planner.chain().plan(input, None));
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

    /// Puts a chain in force, or leaves all as it is.
    fn apply(&self, sources: &mut Sources, recipe: &Recipe) -> Result<()> {
        let mut files = Vec::new();
        let applied = recipe.load_noting(&self.resources, &mut files).and_then(|chain| {
            let changed = self.rehearse(&chain).and_then(|()| {
                self.planner.change(|wishes| {
                    if wishes.chain.to_string() != chain.to_string() {
                        wishes.blur_steps = 0;
                    }
                    wishes.chain = chain;
                })
            });
            changed.map_err(|error| recipe.blame(error))
        });
        if applied.is_ok() {
            sources.files = std::mem::take(&mut files);
        }
        self.watch(sources, &files);
        applied
    }

    pub fn set(&self, recipe: &Recipe) -> Result<()> {
        let mut sources = self.sources.lock();
        self.apply(&mut sources, recipe)?;
        info!("the chain is now {}", self.planner.chain());
        self.remembered.iter().for_each(|remembered| remembered.store(&sources.configured, Some(recipe)));
        sources.set = Some(recipe.clone());
        Ok(())
    }

    pub fn set_preset(&self, name: &str) -> Result<()> {
        let recipe = config::preset(&self.sources.lock().presets, name)?;
        self.set(&recipe)
    }

    fn read_again(&self, sources: &mut Sources) -> Result<()> {
        // An editor or a shell may leave the file missing or empty for a moment.
        let is_blank = |path: &&PathBuf| {
            crate::user_files::read_text(path).is_ok_and(|text| text.trim().is_empty()) || !path.exists()
        };
        if let Some(path) =
            sources.config.as_ref().filter(is_blank).filter(|_| sources.configured.is_from_a_file())
        {
            return Err(Error::usage(format!("{} is missing or empty", path.display())));
        }
        let Settings { recipe, presets, config, fixed, .. } = Settings::load(&self.flags)?;
        let set = sources.set.clone().filter(|_| recipe.text == sources.configured.text);
        self.apply(sources, set.as_ref().unwrap_or(&recipe))?;
        if set.is_none() {
            self.remembered.iter().for_each(|remembered| remembered.store(&recipe, None));
        }
        (sources.configured, sources.set, sources.presets, sources.config) = (recipe, set, presets, config);

        let differs = |setting: &&(String, _)| !fixed.contains(setting) || !self.fixed.contains(setting);
        let keys: std::collections::BTreeSet<String> =
            fixed.iter().chain(&self.fixed).filter(differs).map(|(id, _)| id.replace('_', "-")).collect();
        if !keys.is_empty() {
            warn!("these take effect at the next start: {}", Vec::from_iter(keys).join(", "));
        }
        Ok(())
    }

    /// Reads the config file and the chain's files again, and logs the outcome.
    pub fn reload(&self) -> Result<()> {
        let mut sources = self.sources.lock();
        let _ = NotifyState::monotonic_usec_now()
            .and_then(|now| sd_notify::notify(&[NotifyState::Reloading, now]));
        let result = self.read_again(&mut sources);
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
