//! The kernel's errors in the user's words.

use std::io;
use std::path::Path;

use super::holders;
use crate::error::Error;
use crate::source::camera::described::{Cause, Failure};

/// `action` completes "cannot ...", and is followed by the node's path.
pub fn of(path: &Path, action: &str, error: io::Error) -> Failure {
    let shown = path.display();
    match error.raw_os_error() {
        Some(libc::EBUSY) => busy(path),
        // For video nodes the kernel gives "no space left on device" this meaning.
        Some(libc::ENOSPC) => Failure::no_bandwidth(path),
        Some(libc::ENODEV) => Error::new(format!("{shown} was unplugged"))
            .remedy("plug it in again")
            .into(),
        _ => Error::io(format_args!("{action} {shown}"), error).into(),
    }
}

pub fn of_opening(path: &Path, error: io::Error) -> Failure {
    let shown = path.display();
    match error.kind() {
        io::ErrorKind::NotFound => Error::new(format!("there is no {shown}"))
            .remedy("plug it in, or choose another: softlens devices")
            .into(),
        io::ErrorKind::PermissionDenied => Error::new(format!("no permission to open {shown}"))
            .remedy("join the video group, then log in again: sudo usermod -aG video $USER")
            .into(),
        _ => of(path, "open", error),
    }
}

pub(super) fn busy(path: &Path) -> Failure {
    let holders = holders::names(path);
    let user = if holders.is_empty() {
        "another program".into()
    } else {
        holders.join(", ")
    };
    let remedy = if user.starts_with("pipewire ") {
        "share it with the program that reads it: -i pipewire"
    } else {
        "close it there, or choose another camera: softlens devices"
    };
    let error = Error::new(format!("{} is in use by {user}", path.display())).remedy(remedy);
    Failure {
        cause: Cause::Busy,
        error,
    }
}
