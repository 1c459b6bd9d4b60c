//! The small files in a user's own folders: where they are, and reading and replacing them.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os::files;

const MAX_BYTES: u64 = 1 << 20;

/// What an XDG variable names. The standard ignores a relative path.
pub fn named_by(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
}

/// The folder that an XDG variable names, or else its default in the home folder.
fn base_folder(variable: &str, default_in_home: &str) -> Option<PathBuf> {
    named_by(variable).or_else(|| Some(std::env::home_dir()?.join(default_in_home)))
}

fn our_folder(variable: &str, default_in_home: &str) -> Option<PathBuf> {
    Some(base_folder(variable, default_in_home)?.join("softlens"))
}

/// Where all programs keep their settings.
pub fn config_home() -> Option<PathBuf> {
    base_folder("XDG_CONFIG_HOME", ".config")
}

pub fn config_file() -> Option<PathBuf> {
    Some(config_home()?.join("softlens/config.toml"))
}

pub fn state() -> Option<PathBuf> {
    our_folder("XDG_STATE_HOME", ".local/state")
}

pub fn cache() -> Option<PathBuf> {
    our_folder("XDG_CACHE_HOME", ".cache")
}

/// The files in the cache, which holds the model.
pub fn cached_files() -> Vec<PathBuf> {
    let Some(folder) = cache() else {
        return Vec::new();
    };
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    entries.flatten().map(|entry| entry.path()).collect()
}

/// Replaces a file atomically. A reader finds the old file or the whole new one, also after a crash.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_extension(format!("{}.partial", std::process::id()));
    let write = || {
        fs::create_dir_all(path.with_file_name(""))?;
        let mut file = File::create(&partial)?;
        files::copy_permissions(path, &partial);
        file.write_all(bytes)?;
        file.sync_data()?;
        fs::rename(&partial, path)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&partial);
        Error::io(format_args!("write {}", path.display()), error)
    })
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| unreadable(path, error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::usage(format!(
            "{} is larger than the limit of 1 MB",
            path.display()
        )));
    }
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    io::read_to_string(&read_bytes(path)?[..]).map_err(|error| unreadable(path, error))
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    Error::io(format_args!("read {}", path.display()), error).into_usage()
}

/// Whether there is certainly no such file. It is not certain behind a dangling link, such as one to a disk
/// that is not mounted, nor in a folder that may not be entered.
pub fn is_absent(path: &Path) -> bool {
    let is_dangling = |place: &Path| place.is_symlink() && !place.exists();
    let is_missing = fs::metadata(path).is_err_and(|error| {
        matches!(
            error.kind(),
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
        )
    });
    is_missing && !path.ancestors().any(is_dangling)
}

/// `name` with a leading `~/` expanded, for places where no shell does that.
pub fn expand_home(name: &str) -> PathBuf {
    match (name.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => name.into(),
    }
}

/// The file that `name` stands for when it is written in a file in `folder`.
pub fn locate(name: &str, folder: &Path) -> PathBuf {
    folder.join(expand_home(name))
}
