//! Standard input, and what else the inputs ask of the system.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

/// The path under which a process finds its standard input.
pub const STDIN_PATH: &str = "/dev/stdin";

/// Standard input as a file of its own, without the standard library's buffer and lock.
pub fn duplicate_stdin() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// A path that leads another process to the same file as `path` leads this one.
pub fn path_for_other_processes(path: &Path) -> io::Result<PathBuf> {
    // Names such as /dev/stdin and /dev/fd/3 lead elsewhere in another process.
    if path.starts_with("/dev") || path.starts_with("/proc") {
        fs::canonicalize(path)
    } else {
        Ok(path.into())
    }
}

/// The error with which the system refuses a camera's stream that its bus has no room for.
pub fn no_bandwidth_error() -> io::Error {
    io::Error::from_raw_os_error(libc::ENOSPC)
}
