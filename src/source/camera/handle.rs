//! A run's camera, as the capture thread and the control socket share it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;

use super::choose::Selector;
use super::described::Failure;
use super::drivers::Driver;
use super::finder::{Finder, Located};

type Prepare = Box<dyn Fn(&Located) + Send + Sync>;

pub struct Handle {
    driver: Driver,
    finder: Mutex<Finder>,
    /// What the latest search gave.
    latest: Mutex<Option<Located>>,
    /// Another camera has been chosen, and the capture thread has not taken it up yet.
    has_switched: AtomicBool,
    is_on: AtomicBool,
    prepare: Prepare,
}

/// The camera counts as on until this is dropped.
pub struct OnMark(Arc<Handle>);

impl Drop for OnMark {
    fn drop(&mut self) {
        self.0.is_on.store(false, SeqCst);
    }
}

impl Handle {
    /// `prepare` is called each time that the camera has been switched on, before its first frame is read.
    pub fn new(
        selector: &Selector,
        driver: Driver,
        prepare: impl Fn(&Located) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Self::with_finder(Finder::new(selector, driver), driver, Box::new(prepare))
    }

    pub(super) fn with_finder(finder: Finder, driver: Driver, prepare: Prepare) -> Arc<Self> {
        Arc::new(Self {
            driver,
            finder: Mutex::new(finder),
            latest: Mutex::new(None),
            has_switched: AtomicBool::new(false),
            is_on: AtomicBool::new(false),
            prepare,
        })
    }

    pub fn find(&self) -> Result<Located, Failure> {
        let mut finder = self.finder.lock();
        let found = finder.find();
        *self.latest.lock() = found.clone().ok();
        found
    }

    /// The camera as it was last found. It does not search, and so never waits for a driver.
    pub fn latest(&self) -> Option<Located> {
        self.latest.lock().clone()
    }

    /// Takes another camera. If that one is not there, nothing changes.
    pub fn switch_to(&self, selector: &Selector) -> Result<Located, Failure> {
        let mut new_finder = Finder::new(selector, self.driver);
        let located = new_finder.find()?;
        let mut finder = self.finder.lock();
        *finder = new_finder;
        let old = self.latest.lock().replace(located.clone());
        if old.is_none_or(|old| old.path != located.path) {
            self.has_switched.store(true, SeqCst);
        }
        Ok(located)
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(SeqCst)
    }

    pub(super) fn take_switch(&self) -> bool {
        self.has_switched.swap(false, SeqCst)
    }

    pub(super) fn mark_on(self: &Arc<Self>) -> OnMark {
        self.is_on.store(true, SeqCst);
        OnMark(self.clone())
    }

    pub(super) fn prepare(&self, camera: &Located) {
        (self.prepare)(camera);
    }
}
