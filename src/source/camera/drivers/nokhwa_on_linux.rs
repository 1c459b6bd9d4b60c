//! nokhwa's frames, from a camera that V4L2 has described and set up.
//!
//! On Linux nokhwa alone is not enough. To list a device's modes it sets its format, which disturbs whoever uses
//! it. It cannot tell a virtual camera or a raw sensor from a webcam, sees no gray or UYVY modes, and reports
//! neither strides nor colour tags.

use std::path::Path;

use super::nokhwa::{self, Prepared, unsupported};
use super::v4l2::V4l2;
use super::{CameraDriver, OpenCamera};
use crate::frame::{Rate, Size};
use crate::source::camera::described::{Control, Device, Failure, Listed, Mode, Scan};
use crate::v4l2::Node;

pub struct NokhwaOnLinux;

impl CameraDriver for NokhwaOnLinux {
    fn list(&self) -> Result<Vec<Listed>, Failure> {
        V4l2.list()
    }

    fn is_our_output(&self, path: &Path) -> bool {
        V4l2.is_our_output(path)
    }

    fn identify(&self, path: &Path) -> Device {
        V4l2.identify(path)
    }

    fn modes(&self, path: &Path, size: Option<Size>, rate: Rate) -> Result<Vec<Mode>, Failure> {
        V4l2.modes(path, size, rate)
    }

    fn open(&self, path: &Path, mode: Mode) -> Result<OpenCamera, Failure> {
        let node = Node::open(path)?;
        nokhwa::start(path, move || prepare(node, mode))
    }

    fn controls(&self, path: &Path) -> Result<Vec<Control>, Failure> {
        V4l2.controls(path)
    }

    fn set_control(&self, path: &Path, control: &Control, value: i64) -> Result<(), Failure> {
        V4l2.set_control(path, control, value)
    }
}

/// A mode that nokhwa can ask for: `mode` itself if possible.
fn opening_mode(node: &Node, mode: Mode) -> Option<Mode> {
    let offered = node.modes(Some(mode.size), mode.rate);
    std::iter::once(mode)
        .chain(offered)
        .find(nokhwa::can_ask_for)
}

fn prepare(node: Node, mode: Mode) -> Result<Prepared, Failure> {
    let path = node.path.clone();
    if node.is_multi_planar() {
        return Err(unsupported(&path, "it is a multi-planar device"));
    }
    let opening = opening_mode(&node, mode)
        .ok_or_else(|| unsupported(&path, &format!("it has no name for {mode}")))?;
    // Setting the mode here names a busy camera's user, and leaves a format that nokhwa can read back.
    let (format, rate) = node.set_mode(opening)?;
    if let Scan::Alternate(_) = format.scan {
        return Err(unsupported(
            &path,
            "it sends the fields of a frame one by one",
        ));
    }
    let number = node.number().unwrap_or(u32::MAX);
    // UVC cameras obey only the descriptor that set their format, until it is closed.
    drop(node);

    let granted = Mode {
        encoding: opening.encoding,
        size: format.layout.size,
        rate,
    };
    let camera = nokhwa::open_in_mode(&path, number, granted)?;
    if opening == mode {
        return Ok(Prepared {
            camera,
            format,
            rate,
        });
    }
    // The mode belongs to the device, and nokhwa passes on whatever bytes come.
    let (format, rate) = Node::open(&path)?.set_mode(mode)?;
    Ok(Prepared {
        camera,
        format,
        rate,
    })
}
