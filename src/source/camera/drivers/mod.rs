//! The ways to reach a camera. A new one is a file here, and a line each in `Driver` and `Driver::load`.

mod nokhwa;
mod nokhwa_on_linux;
mod v4l2;

use std::path::Path;

use super::described::{Delivery, Device, Failure, Format, Listed, Mode};
use crate::frame::{Rate, Size};
use crate::source::Next;

/// All that softlens asks of a system's cameras. Only `open` switches one on.
pub trait CameraDriver {
    /// Every video device, in the system's order. None is opened.
    fn list(&self) -> Vec<Listed>;

    /// Whether this process writes to that device. It is then never opened as a camera.
    fn is_our_output(&self, path: &Path) -> bool;

    /// Says what the device is and how it is known again. It may be opened for a moment.
    fn identify(&self, path: &Path) -> Device;

    /// The modes that `open` takes. Of a range of sizes or rates, the one nearest to `size` and `rate` is listed.
    fn modes(&self, path: &Path, size: Option<Size>, rate: Rate) -> Result<Vec<Mode>, Failure>;

    fn open(&self, path: &Path, mode: Mode) -> Result<OpenCamera, Failure>;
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
    /// v4l2
    #[default]
    Auto,
    /// The portable library
    Nokhwa,
    /// The kernel's interface, with its timestamps and error flags
    V4l2,
}

impl Driver {
    pub(crate) fn load(self) -> Box<dyn CameraDriver> {
        match self {
            Self::Auto | Self::V4l2 => Box::new(v4l2::V4l2),
            Self::Nokhwa if cfg!(target_os = "linux") => Box::new(nokhwa_on_linux::NokhwaOnLinux),
            Self::Nokhwa => Box::new(nokhwa::Nokhwa),
        }
    }
}
