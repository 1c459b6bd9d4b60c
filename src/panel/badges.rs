//! The two things that must always be clear: whether the camera is on, and whether the room is hidden.

use super::notice::Tone;
use crate::control::State;
use crate::pipeline::InputState;

pub type Badge = (Tone, &'static str);

pub fn of(state: Option<&State>) -> Vec<Badge> {
    match state {
        Some(state) => vec![camera(state), room(state)],
        None => vec![(Tone::Bad, "Not connected")],
    }
}

/// The badges as one line of text.
pub fn sentence(badges: &[Badge]) -> String {
    let texts: Vec<String> = badges.iter().map(|(_, text)| text.to_lowercase()).collect();
    texts.join(", ")
}

fn camera(state: &State) -> Badge {
    match (&state.camera, state.state) {
        (Some(camera), _) if camera.on => (Tone::Good, "Camera on"),
        (Some(_), InputState::Waiting) => (Tone::Warning, "Waiting for the camera"),
        (Some(_), _) => (Tone::Plain, "Camera off"),
        (None, _) => (Tone::Plain, "No camera"),
    }
}

fn room(state: &State) -> Badge {
    match (state.is_paused(), state.room_hidden) {
        (true, true) => (Tone::Good, "Paused"),
        (true, false) => (Tone::Warning, "Paused; the room will show"),
        (false, true) => (Tone::Good, "Room hidden"),
        (false, false) => (Tone::Warning, "Room visible"),
    }
}
