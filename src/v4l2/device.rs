//! A video node as plain data, so that cameras can be chosen, and the choice tested, without hardware.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Failure, Identity, Mode, Node, Role, sysfs};
use crate::frame::Rate;

/// `V4L2_CAP_IO_MC`, which headers before Linux 5.8 lack.
const SET_UP_BY_MEDIA_CONTROLLER: u32 = 0x2000_0000;

#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub path: PathBuf,
    pub sysfs: Sysfs,
    /// What the driver says, or why the node could not be opened.
    pub details: Result<Details, Failure>,
}

/// What anyone may read, even of a node that cannot be opened.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sysfs {
    pub name: String,
    pub driver: String,
    pub is_loopback: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Details {
    pub identity: Identity,
    pub driver: String,
    /// The node's `V4L2_CAP_*` flags.
    pub capabilities: u32,
    /// Its input is a television or HDMI signal.
    pub is_capture_card: bool,
    pub modes: Vec<Mode>,
}

impl Device {
    /// Opens the node for a moment. This does not switch a camera on.
    pub fn describe(path: &Path) -> Self {
        let details = Node::open(path).map(|node| Details {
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

    pub fn name(&self) -> &str {
        self.details
            .as_ref()
            .map_or(&self.sysfs.name, |details| &details.identity.name)
    }

    pub fn modes(&self) -> &[Mode] {
        self.details.as_ref().map_or(&[], |details| &details.modes)
    }
}

impl Details {
    pub fn role(&self) -> Role {
        Role::of(&self.driver, self.capabilities)
    }

    /// Whether it gives frames only after a program has linked the parts of the hardware that feed it.
    pub fn needs_media_controller(&self) -> bool {
        self.capabilities & SET_UP_BY_MEDIA_CONTROLLER != 0
    }
}
