//! A driver's errors in the user's words, sorted by what can be done about them.

use std::io;
use std::path::Path;

use super::holders;
use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Another program is using the device.
    Busy,
    /// The USB bus has no room for the stream. A lighter mode may fit.
    NoBandwidth,
    Other,
}

/// An error whose cause the caller may act on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: Cause,
    pub error: Error,
}

impl Failure {
    /// `action` completes "cannot ...", and is followed by the node's path.
    pub fn of(path: &Path, action: &str, error: io::Error) -> Self {
        let shown = path.display();
        match error.raw_os_error() {
            Some(libc::EBUSY) => Self::busy(path),
            // For video nodes the kernel gives "no space left on device" this meaning.
            Some(libc::ENOSPC) => Self {
                cause: Cause::NoBandwidth,
                error: Error::new(format!("there is not enough USB bandwidth for {shown}")).remedy(
                    "plug it into another port, not through a hub, or stop other USB cameras and microphones",
                ),
            },
            Some(libc::ENODEV) => {
                Error::new(format!("{shown} was unplugged")).remedy("plug it in again").into()
            }
            _ => Error::io(format_args!("{action} {shown}"), error).into(),
        }
    }

    pub fn of_opening(path: &Path, error: io::Error) -> Self {
        let shown = path.display();
        match error.kind() {
            io::ErrorKind::NotFound => Error::new(format!("there is no {shown}"))
                .remedy("plug it in, or choose another: softlens devices")
                .into(),
            io::ErrorKind::PermissionDenied => Error::new(format!("no permission to open {shown}"))
                .remedy("join the video group, then log in again: sudo usermod -aG video $USER")
                .into(),
            _ => Self::of(path, "open", error),
        }
    }

    pub(super) fn busy(path: &Path) -> Self {
        let holders = holders::names(path);
        let user = if holders.is_empty() {
            "another program".into()
        } else {
            holders.join(", ")
        };
        let error = Error::new(format!("{} is in use by {user}", path.display()))
            .remedy("close it there, or choose another camera: softlens devices");
        Self {
            cause: Cause::Busy,
            error,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            cause: Cause::Other,
            error,
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}
