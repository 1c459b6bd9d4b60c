//! A video device as its driver describes it.

use std::fmt;
use std::path::PathBuf;

use super::Failure;
use crate::frame::{Encoding, Rate, Size};

/// What is known of a device without opening it.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// The driver's address for it. It need not name a file.
    pub path: PathBuf,
    pub is_virtual: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub path: PathBuf,
    /// The name that anyone may read, even if the device cannot be opened.
    pub listed_name: String,
    pub class: Class,
    /// What the device says of itself, or why it could not be opened.
    pub details: Result<Details, Failure>,
}

/// What sort of device the driver takes it for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Camera,
    /// Its input is a television or HDMI signal.
    CaptureCard,
    /// A virtual camera that a program writes to.
    Virtual,
    /// A virtual camera that nobody writes to, or that cannot be opened.
    IdleVirtual,
    /// It gives no picture until the hardware before it has been set up.
    RawSensor,
    /// Metadata, a codec, an output and so on.
    NotACamera,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Details {
    pub identity: Identity,
    pub modes: Vec<Mode>,
}

/// What stays the same when a camera is plugged in again under another number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    /// Where it is plugged in. The sensors of one USB device share a text that starts with "usb-".
    pub bus: String,
}

/// One way that a camera can deliver frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub encoding: Encoding,
    pub size: Size,
    pub rate: Rate,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} at {} fps", self.size, self.encoding, self.rate)
    }
}

impl Device {
    pub fn name(&self) -> &str {
        match &self.details {
            Ok(details) => &details.identity.name,
            Err(_) => &self.listed_name,
        }
    }

    /// One that cannot be opened is known only by its name.
    pub fn identity(&self) -> Identity {
        match &self.details {
            Ok(details) => details.identity.clone(),
            Err(_) => Identity {
                name: self.listed_name.clone(),
                bus: String::new(),
            },
        }
    }

    pub fn modes(&self) -> &[Mode] {
        match &self.details {
            Ok(details) => &details.modes,
            Err(_) => &[],
        }
    }
}
