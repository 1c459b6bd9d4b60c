//! Capture through nokhwa. It blocks for ever on a stalled camera, so it lives on a thread of its own.

use std::path::Path;
use std::time::Instant;
use std::{io, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use nokhwa::utils::{CameraFormat, CameraIndex, FrameFormat, RequestedFormat, RequestedFormatType};
use nokhwa::{Camera, NokhwaError};

use super::PATIENCE;
use super::session::Buffers;
use crate::error::Error;
use crate::frame::{Encoding, PixelFormat, Rate};
use crate::source::Next;
use crate::source::packet::{Packet, Packets};
use crate::v4l2::{Dequeued, Failure, Format, Mode, Node, Scan};

/// The formats that nokhwa can name on Linux. Its gray has a code that no driver uses.
const NAMED: [(Encoding, FrameFormat); 5] = [
    (Encoding::Mjpeg, FrameFormat::MJPEG),
    (Encoding::Raw(PixelFormat::Yuyv422), FrameFormat::YUYV),
    (Encoding::Raw(PixelFormat::Nv12), FrameFormat::NV12),
    (Encoding::Raw(PixelFormat::Rgb24), FrameFormat::RAWRGB),
    (Encoding::Raw(PixelFormat::Bgr24), FrameFormat::RAWBGR),
];

/// A frame's bytes, and when they were read.
type Delivery = Result<(Packet, Instant), Failure>;

pub struct Nokhwa(Receiver<Delivery>);

pub fn start(node: Node, mode: Mode) -> Result<(Nokhwa, Format, Rate), Failure> {
    let (report, started) = bounded(1);
    let (sender, frames) = bounded(1);
    let path = node.path.clone();
    thread::spawn(move || match open(node, mode) {
        Ok((camera, answer)) => {
            let _ = report.send(Ok(answer));
            stream(camera, &sender, &path);
        }
        Err(failure) => drop(report.send(Err(failure))),
    });
    let (format, rate) = started.recv().map_err(|_| ended())??;
    Ok((Nokhwa(frames), format, rate))
}

fn ended() -> Failure {
    Error::new("nokhwa stopped")
        .remedy("try --camera-driver v4l2")
        .into()
}

fn unsupported(path: &Path, reason: &str) -> Failure {
    let error = Error::new(format!("nokhwa cannot read {}: {reason}", path.display()));
    error.remedy("use --camera-driver v4l2").into()
}

/// nokhwa keeps only the text of the system's errors, so a lack of bandwidth has to be known by that.
fn failure(path: &Path, action: &str, error: NokhwaError) -> Failure {
    let no_bandwidth = io::Error::from_raw_os_error(libc::ENOSPC);
    if error.to_string().contains(&no_bandwidth.to_string()) {
        return Failure::of(path, action, no_bandwidth);
    }
    let error = Error::new(format!(
        "nokhwa cannot {action} {}: {error}",
        path.display()
    ));
    error.remedy("try --camera-driver v4l2").into()
}

/// A mode that nokhwa can ask for, with its name for the format: `mode` itself if possible.
fn opening_mode(node: &Node, mode: Mode) -> Option<(Mode, FrameFormat)> {
    let name = |encoding| {
        NAMED
            .iter()
            .find(|(known, _)| *known == encoding)
            .map(|&(_, name)| name)
    };
    let has_whole_rate = |mode: &Mode| mode.rate.fraction().1 == 1;
    let candidates = [mode]
        .into_iter()
        .chain(node.modes(Some(mode.size), mode.rate));
    candidates
        .filter(has_whole_rate)
        .find_map(|mode| Some((mode, name(mode.encoding)?)))
}

fn open(node: Node, mode: Mode) -> Result<(Camera, (Format, Rate)), Failure> {
    let path = node.path.clone();
    if node.is_multi_planar() {
        return Err(unsupported(&path, "it is a multi-planar device"));
    }
    let (opening, name) = opening_mode(&node, mode)
        .ok_or_else(|| unsupported(&path, &format!("it has no name for {mode}")))?;
    // Setting the mode here names a busy camera's user, and leaves a format that nokhwa can read back.
    let (format, rate) = node.set_mode(opening)?;
    if let Scan::Alternate(_) = format.scan {
        return Err(unsupported(
            &path,
            "it sends the fields of a frame one by one",
        ));
    }
    let index = CameraIndex::Index(node.number().unwrap_or(u32::MAX));
    // UVC cameras obey only the descriptor that set their format, until it is closed.
    drop(node);

    let size = format.layout.size;
    let exact = CameraFormat::new_from(
        size.width as u32,
        size.height as u32,
        name,
        rate.fraction().0,
    );
    let names = [name];
    let request = RequestedFormat::with_formats(RequestedFormatType::Exact(exact), &names);
    let mut camera = Camera::new(index, request).map_err(|error| failure(&path, "open", error))?;
    // The mode belongs to the device, and nokhwa passes on whatever bytes come.
    let answer = if opening == mode {
        (format, rate)
    } else {
        Node::open(&path)?.set_mode(mode)?
    };
    camera
        .open_stream()
        .map_err(|error| failure(&path, "open", error))?;
    Ok((camera, answer))
}

/// Sends frames until the camera fails or nobody listens. Leaving releases the camera.
fn stream(mut camera: Camera, frames: &Sender<Delivery>, path: &Path) {
    let packets = Packets::new();
    loop {
        let bytes = camera.frame_raw();
        let read_at = Instant::now();
        let delivery = match bytes {
            Ok(bytes) => Ok((packets.copy_of(&bytes), read_at)),
            Err(error) => Err(failure(path, "read from", error)),
        };
        let is_last = delivery.is_err();
        if frames.send(delivery).is_err() || is_last {
            return;
        }
    }
}

impl Buffers for Nokhwa {
    fn next(&mut self, take: &mut dyn FnMut(Dequeued) -> Next) -> Result<Option<Next>, Failure> {
        let (packet, read_at) = match self.0.recv_timeout(PATIENCE) {
            Ok(delivery) => delivery?,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(ended()),
        };
        let buffers = &[&*packet];
        Ok(Some(take(Dequeued {
            buffers,
            field: None,
            flagged: false,
            missed: 0,
            captured_at: Some(read_at),
        })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::v4l2::Cause;

    #[test]
    fn a_lack_of_bandwidth_is_known_by_its_text() {
        for (code, cause) in [
            (libc::ENOSPC, Cause::NoBandwidth),
            (libc::EIO, Cause::Other),
        ] {
            let error = NokhwaError::ReadFrameError(io::Error::from_raw_os_error(code).to_string());
            assert_eq!(
                failure("/dev/video0".as_ref(), "read from", error).cause,
                cause
            );
        }
    }
}
