//! The choice of camera, and the camera's own controls.

use egui::{ComboBox, RichText, Ui};

use crate::control::CameraState;
use crate::control::protocol::Request;
use crate::panel::remote::Remote;
use crate::panel::widgets::{self, Scale};
use crate::source::camera::ControlValues;
use crate::source::camera::described::{Control, ControlKind, MenuEntry};

#[derive(Default)]
pub struct CameraTab {
    /// The camera as it was when the lists were asked for. Asking wakes it, so that is done only after a change.
    asked_for: Option<CameraState>,
}

impl CameraTab {
    pub fn show(&mut self, ui: &mut Ui, remote: &mut Remote) {
        let Some(state) = remote.state.clone() else {
            return;
        };
        let Some(camera) = state.camera else {
            widgets::heading(ui, "Input");
            ui.weak(format!("This run reads {}, and no camera.", state.input));
            return;
        };
        if self.asked_for.as_ref() != Some(&camera) {
            remote.ask(Request::Cameras);
            if camera.path.is_some() {
                remote.ask(Request::Controls(ControlValues::new()));
            }
            self.asked_for = Some(camera.clone());
        }

        widgets::heading(ui, "Camera");
        show_cameras(ui, remote, &camera);
        if widgets::choice(ui, "Look again", false).clicked() {
            self.asked_for = None;
        }
        if camera.path.is_some() {
            widgets::heading(ui, "Its own controls");
            show_controls(ui, remote);
        }
    }
}

fn show_cameras(ui: &mut Ui, remote: &mut Remote, in_use: &CameraState) {
    let Some(offers) = remote.cameras.clone() else {
        return;
    };
    if offers.is_empty() {
        ui.weak("No camera is plugged in.");
    }
    for offer in &offers {
        let has_twin = offers
            .iter()
            .any(|other| other.name == offer.name && other != offer);
        let title = if has_twin {
            format!("{} ({})", offer.name, offer.path.display())
        } else {
            offer.name.clone()
        };
        if widgets::list_row(ui, &title, in_use.path.as_ref() == Some(&offer.path)).clicked() {
            remote.ask(Request::Input(offer.input.clone()));
        }
    }
}

fn show_controls(ui: &mut Ui, remote: &mut Remote) {
    let Some(mut controls) = remote.controls.clone() else {
        return;
    };
    controls.retain(|control| control.standard && !control.read_only && control.value.is_some());
    if controls.is_empty() {
        ui.weak("This camera has none.");
        return;
    }
    widgets::card(ui, |ui| {
        for control in &controls {
            let changed = ui.push_id(control.id, |ui| {
                if control.inactive {
                    ui.disable();
                }
                show_control(ui, control, remote.control_value(control)?)
            });
            if let Some(value) = changed.inner {
                remote.set_control(control, value);
            }
        }
    });
    if widgets::choice(ui, "Back to the defaults", false).clicked() {
        remote.ask(Request::ResetControls);
    }
}

/// Gives a new value that the user has chosen.
fn show_control(ui: &mut Ui, control: &Control, value: i64) -> Option<i64> {
    match &control.kind {
        &ControlKind::Number { least, most, step } => {
            let scale = Scale {
                range: least as f64..=most as f64,
                step: step.max(1) as f64,
                is_logarithmic: false,
            };
            widgets::slider(ui, &control.title, "", value as f64, &scale)
                .map(|moved| (moved as i64).min(most))
        }
        ControlKind::Switch => widgets::switch(ui, &control.title, value != 0)
            .clicked()
            .then_some(i64::from(value == 0)),
        ControlKind::Menu { entries } => show_menu(ui, &control.title, entries, value),
        ControlKind::Button => None,
    }
}

fn show_menu(ui: &mut Ui, title: &str, entries: &[MenuEntry], value: i64) -> Option<i64> {
    ui.label(RichText::new(title).small().weak());
    let in_use = entries.iter().find(|entry| entry.value == value);
    let menu = ComboBox::from_id_salt(title).width(ui.available_width());
    let mut chosen = value;
    let shown = menu
        .selected_text(in_use.map_or("", |entry| &entry.title))
        .show_ui(ui, |ui| {
            for entry in entries {
                if ui
                    .selectable_value(&mut chosen, entry.value, &entry.title)
                    .clicked()
                {
                    ui.close();
                }
            }
        });
    widgets::kept_in_view(shown.response);
    (chosen != value).then_some(chosen)
}
