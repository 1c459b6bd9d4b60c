//! Which of the machine's video nodes is the camera. Only `survey` looks at the machine.

mod known;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;

pub use known::Known;

use super::described::{Class, Device, Failure};
use super::drivers::{CameraDriver, Driver};
use super::kind::{self, Kind};
use crate::error::Error;

const LIST_THEM: &str = "list the cameras with: softlens devices";
pub const READ_THROUGH_LIBCAMERA: &str = "softlens reads it through PipeWire and libcamera: \
    sudo apt-get install libspa-0.2-libcamera, then log in again";

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// The best real camera; of equals, the first.
    First,
    Path(PathBuf),
    /// Part of its name, in lower case.
    Name(String),
    /// PipeWire's default camera, or the one with that name in lower case.
    PipeWire(Option<String>),
}

/// As it is written after `-i`.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::First => f.write_str("camera"),
            Self::Path(path) => path.display().fmt(f),
            Self::Name(name) => write!(f, "camera:{name}"),
            Self::PipeWire(None) => f.write_str("pipewire"),
            Self::PipeWire(Some(name)) => write!(f, "{}{name}", crate::pipewire::PREFIX),
        }
    }
}

/// Describes the nodes that `selector` could mean, now or after a replug. The one that a path names comes
/// first. Virtual cameras are opened only if one may be meant, since their writers notice that.
pub fn survey(driver: &dyn CameraDriver, selector: &Selector) -> Result<Vec<Device>, Failure> {
    let mut devices = Vec::new();
    let mut may_be_virtual = matches!(selector, Selector::Name(_) | Selector::PipeWire(_));
    if let Selector::Path(path) = selector {
        if driver.is_our_output(path) {
            let error = Error::new(format!("{} is this program's own output", path.display()));
            return Err(error.remedy(LIST_THEM).into());
        }
        let named = driver.identify(path);
        may_be_virtual = matches!(named.class, Class::Virtual | Class::IdleVirtual);
        devices.push(named);
    }
    for listed in driver.list()? {
        let is_described = devices.iter().any(|device| device.path == listed.path);
        let may_be_meant = may_be_virtual || !listed.is_virtual;
        if !is_described && may_be_meant && !driver.is_our_output(&listed.path) {
            devices.push(driver.identify(&listed.path));
        }
    }
    Ok(devices)
}

pub fn machine_has_one() -> bool {
    let has_one = |driver: Driver| {
        survey(&*driver.load(), &Selector::First).is_ok_and(|devices| has_camera(&devices))
    };
    has_one(Driver::Auto) || has_one(Driver::Pipewire)
}

fn has_camera(devices: &[Device]) -> bool {
    devices
        .iter()
        .any(|device| Kind::of(device, devices).is_real_camera())
}

/// The node to read, of those that `survey` gave for the same selector.
pub fn choose<'a>(selector: &Selector, devices: &'a [Device]) -> Result<&'a Device, Failure> {
    let chosen = match selector {
        Selector::First => best(devices, |device| Kind::of(device, devices).is_real_camera())
            .ok_or_else(|| no_camera(devices))?,
        Selector::Name(name) => best(devices, |device| answers_to(device, name))
            .ok_or_else(|| Error::new(format!("no camera is named '{name}'")).remedy(LIST_THEM))?,
        // PipeWire lists its default first, and that is the user's choice, unless it is some program's output.
        Selector::PipeWire(None) => devices
            .iter()
            .filter(|device| !device.modes().is_empty())
            .min_by_key(|device| device.class == Class::Virtual)
            .ok_or_else(|| Error::new("PipeWire has no camera").remedy(LIST_THEM))?,
        Selector::PipeWire(Some(name)) => best(devices, |device| names_of(device).contains(name))
            .or_else(|| best(devices, |device| answers_to(device, name)))
            .ok_or_else(|| {
                Error::new(format!("PipeWire has no camera named '{name}'")).remedy(LIST_THEM)
            })?,
        Selector::Path(_) => devices.first().ok_or_else(|| no_camera(devices))?,
    };
    check_readable(chosen)?;
    Ok(chosen)
}

fn best(devices: &[Device], is_candidate: impl Fn(&Device) -> bool) -> Option<&Device> {
    let rank = |device: &&Device| {
        let kind = Kind::of(device, devices);
        // A gray camera that someone plugged in beats the laptop's own infrared sensor.
        (
            kind,
            kind != Kind::Colour && kind::is_named_infrared(device),
        )
    };
    devices
        .iter()
        .filter(|device| is_candidate(device))
        .min_by_key(rank)
}

fn names_of(device: &Device) -> [String; 2] {
    [device.name(), &device.listed_name].map(str::to_lowercase)
}

/// The user may give in full a name that the kernel has cut off.
fn answers_to(device: &Device, wanted: &str) -> bool {
    names_of(device)
        .iter()
        .any(|name| name.contains(wanted) || (kind::is_cut_off(name) && wanted.starts_with(name)))
}

fn no_camera(devices: &[Device]) -> Error {
    match devices
        .iter()
        .find(|device| Kind::of(device, devices) == Kind::RawSensor)
    {
        Some(device) => raw_sensor(device).about("there is no camera that softlens can drive"),
        None => Error::new("there is no camera").remedy("plug one in, or try: -i pattern"),
    }
}

fn raw_sensor(device: &Device) -> Error {
    Error::new(format!(
        "{} ({}) gives only a sensor's raw data",
        device.path.display(),
        device.name()
    ))
    .remedy(READ_THROUGH_LIBCAMERA)
}

/// A raw sensor's node passes if it opens: a user who names one may have set its hardware up.
fn check_readable(device: &Device) -> Result<(), Failure> {
    let reason = match (Kind::of(device, &[]), &device.details) {
        // Systems lock these nodes on purpose, and opening them would not help.
        (Kind::RawSensor, Err(_)) => return Err(raw_sensor(device).into()),
        (_, Err(failure)) => return Err(failure.clone()),
        (Kind::IdleVirtual, _) => "is a virtual camera that no program is writing to",
        (Kind::NotACamera, _) => "does not capture video; it is a metadata, codec or output node",
        (Kind::Unreadable, _) => "does not offer any format that softlens reads",
        _ => return Ok(()),
    };
    Err(Error::new(format!("{} {reason}", device.path.display()))
        .remedy(LIST_THEM)
        .into())
}
