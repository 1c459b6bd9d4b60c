//! What goes through the channels.

use std::sync::Arc;
use std::time::Duration;

use crate::frame::{Frame, Layout, Rate, Times};
use crate::latency::{Fate, Ledger};
use crate::source::Payload;

/// From the capture thread to the filter thread.
pub struct Captured {
    pub content: Content,
    pub tag: Tag,
}

pub enum Content {
    Frame(Payload),
    /// The input has no picture now. A frame would have this layout.
    Placeholder(Layout),
}

/// From the filter thread to one output.
pub struct Filtered {
    pub frame: Arc<Frame>,
    pub tag: Tag,
}

/// What travels with a frame from capture to the outputs.
#[derive(Clone, Copy)]
pub struct Tag {
    /// `None` for a placeholder, which the frame counts leave out.
    pub sequence: Option<u64>,
    /// Its place in the stream.
    pub time: Duration,
    pub rate: Rate,
    pub times: Times,
}

impl Tag {
    /// Records what became of the frame at one output, or with `None` at all of them.
    pub fn settle(&self, ledger: &Ledger, output: Option<usize>, fate: Fate) {
        if let Some(sequence) = self.sequence {
            ledger.settle(sequence, output, fate);
        }
    }

    /// The same tag, for a picture that the frame counts leave out.
    pub fn uncounted(self) -> Self {
        Self {
            sequence: None,
            ..self
        }
    }
}
