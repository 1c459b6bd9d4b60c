//! What a described video device is good for.

use serde::Serialize;

use super::described::{Class, Device, Mode};
use crate::frame::{Encoding, PixelFormat};

/// The kernel cuts a device's name off at this length.
const MAX_NAME_BYTES: usize = 31;
/// The infrared sensors of laptops are no wider than this, and their colour cameras are.
const MAX_INFRARED_WIDTH: usize = 800;

/// In the order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Colour,
    /// It may have no signal, so a camera comes first.
    CaptureCard,
    /// An infrared sensor, or another camera with no colour.
    Monochrome,
    /// A virtual camera that a program writes to.
    Virtual,
    /// It may be a camera, but it cannot be opened.
    Unopened,
    /// A camera with no format that softlens reads.
    Unreadable,
    /// It gives no picture until libcamera, or the user, has set up the hardware before it.
    RawSensor,
    /// A virtual camera that nobody writes to, or that cannot be opened.
    IdleVirtual,
    /// Metadata, a codec, an output and so on.
    NotACamera,
}

impl Kind {
    /// `neighbours` are the machine's nodes, and may include `device`.
    pub fn of(device: &Device, neighbours: &[Device]) -> Self {
        match device.class {
            Class::Virtual => Self::Virtual,
            Class::IdleVirtual => Self::IdleVirtual,
            Class::RawSensor => Self::RawSensor,
            Class::NotACamera => Self::NotACamera,
            Class::Camera | Class::CaptureCard if device.details.is_err() => Self::Unopened,
            Class::Camera | Class::CaptureCard if device.modes().is_empty() => Self::Unreadable,
            Class::CaptureCard => Self::CaptureCard,
            Class::Camera if is_monochrome(device, neighbours) => Self::Monochrome,
            Class::Camera => Self::Colour,
        }
    }

    /// Whether it is, or may be, a real camera that softlens can drive by itself.
    pub fn is_real_camera(self) -> bool {
        matches!(
            self,
            Self::Colour | Self::CaptureCard | Self::Monochrome | Self::Unopened | Self::Unreadable
        )
    }
}

pub fn is_cut_off(name: &str) -> bool {
    name.len() >= MAX_NAME_BYTES
}

/// As in "Integrated IR Camera", and in "Integrated Camera: Integrated I", which has lost its end.
pub fn is_named_infrared(device: &Device) -> bool {
    let name = device.name().to_lowercase();
    let says_so = name
        .split(|letter: char| !letter.is_alphanumeric())
        .any(|word| word == "ir" || word == "infrared");
    says_so || (is_cut_off(&name) && (name.ends_with(" i") || name.ends_with("_i")))
}

pub fn is_gray(mode: &Mode) -> bool {
    mode.encoding == Encoding::Raw(PixelFormat::Gray)
}

fn has_large_colour_mode(device: &Device) -> bool {
    device
        .modes()
        .iter()
        .any(|mode| !is_gray(mode) && mode.size.width > MAX_INFRARED_WIDTH)
}

/// Many infrared sensors list a colour format, and fill it with gray. They give themselves away by a better
/// camera in the same USB device, or by a small size together with their name or a square mode.
fn is_monochrome(device: &Device, neighbours: &[Device]) -> bool {
    let modes = device.modes();
    let is_small = !has_large_colour_mode(device);
    let offers_gray = |device: &Device| device.modes().iter().any(is_gray);
    let is_better_sibling = |other: &Device| {
        in_one_usb_device(device, other)
            && has_large_colour_mode(other)
            && (is_small || (offers_gray(device) && !offers_gray(other)))
    };
    if modes.iter().all(is_gray) || neighbours.iter().any(is_better_sibling) {
        return true;
    }
    let has_square_mode = modes.iter().any(|mode| mode.size.width == mode.size.height);
    let compresses = modes.iter().any(|mode| mode.encoding == Encoding::Mjpeg);
    is_small && (is_named_infrared(device) || (has_square_mode && !compresses))
}

fn in_one_usb_device(one: &Device, other: &Device) -> bool {
    let (Ok(one), Ok(other)) = (&one.details, &other.details) else {
        return false;
    };
    one.identity.bus.starts_with("usb-") && one.identity.bus == other.identity.bus
}
