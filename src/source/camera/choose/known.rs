//! Knowing a camera again after it has been unplugged, whatever its number is then.

use super::{Kind, check_readable};
use crate::error::Error;
use crate::source::camera::described::{Details, Device, Failure};

pub struct Known {
    camera: Details,
    /// By its own description alone, since its neighbours may come back later than it does.
    kind: Kind,
    /// The other nodes of that name: twins in other sockets, and the infrared sensor in the same device.
    namesakes: Vec<Details>,
}

impl Known {
    /// `None` if the camera could not be opened.
    pub fn of(device: &Device, devices: &[Device]) -> Option<Self> {
        let others = devices
            .iter()
            .filter(|other| other.path != device.path && other.name() == device.name());
        Some(Self {
            camera: device.details.clone().ok()?,
            kind: Kind::of(device, &[]),
            namesakes: others
                .filter_map(|other| other.details.clone().ok())
                .collect(),
        })
    }

    /// In its old socket, or else in another. No other camera stands in for it.
    pub fn find<'a>(&self, devices: &'a [Device]) -> Result<&'a Device, Failure> {
        let name = &self.camera.identity.name;
        let named = || devices.iter().filter(|device| device.name() == name);
        let has_moved = |device: &&Device| {
            !device
                .details
                .as_ref()
                .is_ok_and(|details| details.identity == self.camera.identity)
        };
        if let Some(found) = named()
            .filter(|device| self.may_be(device))
            .min_by_key(has_moved)
        {
            return Ok(found);
        }
        // If it is back but locked, that is what the user needs to hear.
        for unopened in named().filter(|device| device.details.is_err()) {
            check_readable(unopened)?;
        }
        Err(Error::new(format!("{name} is not there"))
            .remedy("plug it in again")
            .into())
    }

    fn may_be(&self, device: &Device) -> bool {
        let Ok(candidate) = &device.details else {
            return false;
        };
        let is_namesake = |other: &Details| {
            let has_its_socket =
                candidate.identity == other.identity && other.identity != self.camera.identity;
            let has_its_modes = candidate.modes == other.modes && other.modes != self.camera.modes;
            has_its_socket || has_its_modes
        };
        Kind::of(device, &[]) == self.kind && !self.namesakes.iter().any(is_namesake)
    }
}
