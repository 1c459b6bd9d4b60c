//! What the user wants of the picture.

use std::sync::Arc;

use crossbeam_channel::Sender;

use crate::filter::Chain;
use crate::frame::{Frame, Layout};

/// All that a plan is made from, besides the layouts of the input and the outputs.
#[derive(Clone)]
pub struct PlanRequest {
    pub chain: Chain,
    /// The chain of the flags and the config file, which gives a virtual camera its size. It is not loaded.
    pub configured: Chain,
    /// How far the window's keys have moved the blur up or down.
    pub blur_steps: i32,
    pub shows_original: bool,
    /// Who waits for a picture in a PNG's layout.
    pub snapshot: Option<Sender<Arc<Frame>>>,
}

impl PlanRequest {
    /// Keys at the window may strengthen what the other outputs get, but never weaken it.
    pub(super) fn chain_for_outputs(&self) -> Chain {
        self.chain.stepped(self.blur_steps.max(0))
    }

    pub(super) fn chain_for_window(&self) -> Chain {
        if self.shows_original {
            Chain::default()
        } else {
            self.chain.stepped(self.blur_steps)
        }
    }

    pub(super) fn window_differs(&self) -> bool {
        self.shows_original || self.blur_steps < 0
    }

    /// What the configured chain makes of `input`; or `input` itself, if that chain does not fit it.
    pub(super) fn configured_layout(&self, input: Layout) -> Layout {
        self.configured.result_layout(input).unwrap_or(input)
    }

    /// A step past the blur's limit is not counted, so that the first step back has an effect.
    pub(super) fn step_blur(&mut self, step: i32) {
        let before = self.chain.stepped(self.blur_steps).to_string();
        let after = self.chain.stepped(self.blur_steps + step).to_string();
        if after != before {
            self.blur_steps += step;
        }
    }
}
