//! Where the panel keeps its snapshots.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use crate::error::{Error, Result};

/// The desktop's folder for pictures, or else the home folder.
pub fn pictures_folder() -> PathBuf {
    let home = std::env::home_dir().unwrap_or_default();
    let pictures = dirs::picture_dir().unwrap_or(home.join("Pictures"));
    if pictures.is_dir() { pictures } else { home }
}

/// Saves a PNG file under the first free number, and gives its path.
pub fn save(picture: &[u8]) -> Result<PathBuf> {
    let folder = pictures_folder();
    let mut number = 1;
    loop {
        let path = folder.join(format!("softlens-{number:03}.png"));
        match File::create_new(&path).and_then(|mut file| file.write_all(picture)) {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(Error::io(format_args!("write {}", path.display()), error)),
        }
    }
}
