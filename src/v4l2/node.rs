//! An open /dev/video node, and what it is for.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::ioctl::{Plain, ioctl};
use super::{failure, sysfs};
use crate::error::Error;
use crate::source::camera::described::{Failure, Identity};

pub(super) const CAPTURE: u32 = v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE;
pub(super) const CAPTURE_MULTI_PLANAR: u32 = v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;

/// What a node is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Camera,
    /// A v4l2loopback device. With `exclusive_caps` it is readable while a program writes to it, and
    /// writable while none does. Without that option it is always both.
    Loopback {
        readable: bool,
        writable: bool,
    },
    /// Metadata, a codec, an output and so on.
    Other,
}

impl Role {
    pub(super) fn of(driver: &str, capabilities: u32) -> Self {
        let has = |flags: u32| capabilities & flags != 0;
        let readable = has(V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE);
        let writable = has(V4L2_CAP_VIDEO_OUTPUT | V4L2_CAP_VIDEO_OUTPUT_MPLANE);
        let converts = has(V4L2_CAP_VIDEO_M2M | V4L2_CAP_VIDEO_M2M_MPLANE);
        if driver == "v4l2 loopback" {
            Self::Loopback { readable, writable }
        } else if readable && !writable && !converts && !has(V4L2_CAP_TOUCH) {
            Self::Camera
        } else {
            Self::Other
        }
    }
}

pub struct Node {
    pub path: PathBuf,
    pub role: Role,
    pub identity: Identity,
    pub(super) driver: String,
    /// The `V4L2_CAP_*` flags of this node alone.
    pub(super) capabilities: u32,
    pub(super) file: File,
}

pub(super) fn text_before_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

impl Node {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let opened = OpenOptions::new()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path);
        let file = opened.map_err(|error| failure::of_opening(path, error))?;
        // SAFETY: QUERYCAP takes this struct, which has no pointer.
        let answer = unsafe { ioctl(&file, VIDIOC_QUERYCAP, v4l2_capability::zeroed()) };
        let about = answer.map_err(|_| {
            Error::new(format!("{} is not a video device", path.display()))
                .remedy("list them with: softlens devices")
        })?;
        let describes_node = about.capabilities & V4L2_CAP_DEVICE_CAPS != 0;
        let capabilities = if describes_node {
            about.device_caps
        } else {
            about.capabilities
        };
        let driver = text_before_nul(&about.driver);
        Ok(Self {
            path: fs::canonicalize(path).unwrap_or(path.into()),
            role: Role::of(&driver, capabilities),
            identity: Identity {
                name: text_before_nul(&about.card),
                bus: text_before_nul(&about.bus_info),
            },
            driver,
            capabilities,
            file,
        })
    }

    /// Whether it captures only through the multi-planar interface.
    pub fn is_multi_planar(&self) -> bool {
        let interfaces =
            self.capabilities & (V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE);
        interfaces == V4L2_CAP_VIDEO_CAPTURE_MPLANE
    }

    /// The buffer type that requests about capture must name.
    pub(super) fn capture_type(&self) -> u32 {
        if self.is_multi_planar() {
            CAPTURE_MULTI_PLANAR
        } else {
            CAPTURE
        }
    }

    /// The N of /dev/videoN.
    pub fn number(&self) -> Option<u32> {
        sysfs::number(&self.path)
    }

    /// `action` completes "cannot ...", and is followed by the node's path.
    pub(super) fn failure(&self, action: &str, error: io::Error) -> Failure {
        failure::of(&self.path, action, error)
    }
}
