//! The presets, and a switch and sliders for each effect. The sliders come from the filters' parameter tables.

use egui::Ui;

use super::background;
use super::picker::Picker;
use crate::control::protocol::Request;
use crate::filter::{EFFECTS, Effect, Number};
use crate::panel::remote::Remote;
use crate::panel::widgets::{self, Scale};

/// A range of more steps than this, with no values below zero, is spread out at its low end.
const MAX_EVEN_STEPS: f64 = 100.0;

pub fn show(ui: &mut Ui, remote: &mut Remote, picker: &mut Option<Picker>) {
    widgets::heading(ui, "Presets");
    show_presets(ui, remote);

    widgets::heading(ui, "Effects");
    let mut effects = Vec::from_iter(&EFFECTS);
    // This is what most people have come for.
    effects.sort_by_key(|effect| effect.definition.name != background::NAME);
    for effect in effects {
        let name = effect.definition.name;
        // The keyboard's place is kept by these names, while the rows above come and go.
        ui.push_id(name, |ui| {
            widgets::card(ui, |ui| match (show_switch(ui, remote, effect), name) {
                (false, _) => {}
                (true, background::NAME) => background::show(ui, remote, effect, picker),
                (true, _) => show_sliders(ui, remote, effect),
            });
        });
    }
}

fn show_presets(ui: &mut Ui, remote: &mut Remote) {
    let Some(state) = remote.state.clone() else {
        return;
    };
    ui.horizontal_wrapped(|ui| {
        for name in &state.presets {
            let is_in_force = state.preset.as_ref() == Some(name);
            if widgets::choice(ui, widgets::capitalised(name), is_in_force).clicked() {
                remote.ask(Request::Preset(name.clone()));
            }
        }
    });
}

/// Gives whether the effect is on.
fn show_switch(ui: &mut Ui, remote: &mut Remote, effect: &Effect) -> bool {
    let name = effect.definition.name;
    let is_on = remote.chain.find(name).is_some();
    if widgets::switch(ui, effect.title, is_on)
        .on_hover_text(effect.definition.summary)
        .clicked()
    {
        remote.switch(name, Some(!is_on));
    }
    is_on
}

fn scale_of(number: &Number) -> Scale {
    Scale {
        range: number.least..=number.most,
        step: number.step,
        is_logarithmic: number.least >= 0.0
            && (number.most - number.least) / number.step > MAX_EVEN_STEPS,
    }
}

fn show_sliders(ui: &mut Ui, remote: &mut Remote, effect: &Effect) {
    let filter = effect.definition.name;
    for (parameter, number) in effect.numbers() {
        let Some(value) = remote.number(filter, parameter.name) else {
            continue;
        };
        let title = widgets::capitalised(&parameter.name.replace('_', " "));
        if let Some(moved) = widgets::slider(ui, &title, parameter.help, value, &scale_of(number)) {
            remote.set_number(filter, parameter.name, moved);
        }
    }
}
