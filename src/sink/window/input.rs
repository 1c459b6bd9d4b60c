//! The keyboard, and the mouse as minifb gives it, as egui's events.

use crossbeam_channel::Sender;
use egui::{Event, Modifiers, MouseWheelUnit, PointerButton, Pos2, TouchPhase, Vec2, pos2, vec2};
use minifb::{InputCallback, Key, MouseButton, MouseMode};

/// The keys that have no character. All others come as text, so any keyboard layout works.
const KEYS: [(Key, egui::Key); 9] = [
    (Key::Escape, egui::Key::Escape),
    (Key::Tab, egui::Key::Tab),
    (Key::Enter, egui::Key::Enter),
    (Key::NumPadEnter, egui::Key::Enter),
    (Key::Space, egui::Key::Space),
    (Key::Left, egui::Key::ArrowLeft),
    (Key::Right, egui::Key::ArrowRight),
    (Key::Up, egui::Key::ArrowUp),
    (Key::Down, egui::Key::ArrowDown),
];

/// Any other held letter counts once, or the room and the camera would flicker on and off.
const REPEATING_LETTERS: &str = "+=-";

pub struct Keyboard {
    events: Sender<Event>,
    modifiers: Modifiers,
    /// The key that was pressed last, until it is released.
    held: Option<Key>,
    is_repeating: bool,
}

impl Keyboard {
    pub fn new(events: Sender<Event>) -> Self {
        Self {
            events,
            modifiers: Modifiers::NONE,
            held: None,
            is_repeating: false,
        }
    }
}

impl InputCallback for Keyboard {
    fn add_char(&mut self, code: u32) {
        let Some(letter) = char::from_u32(code).filter(|letter| !letter.is_control()) else {
            return;
        };
        if !self.is_repeating || REPEATING_LETTERS.contains(letter) {
            let _ = self.events.send(Event::Text(letter.into()));
        }
    }

    fn set_key_state(&mut self, key: Key, pressed: bool) {
        self.is_repeating = pressed && self.held == Some(key);
        self.held = pressed.then_some(key);
        if matches!(key, Key::LeftShift | Key::RightShift) {
            self.modifiers.shift = pressed;
        }
        if let Some(&(_, key)) = KEYS.iter().find(|(known, _)| *known == key) {
            let _ = self.events.send(Event::Key {
                key,
                physical_key: None,
                pressed,
                repeat: false,
                modifiers: self.modifiers,
            });
        }
    }
}

pub fn click(pos: Pos2, pressed: bool) -> Event {
    Event::PointerButton {
        pos,
        button: PointerButton::Primary,
        pressed,
        modifiers: Modifiers::NONE,
    }
}

/// A turn of the wheel away from the user is positive.
pub fn scroll(unit: MouseWheelUnit, delta: Vec2) -> Event {
    Event::MouseWheel {
        unit,
        delta,
        phase: TouchPhase::Move,
        modifiers: Modifiers::NONE,
    }
}

/// The mouse under Wayland. minifb gives only its state, so a click between two looks is missed.
#[derive(Default)]
pub struct PolledMouse {
    place: Option<Pos2>,
    is_down: bool,
}

impl PolledMouse {
    pub fn events(&mut self, window: &minifb::Window, scale: f32) -> Vec<Event> {
        let Some((x, y)) = window.get_unscaled_mouse_pos(MouseMode::Pass) else {
            return Vec::new();
        };
        let mut events = Vec::new();
        let place = pos2(x, y) / scale;
        if self.place.replace(place).is_some_and(|old| old != place) {
            events.push(Event::PointerMoved(place));
        }
        let is_down = window.get_mouse_down(MouseButton::Left);
        if std::mem::replace(&mut self.is_down, is_down) != is_down {
            events.push(click(place, is_down));
        }
        // Wayland counts the wheel in points, and downwards.
        if let Some((across, down)) = window.get_scroll_wheel() {
            events.push(scroll(MouseWheelUnit::Point, -vec2(across, down)));
        }
        events
    }
}
