//! Cameras: which one is read, in which mode, through which driver, and what happens when it fails.

mod choose;
mod controls;
mod decode_check;
pub mod described;
mod drivers;
mod finder;
mod handle;
mod hardware;
mod health;
mod kind;
mod modes;
mod offer;
mod session;
mod steady;
mod unpack;

use std::sync::Arc;
use std::time::Duration;

pub use choose::{Selector, choose, machine_has_one};
pub use controls::ControlValues;
pub use drivers::Driver;
pub use finder::Located;
pub use handle::Handle;
pub use kind::Kind;
pub use offer::{Offer, offers};
pub use steady::Trial;

use self::described::Device;
use self::hardware::RealHardware;
use self::steady::Steady;
use super::{Source, Wanted};
use crate::error::Result;

/// How long one attempt waits for a frame, and so how soon a stop is noticed.
const FRAME_TIMEOUT: Duration = Duration::from_millis(100);

/// For a camera that nothing else steers.
fn handle_of(selector: &Selector, wanted: &Wanted) -> Arc<Handle> {
    Handle::new(selector, wanted.driver, |_| {})
}

pub fn open(selector: &Selector, wanted: &Wanted) -> Result<Box<dyn Source>> {
    open_handle(handle_of(selector, wanted), wanted)
}

pub fn open_handle(handle: Arc<Handle>, wanted: &Wanted) -> Result<Box<dyn Source>> {
    let steady = Steady::open(RealHardware::new(handle, wanted), wanted)?;
    Ok(Box::new(steady))
}

/// Every video device that a driver has, virtual cameras included.
pub fn all_devices(driver: Driver) -> Vec<Device> {
    let driver = driver.load();
    let listed = driver.list().unwrap_or_default();
    listed
        .iter()
        .map(|listed| driver.identify(&listed.path))
        .collect()
}

/// Switches the camera on until it gives one good frame.
pub fn try_out(selector: &Selector, wanted: &Wanted) -> Result<Trial> {
    Steady::try_out(
        RealHardware::new(handle_of(selector, wanted), wanted),
        wanted,
    )
}
