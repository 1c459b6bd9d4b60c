//! A v4l2loopback device, which applications list as a camera.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use log::{info, warn};

use super::{Flow, Output, Request, Role, Setup, Sink};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, PixelFormat, Size};
use crate::v4l2::{self, LOAD_MODULE, Loopback, Node};

struct VirtualCamera {
    device: Arc<Loopback>,
    layout: Layout,
    /// Whether the driver may still hold a picture, which it would give to the next reader.
    holds_picture: bool,
    /// For frames whose samples do not lie end to end.
    packed: Vec<u8>,
}

fn first_free(setup: &Setup) -> Result<Loopback> {
    let is_candidate = |path: &Path| v4l2::is_loopback(path) && setup.camera.as_deref() != Some(path);
    let mut failure = None;
    for path in v4l2::node_paths().iter().filter(|path| is_candidate(path)) {
        match Loopback::claim(path) {
            Ok(device) => return Ok(device),
            Err(error) => failure = failure.or(Some(error.about("no virtual camera is free"))),
        }
    }
    Err(failure.unwrap_or_else(|| {
        Error::new("there is no virtual camera")
            .remedy(format!("make one with: sudo apt-get install v4l2loopback-dkms && {LOAD_MODULE}"))
    }))
}

/// No path means the first free device.
pub fn output(path: Option<&Path>, setup: &Setup) -> Result<Output> {
    let device = Arc::new(path.map_or_else(|| first_free(setup), Loopback::claim)?);
    let (node, format) = (device.node(), setup.format.unwrap_or(PixelFormat::Yuyv422));
    let name = node.path.display().to_string();
    if setup.camera.as_ref() == Some(&node.path) {
        return Err(Error::usage(format!("{name} is both the input and an output"))
            .remedy("read from another camera"));
    }

    let for_fit = device.clone();
    let fit = move |picture: Layout, rate| {
        // Browsers refuse odd sides, and take every pixel for square.
        let [width, height] = [picture.display_width(), picture.size.height]
            .map(|side| side.next_multiple_of(2).clamp(2, Size::MAX_SIDE));
        for_fit.set_format(Size { width, height }, format, rate)
    };
    let requests = setup.requests.clone();
    let open = move |layout: Layout, _, _: &_| -> Result<Box<dyn Sink>> {
        device.start()?;
        let mut camera = VirtualCamera { device, layout, holds_picture: true, packed: Vec::new() };
        camera.wipe()?;
        let node = camera.device.node();
        if Node::open(&node.path)
            .is_ok_and(|now| matches!(now.role, v4l2::Role::Loopback { writable: true, .. }))
        {
            warn!("browsers will not list {}\n  {}", node.path.display(), v4l2::reload_module());
        }
        camera.device.watch_readers(move |is_read| requests(Request::Read(is_read)))?;
        info!("virtual camera {} ({}): {layout}", node.path.display(), node.identity.name);
        Ok(Box::new(camera))
    };
    Ok(Output { name, role: Role::Stream, fit: Box::new(fit), open: Box::new(open) })
}

impl VirtualCamera {
    fn put(&mut self, frame: &Frame) -> Result<Flow> {
        let first = frame.pieces().next().filter(|piece| piece.len() == self.layout.frame_bytes());
        if first.is_none() {
            self.packed.clear();
            frame.pieces().for_each(|piece| self.packed.extend_from_slice(&piece));
        }
        self.device.write(first.as_deref().unwrap_or(&self.packed)).map(|()| Flow::Open)
    }

    /// Overwrites every frame that the driver keeps.
    fn wipe(&mut self) -> Result<()> {
        if std::mem::take(&mut self.holds_picture) {
            let blank = super::placeholder(self.layout);
            (0..self.device.buffers()).try_for_each(|_| self.put(&blank).map(drop))?;
        }
        Ok(())
    }
}

impl Sink for VirtualCamera {
    fn write(&mut self, frame: &Arc<Frame>, _: Duration) -> Result<Flow> {
        self.holds_picture = true;
        self.put(frame)
    }

    fn stand_by(&mut self, placeholder: &Arc<Frame>, _: Duration) -> Result<Flow> {
        self.wipe()?;
        self.put(placeholder)
    }

    fn finish(mut self: Box<Self>, _: bool) -> Result<()> {
        self.wipe()
    }
}
