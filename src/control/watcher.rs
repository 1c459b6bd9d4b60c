//! Notices that a file was saved, in place or by a rename.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use log::warn;
use parking_lot::Mutex;

use crate::config::Settings;
use crate::os::files::{FolderEntry, FolderWatch};
use crate::user_files;

/// Editors save in several steps. The file is read when they have been quiet for this long.
const SETTLING_TIME: Duration = Duration::from_millis(20);

#[derive(Default)]
struct WatchList {
    /// What `watch` was last given.
    paths: Vec<PathBuf>,
    /// Files are watched through their folders, because a watch on a file would end with a rename.
    entries: Vec<FolderEntry>,
}

pub struct Watcher {
    folders: FolderWatch,
    /// It is always watched, whether it exists or not.
    config: Option<PathBuf>,
    list: Mutex<WatchList>,
}

impl Watcher {
    /// Warns and gives `None` if the system has no watch to spare.
    pub fn for_run(settings: &Settings) -> Option<Arc<Self>> {
        let config = settings.config.clone().or_else(user_files::config_file);
        if settings.daemon
            && let Some(config) = &config
        {
            // Only a folder that exists can be watched for a config file that is yet to be written.
            let _ = fs::create_dir_all(config.with_file_name(""));
        }
        match FolderWatch::new() {
            Ok(folders) => Some(Arc::new(Self {
                folders,
                config,
                list: Mutex::default(),
            })),
            Err(error) => {
                warn!("saved files will not be noticed, so use `softlens ctl reload`: {error}");
                None
            }
        }
    }

    /// From now on these files and the config file count, and no others. A link counts with the file that it leads to.
    pub fn watch(&self, paths: &[PathBuf]) {
        let mut list = self.list.lock();
        list.paths = paths.into();
        self.renew(&mut list);
    }

    fn renew(&self, list: &mut WatchList) {
        let mut paths: Vec<&Path> = list.paths.iter().map(PathBuf::as_path).collect();
        if let Some(config) = &self.config {
            paths.push(config);
            // The config file's folder may be made anew, and the watch on the old one would not notice.
            paths.extend(config.parent());
        }
        let mut entries = Vec::new();
        for path in paths {
            let names = [std::path::absolute(path), fs::canonicalize(path)];
            for name in names.into_iter().flatten() {
                entries.extend(self.add(&name));
            }
        }
        for old in &list.entries {
            if entries.iter().all(|new| new.folder != old.folder) {
                self.folders.remove(old.folder);
            }
        }
        list.entries = entries;
    }

    fn add(&self, path: &Path) -> Option<FolderEntry> {
        let name = path.file_name()?.to_owned();
        let folder = self.folders.add(path.parent()?).ok()?;
        Some(FolderEntry { folder, name })
    }

    /// What the config file holds now. It is empty if there is none.
    pub fn config_text(&self) -> String {
        match &self.config {
            Some(path) => user_files::read_text(path).unwrap_or_default(),
            None => String::new(),
        }
    }

    /// Whether one of the files was saved since the last call.
    fn has_seen_a_save(&self) -> bool {
        let changes = self.folders.take_changes();
        let list = self.list.lock();
        changes.iter().any(|change| list.entries.contains(change))
    }

    /// Sleeps until one of the files has been saved.
    pub fn wait(&self) {
        while !self.has_seen_a_save() {
            self.folders.wait();
        }
        loop {
            std::thread::sleep(SETTLING_TIME);
            if !self.has_seen_a_save() {
                break;
            }
        }
        // The save may have replaced a folder, or pointed a link elsewhere.
        let mut list = self.list.lock();
        self.renew(&mut list);
    }
}
