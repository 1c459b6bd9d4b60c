//! Capture through nokhwa. It blocks for ever on a stalled camera, so it lives on a thread of its own.

use std::{thread, time::Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use nokhwa::utils::{CameraFormat, CameraIndex, FrameFormat, RequestedFormat, RequestedFormatType};
use nokhwa::{Camera, NokhwaError};

use super::{PATIENCE, Streaming};
use crate::error::{Error, Result};
use crate::frame::{Encoding, PixelFormat, Rate};
use crate::source::Next;
use crate::source::packet::{Packet, Packets};
use crate::v4l2::{Dequeued, Format, Mode, Node};

/// The formats that nokhwa can name on Linux. Its gray has a code that no driver uses.
const NAMED: [(Encoding, FrameFormat); 5] = [
    (Encoding::Mjpeg, FrameFormat::MJPEG),
    (Encoding::Raw(PixelFormat::Yuyv422), FrameFormat::YUYV),
    (Encoding::Raw(PixelFormat::Nv12), FrameFormat::NV12),
    (Encoding::Raw(PixelFormat::Rgb24), FrameFormat::RAWRGB),
    (Encoding::Raw(PixelFormat::Bgr24), FrameFormat::RAWBGR),
];

pub struct Nokhwa(Receiver<Result<(Packet, Instant)>>);

pub fn start(node: Node, mode: Mode) -> Result<(Nokhwa, Format, Rate)> {
    let (report, started) = bounded(1);
    let (sender, frames) = bounded(1);
    let path = node.path.clone();
    thread::spawn(move || match open(node, mode) {
        Ok((camera, answer)) => {
            let _ = report.send(Ok(answer));
            stream(camera, &sender, &path);
        }
        Err(error) => drop(report.send(Err(error))),
    });
    let (format, rate) = started.recv().map_err(|_| ended())??;
    Ok((Nokhwa(frames), format, rate))
}

fn ended() -> Error {
    Error::new("nokhwa stopped").remedy("try --camera-driver v4l2")
}

fn open(node: Node, mode: Mode) -> Result<(Camera, (Format, Rate))> {
    // Setting the mode here names a busy camera's user, and leaves a format that nokhwa can read back.
    let named = |encoding| NAMED.iter().find(|(known, _)| *known == encoding).map(|pair| pair.1);
    let whole_rate = |mode: &Mode| mode.rate.fraction().1 == 1;
    let modes = node.modes(mode.size, mode.rate);
    let (opening, name) = [mode]
        .iter()
        .chain(&modes)
        .filter(|mode| whole_rate(mode))
        .find_map(|mode| Some((*mode, named(mode.encoding)?)))
        .ok_or_else(|| {
            Error::new(format!("nokhwa cannot open {} in {mode}", node.path.display()))
                .remedy("use --camera-driver v4l2")
        })?;
    let mut answer = node.set_mode(opening)?;
    let (path, index) = (node.path.clone(), CameraIndex::Index(node.number().unwrap_or(u32::MAX)));
    // UVC cameras obey only the descriptor that set their format, until it is closed.
    drop(node);

    let failure = |error: NokhwaError| {
        Error::new(format!("nokhwa cannot open {}: {error}", path.display()))
            .remedy("try --camera-driver v4l2")
    };
    let size = answer.0.layout.size;
    let exact = CameraFormat::new_from(size.width as u32, size.height as u32, name, answer.1.fraction().0);
    let mut camera =
        Camera::new(index, RequestedFormat::with_formats(RequestedFormatType::Exact(exact), &[name]))
            .map_err(failure)?;
    if opening != mode {
        // The mode belongs to the device, and nokhwa passes on whatever bytes come.
        answer = Node::open(&path)?.set_mode(mode)?;
    }
    camera.open_stream().map_err(failure)?;
    Ok((camera, answer))
}

/// Sends frames until the camera fails or nobody listens. Leaving releases the camera.
fn stream(mut camera: Camera, frames: &Sender<Result<(Packet, Instant)>>, path: &std::path::Path) {
    let packets = Packets::new();
    loop {
        let frame = camera
            .frame_raw()
            .map(|bytes| (Instant::now(), bytes))
            .map(|(read_at, bytes)| (packets.copy_of(&bytes), read_at));
        let failed = frame.is_err();
        if frames
            .send(frame.map_err(|error| Error::new(format!("cannot read from {}: {error}", path.display()))))
            .is_err()
            || failed
        {
            return;
        }
    }
}

impl Streaming for Nokhwa {
    fn next(&mut self, take: &dyn Fn(Dequeued) -> Next) -> Result<Option<Next>> {
        let (packet, read_at) = match self.0.recv_timeout(PATIENCE) {
            Ok(frame) => frame?,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(ended()),
        };
        Ok(Some(take(Dequeued { bytes: &packet, flagged: false, missed: 0, captured_at: Some(read_at) })))
    }
}
