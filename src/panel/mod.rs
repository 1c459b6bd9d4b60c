//! The controls in the window. The panel is a client of the control socket, and can do only what `ctl` can.

mod badges;
mod bars;
mod keys;
mod link;
mod notice;
mod remote;
mod screen;
mod snapshot;
mod tabs;
mod theme;
mod view;
mod widgets;

use std::time::{Duration, Instant};

use egui::{Event, Key};

pub use link::RECONNECT_PERIOD;

use crate::control::Client;
use crate::frame::Size;
use badges::Badge;
use notice::{Notice, Tone};
use screen::Screen;
use view::View;

/// How long the badges show over the picture after a change, or a move of the mouse.
const GLIMPSE_TIME: Duration = Duration::from_millis(2500);
/// In a window smaller than this, in points, nothing shows unless it is asked for.
const LEAST_FOR_HINTS: Size = Size {
    width: 320,
    height: 180,
};
/// A window that opens with the controls has room for a picture of up to this size, in points.
const PICTURE_AT_START: Size = Size {
    width: 960,
    height: 540,
};
const LEAST_AT_START: Size = Size {
    width: 640,
    height: 360,
};

#[derive(Clone)]
pub struct Options {
    pub client: Client,
    /// Whether the run is another process.
    pub is_attached: bool,
    pub starts_open: bool,
}

/// The part of the window that is left for the picture, in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PictureArea {
    pub top: usize,
    pub size: Size,
}

/// What the window is to do after an update.
#[derive(Default)]
pub struct Outcome {
    pub needs_drawing: bool,
    pub toggles_fullscreen: bool,
    /// The keys that mean nothing to the panel.
    pub unused: Vec<Event>,
}

pub struct Panel {
    view: View,
    /// It is made when something is first shown.
    screen: Option<Screen>,
    scale: f32,
    /// As the user was last told. It is empty until the run has answered.
    badges: Vec<Badge>,
}

fn in_pixels(points: f32, scale: f32) -> usize {
    (points * scale).round() as usize
}

/// A narrow window keeps half of its width for the picture.
fn sidebar_width(window_width: f32) -> f32 {
    theme::SIDEBAR_WIDTH.min((window_width / 2.0).floor())
}

/// The window's size for a picture beside the controls.
pub fn window_size_for(picture: Size, scale: f32) -> Size {
    let across = PICTURE_AT_START.width as f32 / picture.width as f32;
    let down = PICTURE_AT_START.height as f32 / picture.height as f32;
    let zoom = across.min(down);
    let width = picture.width as f32 * zoom + theme::SIDEBAR_WIDTH;
    let height = picture.height as f32 * zoom + theme::TOP_BAR_HEIGHT + theme::BOTTOM_BAR_HEIGHT;
    Size {
        width: in_pixels(width.max(LEAST_AT_START.width as f32), scale),
        height: in_pixels(height.max(LEAST_AT_START.height as f32), scale),
    }
}

impl Panel {
    /// `scale` is the display's pixels to a point.
    pub fn new(options: Options, window: Size, scale: f32) -> Self {
        let hint = keys::hint(options.starts_open);
        let mut panel = Self {
            view: View::new(options),
            screen: None,
            scale,
            badges: Vec::new(),
        };
        if panel.has_room_for_hints(window) {
            panel.view.remote.notice = Some(Notice::new(Tone::Plain, hint));
        }
        panel
    }

    fn has_room_for_hints(&self, window: Size) -> bool {
        let fits = |points: usize, pixels: usize| in_pixels(points as f32, self.scale) <= pixels;
        fits(LEAST_FOR_HINTS.width, window.width) && fits(LEAST_FOR_HINTS.height, window.height)
    }

    pub fn is_visible(&self) -> bool {
        self.view.is_visible()
    }

    /// Whether the user may be waiting for it, so that it should be updated often.
    pub fn is_lively(&self) -> bool {
        self.is_visible() || self.view.remote.is_busy()
    }

    /// Whether the camera is on and the room is hidden, for the window's title.
    pub fn summary(&self) -> String {
        badges::sentence(&self.badges)
    }

    pub fn tell(&mut self, trouble: &str) {
        self.view.remote.notice = Some(Notice::new(Tone::Warning, trouble));
    }

    pub fn picture_area(&self, window: Size) -> PictureArea {
        if !self.view.is_open {
            return PictureArea {
                top: 0,
                size: window,
            };
        }
        let sidebar = in_pixels(sidebar_width(window.width as f32 / self.scale), self.scale);
        let bars = in_pixels(theme::TOP_BAR_HEIGHT + theme::BOTTOM_BAR_HEIGHT, self.scale);
        PictureArea {
            top: in_pixels(theme::TOP_BAR_HEIGHT, self.scale),
            size: Size {
                width: window.width.saturating_sub(sidebar).max(1),
                height: window.height.saturating_sub(bars).max(1),
            },
        }
    }

    /// Takes in the user's input and the run's news. Places in `events` are in points.
    pub fn update(
        &mut self,
        events: Vec<Event>,
        window: Size,
        is_fullscreen: &dyn Fn() -> bool,
    ) -> Outcome {
        let was_visible = self.is_visible();
        let mut outcome = Outcome::default();
        let has_news = self.view.remote.catch_up();
        let has_new_badges = has_news && self.note_badges();
        let has_moved = events
            .iter()
            .any(|event| matches!(event, Event::PointerMoved(_)));
        if (has_new_badges || has_moved) && self.has_room_for_hints(window) {
            self.view.glimpse_ends_at = Some(Instant::now() + GLIMPSE_TIME);
        }
        let has_input = !events.is_empty();
        let for_egui = self.sort_events(events, is_fullscreen, &mut outcome);
        let has_expired = self.view.expire();

        if self.is_visible() {
            let screen = self.screen.get_or_insert_with(|| Screen::new(self.scale));
            if has_input || has_news || has_expired || !was_visible || screen.is_outdated(window) {
                let mut commands = Vec::new();
                screen.draw(for_egui, window, |ui| commands.extend(self.view.show(ui)));
                for command in commands {
                    self.view.carry_out(command, &mut outcome);
                }
                outcome.needs_drawing = true;
            }
        }
        outcome.needs_drawing |= was_visible != self.is_visible();
        self.view.remote.follow_activity(self.view.is_open);
        outcome
    }

    /// Gives whether they have changed since the user was last told.
    fn note_badges(&mut self) -> bool {
        let badges = badges::of(self.view.remote.state.as_ref());
        let old = std::mem::replace(&mut self.badges, badges);
        !old.is_empty() && old != self.badges
    }

    /// Carries out the panel's own keys, and gives the events that are for egui.
    fn sort_events(
        &mut self,
        events: Vec<Event>,
        is_fullscreen: &dyn Fn() -> bool,
        outcome: &mut Outcome,
    ) -> Vec<Event> {
        let context = self
            .screen
            .as_ref()
            .filter(|_| self.view.is_open)
            .map(|screen| &screen.context);
        let has_keyboard = context.is_some_and(|context| {
            context.any_popup_open() || context.memory(|memory| memory.focused().is_some())
        });
        let mut for_egui = Vec::new();
        for event in events {
            match &event {
                Event::Text(text) => match text.chars().next().and_then(keys::command_of) {
                    Some(command) => self.view.carry_out(command, outcome),
                    None if text == " " && has_keyboard => {}
                    None => outcome.unused.push(event),
                },
                Event::Key {
                    key: Key::Tab,
                    pressed: true,
                    ..
                } if !self.view.is_open => self.view.is_open = true,
                // Esc steps back, and ends the run only when there is nothing to step back from.
                Event::Key {
                    key: Key::Escape,
                    pressed: true,
                    ..
                } => {
                    if self.view.go_back() {
                        continue;
                    } else if has_keyboard {
                        for_egui.push(event);
                    } else if is_fullscreen() {
                        outcome.toggles_fullscreen = true;
                    } else {
                        outcome.unused.push(event);
                    }
                }
                _ => for_egui.push(event),
            }
        }
        for_egui
    }

    /// `pixels` are the whole window's, in BGRA.
    pub fn lay_over(&mut self, pixels: &mut [[u8; 4]]) {
        if let Some(screen) = &mut self.screen {
            screen.lay_over(pixels);
        }
    }
}
