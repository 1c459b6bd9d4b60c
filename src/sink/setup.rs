//! What outputs need to know of a run before they are opened.

use std::path::PathBuf;
use std::sync::Arc;

use super::{ChangeView, Protected, SendRequest};
use crate::frame::PixelFormat;

/// What every output of a run is given.
pub struct Setup {
    pub format: Option<PixelFormat>,
    pub overwrite: bool,
    pub live: bool,
    pub looping: bool,
    pub frame_limit: Option<u64>,
    /// Whether the chain hides, or may come to hide, something that the input's other pictures would show.
    pub may_hide: bool,
    pub protected: Protected,
    /// The camera device that is named as the input.
    pub camera: Option<PathBuf>,
    /// A run has one PipeWire camera, however often it names `virtual`.
    pub has_tried_pipewire: bool,
    /// `None` for a window that has no run to control.
    pub panel: Option<crate::panel::Options>,
    pub requests: SendRequest,
    pub change_view: ChangeView,
}

impl Setup {
    pub fn new(requests: SendRequest) -> Self {
        Self {
            format: None,
            overwrite: false,
            live: false,
            looping: false,
            frame_limit: None,
            may_hide: false,
            protected: Protected::default(),
            camera: None,
            has_tried_pipewire: false,
            panel: None,
            requests,
            change_view: Arc::new(|_| {}),
        }
    }

    /// For a command that only saves pictures, and has no run to talk to.
    pub fn for_pictures(overwrite: bool) -> Self {
        Self {
            overwrite,
            ..Self::new(Arc::new(|_| {}))
        }
    }
}
