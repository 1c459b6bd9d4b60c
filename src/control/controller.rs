//! The one door through which `ctl`, the panel and signals reach a run. The work is done in the files beside it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::camera::Camera;
use super::pause::Pause;
use super::protocol::Detail;
use super::reloader::Reloader;
use super::saver::Saver;
use super::snapshot::Snapshots;
use super::start::Start;
use super::status::{Activity, State};
use super::switcher::{Switcher, Warnings};
use super::watcher::Watcher;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::latency::milliseconds;
use crate::pipeline::{Planner, Shared, Viewer};
use crate::sink::{ListReaders, Role};

/// The parts of a run that the controller works on.
pub struct Controlled {
    pub planner: Arc<Planner>,
    pub shared: Arc<Shared>,
    pub pause: Pause,
    /// One for each virtual camera.
    pub list_readers: Vec<ListReaders>,
    pub has_socket: bool,
    pub quit: Box<dyn Fn() + Send + Sync>,
}

pub struct Controller {
    pub(super) switcher: Arc<Switcher>,
    pub(super) pause: Pause,
    input_name: String,
    is_daemon: bool,
    camera: Option<Arc<Camera>>,
    /// `None` for a job on a file, which gives the same result whatever is saved meanwhile.
    reloader: Option<Arc<Reloader>>,
    saver: Saver,
    snapshots: Snapshots,
    list_readers: Vec<ListReaders>,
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
        run: Controlled,
    ) -> Arc<Self> {
        let reloads = settings.is_controlled() || !settings.feed.input.is_file();
        let watcher = if reloads {
            Watcher::for_run(settings)
        } else {
            None
        };
        let camera = start.camera.clone();
        let switcher = Arc::new(Switcher::new(start, run.planner.clone(), watcher.clone()));
        let reloader = reloads
            .then(|| Reloader::start(flags, settings, switcher.clone(), camera.clone(), watcher));
        let input_name = settings.feed.input.to_string();
        Arc::new(Self {
            snapshots: Snapshots::new(input_name.clone(), run.planner.clone(), run.shared.clone()),
            saver: Saver::new(settings, run.has_socket),
            input_name,
            is_daemon: settings.daemon,
            switcher,
            pause: run.pause,
            camera,
            reloader,
            list_readers: run.list_readers,
            planner: run.planner,
            shared: run.shared,
            quit: run.quit,
        })
    }

    pub(super) fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    pub(super) fn camera(&self) -> Result<&Camera> {
        let missing = || Error::usage(format!("this run reads {}, and no camera", self.input_name));
        self.camera.as_deref().ok_or_else(missing)
    }

    fn chosen_camera(&self) -> Option<String> {
        self.camera.as_ref()?.chosen()
    }

    pub fn reload(&self) -> Result<Warnings> {
        match &self.reloader {
            Some(reloader) => reloader.reload(),
            None => Ok(Warnings::new()),
        }
    }

    /// Gives the config file's path.
    pub(super) fn save(&self) -> Result<(PathBuf, Warnings)> {
        let saved = self.saver.save(
            &self.switcher.recipe_in_force()?,
            self.chosen_camera().as_deref(),
        )?;
        // Left to the watcher, the new file would be read a moment later, and undo a change made meanwhile.
        // A failure is logged and shown in the status.
        let _ = self.reload();
        Ok(saved)
    }

    pub(super) fn snapshot(&self) -> Result<Vec<u8>> {
        self.snapshots.take()
    }

    pub(super) fn state(&self) -> State {
        let chains = self.planner.chains_in_use();
        let chain = self.switcher.chain();
        let (presets, preset) = self.switcher.presets();
        State {
            filter: chains.outputs,
            window_filter: chains.window,
            chain: chain.to_string(),
            preset,
            presets,
            room_hidden: chains.hides_room,
            reload_error: self
                .reloader
                .as_ref()
                .and_then(|reloader| reloader.last_error()),
            input: self.chosen_camera().unwrap_or(self.input_name.clone()),
            state: self.shared.input_state(),
            size: self.planner.input().map(|layout| layout.size),
            camera: self.camera.as_ref().map(|camera| camera.state()),
            in_use: self.is_in_use(),
            model_loaded: self.switcher.has_model(),
            daemon: self.is_daemon,
            pid: std::process::id(),
        }
    }

    /// Whether an application reads a virtual camera. `None` if there is none.
    pub(super) fn is_in_use(&self) -> Option<bool> {
        let outputs = self.shared.roles.iter().enumerate();
        let cameras = outputs.filter(|(_, role)| **role == Role::VirtualCamera);
        cameras
            .map(|(index, _)| self.shared.demand.is_watching(Viewer::Output(index)))
            .max()
    }

    pub(super) fn readers(&self) -> Vec<String> {
        self.list_readers.iter().flat_map(|list| list()).collect()
    }

    /// With the frames after `told_until`, which is moved on to the last of them.
    pub(super) fn activity(&self, readers: Vec<String>, told_until: &mut Instant) -> Activity {
        let output = self.shared.main_output();
        let recent = self.shared.ledger.recent(output);
        let mut stages_ms = Vec::new();
        for delivery in &recent.deliveries {
            if delivery.delivered_at > *told_until {
                stages_ms.push(delivery.stages().map(|time| milliseconds(time) as f32));
                *told_until = delivery.delivered_at;
            }
        }
        Activity {
            readers,
            stages_ms,
            fps: recent.fps,
            dropped: recent.dropped,
        }
    }

    pub(super) fn figures(&self) -> Detail {
        Detail::Figures {
            report: Box::new(self.shared.ledger.report(false)),
            readers: self.readers(),
        }
    }

    /// Stores what has been changed and is still waiting to be written.
    pub fn flush(&self) {
        self.switcher.flush();
        if let Some(camera) = &self.camera {
            camera.flush();
        }
    }

    pub(super) fn quit(&self) {
        (self.quit)();
    }
}
