//! The pieces that the panel is built from.

use std::hash::Hash;
use std::ops::RangeInclusive;

use egui::scroll_area::{ScrollArea, ScrollSource};
use egui::{
    Align, Button, Color32, Label, Layout, Response, RichText, Sense, Slider, SliderClamping,
    StrokeKind, Ui, WidgetText, pos2, vec2,
};

use super::notice::Tone;
use super::theme;

const SWITCH_SIZE: egui::Vec2 = vec2(36.0, 20.0);
const SLIDER_HEIGHT: f32 = 16.0;
/// A slider's values are rounded to so many decimal places, since its steps add up with errors.
const SLIDER_PRECISION: f64 = 1e4;

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// Scrolls to a widget when the keyboard reaches it.
pub fn kept_in_view(response: Response) -> Response {
    if response.gained_focus() {
        response.scroll_to_me(Some(Align::Center));
    }
    response
}

pub fn ring_if_focused(ui: &Ui, response: &Response) {
    if response.has_focus() {
        let around = response.rect.expand(2.0);
        ui.painter().rect_stroke(
            around,
            theme::RADIUS,
            theme::focus_ring(),
            StrokeKind::Outside,
        );
    }
}

/// A page that fills its room. Dragging does not scroll it, or a slider that was just missed would.
pub fn page(name: impl Hash) -> ScrollArea {
    let sources = ScrollSource::SCROLL_BAR | ScrollSource::MOUSE_WHEEL;
    ScrollArea::vertical()
        .id_salt(name)
        .auto_shrink(false)
        .scroll_source(sources)
}

pub fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(4.0);
    ui.label(
        RichText::new(text.to_uppercase())
            .small()
            .weak()
            .extra_letter_spacing(0.8),
    );
}

pub fn card<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let filled = theme::card().show(ui, |ui| {
        ui.set_width(ui.available_width());
        content(ui)
    });
    filled.inner
}

/// A button that stays lit while it is the chosen one.
pub fn choice(ui: &mut Ui, text: impl Into<WidgetText>, is_chosen: bool) -> Response {
    let response = ui.add(Button::new(text).selected(is_chosen));
    if is_chosen {
        ring_if_focused(ui, &response);
    }
    kept_in_view(response)
}

/// A row of a list, as wide as there is room.
pub fn list_row(ui: &mut Ui, text: &str, is_chosen: bool) -> Response {
    let row = ui.with_layout(Layout::top_down_justified(Align::Min), |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        choice(ui, text, is_chosen)
    });
    row.inner
}

/// Buttons of equal width, side by side. Gives the index of one that was clicked.
pub fn segments(ui: &mut Ui, titles: &[&str], chosen: Option<usize>) -> Option<usize> {
    ui.columns(titles.len(), |columns| {
        let mut clicked = None;
        for (index, column) in columns.iter_mut().enumerate() {
            column.vertical_centered_justified(|ui| {
                if choice(ui, titles[index], chosen == Some(index)).clicked() {
                    clicked = Some(index);
                }
            });
        }
        clicked
    })
}

/// A title with a switch at its right. The whole row takes a click.
pub fn switch(ui: &mut Ui, title: &str, is_on: bool) -> Response {
    let (row, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), SWITCH_SIZE.y), Sense::click());
    let track = egui::Align2::RIGHT_CENTER.align_size_within_rect(SWITCH_SIZE, row);
    let radius = track.height() / 2.0;
    let (fill, knob_x) = if is_on {
        (theme::ACCENT, track.right() - radius)
    } else {
        (theme::CONTROL, track.left() + radius)
    };
    let font = egui::TextStyle::Body.resolve(ui.style());
    let painter = ui.painter();
    let beside_track = painter.with_clip_rect(row.with_max_x(track.left() - theme::GAP));
    beside_track.text(
        row.left_center(),
        egui::Align2::LEFT_CENTER,
        title,
        font,
        theme::TEXT,
    );
    painter.rect_filled(track, radius, fill);
    painter.circle_filled(pos2(knob_x, track.center().y), radius - 3.0, theme::TEXT);
    ring_if_focused(ui, &response);
    kept_in_view(response)
}

pub struct Scale {
    pub range: RangeInclusive<f64>,
    pub step: f64,
    /// For a range whose small values matter most.
    pub is_logarithmic: bool,
}

/// A slider under its title and value. Gives the new value if the user has moved it.
pub fn slider(ui: &mut Ui, title: &str, help: &str, value: f64, scale: &Scale) -> Option<f64> {
    let mut moved = value;
    let response = ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().interact_size.y = SLIDER_HEIGHT;
        ui.spacing_mut().slider_width = ui.available_width();
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.label(
                    RichText::new(((value * 100.0).round() / 100.0 + 0.0).to_string()).small(),
                );
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    let label = ui.add(Label::new(RichText::new(title).small().weak()).truncate());
                    if !help.is_empty() {
                        label.on_hover_text(capitalised(help));
                    }
                });
            });
        });
        let slider = Slider::new(&mut moved, scale.range.clone())
            .step_by(scale.step)
            .logarithmic(scale.is_logarithmic)
            .smallest_positive(scale.step)
            .clamping(SliderClamping::Edits)
            .show_value(false);
        ui.add(slider)
    });
    let response = kept_in_view(response.inner);
    ring_if_focused(ui, &response);
    response
        .changed()
        .then(|| (moved * SLIDER_PRECISION).round() / SLIDER_PRECISION)
}

pub fn swatch(ui: &mut Ui, colour: Color32, is_chosen: bool) -> Response {
    let (place, response) = ui.allocate_exact_size(vec2(26.0, 26.0), Sense::click());
    let ring = if is_chosen {
        theme::ACCENT
    } else {
        theme::CONTROL
    };
    ui.painter().circle_filled(place.center(), 13.0, ring);
    ui.painter()
        .circle_filled(place.center(), if is_chosen { 9.5 } else { 12.0 }, colour);
    ring_if_focused(ui, &response);
    kept_in_view(response)
}

/// A coloured dot and a few words on the state of something.
pub fn badge(ui: &mut Ui, tone: Tone, text: &str) {
    let (place, _) = ui.allocate_exact_size(vec2(10.0, 10.0), Sense::hover());
    ui.painter()
        .circle_filled(place.center(), 4.5, tone.colour());
    let colour = match tone {
        Tone::Warning | Tone::Bad => tone.colour(),
        Tone::Plain | Tone::Good => theme::TEXT,
    };
    ui.add(Label::new(RichText::new(text).color(colour)).truncate());
    ui.add_space(theme::GAP);
}
