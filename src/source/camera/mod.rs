//! Cameras: which one is read, in which mode, through which driver, and what happens when it fails.

mod choose;
mod decode_check;
mod hardware;
mod health;
mod kind;
mod modes;
mod portable;
mod session;
mod steady;
mod unpack;

use std::time::Duration;

pub use choose::{Selector, choose, machine_has_one};
pub use kind::Kind;
pub use steady::Trial;

use self::hardware::RealHardware;
use self::steady::Steady;
use super::{Source, Wanted};
use crate::error::Result;

/// How long one attempt waits for a frame, and so how soon a stop is noticed.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Driver {
    /// v4l2
    #[default]
    Auto,
    /// The portable library
    Nokhwa,
    /// The kernel's interface, with its timestamps and error flags
    V4l2,
}

pub fn open(selector: &Selector, wanted: &Wanted) -> Result<Box<dyn Source>> {
    Ok(Box::new(Steady::open(
        RealHardware::new(selector, wanted),
        wanted,
    )?))
}

/// Switches the camera on until it gives one good frame.
pub fn try_out(selector: &Selector, wanted: &Wanted) -> Result<Trial> {
    Steady::try_out(RealHardware::new(selector, wanted), wanted)
}
