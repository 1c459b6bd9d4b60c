//! The bars above and below the picture, and what shows of them while the controls are hidden.

use egui::{Align, Align2, Area, Context, Id, Layout, Panel, Ui, vec2};

use super::badges;
use super::keys::Command;
use super::notice::Tone;
use super::remote::Remote;
use super::{theme, widgets};

/// In a bar narrower than this, only the first button has words.
const WIDTH_FOR_WORDS: f32 = 520.0;

fn show_badges(ui: &mut Ui, remote: &Remote) {
    for (tone, text) in badges::of(remote.state.as_ref()) {
        widgets::badge(ui, tone, text);
    }
}

pub fn top(ui: &mut Ui, remote: &Remote) {
    let bar = Panel::top("state")
        .exact_size(theme::TOP_BAR_HEIGHT)
        .frame(theme::bar());
    bar.resizable(false)
        .show_separator_line(false)
        .show_inside(ui, |ui| {
            ui.horizontal_centered(|ui| {
                show_badges(ui, remote);
                let readers = &remote.activity.readers;
                if !readers.is_empty() {
                    widgets::badge(ui, Tone::Good, &format!("Read by {}", readers.join(", ")));
                }
            });
        });
}

pub fn bottom(ui: &mut Ui, remote: &Remote) -> Option<Command> {
    let is_paused = remote.state.as_ref().is_some_and(|state| state.is_paused());
    let mut chosen = None;
    let bar = Panel::bottom("buttons")
        .exact_size(theme::BOTTOM_BAR_HEIGHT)
        .frame(theme::bar());
    bar.resizable(false)
        .show_separator_line(false)
        .show_inside(ui, |ui| {
            let has_words = ui.available_width() >= WIDTH_FOR_WORDS;
            let mut button = |ui: &mut Ui, text: &str, help: &str, command| {
                let is_lit = is_paused && command == Command::TogglePause;
                if widgets::choice(ui, text, is_lit)
                    .on_hover_text(help)
                    .clicked()
                {
                    chosen = Some(command);
                }
            };
            let label = |sign: &str, word: &str| {
                if has_words {
                    format!("{sign}  {word}")
                } else {
                    sign.into()
                }
            };
            ui.horizontal_centered(|ui| {
                let pause = if is_paused {
                    "▶  Resume"
                } else {
                    "⏸  Pause"
                };
                button(
                    ui,
                    pause,
                    "A card in place of the picture, with the camera off (P)",
                    Command::TogglePause,
                );
                button(
                    ui,
                    &label("📷", "Snapshot"),
                    "Save a snapshot (S)",
                    Command::Snapshot,
                );
                button(
                    ui,
                    &label("⛶", "Fullscreen"),
                    "Fullscreen (F)",
                    Command::ToggleFullscreen,
                );
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    button(ui, "Hide", "Hide the controls (C)", Command::ToggleControls);
                    button(
                        ui,
                        &label("?", "Keys"),
                        "List the keys (?)",
                        Command::ToggleHelp,
                    );
                });
            });
        });
    chosen
}

/// The badges and a way to the controls, over the picture.
pub fn glimpse(context: &Context, remote: &Remote) -> Option<Command> {
    let area = Area::new(Id::new("glimpse"))
        .fade_in(false)
        .anchor(Align2::CENTER_TOP, vec2(0.0, theme::GAP));
    let mut chosen = None;
    area.show(context, |ui| {
        ui.set_max_width(context.content_rect().width());
        theme::floating().show(ui, |ui| {
            ui.spacing_mut().interact_size.y = 26.0;
            ui.horizontal(|ui| {
                show_badges(ui, remote);
                if ui.button("Controls").clicked() {
                    chosen = Some(Command::ToggleControls);
                }
            });
        });
    });
    chosen
}
