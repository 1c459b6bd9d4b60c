//! The panel's keys, and the list of them that `?` shows.

use egui::{Align2, Area, Context, Grid, Id, Order, RichText, ScrollArea, Vec2};

use super::theme;

pub fn hint(are_controls_open: bool) -> &'static str {
    if are_controls_open {
        "C hides the controls, P pauses, and ? lists all keys"
    } else {
        "C shows the controls, and ? lists all keys"
    }
}

/// What a key or a button of the bars does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    ToggleControls,
    TogglePause,
    Toggle(&'static str),
    NextPreset,
    Snapshot,
    ToggleFullscreen,
    ToggleHelp,
}

const KEYS: [(char, Command, &str); 8] = [
    ('c', Command::ToggleControls, "Show or hide the controls"),
    (
        'p',
        Command::TogglePause,
        "Pause, with the camera off; resume",
    ),
    ('b', Command::Toggle("background"), "Hide or show the room"),
    ('m', Command::Toggle("mirror"), "Mirror"),
    ('n', Command::NextPreset, "The next preset"),
    ('s', Command::Snapshot, "Save a snapshot"),
    ('f', Command::ToggleFullscreen, "Fullscreen"),
    ('?', Command::ToggleHelp, "This list"),
];
const IN_THE_CONTROLS: (&str, &str) = (
    "Tab, arrows, Enter",
    "Move through the controls, and set them",
);
/// A run's own window handles these.
const OWN_WINDOW_KEYS: [(&str, &str); 3] = [
    ("Space", "Show the original, in this window alone"),
    ("+  -", "More or less blur"),
    ("Q, Esc", "Stop softlens"),
];
const ATTACHED_KEYS: [(&str, &str); 1] = [("Q, Esc", "Close the panel; the service goes on")];

pub fn command_of(letter: char) -> Option<Command> {
    let entry = KEYS
        .iter()
        .find(|(key, ..)| key.eq_ignore_ascii_case(&letter));
    entry.map(|&(_, command, _)| command)
}

/// Gives whether the user has clicked anywhere, which closes the list.
pub fn show_help(context: &Context, is_attached: bool) -> bool {
    let letters = KEYS.map(|(key, _, effect)| (key.to_uppercase().to_string(), effect));
    let last: &[(&str, &str)] = if is_attached {
        &ATTACHED_KEYS
    } else {
        &OWN_WINDOW_KEYS
    };
    let others = [&[IN_THE_CONTROLS], last].concat();
    let others = others
        .into_iter()
        .map(|(key, effect)| (key.to_owned(), effect));
    let height = context.content_rect().height() - 4.0 * theme::GAP;
    Area::new(Id::new("keys"))
        .order(Order::Tooltip)
        .fade_in(false)
        .anchor(Align2::CENTER_CENTER, Vec2::ZERO)
        .show(context, |ui| {
            theme::floating().inner_margin(14).show(ui, |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                ScrollArea::vertical()
                    .max_height(height)
                    .min_scrolled_height(height)
                    .show(ui, |ui| {
                        ui.heading("Keys");
                        Grid::new("rows").spacing([18.0, 3.0]).show(ui, |ui| {
                            for (key, effect) in letters.into_iter().chain(others) {
                                ui.label(RichText::new(key).color(theme::AMBER));
                                ui.label(effect);
                                ui.end_row();
                            }
                        });
                    });
            });
        });
    context.input(|input| input.pointer.any_click())
}
