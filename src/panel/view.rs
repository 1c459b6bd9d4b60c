//! Which parts of the panel are on show, and what its commands do.

use std::time::Instant;

use egui::Ui;

use super::keys::{self, Command};
use super::remote::Remote;
use super::tabs::Sidebar;
use super::{Options, Outcome, bars, sidebar_width};
use crate::control::protocol::Request;

pub struct View {
    pub remote: Remote,
    pub is_open: bool,
    /// Until then the badges show over the picture, though the controls are hidden.
    pub glimpse_ends_at: Option<Instant>,
    sidebar: Sidebar,
    is_attached: bool,
    shows_help: bool,
}

impl View {
    pub fn new(options: Options) -> Self {
        Self {
            remote: Remote::connect(options.client),
            is_open: options.starts_open,
            glimpse_ends_at: None,
            sidebar: Sidebar::default(),
            is_attached: options.is_attached,
            shows_help: false,
        }
    }

    pub fn is_visible(&self) -> bool {
        self.is_open
            || self.shows_help
            || self.glimpse_ends_at.is_some()
            || self.remote.notice.is_some()
    }

    /// Takes away what has had its time, and gives whether there was anything.
    pub fn expire(&mut self) -> bool {
        let now = Instant::now();
        let glimpse = self.glimpse_ends_at.take_if(|ends_at| *ends_at <= now);
        let notice = self.remote.notice.take_if(|notice| notice.ends_at <= now);
        glimpse.is_some() || notice.is_some()
    }

    /// Closes the list of keys, or else a page of the sidebar. Gives whether one was open.
    pub fn go_back(&mut self) -> bool {
        std::mem::take(&mut self.shows_help) || (self.is_open && self.sidebar.go_back())
    }

    pub fn carry_out(&mut self, command: Command, outcome: &mut Outcome) {
        match command {
            Command::ToggleControls => self.is_open = !self.is_open,
            Command::TogglePause => self.remote.toggle_pause(),
            Command::Toggle(filter) => self.remote.switch(filter, None),
            Command::NextPreset => self.remote.ask(Request::Next),
            Command::Snapshot => self.remote.ask(Request::Snapshot),
            Command::ToggleFullscreen => outcome.toggles_fullscreen = true,
            Command::ToggleHelp => self.shows_help = !self.shows_help,
        }
    }

    /// Gives a command that the user has clicked.
    pub fn show(&mut self, ui: &mut Ui) -> Option<Command> {
        let mut command = None;
        if self.is_open {
            let width = sidebar_width(ui.available_width());
            self.sidebar.show(ui, &mut self.remote, width);
            bars::top(ui, &self.remote);
            command = bars::bottom(ui, &self.remote);
        } else if self.glimpse_ends_at.is_some() {
            command = bars::glimpse(ui.ctx(), &self.remote);
        }
        if let Some(notice) = &self.remote.notice {
            notice.show(ui.ctx(), ui.available_rect_before_wrap());
        }
        if self.shows_help && keys::show_help(ui.ctx(), self.is_attached) {
            command = command.or(Some(Command::ToggleHelp));
        }
        if command.is_some() {
            ui.ctx().request_repaint();
        }
        command
    }
}
