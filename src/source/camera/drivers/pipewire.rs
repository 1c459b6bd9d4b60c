//! Cameras through PipeWire, which reaches libcamera and lets programs share a camera.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::v4l2::V4l2;
use super::{Buffers, CameraDriver, OpenCamera};
use crate::error::Error;
use crate::frame::{Rate, Size};
use crate::pipewire::{self, CameraNode, Reader};
use crate::source::Next;
use crate::source::camera::FRAME_TIMEOUT;
use crate::source::camera::described::{
    Class, Control, Delivery, Details, Device, Failure, Identity, Listed, Mode,
};

#[derive(Default)]
pub struct PipeWire {
    /// As `list` last found them. Asking the server again for each would take a connection each time.
    nodes: Mutex<Vec<CameraNode>>,
}

fn path_of(node: &CameraNode) -> PathBuf {
    format!("{}{}", pipewire::PREFIX, node.name).into()
}

fn is_ours(node: &CameraNode) -> bool {
    node.is_ours
        || node
            .device
            .as_ref()
            .is_some_and(|device| V4l2.is_our_output(device))
}

impl PipeWire {
    /// `path` is one that `list` gave, or that of the V4L2 device behind a node.
    fn node(&self, path: &Path) -> Result<CameraNode, Failure> {
        if self.nodes.lock().is_empty() {
            self.list()?;
        }
        let nodes = self.nodes.lock();
        let named = nodes
            .iter()
            .filter(|node| path_of(node) == path || node.device.as_deref() == Some(path));
        // A stream can name its camera only by name, so one that shares a name with our own is out of reach.
        let node = named.max_by_key(|node| is_ours(node));
        let missing = || Error::new(format!("PipeWire has no camera {}", path.display()));
        Ok(node.cloned().ok_or_else(missing)?)
    }
}

impl CameraDriver for PipeWire {
    fn list(&self) -> Result<Vec<Listed>, Failure> {
        let nodes = pipewire::cameras()?;
        let listed = |node: &CameraNode| Listed {
            path: path_of(node),
            is_virtual: node.is_virtual,
        };
        let listing = nodes.iter().map(listed).collect();
        *self.nodes.lock() = nodes;
        Ok(listing)
    }

    fn is_our_output(&self, path: &Path) -> bool {
        self.node(path).is_ok_and(|node| is_ours(&node))
    }

    fn identify(&self, path: &Path) -> Device {
        let node = self.node(path);
        let is_virtual = node.as_ref().is_ok_and(|node| node.is_virtual);
        Device {
            path: path.into(),
            listed_name: node
                .as_ref()
                .map(|node| node.name.clone())
                .unwrap_or_default(),
            class: if is_virtual {
                Class::Virtual
            } else {
                Class::Camera
            },
            details: node.map(|node| Details {
                modes: node.modes(Size::DEFAULT, Rate::DEFAULT),
                identity: Identity {
                    name: node.description,
                    bus: node.bus.unwrap_or(node.name),
                },
            }),
        }
    }

    fn modes(&self, path: &Path, size: Option<Size>, rate: Rate) -> Result<Vec<Mode>, Failure> {
        Ok(self.node(path)?.modes(size.unwrap_or(Size::DEFAULT), rate))
    }

    fn open(&self, path: &Path, mode: Mode) -> Result<OpenCamera, Failure> {
        let node = self.node(path)?;
        let reader = Reader::open(&node.name, mode).map_err(|error| error.about(path.display()))?;
        Ok(OpenCamera {
            format: reader.format.clone(),
            rate: mode.rate,
            buffers: Box::new(reader),
        })
    }

    /// PipeWire passes on only a few controls, so they are taken from the device behind the node.
    fn controls(&self, path: &Path) -> Result<Vec<Control>, Failure> {
        match self.node(path)?.device {
            Some(device) => V4l2.controls(&device),
            None => Ok(Vec::new()),
        }
    }

    fn set_control(&self, path: &Path, control: &Control, value: i64) -> Result<(), Failure> {
        V4l2.set_control(&self.node(path)?.device.unwrap_or_default(), control, value)
    }
}

impl Buffers for Reader {
    fn next(&mut self, take: &mut dyn FnMut(Delivery) -> Next) -> Result<Option<Next>, Failure> {
        Ok(Reader::next(self, FRAME_TIMEOUT, take)?)
    }
}
