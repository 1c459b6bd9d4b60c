//! The sidebar and its tabs.

mod background;
mod camera;
mod effects;
mod latency;
mod picker;

use egui::{Align, Layout, Margin, Panel, RichText, Ui};

use super::remote::Remote;
use super::{theme, widgets};
use crate::control::protocol::Request;
use camera::CameraTab;
use picker::Picker;

#[derive(Clone, Copy, Default, PartialEq, Hash)]
enum Tab {
    #[default]
    Effects,
    Camera,
    Latency,
}

const TABS: [(Tab, &str); 3] = [
    (Tab::Effects, "Effects"),
    (Tab::Camera, "Camera"),
    (Tab::Latency, "Latency"),
];

#[derive(Default)]
pub struct Sidebar {
    tab: Tab,
    camera: CameraTab,
    /// While it is there, it fills the sidebar.
    picker: Option<Picker>,
}

impl Sidebar {
    /// Gives whether there was a page to go back from.
    pub fn go_back(&mut self) -> bool {
        self.picker.take().is_some()
    }

    pub fn show(&mut self, ui: &mut Ui, remote: &mut Remote, width: f32) {
        let frame = theme::bar().inner_margin(Margin::symmetric(theme::GAP as i8, 7));
        let sidebar = Panel::right("sidebar").exact_size(width).frame(frame);
        sidebar
            .resizable(false)
            .show_separator_line(false)
            .show_inside(ui, |ui| {
                if remote.state.is_none() {
                    ui.add_space(theme::TOP_BAR_HEIGHT);
                    ui.weak("softlens is not running. The panel connects again when it is back.");
                } else if let Some(picker) = &mut self.picker {
                    if picker.show(ui, remote) {
                        self.picker = None;
                    }
                } else {
                    self.show_tabs(ui, remote);
                }
            });
    }

    fn show_tabs(&mut self, ui: &mut Ui, remote: &mut Remote) {
        let chosen = TABS.iter().position(|&(tab, _)| tab == self.tab);
        if let Some(index) = widgets::segments(ui, &TABS.map(|(_, title)| title), chosen) {
            self.tab = TABS[index].0;
            self.camera = CameraTab::default();
        }
        let height = ui.available_height() - theme::BOTTOM_BAR_HEIGHT + 7.0;
        let page = widgets::page(self.tab).max_height(height);
        page.show(ui, |ui| match self.tab {
            Tab::Effects => effects::show(ui, remote, &mut self.picker),
            Tab::Camera => self.camera.show(ui, remote),
            Tab::Latency => latency::show(ui, remote),
        });
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let save = ui
                .button("Save")
                .on_hover_text("Write the effects and the camera into the config file");
            if save.clicked() {
                remote.ask(Request::Save);
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                let chain = RichText::new(remote.chain.to_string()).monospace().weak();
                ui.add(egui::Label::new(chain).truncate());
            });
        });
    }
}
