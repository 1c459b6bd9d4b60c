//! All that recovery needs from the machine, behind a trait so that tests can put a mock in its place.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::choose::READ_THROUGH_LIBCAMERA;
use super::described::{Cause, Failure, Mode};
use super::finder::Located;
use super::handle::Handle;
use super::kind::Kind;
use super::session::{self, Session};
use crate::frame::Rate;
use crate::source::Wanted;

/// A camera that is there, and still switched off.
pub struct Found {
    pub path: PathBuf,
    /// Its path and its own name, for messages.
    pub name: String,
    pub modes: Vec<Mode>,
}

pub trait Hardware {
    /// Finds the camera: by the user's choice at first, and from then on the same one again.
    fn find(&mut self) -> Result<Found, Failure>;

    fn start(&mut self, camera: &Found, mode: Mode) -> Result<Box<dyn Session>, Failure>;

    /// Whether the user has chosen another camera since the last call.
    fn has_another_camera(&mut self) -> bool {
        false
    }

    fn now(&self) -> Instant;

    fn sleep(&self, duration: Duration);
}

pub struct RealHardware {
    handle: Arc<Handle>,
    wanted: Wanted,
    /// What `find` gave last.
    located: Option<Located>,
}

impl RealHardware {
    pub fn new(handle: Arc<Handle>, wanted: &Wanted) -> Self {
        Self {
            handle,
            wanted: wanted.clone(),
            located: None,
        }
    }
}

impl Hardware for RealHardware {
    fn find(&mut self) -> Result<Found, Failure> {
        let located = self.located.insert(self.handle.find()?);
        // Where a camera offers a range of sizes or rates, its modes depend on what is wanted.
        let rate = self.wanted.rate.unwrap_or(Rate::DEFAULT);
        let modes = located
            .driver
            .modes(&located.path, self.wanted.size, rate)?;
        Ok(Found {
            path: located.path.clone(),
            name: located.name.clone(),
            modes,
        })
    }

    fn start(&mut self, camera: &Found, mode: Mode) -> Result<Box<dyn Session>, Failure> {
        let located = self
            .located
            .as_ref()
            .expect("a camera is found before it is started");
        let on_mark = self.handle.mark_on();
        match located.driver.open(&camera.path, mode) {
            Ok(opened) => {
                self.handle.prepare(located);
                Ok(session::start(opened, on_mark, &camera.name, &self.wanted))
            }
            Err(failure) if failure.cause == Cause::Other && located.kind == Kind::RawSensor => {
                Err(failure.error.remedy(READ_THROUGH_LIBCAMERA).into())
            }
            Err(failure) => Err(failure),
        }
    }

    fn has_another_camera(&mut self) -> bool {
        self.handle.take_switch()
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
    use crate::source::camera::drivers::{CameraDriver, Driver, OpenCamera};
    use crate::source::camera::modes::tests::modes;
    use crate::source::camera::{Selector, finder::Finder};

    /// A system whose devices are known by names, and which refuses to switch any on.
    struct MadeUp;

    impl CameraDriver for MadeUp {
        fn list(&self) -> Result<Vec<Listed>, Failure> {
            let listed = |name: &str| Listed {
                path: name.into(),
                is_virtual: name == "relay",
            };
            Ok(["ours", "relay", "infrared", "webcam"].map(listed).into())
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
        let finder = Finder::with_drivers(&Selector::First, vec![Arc::new(MadeUp)]);
        let handle = Handle::with_finder(finder, Driver::Auto, Box::new(|_| {}));
        let mut hardware = RealHardware::new(handle, &Wanted::default());
        let camera = hardware.find().unwrap();
        let refusal = hardware.start(&camera, camera.modes[0]).err().unwrap();
        assert_eq!(
            refusal.error.to_string(),
            "webcam in 1280x720 yuyv422 at 30 fps"
        );
    }
}
