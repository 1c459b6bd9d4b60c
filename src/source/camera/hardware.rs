//! All that recovery needs from the machine, behind a trait so that tests can put a mock in its place.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use super::choose::{self, Known, READ_THROUGH_LIBCAMERA, Selector};
use super::described::{Cause, Failure, Mode};
use super::drivers::CameraDriver;
use super::kind::Kind;
use super::session::{self, Session};
use crate::frame::Rate;
use crate::source::Wanted;

/// A camera that is there, and still switched off.
pub struct Found {
    pub path: PathBuf,
    /// Its path and its own name, for messages.
    pub name: String,
    pub kind: Kind,
    pub modes: Vec<Mode>,
}

pub trait Hardware {
    /// Finds the camera: by the user's choice at first, and from then on the same one again.
    fn find(&mut self) -> Result<Found, Failure>;

    fn start(&mut self, camera: &Found, mode: Mode) -> Result<Box<dyn Session>, Failure>;

    fn now(&self) -> Instant;

    fn sleep(&self, duration: Duration);
}

pub struct RealHardware {
    driver: Box<dyn CameraDriver>,
    selector: Selector,
    wanted: Wanted,
    known: Option<Known>,
}

impl RealHardware {
    pub fn new(driver: Box<dyn CameraDriver>, selector: &Selector, wanted: &Wanted) -> Self {
        Self {
            driver,
            selector: selector.clone(),
            wanted: wanted.clone(),
            known: None,
        }
    }
}

impl Hardware for RealHardware {
    fn find(&mut self) -> Result<Found, Failure> {
        let devices = choose::survey(&*self.driver, &self.selector)?;
        let device = match &self.known {
            Some(known) => known.find(&devices)?,
            None => choose::choose(&self.selector, &devices)?,
        };
        if self.known.is_none() {
            self.known = Known::of(device, &devices);
        }
        // Where a camera offers a range of sizes or rates, its modes depend on what is wanted.
        let rate = self.wanted.rate.unwrap_or(Rate::DEFAULT);
        let modes = self.driver.modes(&device.path, self.wanted.size, rate)?;
        Ok(Found {
            path: device.path.clone(),
            name: format!("{} ({})", device.path.display(), device.name()),
            kind: Kind::of(device, &devices),
            modes,
        })
    }

    fn start(&mut self, camera: &Found, mode: Mode) -> Result<Box<dyn Session>, Failure> {
        match self.driver.open(&camera.path, mode) {
            Ok(opened) => Ok(session::start(opened, &camera.name, &self.wanted)),
            Err(failure) if failure.cause == Cause::Other && camera.kind == Kind::RawSensor => {
                Err(failure.error.remedy(READ_THROUGH_LIBCAMERA).into())
            }
            Err(failure) => Err(failure),
        }
    }

    fn now(&self) -> Instant {
        Instant::now()
    }

    fn sleep(&self, duration: Duration) {
        thread::sleep(duration);
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::error::Error;
    use crate::frame::Size;
    use crate::source::camera::described::{Class, Details, Device, Identity, Listed};
    use crate::source::camera::drivers::OpenCamera;
    use crate::source::camera::modes::tests::modes;

    /// A system whose devices are known by names, and which refuses to switch any on.
    struct MadeUp;

    impl CameraDriver for MadeUp {
        fn list(&self) -> Vec<Listed> {
            let listed = |name: &str| Listed {
                path: name.into(),
                is_virtual: name == "relay",
            };
            ["ours", "relay", "infrared", "webcam"].map(listed).into()
        }

        fn is_our_output(&self, path: &Path) -> bool {
            path == Path::new("ours")
        }

        fn identify(&self, path: &Path) -> Device {
            let identity = Identity {
                name: path.display().to_string(),
                bus: String::new(),
            };
            let modes = self.modes(path, None, Rate::DEFAULT);
            Device {
                path: path.into(),
                listed_name: identity.name.clone(),
                class: Class::Camera,
                details: modes.map(|modes| Details { identity, modes }),
            }
        }

        fn modes(&self, path: &Path, _: Option<Size>, _: Rate) -> Result<Vec<Mode>, Failure> {
            match path.to_str() {
                Some("infrared") => Ok(modes("grey 640x360 30")),
                Some("webcam") => Ok(modes("yuyv 1280x720 30")),
                _ => panic!("{path:?} must not be opened"),
            }
        }

        fn open(&self, path: &Path, mode: Mode) -> Result<OpenCamera, Failure> {
            Err(Error::new(format!("{} in {mode}", path.display())).into())
        }
    }

    #[test]
    fn any_driver_gets_its_colour_camera_opened_and_its_virtual_ones_left_alone() {
        let mut hardware =
            RealHardware::new(Box::new(MadeUp), &Selector::First, &Wanted::default());
        let camera = hardware.find().unwrap();
        let refusal = hardware.start(&camera, camera.modes[0]).err().unwrap();
        assert_eq!(
            refusal.error.to_string(),
            "webcam in 1280x720 yuyv422 at 30 fps"
        );
    }
}
