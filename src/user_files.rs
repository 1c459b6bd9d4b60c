//! The small files in a user's own folders: where they are, and reading and replacing them.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

const MAX_BYTES: u64 = 1 << 20;

/// What an XDG variable names. The standard ignores a relative path.
pub fn named_by(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
}

fn ours(variable: &str, at_home: &str) -> Option<PathBuf> {
    Some(named_by(variable).or_else(|| Some(std::env::home_dir()?.join(at_home)))?.join("softlens"))
}

pub fn config_file() -> Option<PathBuf> {
    Some(ours("XDG_CONFIG_HOME", ".config")?.join("config.toml"))
}

pub fn state() -> Option<PathBuf> {
    ours("XDG_STATE_HOME", ".local/state")
}

pub fn cache() -> Option<PathBuf> {
    ours("XDG_CACHE_HOME", ".cache")
}

/// Whoever reads `path` finds the old file or the whole new one, also after a crash.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_extension(format!("{}.partial", std::process::id()));
    let write = || {
        fs::create_dir_all(path.with_file_name(""))?;
        let mut file = File::create(&partial)?;
        file.write_all(bytes)?;
        file.sync_data()?;
        fs::rename(&partial, path)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&partial);
        Error::io(format_args!("write {}", path.display()), error)
    })
}

pub fn read_text(path: &Path) -> Result<String> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1)));
    let text =
        text.map_err(|error| Error::io(format_args!("read {}", path.display()), error).into_usage())?;
    if text.len() as u64 > MAX_BYTES {
        return Err(Error::usage(format!("{} is larger than the limit of 1 MB", path.display())));
    }
    Ok(text)
}

/// The file that `name` stands for when it is written in `folder`, where no shell expands `~`.
pub fn locate(name: &str, folder: &Path) -> PathBuf {
    let at_home = name.strip_prefix("~/").zip(std::env::home_dir());
    at_home.map_or_else(|| folder.join(name), |(rest, home)| home.join(rest))
}
