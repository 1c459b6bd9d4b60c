//! An input, and the rules by which its frames are taken.

use super::channel::WhenFull;
use crate::source::{Input, Wanted};

/// When frames are read, and whether they may be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Every frame, as fast as the outputs take them.
    Batch,
    /// Every frame, none before its time: a pipe that is being watched.
    Played,
    /// The input sets the pace, and the newest frame wins.
    Live,
    /// Live, by our clock: the pattern, or a file in place of a camera.
    Replayed,
}

impl Timing {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Live | Self::Replayed)
    }
}

/// An input, and how it is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Feed {
    pub input: Input,
    pub wanted: Wanted,
    pub timing: Timing,
    /// Stop after so many frames.
    pub limit: Option<u64>,
    pub looping: bool,
    /// The camera stays on while nobody watches.
    pub always_on: bool,
}

/// What becomes of the run when a frame cannot be filtered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ErrorPolicy {
    EndRun,
    /// The run ends only if the outputs have no layouts yet. Later they get a placeholder.
    PlaceholderOnceStarted,
    Placeholder,
}

impl Feed {
    /// Whether the input is a camera that is on only while an output has a reader.
    pub(super) fn follows_demand(&self) -> bool {
        matches!(self.input, Input::Camera(_)) && !self.always_on
    }

    pub(super) fn when_full(&self) -> WhenFull {
        if self.timing.is_live() {
            WhenFull::DropOldest
        } else {
            WhenFull::Wait
        }
    }

    pub(super) fn error_policy(&self) -> ErrorPolicy {
        if self.timing.is_live() && self.wanted.patient {
            ErrorPolicy::Placeholder
        } else if matches!(self.input, Input::Camera(_)) {
            ErrorPolicy::PlaceholderOnceStarted
        } else {
            ErrorPolicy::EndRun
        }
    }
}
