//! Cameras through our own V4L2 code, with the kernel's timestamps and error flags.

use std::path::{Path, PathBuf};

use super::{Buffers, CameraDriver, OpenCamera};
use crate::frame::{Rate, Size};
use crate::source::Next;
use crate::source::camera::FRAME_TIMEOUT;
use crate::source::camera::described::{Control, Delivery, Device, Failure, Listed, Mode};
use crate::v4l2::{self, Capture, Node, NodeDescription};

pub struct V4l2;

impl CameraDriver for V4l2 {
    fn list(&self) -> Result<Vec<Listed>, Failure> {
        let listed = |path: PathBuf| Listed {
            is_virtual: v4l2::is_loopback(&path),
            path,
        };
        Ok(v4l2::node_paths().into_iter().map(listed).collect())
    }

    fn is_our_output(&self, path: &Path) -> bool {
        v4l2::is_our_output(&path.canonicalize().unwrap_or_default())
    }

    fn identify(&self, path: &Path) -> Device {
        NodeDescription::of(path).into_device()
    }

    fn modes(&self, path: &Path, size: Option<Size>, rate: Rate) -> Result<Vec<Mode>, Failure> {
        Ok(Node::open(path)?.modes(size, rate))
    }

    fn open(&self, path: &Path, mode: Mode) -> Result<OpenCamera, Failure> {
        let node = Node::open(path)?;
        let (format, rate) = node.set_mode(mode)?;
        let buffers = Box::new(Capture::start(node)?);
        Ok(OpenCamera {
            buffers,
            format,
            rate,
        })
    }

    fn controls(&self, path: &Path) -> Result<Vec<Control>, Failure> {
        Ok(Node::open(path)?.controls())
    }

    fn set_control(&self, path: &Path, control: &Control, value: i64) -> Result<(), Failure> {
        Node::open(path)?.set_control(control, value)
    }
}

impl Buffers for Capture {
    fn next(&mut self, take: &mut dyn FnMut(Delivery) -> Next) -> Result<Option<Next>, Failure> {
        Capture::next(self, FRAME_TIMEOUT, take)
    }
}
