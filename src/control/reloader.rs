//! Reads the config file and the chain's files again, when asked to and when one of them is saved.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;
use std::thread;

use log::{error, info, warn};
use parking_lot::Mutex;

use super::camera::Camera;
use super::switcher::{Switcher, Warnings};
use super::watcher::Watcher;
use crate::config::{FileSetting, Settings};
use crate::error::{Error, Result};
use crate::os::service;

pub struct Reloader {
    /// The command line's, which still win over the config file at a reload.
    flags: Vec<OsString>,
    /// The config file's keys that a reload cannot change, as they were at the start.
    fixed: Vec<FileSetting>,
    switcher: Arc<Switcher>,
    camera: Option<Arc<Camera>>,
    /// Held during a reload.
    turn: Mutex<()>,
    last_error: Mutex<Option<Error>>,
}

impl Reloader {
    /// With a watcher, this starts the thread that reloads after each save.
    pub fn start(
        flags: &[OsString],
        settings: &Settings,
        switcher: Arc<Switcher>,
        camera: Option<Arc<Camera>>,
        watcher: Option<Arc<Watcher>>,
    ) -> Arc<Self> {
        let reloader = Arc::new(Self {
            flags: flags.into(),
            fixed: settings.fixed.clone(),
            switcher,
            camera,
            turn: Mutex::new(()),
            last_error: Mutex::new(None),
        });
        if let Some(watcher) = watcher {
            let reloader = reloader.clone();
            let config_at_start = settings.config_text.clone();
            thread::spawn(move || reloader.follow_saves(&watcher, &config_at_start));
        }
        reloader
    }

    /// Results are ignored here, because a failure is logged and shown in the status.
    fn follow_saves(&self, watcher: &Watcher, config_at_start: &str) {
        // A save while the first chain was loading came before the watch.
        if watcher.config_text() != config_at_start {
            let _ = self.reload();
        }
        loop {
            watcher.wait();
            let _ = self.reload();
        }
    }

    /// Reloads, and logs the outcome.
    pub fn reload(&self) -> Result<Warnings> {
        let _turn = self.turn.lock();
        service::report_reloading();
        let result = self.read_again();
        *self.last_error.lock() = result.clone().err();
        match &result {
            Ok(_) => info!("reloaded; the chain is {}", self.switcher.chain()),
            Err(error) => error!("{}", error.clone().about("the old chain goes on")),
        }
        service::report_ready();
        result
    }

    /// Why the latest reload failed, if it did.
    pub fn last_error(&self) -> Option<String> {
        let last_error = self.last_error.lock();
        last_error.as_ref().map(Error::to_string)
    }

    fn read_again(&self) -> Result<Warnings> {
        let settings = Settings::load(&self.flags)?;
        let mut warnings = self.switcher.reload(&settings.chains)?;
        if let Some(camera) = &self.camera {
            camera.reconfigure(&settings.camera_controls);
        }

        let changed = changed_keys(&self.fixed, &settings.fixed);
        if !changed.is_empty() {
            let warning = format!(
                "these take effect at the next start: {}",
                changed.join(", ")
            );
            warn!("{warning}");
            warnings.push(warning);
        }
        Ok(warnings)
    }
}

/// The keys that were added, removed or given another value, in alphabetical order.
fn changed_keys(before: &[FileSetting], after: &[FileSetting]) -> Vec<String> {
    let before = BTreeSet::from_iter(before);
    let after = BTreeSet::from_iter(after);
    let keys: BTreeSet<String> = before
        .symmetric_difference(&after)
        .map(|setting| setting.id.replace('_', "-"))
        .collect();
    Vec::from_iter(keys)
}
