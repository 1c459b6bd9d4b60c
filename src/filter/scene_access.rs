//! What a filter holds in order to ask about the scene.

use std::sync::Arc;

use super::Loader;
use crate::error::{Error, Result};
use crate::model::{ModelRequest, Need};
use crate::plan::{NewObserver, Subject};
use crate::scene;

/// It is empty until its filter has been loaded.
#[derive(Clone, Default)]
pub(super) struct SceneAccess {
    new_observer: Option<Arc<NewObserver>>,
    /// A missing model is fetched again for as long as a chain holds this.
    _model_request: ModelRequest,
}

impl SceneAccess {
    /// `need` is `None` for a filter that asks nothing about people.
    pub fn load(loader: &Loader, need: Option<Need>) -> Result<Self> {
        let store = &loader.resources.model;
        Ok(Self {
            new_observer: Some(scene::source(store.clone())),
            _model_request: match need {
                Some(need) => store.request(need)?,
                None => ModelRequest::default(),
            },
        })
    }

    /// For a filter that needs the matte.
    pub fn load_for_matte(loader: &Loader, subject: Subject) -> Result<Self> {
        let unchecked = "an empty room may be taken for a person";
        let need = Need {
            without_person_model: "the whole picture is covered",
            without_face_model: (subject == Subject::People).then_some(unchecked),
            is_essential: true,
        };
        Self::load(loader, Some(need))
    }

    pub fn new_observer(&self) -> &Arc<NewObserver> {
        self.new_observer
            .as_ref()
            .expect("a chain is loaded before it is lowered")
    }
}

/// How `Subject::Any` is written in a chain.
pub(super) const ANY_SUBJECT: &str = "subject=any";

/// Takes a last part `subject=people` or `subject=any` off a filter's value, and gives what is left.
pub(super) fn split_subject(value: &str) -> Result<(&str, Subject)> {
    let (rest, last) = value.rsplit_once(':').unwrap_or(("", value));
    let Some((_, word)) = last
        .split_once('=')
        .filter(|(name, _)| name.trim().eq_ignore_ascii_case("subject"))
    else {
        return Ok((value, Subject::People));
    };
    let subject = match word.trim().to_lowercase().as_str() {
        "people" => Subject::People,
        "any" => Subject::Any,
        other => return Err(Error::unknown("subject", other, &["people", "any"])),
    };
    Ok((rest.trim(), subject))
}
