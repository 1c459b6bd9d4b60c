//! The user's standard folders.

use std::path::PathBuf;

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
