//! The chain that a run starts with: the configured one, or the one that a daemon remembers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use log::{error, info};

use super::remembered::Remembered;
use crate::backend::Accelerator;
use crate::config::{self, Settings};
use crate::error::Result;
use crate::filter::{Chain, Recipe, Resources};
use crate::model::Store;

/// Stands in for a remembered chain that no longer loads, which may have been hiding the room.
const COVER: &str = "blur=100";

/// Where the chain comes from.
#[derive(Clone)]
pub(super) struct Sources {
    /// By the flags or the config file.
    pub configured: Recipe,
    pub is_from_file: bool,
    /// By `ctl`.
    pub set: Option<Recipe>,
    pub presets: BTreeMap<String, Recipe>,
    pub config: Option<PathBuf>,
}

impl Sources {
    /// A chain that was `set` by a preset's name follows that preset.
    pub fn new(settings: &Settings, set: Option<Recipe>) -> Self {
        let follow = |set: Recipe| {
            set.preset.as_ref().and_then(|name| config::preset(&settings.presets, name).ok()).unwrap_or(set)
        };
        Self {
            configured: settings.recipe.clone(),
            is_from_file: settings.is_chain_from_file,
            set: set.map(follow),
            presets: settings.presets.clone(),
            config: settings.config.clone(),
        }
    }

    pub fn in_force(&self) -> &Recipe {
        self.set.as_ref().unwrap_or(&self.configured)
    }
}

pub struct Start {
    pub chain: Chain,
    /// Those that the chain was loaded from.
    pub files: Vec<PathBuf>,
    pub(super) sources: Sources,
    pub(super) remembered: Option<Remembered>,
    pub(super) resources: Resources,
    pub(super) accelerator: Accelerator,
}

impl Start {
    pub fn load(settings: &Settings, socket: Option<&Path>, accelerator: &Accelerator) -> Result<Self> {
        let model = Store::new(settings.model.clone(), settings.feed.timing.is_live());
        let resources = Resources { compiler: Arc::new(accelerator.clone()), model };
        let remembered = socket.filter(|_| settings.daemon).and_then(Remembered::new);
        let recalled = remembered.as_ref().map_or(Ok(None), |remembered| remembered.recall(&settings.recipe));
        let sources = Sources::new(settings, recalled.clone().unwrap_or_else(|_| Recipe::typed(COVER).ok()));

        let mut files = Vec::new();
        let loaded = recalled.and_then(|_| sources.in_force().load_noting(&resources, &mut files));
        let chain = if sources.set.is_some() {
            info!("going on with the chain that ctl set");
            loaded.or_else(|error| {
                error!("{}", error.about("the whole picture is blurred, because that chain no longer loads"));
                COVER.parse()
            })?
        } else {
            remembered.iter().for_each(|remembered| remembered.store(&sources.configured, None));
            loaded?
        };
        resources.model.go_live();
        Ok(Self { chain, files, sources, remembered, resources, accelerator: accelerator.clone() })
    }
}
