//! What an input holds beside its frames, which an output keeps or names as left out.

use std::sync::Arc;

use super::recording::Recording;
use super::tracks;

/// ffmpeg's names for the colour primaries and the transfer function.
#[derive(Clone, Debug, Default)]
pub struct Colour {
    pub primaries: String,
    pub transfer: String,
}

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// `None` unless ffmpeg reads the input.
    pub recording: Option<Arc<Recording>>,
    /// Whether `--fps` has replaced the frames' own times.
    pub is_retimed: bool,
    /// Of the frames as they are delivered.
    pub colour: Colour,
}

impl Origin {
    /// The recording, if the frames still have its times.
    pub fn timed_recording(&self) -> Option<&Recording> {
        self.recording.as_deref().filter(|_| !self.is_retimed)
    }

    /// For an output that holds nothing but frames.
    pub fn name_tracks_left_out_of(&self, output: &str) {
        let Some(recording) = &self.recording else {
            return;
        };
        let parts = tracks::parts_beside_video(recording);
        if !parts.is_empty() {
            log::info!(
                "{output} holds only the picture, so this is left out: {}",
                parts.join(", ")
            );
        }
    }
}
