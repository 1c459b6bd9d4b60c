//! The chain that `ctl` set, kept for a daemon's next start.

use std::fs;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::user_files;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// The configured chain that it was set over.
    configured: String,
    set: Recipe,
}

/// One daemon's file. Daemons are told apart by their sockets.
pub struct Remembered(PathBuf);

impl Remembered {
    pub fn new(socket: &Path) -> Option<Self> {
        let name = crc::Crc::<u64>::new(&crc::CRC_64_XZ).checksum(socket.as_os_str().as_encoded_bytes());
        Some(Self(user_files::state()?.join(format!("chain-{name:016x}.json"))))
    }

    /// `None` if nothing was set, or if the configured chain has changed since.
    pub fn recall(&self, configured: &Recipe) -> Result<Option<Recipe>> {
        if !self.0.exists() {
            return Ok(None);
        }
        let stored: Stored = serde_json::from_str(&user_files::read_text(&self.0)?)
            .map_err(|error| Error::new(error.to_string()).about(self.0.display()))?;
        Ok((stored.configured == configured.text).then_some(stored.set))
    }

    pub fn store(&self, configured: &Recipe, set: Option<&Recipe>) {
        let stored = match set {
            Some(set) => {
                let stored =
                    Stored { version: FORMAT_VERSION, configured: configured.text.clone(), set: set.clone() };
                serde_json::to_vec(&stored)
                    .map_err(|error| Error::new(error.to_string()))
                    .and_then(|json| user_files::replace(&self.0, &json))
            }
            None if self.0.exists() => fs::remove_file(&self.0)
                .map_err(|error| Error::io(format_args!("remove {}", self.0.display()), error)),
            None => Ok(()),
        };
        stored.unwrap_or_else(|error| log::warn!("a restart will not keep this chain: {error}"));
    }
}
