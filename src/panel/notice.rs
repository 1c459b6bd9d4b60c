//! A message that shows over the picture for a few seconds.

use std::fmt::Display;
use std::time::{Duration, Instant};

use egui::{Align2, Area, Color32, Context, Id, Order, Rect, RichText, vec2};

use super::theme;

const PLAIN_TIME: Duration = Duration::from_secs(4);
const TROUBLE_TIME: Duration = Duration::from_secs(7);
const MAX_WIDTH: f32 = 520.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub fn colour(self) -> Color32 {
        match self {
            Self::Plain => theme::WEAK_TEXT,
            Self::Good => theme::GREEN,
            Self::Warning => theme::AMBER,
            Self::Bad => theme::RED,
        }
    }
}

pub struct Notice {
    tone: Tone,
    text: String,
    pub ends_at: Instant,
}

impl Notice {
    pub fn new(tone: Tone, text: impl Display) -> Self {
        let time = match tone {
            Tone::Plain | Tone::Good => PLAIN_TIME,
            Tone::Warning | Tone::Bad => TROUBLE_TIME,
        };
        let text = text.to_string();
        let lines: Vec<String> = text
            .lines()
            .map(|line| super::widgets::capitalised(line.trim()))
            .collect();
        Self {
            tone,
            text: lines.join("\n"),
            ends_at: Instant::now() + time,
        }
    }

    /// At the bottom of `area`.
    pub fn show(&self, context: &Context, area: Rect) {
        let colour = match self.tone {
            Tone::Plain => theme::TEXT,
            tone => tone.colour(),
        };
        // An area keeps its size, so each text gets one of its own.
        Area::new(Id::new(("notice", &self.text)))
            .order(Order::Foreground)
            .interactable(false)
            .fade_in(false)
            .pivot(Align2::CENTER_BOTTOM)
            .fixed_pos(area.center_bottom() - vec2(0.0, theme::GAP))
            .show(context, |ui| {
                theme::floating().show(ui, |ui| {
                    ui.set_max_width(
                        (area.width() - 4.0 * theme::GAP).clamp(theme::GAP, MAX_WIDTH),
                    );
                    ui.label(RichText::new(&self.text).color(colour));
                });
            });
    }
}
