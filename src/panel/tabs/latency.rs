//! A live graph of each frame's time by stage, and who reads the virtual camera.

use egui::{
    Align, Align2, Color32, Layout, Mesh, Rect, RichText, Sense, Stroke, TextStyle, Ui, pos2, vec2,
};

use crate::latency::STAGES;
use crate::panel::remote::{GRAPH_FRAMES, Remote};
use crate::panel::{theme, widgets};

/// In the order of `STAGES`. People who confuse red and green can tell these apart.
const COLOURS: [Color32; STAGES.len()] = [
    Color32::from_rgb(140, 148, 166),
    Color32::from_rgb(240, 228, 66),
    Color32::from_rgb(230, 159, 0),
    Color32::from_rgb(86, 180, 233),
    Color32::from_rgb(204, 121, 167),
];
const GRAPH_HEIGHT: f32 = 110.0;
/// Above the graph, for the scale's label.
const LABEL_HEIGHT: f32 = 16.0;

pub fn show(ui: &mut Ui, remote: &Remote) {
    widgets::heading(ui, "Latency of each frame");
    widgets::card(ui, |ui| {
        if remote.stages_ms.is_empty() {
            ui.weak("No frames have come yet.");
            return;
        }
        let total_ms = median(remote.stages_ms.iter().map(|stages| stages.iter().sum()));
        ui.horizontal(|ui| {
            ui.heading(format!("{total_ms:.1} ms"));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.weak(format!(
                    "{:.1} fps, {} dropped",
                    remote.activity.fps, remote.activity.dropped
                ));
            });
        });
        show_graph(ui, remote);
        show_legend(ui, remote);
    });

    widgets::heading(ui, "Who reads the virtual camera");
    widgets::card(ui, |ui| {
        if remote
            .state
            .as_ref()
            .is_none_or(|state| state.in_use.is_none())
        {
            ui.weak("This run has none. `softlens setup` makes one for calls.");
        } else if remote.activity.readers.is_empty() {
            ui.weak("No application does. Choose the camera \"softlens\" in your call.");
        }
        for reader in &remote.activity.readers {
            ui.label(reader);
        }
    });
}

fn median(values: impl Iterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.collect();
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}

/// The least of 1, 2, 5, 10, 20 and so on that holds `highest_ms`.
fn top_of_scale(highest_ms: f32) -> f32 {
    let power = 10f32.powf(highest_ms.max(1.0).log10().floor());
    let tops = [1.0, 2.0, 5.0].map(|digit| digit * power);
    tops.into_iter()
        .find(|&top| top >= highest_ms)
        .unwrap_or(10.0 * power)
}

/// A stacked bar for each frame, the newest at the right.
fn show_graph(ui: &mut Ui, remote: &Remote) {
    let (place, _) =
        ui.allocate_exact_size(vec2(ui.available_width(), GRAPH_HEIGHT), Sense::hover());
    let graph = place.with_min_y(place.top() + LABEL_HEIGHT);
    let totals_ms = remote
        .stages_ms
        .iter()
        .map(|stages| stages.iter().sum::<f32>());
    let top_ms = top_of_scale(totals_ms.fold(0.0, f32::max));
    let painter = ui.painter();
    painter.rect_filled(graph, 0, theme::GROUND);
    for y in [graph.top(), graph.center().y] {
        painter.hline(graph.x_range(), y, Stroke::new(1.0_f32, theme::CONTROL));
    }
    let font = TextStyle::Small.resolve(ui.style());
    painter.text(
        place.left_top(),
        Align2::LEFT_TOP,
        format!("{top_ms} ms"),
        font,
        theme::WEAK_TEXT,
    );

    let bar_width = graph.width() / GRAPH_FRAMES as f32;
    let mut bars = Mesh::default();
    for (age, stages) in remote.stages_ms.iter().rev().enumerate() {
        let right = graph.right() - age as f32 * bar_width;
        let mut bottom = graph.bottom();
        for (time_ms, colour) in stages.iter().zip(COLOURS) {
            let top = bottom - time_ms / top_ms * graph.height();
            bars.add_colored_rect(
                Rect::from_min_max(pos2(right - bar_width, top), pos2(right, bottom)),
                colour,
            );
            bottom = top;
        }
    }
    painter.add(bars);
}

/// In the order in which the stages lie in a bar, from the top.
fn show_legend(ui: &mut Ui, remote: &Remote) {
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.spacing_mut().interact_size.y = 17.0;
    for (index, name) in STAGES.iter().enumerate().rev() {
        let median_ms = median(remote.stages_ms.iter().map(|stages| stages[index]));
        ui.horizontal(|ui| {
            let (place, _) = ui.allocate_exact_size(vec2(9.0, 9.0), Sense::hover());
            ui.painter().rect_filled(place, 2, COLOURS[index]);
            ui.label(RichText::new(widgets::capitalised(name)).small().weak());
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.label(RichText::new(format!("{median_ms:.2} ms")).small());
            });
        });
    }
}
