//! Browses folders for a background. A click tries a file at once, so the picture beside it is the preview.

use std::fs;
use std::path::{Path, PathBuf};

use egui::{Align, Label, Layout, Ui};

use super::background;
use crate::panel::remote::Remote;
use crate::panel::{snapshot, widgets};

const PICTURES: [&str; 6] = ["jpg", "jpeg", "png", "webp", "bmp", "avif"];
const VIDEOS: [&str; 6] = ["mp4", "m4v", "mov", "mkv", "webm", "gif"];
const ROW_HEIGHT: f32 = 26.0;

/// In the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Folder,
    Picture,
    Video,
}

struct Entry {
    kind: Kind,
    name: String,
}

pub struct Picker {
    folder: PathBuf,
    entries: Vec<Entry>,
}

fn entry_of(path: &Path) -> Option<Entry> {
    let name = path
        .file_name()?
        .to_str()
        .filter(|name| !name.starts_with('.'))?;
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let kind = if path.is_dir() {
        Kind::Folder
    } else if PICTURES.contains(&extension.as_str()) {
        Kind::Picture
    } else if VIDEOS.contains(&extension.as_str()) {
        Kind::Video
    } else {
        return None;
    };
    Some(Entry {
        kind,
        name: name.into(),
    })
}

impl Picker {
    /// It starts beside the file in use, or else in the user's pictures.
    pub fn open(in_use: Option<&str>) -> Self {
        let beside = in_use
            .and_then(|file| Path::new(file).parent())
            .filter(|folder| folder.is_absolute());
        Self::of(beside.map_or_else(snapshot::pictures_folder, Into::into))
    }

    fn of(folder: PathBuf) -> Self {
        let found = fs::read_dir(&folder).into_iter().flatten().flatten();
        let mut entries: Vec<Entry> = found.filter_map(|entry| entry_of(&entry.path())).collect();
        entries.sort_by_cached_key(|entry| (entry.kind, entry.name.to_lowercase()));
        Self { folder, entries }
    }

    /// Gives whether the user is done.
    pub fn show(&mut self, ui: &mut Ui, remote: &mut Remote) -> bool {
        let mut is_done = false;
        let mut next_folder = None;
        ui.horizontal(|ui| {
            if ui
                .add_enabled(self.folder.parent().is_some(), egui::Button::new("⬆  Up"))
                .clicked()
            {
                next_folder = self.folder.parent().map(PathBuf::from);
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                is_done = widgets::choice(ui, "Done", true).clicked();
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    let name = self.folder.file_name().unwrap_or(self.folder.as_os_str());
                    ui.add(Label::new(name.to_string_lossy()).truncate());
                });
            });
        });
        if self.entries.is_empty() {
            ui.weak("There are no pictures or videos here.");
        }
        let list = widgets::page(&self.folder);
        list.show_rows(ui, ROW_HEIGHT, self.entries.len(), |ui, rows| {
            for entry in &self.entries[rows] {
                next_folder = self.show_entry(ui, remote, entry).or(next_folder.take());
            }
        });
        if let Some(folder) = next_folder {
            *self = Self::of(folder);
        }
        is_done
    }

    /// Gives a folder that the user wants to enter.
    fn show_entry(&self, ui: &mut Ui, remote: &mut Remote, entry: &Entry) -> Option<PathBuf> {
        let path = self.folder.join(&entry.name);
        let (sign, parameter) = match entry.kind {
            Kind::Folder => ("🗀", None),
            Kind::Picture => ("🖼", Some("image")),
            Kind::Video => ("🎞", Some("video")),
        };
        let in_use = remote
            .chain
            .find(background::NAME)
            .and_then(|step| step.file());
        let is_in_use = in_use.is_some_and(|(_, name)| Path::new(&name) == path);
        if !widgets::list_row(ui, &format!("{sign}  {}", entry.name), is_in_use).clicked() {
            return None;
        }
        if parameter.is_none() {
            return Some(path);
        }
        remote.tune(background::NAME, parameter, path.display().to_string());
        None
    }
}
