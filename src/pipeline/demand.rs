//! Whether anyone wants frames, for a camera that is on only then.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, select};
use parking_lot::Mutex;

/// Applications close and open a camera again when a call starts, which should not restart it.
const LINGER: Duration = Duration::from_secs(3);

pub struct Demand {
    /// How many want frames, and when the last one left.
    state: Mutex<(usize, Option<Instant>)>,
    bell: (Sender<()>, Receiver<()>),
}

impl Demand {
    pub(super) fn new() -> Self {
        Self { state: Mutex::default(), bell: bounded(1) }
    }

    /// One more wants frames, or one fewer.
    pub fn change(&self, wants: bool) {
        let mut state = self.state.lock();
        *state = if wants { (state.0 + 1, None) } else { (state.0.saturating_sub(1), Some(Instant::now())) };
        let _ = self.bell.0.try_send(());
    }

    pub(super) fn exists(&self) -> bool {
        let (count, left_at) = *self.state.lock();
        count > 0 || left_at.is_some_and(|left| left.elapsed() < LINGER)
    }

    /// Sleeps until there is demand, and is false if `halt` comes first.
    pub(super) fn wait(&self, halt: &Receiver<()>) -> bool {
        while !self.exists() {
            select! {
                recv(self.bell.1) -> _ => {}
                recv(halt) -> _ => return false,
            }
        }
        true
    }
}
