//! The ways to reach a camera. A new one is a file here, and a line each in `Driver` and `Driver::load`.

mod nokhwa;
mod nokhwa_on_linux;
mod pipewire;
mod v4l2;

use std::path::Path;
use std::sync::Arc;

use super::described::{Control, Delivery, Device, Failure, Format, Listed, Mode};
use crate::error::Error;
use crate::frame::{Rate, Size};
use crate::source::Next;

/// All that softlens asks of a system's cameras. Only `open` switches one on.
pub trait CameraDriver: Send + Sync {
    /// Every video device, in the system's order. None is opened.
    fn list(&self) -> Result<Vec<Listed>, Failure>;

    /// Whether this process writes to that device. It is then never opened as a camera.
    fn is_our_output(&self, path: &Path) -> bool;

    /// Says what the device is and how it is known again. It may be opened for a moment.
    fn identify(&self, path: &Path) -> Device;

    /// The modes that `open` takes. Of a range of sizes or rates, the one nearest to `size` and `rate` is listed.
    fn modes(&self, path: &Path, size: Option<Size>, rate: Rate) -> Result<Vec<Mode>, Failure>;

    fn open(&self, path: &Path, mode: Mode) -> Result<OpenCamera, Failure>;

    /// The camera's own settings as they are now. It may be on or off.
    fn controls(&self, _path: &Path) -> Result<Vec<Control>, Failure> {
        Ok(Vec::new())
    }

    /// `control` is one of `controls`.
    fn set_control(&self, path: &Path, control: &Control, _value: i64) -> Result<(), Failure> {
        Err(Error::new(format!("{} has no {}", path.display(), control.name)).into())
    }
}

/// A camera that is switched on, and what it made of the mode that was asked for.
pub struct OpenCamera {
    pub buffers: Box<dyn Buffers>,
    pub format: Format,
    pub rate: Rate,
}

/// The buffers that a camera fills. Dropping them switches it off.
pub trait Buffers {
    /// Lends the next delivery to `take`. `None` if none came within `FRAME_TIMEOUT`.
    fn next(&mut self, take: &mut dyn FnMut(Delivery) -> Next) -> Result<Option<Next>, Failure>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Driver {
    /// v4l2; with no usable camera there, pipewire
    #[default]
    Auto,
    /// The portable library
    Nokhwa,
    /// The kernel's interface, with its timestamps and error flags
    V4l2,
    /// The desktop's media server, which reaches libcamera and shares a camera between programs
    Pipewire,
}

impl Driver {
    pub(crate) fn load(self) -> Arc<dyn CameraDriver> {
        match self {
            Self::Auto | Self::V4l2 => Arc::new(v4l2::V4l2),
            Self::Nokhwa if cfg!(target_os = "linux") => Arc::new(nokhwa_on_linux::NokhwaOnLinux),
            Self::Nokhwa => Arc::new(nokhwa::Nokhwa),
            Self::Pipewire => Arc::new(pipewire::PipeWire::default()),
        }
    }
}
