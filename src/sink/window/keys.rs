//! What the keys mean that the window handles itself. The panel has more.

use egui::{Event, Key};

use crate::sink::ViewChange;

pub enum KeyAction {
    Quit,
    Change(ViewChange),
}

pub fn action_of(event: &Event) -> Option<KeyAction> {
    let text = match event {
        Event::Key {
            key: Key::Escape,
            pressed: true,
            ..
        } => return Some(KeyAction::Quit),
        Event::Text(text) => text.as_str(),
        _ => return None,
    };
    match text {
        "q" | "Q" => Some(KeyAction::Quit),
        " " => Some(KeyAction::Change(ViewChange::ToggleOriginal)),
        "+" | "=" => Some(KeyAction::Change(ViewChange::StepBlur(1))),
        "-" => Some(KeyAction::Change(ViewChange::StepBlur(-1))),
        _ => None,
    }
}
