//! Makes the chain and the camera in force the configured ones.

use std::path::PathBuf;

use log::info;
use parking_lot::Mutex;

use super::switcher::Warnings;
use crate::config::{self, Settings};
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::user_files;

pub struct Saver {
    /// The config file, or why this run may not write it.
    path: Result<PathBuf>,
    is_chain_named_by_flag: bool,
    turn: Mutex<()>,
}

impl Saver {
    pub fn new(settings: &Settings, has_socket: bool) -> Self {
        let path = match settings.config.clone().or_else(user_files::config_file) {
            // The service would reload it, perhaps during a call.
            _ if !has_socket => Err(Error::usage(
                "only the run that `softlens ctl` reaches may save the config file",
            )),
            Some(path) => Ok(path),
            None => Err(Error::new("there is no folder for the config file").remedy("set HOME")),
        };
        Self {
            path,
            is_chain_named_by_flag: settings.chains.names_a_chain()
                && settings.chains.named_in.is_none(),
            turn: Mutex::new(()),
        }
    }

    /// `input` is a camera that was chosen during the run. Gives the file's path.
    pub fn save(&self, recipe: &Recipe, input: Option<&str>) -> Result<(PathBuf, Warnings)> {
        let path = self.path.clone()?;
        let _turn = self.turn.lock();
        config::save(&path, recipe, input)?;
        info!("saved {} to {}", recipe.text, path.display());

        let mut warnings = Warnings::new();
        if self.is_chain_named_by_flag {
            warnings.push("a chain on the command line still wins over the saved one".into());
        }
        if !recipe.cover().hides_room() {
            warnings.push("the saved chain shows the room, also in calls".into());
        }
        Ok((path, warnings))
    }
}
