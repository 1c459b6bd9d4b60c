//! Steers a run's camera: which one is read, and its own controls. Both are remembered.

mod memory;

use std::path::Path;
use std::sync::Arc;

use log::{info, warn};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::deferred::Deferred;
use super::status::CameraState;
use super::switcher::Warnings;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::source::Input;
use crate::source::camera::described::Control;
use crate::source::camera::{ControlValues, Handle, Located, Selector};
use crate::state_file::StateFile;
use memory::{Memory, Which};

/// The camera that `ctl` chose for a service. It lasts until the flags or the config file name another.
#[derive(Clone, Serialize, Deserialize)]
struct ChosenInput {
    configured: String,
    chosen: String,
}

/// What the controls are to be.
#[derive(Default)]
struct Wishes {
    configured: ControlValues,
    memory: Memory,
}

fn which(camera: &Located) -> Which<'_> {
    Which {
        identity: &camera.identity,
        twins: &camera.twins,
    }
}

fn memory_file() -> StateFile<Memory> {
    StateFile::named("cameras")
}

fn restore(camera: &Located, wishes: &Mutex<Wishes>) {
    let wishes = wishes.lock();
    let values = wishes.memory.values(which(camera), &wishes.configured);
    drop(wishes);
    camera.restore_controls(&values);
}

pub struct Camera {
    pub handle: Arc<Handle>,
    configured: Selector,
    /// As the user wrote it.
    chosen: Mutex<Option<String>>,
    input_file: Option<StateFile<ChosenInput>>,
    wishes: Arc<Mutex<Wishes>>,
    /// Held while controls are set, so that the memory ends as the camera does.
    turn: Mutex<()>,
    storing: Deferred,
}

impl Camera {
    /// `None` if the input is no camera. `service` is the socket of a run that is one.
    pub fn of_run(settings: &Settings, service: Option<&Path>) -> Option<Arc<Self>> {
        let Input::Camera(selector) = &settings.feed.input else {
            return None;
        };
        let memory = memory_file().read().unwrap_or_else(|error| {
            warn!("{}", error.about("the camera's controls are not set"));
            None
        });
        let wishes = Arc::new(Mutex::new(Wishes {
            configured: settings.camera_controls.clone(),
            memory: memory.unwrap_or_default(),
        }));
        let for_start = wishes.clone();
        let camera = Self {
            handle: Handle::new(selector, settings.feed.wanted.driver, move |camera| {
                restore(camera, &for_start)
            }),
            configured: selector.clone(),
            chosen: Mutex::new(None),
            input_file: service.map(|socket| StateFile::of_service("input", socket)),
            wishes,
            turn: Mutex::new(()),
            storing: Deferred::new(),
        };
        if let Err(error) = camera.recall_input() {
            warn!(
                "{}",
                error.about("the configured camera is taken, and not the one that ctl chose")
            );
        }
        Some(Arc::new(camera))
    }

    fn recall_input(&self) -> Result<()> {
        let Some(file) = &self.input_file else {
            return Ok(());
        };
        match file.read()? {
            Some(input) if input.configured == self.configured.to_string() => {
                self.take(&input.chosen)
            }
            _ => Ok(()),
        }
    }

    fn take(&self, name: &str) -> Result<()> {
        let Input::Camera(selector) = Input::parse(name.as_ref()) else {
            return Err(Error::usage(format!("'{name}' names no camera")).remedy(
                "write camera:NAME, /dev/videoN or pipewire:NAME; `softlens ctl input` lists them",
            ));
        };
        let mut chosen = self.chosen.lock();
        let located = self.handle.switch_to(&selector)?;
        *chosen = Some(name.trim().into());
        info!("the camera is now {}", located.name);
        Ok(())
    }

    pub fn switch_to(&self, name: &str) -> Result<Warnings> {
        let _turn = self.turn.lock();
        self.take(name)?;
        let input = ChosenInput {
            configured: self.configured.to_string(),
            chosen: name.into(),
        };
        let failure = self
            .input_file
            .as_ref()
            .and_then(|file| file.write(Some(&input)).err());
        Ok(Vec::from_iter(failure.map(|error| {
            format!("a restart will not keep this camera: {error}")
        })))
    }

    /// The camera that `ctl` chose, if it chose one.
    pub fn chosen(&self) -> Option<String> {
        self.chosen.lock().clone()
    }

    pub fn state(&self) -> CameraState {
        let latest = self.handle.latest();
        CameraState {
            on: self.handle.is_on(),
            name: latest.as_ref().map(|camera| camera.identity.name.clone()),
            path: latest.map(|camera| camera.path),
        }
    }

    /// A camera that is off may have been plugged in again, and have lost its values.
    fn find(&self) -> Result<Located> {
        if let Some(camera) = self.handle.latest().filter(|_| self.handle.is_on()) {
            return Ok(camera);
        }
        let camera = self.handle.find()?;
        restore(&camera, &self.wishes);
        Ok(camera)
    }

    /// Sets all of the values or none, and gives the controls as they are then.
    pub fn set(&self, values: &ControlValues) -> Result<Vec<Control>> {
        let _turn = self.turn.lock();
        let camera = self.find()?;
        if !values.is_empty() {
            let lasting = camera.set_controls(values)?;
            self.change_memory(&camera, |wishes| {
                wishes
                    .memory
                    .note(which(&camera), &lasting, &wishes.configured)
            });
        }
        camera.controls()
    }

    /// Goes back to the camera's defaults and the config file's values.
    pub fn reset(&self) -> Result<Vec<Control>> {
        let _turn = self.turn.lock();
        let camera = self.find()?;
        camera.reset_controls()?;
        self.change_memory(&camera, |wishes| wishes.memory.forget(which(&camera)));
        restore(&camera, &self.wishes);
        camera.controls()
    }

    fn change_memory(&self, camera: &Located, change: impl FnOnce(&mut Wishes)) {
        let mut wishes = self.wishes.lock();
        change(&mut wishes);
        let ours = wishes.memory.clone();
        drop(wishes);
        let camera = camera.clone();
        self.storing.schedule(move || {
            if let Err(error) = store(&ours, &camera) {
                warn!(
                    "{}",
                    error.about("the camera's controls cannot be remembered")
                );
            }
        });
    }

    /// Takes the config file's `[camera]` table as it is now.
    pub fn reconfigure(&self, configured: &ControlValues) {
        let _turn = self.turn.lock();
        let old = std::mem::replace(&mut self.wishes.lock().configured, configured.clone());
        if let Some(camera) = self.handle.latest().filter(|_| old != *configured) {
            restore(&camera, &self.wishes);
        }
    }

    pub fn flush(&self) {
        self.storing.flush();
    }
}

/// Another run may have stored another camera's values meanwhile.
fn store(ours: &Memory, camera: &Located) -> Result<()> {
    let file = memory_file();
    let mut stored = file.read()?.unwrap_or_default();
    stored.copy_from(ours, which(camera));
    file.write(Some(&stored))
}
