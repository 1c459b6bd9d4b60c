//! What the kernel says of a video node, and what sort of device that makes it.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Node, Role, sysfs};
use crate::frame::Rate;
use crate::source::camera::described::{Class, Details, Device, Failure, Identity, Mode};

/// Drivers of hardware that passes on a bare sensor's data, which libcamera has to set up and develop. Newer
/// kernels mark most of them by a capability, but vendors' kernels do not, and a locked node tells nothing.
const RAW_SENSOR_DRIVERS: [&str; 8] = [
    "ipu3", "ipu6", "ipu7", "unicam", "rp1-cfe", "rkisp", "rkcif", "camss",
];
/// Drivers of hardware that only converts frames from memory. Some of its nodes claim to capture.
const CONVERTER_DRIVERS: [&str; 8] = [
    "bcm2835-isp",
    "bcm2835-codec",
    "pispbe",
    "rpivid",
    "rpi-hevc-dec",
    "hantro",
    "rkvdec",
    "rockchip-rga",
];
/// `V4L2_CAP_IO_MC`, which headers before Linux 5.8 lack. Such a node gives frames only after a program has
/// linked the parts of the hardware that feed it.
const SET_UP_BY_MEDIA_CONTROLLER: u32 = 0x2000_0000;

#[derive(Clone, Debug, PartialEq)]
pub struct NodeDescription {
    pub path: PathBuf,
    pub sysfs: Sysfs,
    /// What the driver says, or why the node could not be opened.
    pub details: Result<NodeDetails, Failure>,
}

/// What anyone may read, even of a node that cannot be opened.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sysfs {
    pub name: String,
    pub driver: String,
    pub is_loopback: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeDetails {
    pub identity: Identity,
    pub driver: String,
    /// The node's `V4L2_CAP_*` flags.
    pub capabilities: u32,
    /// Its input is a television or HDMI signal.
    pub is_capture_card: bool,
    pub modes: Vec<Mode>,
}

impl NodeDescription {
    /// Opens the node for a moment. This does not switch a camera on.
    pub fn of(path: &Path) -> Self {
        let details = Node::open(path).map(|node| NodeDetails {
            is_capture_card: node.is_capture_card(),
            modes: node.modes(None, Rate::DEFAULT),
            identity: node.identity,
            driver: node.driver,
            capabilities: node.capabilities,
        });
        let path = fs::canonicalize(path).unwrap_or(path.into());
        let sysfs = Sysfs {
            name: sysfs::attribute(&path, "name").unwrap_or_default(),
            driver: sysfs::driver(&path).unwrap_or_default(),
            is_loopback: sysfs::is_loopback(&path),
        };
        Self {
            path,
            sysfs,
            details,
        }
    }

    pub fn into_device(self) -> Device {
        let class = self.class();
        Device {
            path: self.path,
            listed_name: self.sysfs.name,
            class,
            details: self.details.map(|details| Details {
                identity: details.identity,
                modes: details.modes,
            }),
        }
    }

    fn class(&self) -> Class {
        let Ok(details) = &self.details else {
            return self.class_if_unopened();
        };
        match Role::of(&details.driver, details.capabilities) {
            Role::Loopback { readable: true, .. } => Class::Virtual,
            Role::Loopback { .. } => Class::IdleVirtual,
            Role::Other => Class::NotACamera,
            Role::Camera if self.has_driver_among(&CONVERTER_DRIVERS) => Class::NotACamera,
            Role::Camera if details.capabilities & SET_UP_BY_MEDIA_CONTROLLER != 0 => {
                Class::RawSensor
            }
            // With an HDMI bridge in place of a sensor, some raw sensor drivers work by themselves.
            Role::Camera if details.is_capture_card => Class::CaptureCard,
            Role::Camera if self.has_driver_among(&RAW_SENSOR_DRIVERS) => Class::RawSensor,
            Role::Camera => Class::Camera,
        }
    }

    fn class_if_unopened(&self) -> Class {
        if self.sysfs.is_loopback {
            Class::IdleVirtual
        } else if self.has_driver_among(&CONVERTER_DRIVERS) {
            Class::NotACamera
        } else if self.has_driver_among(&RAW_SENSOR_DRIVERS) {
            Class::RawSensor
        } else {
            Class::Camera
        }
    }

    fn has_driver_among(&self, drivers: &[&str]) -> bool {
        // The name of a USB camera is its maker's to choose, and may hold anything.
        if self.sysfs.driver == "uvcvideo" {
            return false;
        }
        let stated = self.details.as_ref().map_or("", |details| &details.driver);
        // These drivers put their own name in their nodes' names too.
        let names = [stated, &self.sysfs.driver, &self.sysfs.name]
            .join(" ")
            .to_lowercase();
        drivers.iter().any(|driver| names.contains(driver))
    }
}
