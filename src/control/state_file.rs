//! The file in which a service keeps the chain that `ctl` set.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::choice::Remembered;
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::user_files;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    configured: String,
    set: Recipe,
}

/// One service's file. Services are told apart by their sockets.
pub struct StateFile {
    /// `None` for a user with no home folder.
    path: Option<PathBuf>,
}

impl StateFile {
    pub fn new(socket: &Path) -> Self {
        let hash =
            crc::Crc::<u64>::new(&crc::CRC_64_XZ).checksum(socket.as_os_str().as_encoded_bytes());
        let path = user_files::state().map(|folder| folder.join(format!("chain-{hash:016x}.json")));
        Self { path }
    }

    fn existing_path(&self) -> Option<&Path> {
        self.path
            .as_deref()
            .filter(|path| !user_files::is_absent(path))
    }

    pub fn read(&self) -> Result<Option<Remembered>> {
        let Some(path) = self.existing_path() else {
            return Ok(None);
        };
        let stored: Stored = serde_json::from_str(&user_files::read_text(path)?)
            .map_err(|error| Error::new(error.to_string()).about(path.display()))?;
        Ok(Some(Remembered {
            configured: stored.configured,
            set: stored.set,
        }))
    }

    /// With nothing to remember, the file is removed.
    pub fn write(&self, remembered: Option<Remembered>) -> Result<()> {
        let Some(Remembered { configured, set }) = remembered else {
            return self.remove();
        };
        let Some(path) = &self.path else {
            return Err(Error::new("there is no folder to keep it in").remedy("set HOME"));
        };
        let stored = Stored {
            version: FORMAT_VERSION,
            configured,
            set,
        };
        let json = serde_json::to_vec(&stored).map_err(|error| Error::new(error.to_string()))?;
        user_files::replace(path, &json)
    }

    fn remove(&self) -> Result<()> {
        let Some(path) = self.existing_path() else {
            return Ok(());
        };
        fs::remove_file(path)
            .map_err(|error| Error::io(format_args!("remove {}", path.display()), error))
    }
}
