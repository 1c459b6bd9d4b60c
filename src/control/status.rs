//! What a run tells its clients of itself.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::frame::Size;
use crate::latency::STAGES;
use crate::pipeline::InputState;

/// All that changes only when something happens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The chain as the outputs get it, with the window's `+` and `-`.
    pub filter: String,
    /// The window's chain, where that differs.
    pub window_filter: Option<String>,
    /// The chain without the window's keys, as `ctl set` would take it.
    pub chain: String,
    /// The preset that the chain is, if it is one.
    pub preset: Option<String>,
    pub presets: Vec<String>,
    /// Whether the chain hides the room. A pause does not count.
    pub room_hidden: bool,
    pub reload_error: Option<String>,
    pub input: String,
    pub state: InputState,
    /// Of the input's frames.
    pub size: Option<Size>,
    /// `None` if the input is no camera.
    pub camera: Option<CameraState>,
    /// Whether an application reads a virtual camera. `None` if the run has none.
    pub in_use: Option<bool>,
    pub model_loaded: bool,
    pub daemon: bool,
    pub pid: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CameraState {
    pub on: bool,
    /// These two are `None` while it is not there.
    pub name: Option<String>,
    pub path: Option<PathBuf>,
}

/// What is going on at the outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    /// The applications that read a virtual camera.
    pub readers: Vec<String>,
    /// For each frame that the main output has taken since the last update, the time of each stage.
    pub stages_ms: Vec<[f32; STAGES.len()]>,
    pub fps: f64,
    pub dropped: u64,
}

impl State {
    pub fn is_paused(&self) -> bool {
        self.state == InputState::Paused
    }
}
