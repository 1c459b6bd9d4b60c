//! Whether anyone wants frames, for a camera that is on only then.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, bounded, never, select};
use parking_lot::Mutex;

/// Applications close and open a camera again when a call starts, which should not restart it.
const LINGER: Duration = Duration::from_secs(3);

/// Someone who may want frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Viewer {
    Output(usize),
    Snapshot,
    /// A client of the control socket, by its number.
    Preview(u64),
}

#[derive(Default)]
struct Viewers {
    watching: BTreeSet<Viewer>,
    /// Outputs that have ended. A virtual camera may still report readers after that.
    gone: BTreeSet<Viewer>,
    last_left_at: Option<Instant>,
}

pub struct Demand {
    viewers: Mutex<Viewers>,
    announce_change: Sender<()>,
    changes: Receiver<()>,
}

impl Demand {
    pub(super) fn new() -> Self {
        let (announce_change, changes) = bounded(1);
        Self {
            viewers: Mutex::default(),
            announce_change,
            changes,
        }
    }

    pub fn set_watching(&self, viewer: Viewer, is_watching: bool) {
        let mut viewers = self.viewers.lock();
        if is_watching && !viewers.gone.contains(&viewer) {
            viewers.watching.insert(viewer);
        } else if viewers.watching.remove(&viewer) {
            viewers.last_left_at = Some(Instant::now());
        }
        self.wake_capture();
    }

    /// Ends a `wait_for_change`.
    pub(super) fn wake_capture(&self) {
        let _ = self.announce_change.try_send(());
    }

    pub fn is_watching(&self, viewer: Viewer) -> bool {
        let viewers = self.viewers.lock();
        viewers.watching.contains(&viewer)
    }

    /// The viewer will never watch again.
    pub fn remove(&self, viewer: Viewer) {
        let mut viewers = self.viewers.lock();
        viewers.gone.insert(viewer);
        drop(viewers);
        self.set_watching(viewer, false);
    }

    pub(super) fn is_gone(&self, viewer: Viewer) -> bool {
        let viewers = self.viewers.lock();
        viewers.gone.contains(&viewer)
    }

    pub(super) fn exists(&self) -> bool {
        let viewers = self.viewers.lock();
        !viewers.watching.is_empty()
            || viewers
                .last_left_at
                .is_some_and(|left| left.elapsed() < LINGER)
    }

    /// Sleeps until there is demand, and is false if `halt` comes first.
    pub(super) fn wait(&self, halt: &Receiver<()>) -> bool {
        while !self.exists() {
            if !self.wait_for_change(halt, None) {
                return false;
            }
        }
        true
    }

    /// Sleeps until something may have changed, or until `deadline`. It is false if `halt` comes first.
    pub(super) fn wait_for_change(&self, halt: &Receiver<()>, deadline: Option<Instant>) -> bool {
        select! {
            recv(self.changes) -> _ => true,
            recv(deadline.map_or_else(never, at)) -> _ => true,
            recv(halt) -> _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_that_has_ended_never_counts_again() {
        let demand = Demand::new();
        demand.remove(Viewer::Output(0));
        demand.set_watching(Viewer::Output(0), true);
        assert!(!demand.exists());
        demand.set_watching(Viewer::Output(1), true);
        assert!(demand.exists());
    }
}
