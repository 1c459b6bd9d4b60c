//! Cameras: which one is read, in which mode, through which driver, and what happens when it fails.

mod choose;
mod decode_check;
pub mod described;
mod drivers;
mod hardware;
mod health;
mod kind;
mod modes;
mod session;
mod steady;
mod unpack;

use std::time::Duration;

pub use choose::{Selector, choose, machine_has_one};
pub use drivers::Driver;
pub use kind::Kind;
pub use steady::Trial;

use self::described::Device;
use self::hardware::RealHardware;
use self::steady::Steady;
use super::{Source, Wanted};
use crate::error::Result;

/// How long one attempt waits for a frame, and so how soon a stop is noticed.
const FRAME_TIMEOUT: Duration = Duration::from_millis(100);

pub fn open(selector: &Selector, wanted: &Wanted) -> Result<Box<dyn Source>> {
    Ok(Box::new(Steady::open(
        RealHardware::new(wanted.driver.load(), selector, wanted),
        wanted,
    )?))
}

/// Every video device of the machine, virtual cameras included.
pub fn all_devices() -> Vec<Device> {
    let driver = Driver::Auto.load();
    driver
        .list()
        .iter()
        .map(|listed| driver.identify(&listed.path))
        .collect()
}

/// Switches the camera on until it gives one good frame.
pub fn try_out(selector: &Selector, wanted: &Wanted) -> Result<Trial> {
    Steady::try_out(
        RealHardware::new(wanted.driver.load(), selector, wanted),
        wanted,
    )
}
