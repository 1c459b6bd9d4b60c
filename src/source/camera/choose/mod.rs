//! Which of the machine's video nodes is the camera. Only `survey` looks at the machine.

mod known;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use known::Known;

use super::described::{Class, Device, Failure};
use super::drivers::{CameraDriver, Driver};
use super::kind::{self, Kind};
use crate::error::Error;

const LIST_THEM: &str = "list the cameras with: softlens devices";
pub const READ_THROUGH_LIBCAMERA: &str = "PipeWire and libcamera can drive it, and softlens can read their pipe: \
    gst-launch-1.0 -q libcamerasrc ! videoconvert ! y4menc ! fdsink | softlens -i -";

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// The best real camera; of equals, the first.
    First,
    Path(PathBuf),
    /// Part of its name, in lower case.
    Name(String),
}

/// Describes the nodes that `selector` could mean, now or after a replug. The one that a path names comes
/// first. Virtual cameras are opened only if one may be meant, since their writers notice that.
pub fn survey(driver: &dyn CameraDriver, selector: &Selector) -> Result<Vec<Device>, Failure> {
    let mut devices = Vec::new();
    let mut may_be_virtual = matches!(selector, Selector::Name(_));
    if let Selector::Path(path) = selector {
        if driver.is_our_output(path) {
            let error = Error::new(format!("{} is this program's own output", path.display()));
            return Err(error.remedy(LIST_THEM).into());
        }
        let named = driver.identify(path);
        may_be_virtual = matches!(named.class, Class::Virtual | Class::IdleVirtual);
        devices.push(named);
    }
    for listed in driver.list() {
        let is_described = devices.iter().any(|device| device.path == listed.path);
        let may_be_meant = may_be_virtual || !listed.is_virtual;
        if !is_described && may_be_meant && !driver.is_our_output(&listed.path) {
            devices.push(driver.identify(&listed.path));
        }
    }
    Ok(devices)
}

pub fn machine_has_one() -> bool {
    survey(&*Driver::Auto.load(), &Selector::First).is_ok_and(|devices| has_camera(&devices))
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

/// The user may give in full a name that the kernel has cut off.
fn answers_to(device: &Device, wanted: &str) -> bool {
    let names = [device.name(), &device.listed_name].map(str::to_lowercase);
    names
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
