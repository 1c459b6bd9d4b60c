//! A camera's errors, sorted by what can be done about them.

use std::path::Path;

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
    pub fn no_bandwidth(path: &Path) -> Self {
        let error = Error::new(format!(
            "there is not enough USB bandwidth for {}",
            path.display()
        ));
        Self {
            cause: Cause::NoBandwidth,
            error: error.remedy(
                "plug it into another port, not through a hub, or stop other USB cameras and microphones",
            ),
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
