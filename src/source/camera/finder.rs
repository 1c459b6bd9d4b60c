//! Finds the camera that the user means: by the selector at first, and from then on the same one again.

use std::path::PathBuf;
use std::sync::Arc;

use super::choose::{self, Known, Selector};
use super::described::{Device, Failure, Identity};
use super::drivers::{CameraDriver, Driver};
use super::kind::Kind;

/// A camera that is there now. Finding it does not switch it on.
#[derive(Clone)]
pub struct Located {
    pub(super) driver: Arc<dyn CameraDriver>,
    pub path: PathBuf,
    /// Its path and its own name, for messages.
    pub name: String,
    pub identity: Identity,
    pub kind: Kind,
    /// Where the driver's other cameras of the same name are plugged in.
    pub twins: Vec<String>,
}

impl Located {
    fn of(driver: &Arc<dyn CameraDriver>, device: &Device, devices: &[Device]) -> Self {
        let identity = device.identity();
        let identities = devices.iter().map(Device::identity);
        let twins =
            identities.filter(|other| other.name == identity.name && other.bus != identity.bus);
        Self {
            driver: driver.clone(),
            path: device.path.clone(),
            name: format!("{} ({})", device.path.display(), device.name()),
            kind: Kind::of(device, devices),
            twins: twins.map(|twin| twin.bus).collect(),
            identity,
        }
    }
}

pub struct Finder {
    selector: Selector,
    /// They are tried in order. Once a camera is known, only its driver is left.
    drivers: Vec<Arc<dyn CameraDriver>>,
    known: Option<Known>,
}

impl Finder {
    pub fn new(selector: &Selector, driver: Driver) -> Self {
        let pipewire = || Driver::Pipewire.load();
        match (selector, driver) {
            (Selector::PipeWire(_), _) => Self::with_drivers(selector, vec![pipewire()]),
            (Selector::First, Driver::Auto) => {
                Self::with_drivers(selector, vec![driver.load(), pipewire()])
            }
            _ => Self::with_drivers(selector, vec![driver.load()]),
        }
    }

    pub(super) fn with_drivers(selector: &Selector, drivers: Vec<Arc<dyn CameraDriver>>) -> Self {
        Self {
            selector: selector.clone(),
            drivers,
            known: None,
        }
    }

    /// If no driver has the camera, the error is the first one's.
    pub fn find(&mut self) -> Result<Located, Failure> {
        let mut first_failure = None;
        for driver in self.drivers.clone() {
            match self.find_through(&driver) {
                Ok(located) => return Ok(located),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        Err(first_failure.expect("there is a driver"))
    }

    fn find_through(&mut self, driver: &Arc<dyn CameraDriver>) -> Result<Located, Failure> {
        let devices = choose::survey(&**driver, &self.selector)?;
        if let Some(known) = &self.known {
            return Ok(Located::of(driver, known.find(&devices)?, &devices));
        }
        let device = choose::choose(&self.selector, &devices)?;
        self.known = Known::of(device, &devices);
        self.drivers = vec![driver.clone()];
        Ok(Located::of(driver, device, &devices))
    }
}
