//! A small JSON file in the user's state folder, with the version of its format.

use std::fs;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::user_files;

/// All of these files are at their first version.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Clone)]
pub struct StateFile<T> {
    /// `None` for a user with no home folder.
    path: Option<PathBuf>,
    content: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> StateFile<T> {
    pub fn named(name: &str) -> Self {
        Self {
            path: user_files::state().map(|folder| folder.join(format!("{name}.json"))),
            content: PhantomData,
        }
    }

    /// One service's file. Services are told apart by their sockets.
    pub fn of_service(name: &str, socket: &Path) -> Self {
        let hash =
            crc::Crc::<u64>::new(&crc::CRC_64_XZ).checksum(socket.as_os_str().as_encoded_bytes());
        Self::named(&format!("{name}-{hash:016x}"))
    }

    fn existing_path(&self) -> Option<&Path> {
        self.path
            .as_deref()
            .filter(|path| !user_files::is_absent(path))
    }

    pub fn read(&self) -> Result<Option<T>> {
        let Some(path) = self.existing_path() else {
            return Ok(None);
        };
        let stored: Stored<T> = serde_json::from_str(&user_files::read_text(path)?)
            .map_err(|error| Error::new(error.to_string()).about(path.display()))?;
        Ok(Some(stored.content))
    }

    /// With nothing to keep, the file is removed.
    pub fn write(&self, content: Option<&T>) -> Result<()> {
        let Some(content) = content else {
            return self.remove();
        };
        let Some(path) = &self.path else {
            return Err(Error::new("there is no folder to keep it in").remedy("set HOME"));
        };
        let stored = Stored {
            version: FORMAT_VERSION,
            content,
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
