//! What the keys at the window mean.

use crossbeam_channel::Sender;
use minifb::{InputCallback, Key};

use crate::sink::ViewChange;

pub enum KeyAction {
    Quit,
    Change(ViewChange),
}

/// Characters are used for all keys but Esc, so any keyboard layout works.
pub struct Keys(pub Sender<KeyAction>);

impl InputCallback for Keys {
    fn add_char(&mut self, code: u32) {
        let action = match char::from_u32(code) {
            Some('q' | 'Q') => KeyAction::Quit,
            Some(' ') => KeyAction::Change(ViewChange::ToggleOriginal),
            Some('+' | '=') => KeyAction::Change(ViewChange::StepBlur(1)),
            Some('-') => KeyAction::Change(ViewChange::StepBlur(-1)),
            _ => return,
        };
        let _ = self.0.send(action);
    }

    fn set_key_state(&mut self, key: Key, down: bool) {
        if key == Key::Escape && down {
            let _ = self.0.send(KeyAction::Quit);
        }
    }
}
