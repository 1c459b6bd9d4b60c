//! Loads the chain that a run starts with: the configured one, or the one that a service remembers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use log::{error, info, warn};

use super::camera::Camera;
use super::choice::{Choice, FULL_COVER, Recalled, Remembered};
use super::rehearsal::Rehearsal;
use crate::backend::Accelerator;
use crate::config::Settings;
use crate::error::Result;
use crate::filter::{Chain, LoadNotes, Resources};
use crate::model::Store;
use crate::sink::Destination;
use crate::source::camera::Handle;
use crate::state_file::StateFile;

/// The first chain, and what later changes of chain go on from.
pub struct Start {
    pub chain: Chain,
    /// The configured chain, which is not loaded.
    pub configured: Chain,
    /// The files that the chain was loaded from.
    pub files: Vec<PathBuf>,
    pub(super) choice: Choice,
    pub(super) state_file: Option<StateFile<Remembered>>,
    pub(super) camera: Option<Arc<Camera>>,
    pub(super) resources: Resources,
    pub(super) rehearsal: Rehearsal,
}

fn recall(state_file: &StateFile<Remembered>) -> Recalled {
    match state_file.read() {
        Ok(None) => Recalled::Nothing,
        Ok(Some(remembered)) => Recalled::Found(remembered),
        Err(error) => {
            error!(
                "{}",
                error.about("the whole picture is blurred, because the remembered chain is lost")
            );
            Recalled::Unreadable
        }
    }
}

impl Start {
    pub fn camera(&self) -> Option<Arc<Handle>> {
        Some(self.camera.as_ref()?.handle.clone())
    }

    /// `service` is the socket of a run that is one.
    pub fn load(
        settings: &Settings,
        service: Option<&Path>,
        accelerator: &Accelerator,
    ) -> Result<Self> {
        // A picture in the window is filtered once, so it has to wait for the model.
        let is_shown_once = settings.outputs == [Destination::Window]
            && settings.feed.input.is_file()
            && !settings.feed.looping;
        let is_live = settings.feed.timing.is_live() && !is_shown_once;
        let model = Store::new(settings.model.clone(), is_live);
        let resources = Resources {
            compiler: Arc::new(accelerator.clone()),
            model,
        };
        let state_file = service.map(|socket| StateFile::of_service("chain", socket));
        let recalled = state_file.as_ref().map_or(Recalled::Nothing, recall);
        let choice = Choice::at_start(settings.chains.clone(), settings.audience, recalled)?;

        let mut notes = LoadNotes::default();
        let loaded = choice.in_force().load_noting(&resources, &mut notes);
        for warning in &notes.warnings {
            warn!("{warning}");
        }
        let is_remembered = choice.set_in_force().is_some();
        let chain = match loaded {
            Ok(chain) => {
                if is_remembered {
                    info!("going on with the chain that ctl set");
                }
                chain
            }
            Err(error) if is_remembered => {
                let effect =
                    "the whole picture is blurred, because the chain that ctl set no longer loads";
                error!("{}", error.about(effect));
                FULL_COVER.parse()?
            }
            Err(error) => return Err(error),
        };
        resources.model.go_live();
        let rehearsal = Rehearsal {
            accelerator: accelerator.clone(),
            threads: settings.backend.thread_count(),
        };
        let configured = choice.configured().text.parse()?;
        Ok(Self {
            chain,
            configured,
            files: notes.files,
            choice,
            state_file,
            camera: Camera::of_run(settings, service),
            resources,
            rehearsal,
        })
    }
}
