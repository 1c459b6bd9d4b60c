//! The cameras that a user can choose from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::choose::{self, Selector};
use super::described::Device;
use super::drivers::Driver;
use super::kind::Kind;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// What names it after `-i`.
    pub input: String,
    pub name: String,
    pub path: PathBuf,
}

/// The real cameras that can be opened. One that PipeWire only passes on is listed once.
pub fn offers() -> Vec<Offer> {
    let direct = readable_cameras(Driver::Auto);
    let mut offers = Vec::new();
    for device in &direct {
        // A name still fits after the camera has been plugged in again, and a number may not.
        let by_name = Selector::Name(device.name().to_lowercase());
        let is_named_alone = choose::choose(&by_name, &direct)
            .is_ok_and(|chosen| chosen.path == device.path)
            && direct
                .iter()
                .filter(|other| other.name() == device.name())
                .count()
                == 1;
        let input = if is_named_alone {
            format!("camera:{}", device.name())
        } else {
            device.path.display().to_string()
        };
        offers.push(offer(device, input));
    }
    for device in readable_cameras(Driver::Pipewire) {
        if direct
            .iter()
            .all(|other| other.identity().bus != device.identity().bus)
        {
            offers.push(offer(&device, device.path.display().to_string()));
        }
    }
    offers
}

fn offer(device: &Device, input: String) -> Offer {
    Offer {
        input,
        name: device.name().into(),
        path: device.path.clone(),
    }
}

fn readable_cameras(driver: Driver) -> Vec<Device> {
    let devices = choose::survey(&*driver.load(), &Selector::First).unwrap_or_default();
    let is_readable = |device: &&Device| {
        Kind::of(device, &devices).is_real_camera() && !device.modes().is_empty()
    };
    devices.iter().filter(is_readable).cloned().collect()
}
