//! All that recovery needs from the machine, behind a trait so that tests can put a mock in its place.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use super::choose::{self, Known, READ_THROUGH_LIBCAMERA, Selector};
use super::kind::Kind;
use super::session::{self, Session};
use crate::frame::Rate;
use crate::source::Wanted;
use crate::v4l2::{Cause, Failure, Mode, Node};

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
    selector: Selector,
    wanted: Wanted,
    known: Option<Known>,
}

impl RealHardware {
    pub fn new(selector: &Selector, wanted: &Wanted) -> Self {
        Self {
            selector: selector.clone(),
            wanted: wanted.clone(),
            known: None,
        }
    }
}

impl Hardware for RealHardware {
    fn find(&mut self) -> Result<Found, Failure> {
        let devices = choose::survey(&self.selector)?;
        let device = match &self.known {
            Some(known) => known.find(&devices)?,
            None => choose::choose(&self.selector, &devices)?,
        };
        if self.known.is_none() {
            self.known = Known::of(device, &devices);
        }
        // Where a camera offers a range of sizes or rates, its modes depend on what is wanted.
        let modes = Node::open(&device.path)?
            .modes(self.wanted.size, self.wanted.rate.unwrap_or(Rate::DEFAULT));
        Ok(Found {
            path: device.path.clone(),
            name: format!("{} ({})", device.path.display(), device.name()),
            kind: Kind::of(device, &devices),
            modes,
        })
    }

    fn start(&mut self, camera: &Found, mode: Mode) -> Result<Box<dyn Session>, Failure> {
        let started = session::start(Node::open(&camera.path)?, &camera.name, mode, &self.wanted);
        match started {
            Err(Failure {
                cause: Cause::Other,
                error,
            }) if camera.kind == Kind::RawSensor => {
                Err(error.remedy(READ_THROUGH_LIBCAMERA).into())
            }
            started => started,
        }
    }

    fn now(&self) -> Instant {
        Instant::now()
    }

    fn sleep(&self, duration: Duration) {
        thread::sleep(duration);
    }
}
