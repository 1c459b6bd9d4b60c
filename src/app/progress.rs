//! Tells the user how a run is getting on: the status line, and a warning when the input stalls.

use std::sync::Arc;
use std::time::Duration;

use log::warn;

use super::console;
use crate::config::Settings;
use crate::pipeline::{Feed, InputState, Shared};
use crate::source::Input;

/// An input that is silent for this long, and for `STALL_FRAMES` of its frames, has stalled.
pub const STALL_TIME: Duration = Duration::from_secs(1);
const STALL_FRAMES: u64 = 5;
/// The limit for an input that is not open yet, and so has no rate.
const OPENING_STALL_TIME: Duration = Duration::from_secs(3);

pub struct Progress {
    feed: Feed,
    shared: Arc<Shared>,
    is_daemon: bool,
    is_stalled: bool,
}

impl Progress {
    pub fn new(settings: &Settings, shared: Arc<Shared>) -> Self {
        Self {
            feed: settings.feed.clone(),
            shared,
            is_daemon: settings.daemon,
            is_stalled: false,
        }
    }

    /// A silence shorter than `shortest_stall` never counts.
    pub fn update(&mut self, is_capturing: bool, shortest_stall: Duration) {
        let is_stalled = is_capturing && self.has_stalled(shortest_stall);
        if is_stalled && !self.is_stalled {
            warn!("{} has stalled", self.feed.input);
        }
        self.is_stalled = is_stalled;
        if console::has_status_line() && !self.is_daemon {
            self.show_status();
        }
    }

    fn has_stalled(&self, shortest_stall: Duration) -> bool {
        // A camera reports its own stalls, because it also mends them.
        if matches!(self.feed.input, Input::Camera(_)) {
            return false;
        }
        let limit = match self.shared.stream.get() {
            Some(stream) => stream.rate.time_of(STALL_FRAMES).max(shortest_stall),
            None => OPENING_STALL_TIME,
        };
        self.shared.input_silence() > limit
    }

    /// How many frames the run will have, if that is known.
    fn total_frames(&self) -> Option<u64> {
        let in_file = match self.shared.stream.get() {
            Some(stream) if !self.feed.looping => stream.frames,
            _ => None,
        };
        [in_file, self.feed.limit].into_iter().flatten().min()
    }

    fn show_status(&self) {
        let done = self.shared.ledger.delivered();
        let state = match self.shared.input_state() {
            _ if self.is_stalled => "stalled".into(),
            InputState::Idle => "the camera is off".into(),
            InputState::Paused => "paused".into(),
            InputState::Waiting => "waiting for the camera".into(),
            InputState::Starting | InputState::Running => self.shared.ledger.status(0),
        };
        console::show_status(done, self.total_frames(), format!("frame {done}, {state}"));
    }
}
