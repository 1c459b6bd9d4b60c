//! Pausing: a card in place of the picture, with the camera off. A service stays paused through a restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use log::{error, info, warn};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::switcher::Warnings;
use crate::error::{Error, Result};
use crate::pipeline::{Card, Shared};
use crate::state_file::StateFile;

/// A camera that is just being opened takes this long at most to be closed again.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(6);
const CLOSING_CHECK_PERIOD: Duration = Duration::from_millis(2);

/// A service has this file only while it is paused.
#[derive(Clone, Serialize, Deserialize)]
struct Paused {
    picture: Option<PathBuf>,
}

pub struct Pause {
    shared: Arc<Shared>,
    /// A job on a file would lose the frames that the card replaces.
    is_live: bool,
    /// It is locked during a change, so that the file and the run agree.
    file: Mutex<Option<StateFile<Paused>>>,
}

fn card_of(picture: Option<PathBuf>) -> Result<Card> {
    picture.map_or_else(|| Ok(Card::plain()), Card::read)
}

impl Pause {
    /// Pauses the run if the service at that socket was paused. This comes before the first frame.
    pub fn restore(service: Option<&Path>, is_live: bool, shared: Arc<Shared>) -> Self {
        let file = service
            .filter(|_| is_live)
            .map(|socket| StateFile::of_service("pause", socket));
        if let Some(recalled) = file.as_ref().and_then(|file| file.read().transpose()) {
            let card = recalled.and_then(|paused: Paused| card_of(paused.picture));
            shared.set_card(Some(card.unwrap_or_else(|error| {
                error!("{}", error.about("the plain card is shown"));
                Card::plain()
            })));
            info!("still paused; `softlens ctl resume` goes on");
        }
        Self {
            shared,
            is_live,
            file: Mutex::new(file),
        }
    }

    /// Returns once the camera is off. If the picture cannot be read, the run is paused all the same.
    pub fn start(&self, picture: Option<PathBuf>) -> Result<Warnings> {
        if !self.is_live {
            return Err(Error::usage("a job on a file cannot be paused")
                .remedy("pass --realtime to treat it as live"));
        }
        let file = self.file.lock();
        // Reading a picture takes time, for which the camera must not stay on view.
        if picture.is_none() || !self.shared.is_paused() {
            self.shared.set_card(Some(Card::plain()));
        }
        info!("paused");
        let card = picture.clone().map(Card::read).transpose();
        let paused = Paused {
            picture: picture.filter(|_| card.is_ok()),
        };
        let mut warnings = remember(&file, Some(&paused));
        match card {
            Ok(None) => {}
            Ok(card) => self.shared.set_card(card),
            Err(error) => {
                self.shared.set_card(Some(Card::plain()));
                return Err(error.about("paused with the plain card"));
            }
        }
        if !self.wait_for_camera() {
            warnings.push("the camera's driver has not let go of it yet".into());
        }
        Ok(warnings)
    }

    pub fn end(&self) -> Warnings {
        let file = self.file.lock();
        self.shared.set_card(None);
        info!("resumed");
        remember(&file, None)
    }

    pub fn toggle(&self) -> Result<Warnings> {
        if self.shared.is_paused() {
            Ok(self.end())
        } else {
            self.start(None)
        }
    }

    /// Gives whether it is off.
    fn wait_for_camera(&self) -> bool {
        let deadline = Instant::now() + CLOSING_TIMEOUT;
        while self.shared.may_have_camera_on() {
            if Instant::now() >= deadline {
                return false;
            }
            thread::sleep(CLOSING_CHECK_PERIOD);
        }
        true
    }
}

fn remember(file: &Option<StateFile<Paused>>, paused: Option<&Paused>) -> Warnings {
    let Some(Err(error)) = file.as_ref().map(|file| file.write(paused)) else {
        return Warnings::new();
    };
    let warning = format!("this cannot be remembered, so a restart will undo it: {error}");
    warn!("{warning}");
    vec![warning]
}
