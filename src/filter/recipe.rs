//! A chain as a user wrote it, from which it can be loaded again when its files change.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Chain, Cover};
use crate::error::{Error, Result};
use crate::model::Store;
use crate::plan::Compiler;

/// What filters need in order to load.
#[derive(Clone)]
pub struct Resources {
    pub compiler: Arc<dyn Compiler>,
    pub model: Store,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    /// In one spelling, so that equal chains have equal texts.
    pub text: String,
    /// Where its relative paths start.
    folder: PathBuf,
    /// The name that it was chosen by.
    pub preset: Option<String>,
    /// The file and the line that it stands in.
    #[serde(skip)]
    place: Option<String>,
}

impl Recipe {
    /// From a command line.
    pub fn typed(text: &str) -> Result<Self> {
        Self::written(text, &std::env::current_dir().unwrap_or_default(), None)
    }

    pub fn written(text: &str, folder: &Path, place: Option<String>) -> Result<Self> {
        Ok(Self {
            text: text.parse::<Chain>()?.to_string(),
            folder: folder.into(),
            preset: None,
            place,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The text that means the same in a file in `folder`.
    pub fn text_for(&self, folder: &Path) -> Result<String> {
        if folder == self.folder {
            return Ok(self.text.clone());
        }
        let chain: Chain = self.text.parse()?;
        Ok(chain.with_full_paths(&self.folder)?.to_string())
    }

    /// What the chain hides. A text that does not parse never comes into force, so it hides nothing.
    pub fn cover(&self) -> Cover {
        self.text
            .parse::<Chain>()
            .map(|chain| chain.cover())
            .unwrap_or_default()
    }

    /// Whether this chain shows nothing that `other` hides.
    pub fn hides_as_much_as(&self, other: &Self) -> bool {
        self.cover().includes(&other.cover())
    }

    pub fn is_safer_than(&self, other: &Self) -> bool {
        self.cover().is_safer_than(&other.cover())
    }

    /// Names the recipe's file and line in an error, if it has them.
    pub fn blame(&self, error: Error) -> Error {
        match &self.place {
            Some(place) => error.about(place),
            None => error,
        }
    }

    /// Reads the chain's files and builds its kernels.
    pub fn load(&self, resources: &Resources) -> Result<Chain> {
        self.load_noting(resources, &mut LoadNotes::default())
    }

    /// As `load`. `notes` is filled in, also if it fails.
    pub fn load_noting(&self, resources: &Resources, notes: &mut LoadNotes) -> Result<Chain> {
        self.load_reusing(&Chain::default(), resources, notes)
    }

    /// As `load_noting`. The filters that `loaded` has too are not loaded again.
    pub fn load_reusing(
        &self,
        loaded: &Chain,
        resources: &Resources,
        notes: &mut LoadNotes,
    ) -> Result<Chain> {
        let mut chain: Chain = self.text.parse()?;
        let mut loader = Loader {
            resources,
            folder: &self.folder,
            notes,
        };
        chain
            .load(&mut loader, loaded)
            .map_err(|error| self.blame(error))?;
        Ok(chain)
    }
}

/// What came up while a chain was loaded.
#[derive(Default)]
pub struct LoadNotes {
    /// Each file that it tried to read.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

/// What one filter is given to load with.
pub(super) struct Loader<'a> {
    pub resources: &'a Resources,
    folder: &'a Path,
    pub notes: &'a mut LoadNotes,
}

impl Loader<'_> {
    /// Where a file that the chain names is.
    pub fn locate(&mut self, name: &str) -> PathBuf {
        let path = crate::user_files::locate(name, self.folder);
        self.notes.files.push(path.clone());
        path
    }
}
