//! Capture through nokhwa. It blocks for ever on a stalled camera, so it lives on a thread of its own.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use nokhwa::utils::{
    ApiBackend, CameraFormat, CameraIndex, CameraInfo, FrameFormat, RequestedFormat,
    RequestedFormatType,
};
use nokhwa::{Camera, NokhwaError};

use super::{Buffers, CameraDriver, OpenCamera};
use crate::error::Error;
use crate::frame::{Encoding, Layout, PixelFormat, Rate, Size};
use crate::os::streams;
use crate::source::Next;
use crate::source::camera::FRAME_TIMEOUT;
use crate::source::camera::described::{
    Class, Delivery, Details, Device, Failure, Format, Identity, Listed, Mode, Scan, StoredPlane,
};
use crate::source::packet::{Packet, Packets};

/// The formats that nokhwa can name on Linux. Its gray has a code that no driver uses.
const NAMED: [(Encoding, FrameFormat); 5] = [
    (Encoding::Mjpeg, FrameFormat::MJPEG),
    (Encoding::Raw(PixelFormat::Yuyv422), FrameFormat::YUYV),
    (Encoding::Raw(PixelFormat::Nv12), FrameFormat::NV12),
    (Encoding::Raw(PixelFormat::Rgb24), FrameFormat::RAWRGB),
    (Encoding::Raw(PixelFormat::Bgr24), FrameFormat::RAWBGR),
];

struct ReadFrame {
    packet: Packet,
    read_at: Instant,
}

type Received = Result<ReadFrame, Failure>;

/// A camera's path is its number in nokhwa's list.
pub struct Nokhwa;

impl CameraDriver for Nokhwa {
    fn list(&self) -> Result<Vec<Listed>, Failure> {
        let listed = |camera: &CameraInfo| Listed {
            path: path_of(camera),
            is_virtual: false,
        };
        Ok(cameras().iter().map(listed).collect())
    }

    /// Our virtual cameras exist only on Linux, where `NokhwaOnLinux` answers.
    fn is_our_output(&self, _: &Path) -> bool {
        false
    }

    fn identify(&self, path: &Path) -> Device {
        let listed = cameras().into_iter().find(|camera| path_of(camera) == path);
        let name = listed
            .as_ref()
            .map(CameraInfo::human_name)
            .unwrap_or_default();
        let identity = Identity {
            name: name.clone(),
            bus: listed.as_ref().map(CameraInfo::misc).unwrap_or_default(),
        };
        let modes = self.modes(path, None, Rate::DEFAULT);
        Device {
            path: path.into(),
            listed_name: name,
            class: Class::Camera,
            details: modes.map(|modes| Details { identity, modes }),
        }
    }

    fn modes(&self, path: &Path, _: Option<Size>, _: Rate) -> Result<Vec<Mode>, Failure> {
        let names = NAMED.map(|(_, name)| name);
        let any_mode = RequestedFormat::with_formats(RequestedFormatType::None, &names);
        let index = CameraIndex::Index(number_of(path)?);
        let mut camera =
            Camera::new(index, any_mode).map_err(|error| failure(path, "open", error))?;
        let formats = camera
            .compatible_camera_formats()
            .map_err(|error| failure(path, "list the modes of", error))?;
        Ok(formats.iter().filter_map(mode_of).collect())
    }

    fn open(&self, path: &Path, mode: Mode) -> Result<OpenCamera, Failure> {
        let number = number_of(path)?;
        let own_path = path.to_owned();
        start(path, move || {
            Ok(Prepared {
                camera: open_in_mode(&own_path, number, mode)?,
                format: unpadded_format(mode),
                rate: mode.rate,
            })
        })
    }
}

fn cameras() -> Vec<CameraInfo> {
    let mut cameras = nokhwa::query(ApiBackend::Auto).unwrap_or_default();
    cameras.sort_by_key(|camera| camera.index().as_index().ok());
    cameras
}

fn path_of(camera: &CameraInfo) -> PathBuf {
    camera.index().as_string().into()
}

fn number_of(path: &Path) -> Result<u32, Failure> {
    let number = path.to_string_lossy().parse();
    number.map_err(|_| unsupported(path, "it knows cameras only by their numbers"))
}

fn name_of(encoding: Encoding) -> Option<FrameFormat> {
    let (_, name) = NAMED.into_iter().find(|&(known, _)| known == encoding)?;
    Some(name)
}

fn mode_of(format: &CameraFormat) -> Option<Mode> {
    let (encoding, _) = NAMED
        .into_iter()
        .find(|&(_, name)| name == format.format())?;
    Some(Mode {
        encoding,
        size: Size::new(format.width() as usize, format.height() as usize).ok()?,
        rate: Rate::new(format.frame_rate(), 1)?,
    })
}

/// nokhwa tells no strides, so the planes are taken to follow each other without padding.
fn unpadded_format(mode: Mode) -> Format {
    let layout = Layout::untagged(mode.size, mode.encoding.likely_format());
    let mut planes = Vec::new();
    if let Encoding::Raw(format) = mode.encoding {
        let mut start_bytes = 0;
        for (shape, &components) in layout.planes().zip(format.planes()) {
            planes.push(StoredPlane {
                components,
                buffer: 0,
                start_bytes,
                row_bytes: shape.row_bytes,
                stride_bytes: shape.row_bytes,
            });
            start_bytes += shape.row_bytes * shape.rows;
        }
    }
    Format {
        encoding: mode.encoding,
        layout,
        scan: Scan::Progressive,
        planes,
    }
}

/// nokhwa names only a few formats, and only whole rates.
pub(super) fn can_ask_for(mode: &Mode) -> bool {
    let (_, seconds) = mode.rate.fraction();
    seconds == 1 && name_of(mode.encoding).is_some()
}

pub(super) fn open_in_mode(path: &Path, number: u32, mode: Mode) -> Result<Camera, Failure> {
    let name = name_of(mode.encoding)
        .ok_or_else(|| unsupported(path, &format!("it has no name for {mode}")))?;
    let (frames_per_second, _) = mode.rate.fraction();
    let exact = CameraFormat::new_from(
        mode.size.width as u32,
        mode.size.height as u32,
        name,
        frames_per_second,
    );
    let names = [name];
    let request = RequestedFormat::with_formats(RequestedFormatType::Exact(exact), &names);
    Camera::new(CameraIndex::Index(number), request).map_err(|error| failure(path, "open", error))
}

/// A camera that is in its mode, and not yet streaming.
pub(super) struct Prepared {
    pub camera: Camera,
    pub format: Format,
    pub rate: Rate,
}

/// Starts the camera's thread. `prepare` runs there, because nokhwa's cameras cannot move between threads.
pub(super) fn start(
    path: &Path,
    prepare: impl FnOnce() -> Result<Prepared, Failure> + Send + 'static,
) -> Result<OpenCamera, Failure> {
    let (report, started) = bounded(1);
    let (sender, frames) = bounded(1);
    let path = path.to_owned();
    thread::spawn(
        move || match prepare().and_then(|prepared| switch_on(prepared, &path)) {
            Ok(prepared) => {
                let _ = report.send(Ok((prepared.format, prepared.rate)));
                stream(prepared.camera, &sender, &path);
            }
            Err(failure) => {
                let _ = report.send(Err(failure));
            }
        },
    );
    let (format, rate) = started.recv().map_err(|_| ended())??;
    Ok(OpenCamera {
        buffers: Box::new(CameraThread { frames }),
        format,
        rate,
    })
}

fn switch_on(mut prepared: Prepared, path: &Path) -> Result<Prepared, Failure> {
    prepared
        .camera
        .open_stream()
        .map_err(|error| failure(path, "open", error))?;
    Ok(prepared)
}

fn ended() -> Failure {
    Error::new("nokhwa stopped")
        .remedy("try --camera-driver v4l2")
        .into()
}

pub(super) fn unsupported(path: &Path, reason: &str) -> Failure {
    let error = Error::new(format!("nokhwa cannot read {}: {reason}", path.display()));
    error.remedy("use --camera-driver v4l2").into()
}

/// nokhwa keeps only the text of the system's errors, so a lack of bandwidth has to be known by that.
fn failure(path: &Path, action: &str, error: NokhwaError) -> Failure {
    let no_bandwidth = streams::no_bandwidth_error();
    if error.to_string().contains(&no_bandwidth.to_string()) {
        return Failure::no_bandwidth(path);
    }
    let error = Error::new(format!(
        "nokhwa cannot {action} {}: {error}",
        path.display()
    ));
    error.remedy("try --camera-driver v4l2").into()
}

/// Sends frames until the camera fails or nobody listens. Leaving releases the camera.
fn stream(mut camera: Camera, frames: &Sender<Received>, path: &Path) {
    let packets = Packets::new();
    loop {
        let bytes = camera.frame_raw();
        let read_at = Instant::now();
        let delivery = match bytes {
            Ok(bytes) => Ok(ReadFrame {
                packet: packets.copy_of(&bytes),
                read_at,
            }),
            Err(error) => Err(failure(path, "read from", error)),
        };
        let is_last = delivery.is_err();
        if frames.send(delivery).is_err() || is_last {
            return;
        }
    }
}

/// Our end of the thread that reads the camera.
struct CameraThread {
    frames: Receiver<Received>,
}

impl Buffers for CameraThread {
    fn next(&mut self, take: &mut dyn FnMut(Delivery) -> Next) -> Result<Option<Next>, Failure> {
        let ReadFrame { packet, read_at } = match self.frames.recv_timeout(FRAME_TIMEOUT) {
            Ok(delivery) => delivery?,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(ended()),
        };
        let buffers = &[&*packet];
        Ok(Some(take(Delivery {
            buffers,
            planes: None,
            field: None,
            flagged: false,
            missed: 0,
            captured_at: Some(read_at),
        })))
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;
    use crate::source::camera::described::Cause;

    /// On every system this is the number of some other error.
    const OTHER_CODE: i32 = 5;

    #[test]
    fn a_lack_of_bandwidth_is_known_by_its_text() {
        for (system_error, cause) in [
            (streams::no_bandwidth_error(), Cause::NoBandwidth),
            (io::Error::from_raw_os_error(OTHER_CODE), Cause::Other),
        ] {
            let error = NokhwaError::ReadFrameError(system_error.to_string());
            assert_eq!(failure("0".as_ref(), "read from", error).cause, cause);
        }
    }
}
