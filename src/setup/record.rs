//! What setup has made, so that `--undo` takes back that and no more.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use log::info;
use serde::{Deserialize, Serialize};

use super::service;
use super::step::Step;
use crate::v4l2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    User,
    Root,
}

#[derive(Clone, Serialize, Deserialize)]
struct MadeFile {
    owner: Owner,
    checksum: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    files: BTreeMap<PathBuf, MadeFile>,
    pub packages: BTreeSet<String>,
    pub has_loaded_module: bool,
    pub has_enabled_service: bool,
    pub has_started_service: bool,
}

fn checksum_of(path: &Path) -> Option<u32> {
    Some(crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&fs::read(path).ok()?))
}

impl Record {
    pub fn is_empty(&self) -> bool {
        let has_acted =
            self.has_loaded_module || self.has_enabled_service || self.has_started_service;
        self.files.is_empty() && self.packages.is_empty() && !has_acted
    }

    /// Does nothing if the file is not there.
    pub fn note_file(&mut self, path: &Path, owner: Owner) {
        if let Some(checksum) = checksum_of(path) {
            self.files.insert(path.into(), MadeFile { owner, checksum });
        }
    }

    pub fn forget_file(&mut self, path: &Path) {
        self.files.remove(path);
    }

    /// Whether setup has made the file, and nobody has changed it since.
    pub fn is_ours(&self, path: &Path) -> bool {
        self.files
            .get(path)
            .is_some_and(|made| Some(made.checksum) == checksum_of(path))
    }

    /// The steps that take back what is still there. A file that has been changed is the user's now.
    pub fn steps_back(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.has_started_service && service::is_active() {
            steps.push(Step::StopService);
        }
        if self.has_enabled_service && service::is_enabled() {
            steps.push(Step::DisableService);
        }
        for (path, made) in &self.files {
            if self.is_ours(path) {
                steps.push(Step::Remove {
                    path: path.clone(),
                    owner: made.owner,
                });
            } else if path.exists() {
                info!("{} has been changed, so it stays", path.display());
            }
        }
        if self.has_loaded_module && v4l2::is_module_loaded() {
            steps.push(Step::UnloadModule);
        }
        if !self.packages.is_empty() {
            steps.push(Step::Uninstall(self.packages.iter().cloned().collect()));
        }
        steps
    }
}
