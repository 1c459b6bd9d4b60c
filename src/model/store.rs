//! Where the models come from, and whether they are there yet.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Scope};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError};
use log::warn;
use parking_lot::Mutex;

use super::Network;
use super::file::{FACE, PERSON};
use crate::error::{Error, Result};

/// A live run waits this long for its first attempt. That is enough to load local files, so that the
/// first frame already shows the person.
const FIRST_ATTEMPT_WAIT: Duration = Duration::from_millis(50);
/// A live run that has the person model waits this long for the face model, and then begins without it.
const FACE_MODEL_WAIT: Duration = Duration::from_secs(2);
const RETRY_PERIOD: Duration = Duration::from_secs(20);

/// What a filter does without each model, in the words that the user is told.
#[derive(Clone, Copy)]
pub struct Need {
    pub without_person_model: &'static str,
    /// `None` if there is little to notice.
    pub without_face_model: Option<&'static str>,
    /// Whether a job on a file fails without the person model.
    pub is_essential: bool,
}

/// While one of these exists, a live run keeps trying to get the models.
#[derive(Clone, Default)]
pub struct ModelRequest {
    /// Nothing is ever sent. The loading thread stops when the channel closes.
    _keeps_loading: Option<Arc<Sender<()>>>,
}

/// What the user is told while one model is missing. Each effect is told once.
#[derive(Default)]
struct Notices {
    /// Of the latest attempt.
    failure: Option<Error>,
    effects: Vec<&'static str>,
    told_count: usize,
}

#[derive(Default)]
struct Model {
    network: OnceLock<Network>,
    notices: Mutex<Notices>,
}

impl Model {
    fn is_loaded(&self) -> bool {
        self.network.get().is_some()
    }

    fn has_failed(&self) -> bool {
        self.notices.lock().failure.is_some()
    }

    fn settle(&self, attempt: Result<Network>) {
        let mut notices = self.notices.lock();
        notices.failure = None;
        match attempt {
            Ok(network) => _ = self.network.set(network),
            Err(error) => notices.failure = Some(error),
        }
    }

    fn add_effect(&self, effect: &'static str) {
        let mut notices = self.notices.lock();
        if !notices.effects.contains(&effect) {
            notices.effects.push(effect);
        }
    }

    /// If the model could not be had, logs the effects that have not been told. The first comes with the cause.
    fn tell(&self, model_name: &str) {
        let mut notices = self.notices.lock();
        let Some(failure) = notices.failure.clone() else {
            return;
        };
        for (index, effect) in notices.effects.iter().enumerate().skip(notices.told_count) {
            let notice = format!("{effect} until there is a {model_name}");
            match index {
                0 => warn!("{}", failure.clone().about(notice)),
                _ => warn!("{notice}"),
            }
        }
        notices.told_count = notices.effects.len();
    }
}

/// Where the face model is looked for first, when the user names a person model.
pub fn face_model_beside(person_model: &Path) -> PathBuf {
    person_model.with_file_name(FACE.name)
}

/// Where `Store::fetch` puts the models.
pub fn cache_paths() -> Vec<PathBuf> {
    let cache = crate::user_files::cache();
    cache
        .iter()
        .flat_map(|cache| [PERSON.name, FACE.name].map(|name| cache.join(name)))
        .collect()
}

/// One run's models. Clones share them.
#[derive(Clone)]
pub struct Store {
    /// The user's own copy of the person model.
    path: Option<PathBuf>,
    /// Whether frames go on while there is no model.
    is_live: Arc<AtomicBool>,
    person: Arc<Model>,
    face: Arc<Model>,
    /// The sender that all current requests share. It is gone when the last of them has been dropped.
    requests: Arc<Mutex<Weak<Sender<()>>>>,
    /// Held during an attempt, which may outlast the request that began it.
    attempt: Arc<Mutex<()>>,
    /// How long the models took for the latest frame.
    pub latest_run: Arc<Mutex<Option<Duration>>>,
}

impl Store {
    pub fn new(path: Option<PathBuf>, is_live: bool) -> Self {
        Self {
            path,
            is_live: Arc::new(is_live.into()),
            person: Arc::default(),
            face: Arc::default(),
            requests: Arc::default(),
            attempt: Arc::default(),
            latest_run: Arc::default(),
        }
    }

    /// Fills the cache, and returns the person model's path there. It fails only without that model.
    pub fn fetch() -> Result<PathBuf> {
        let (path, _) = PERSON.read_or_download()?;
        if let Err(error) = FACE.read_or_download() {
            warn!("{}", error.about("there is no face model"));
        }
        Ok(path)
    }

    fn read_person_model(&self) -> Result<Network> {
        match &self.path {
            Some(path) => PERSON.read(path),
            None => Ok(PERSON.read_or_download()?.1),
        }
    }

    fn read_face_model(&self) -> Result<Network> {
        if let Some(path) = &self.path
            && let Ok(network) = FACE.read(&face_model_beside(path))
        {
            return Ok(network);
        }
        Ok(FACE.read_or_download()?.1)
    }

    /// Tries once for each model that is missing. The face model is of no use without the other.
    fn load(&self) {
        let person = (!self.person.is_loaded()).then(|| self.read_person_model());
        let wants_face_model = !matches!(person, Some(Err(_))) && !self.face.is_loaded();
        // The face model comes into force first, so that no frame is shown unchecked while it is on its way.
        thread::scope(|scope| {
            if wants_face_model && self.is_live() {
                self.load_face_model_briefly(scope);
            } else if wants_face_model {
                self.face.settle(self.read_face_model());
            }
            if let Some(attempt) = person {
                self.person.settle(attempt);
            }
        });
    }

    /// Returns after `FACE_MODEL_WAIT` at most. On a slow or silent network the attempt goes on in `scope`.
    fn load_face_model_briefly<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (report_attempt, attempted) = crossbeam_channel::bounded(1);
        let attempt = move || {
            self.face.settle(self.read_face_model());
            let _ = report_attempt.send(());
        };
        match thread::Builder::new()
            .name("face model".into())
            .spawn_scoped(scope, attempt)
        {
            Ok(_) => _ = attempted.recv_timeout(FACE_MODEL_WAIT),
            Err(error) => self
                .face
                .settle(Err(Error::io("start a thread to load the model", error))),
        }
    }

    fn has_both_models(&self) -> bool {
        self.person.is_loaded() && self.face.is_loaded()
    }

    fn tell(&self) {
        self.person.tell("model");
        self.face.tell("face model");
    }

    /// Frames have begun to flow, so from now on a request may neither wait nor fail.
    pub fn go_live(&self) {
        self.is_live.store(true, Relaxed);
    }

    /// Whether frames must go on without waiting for a file.
    pub fn is_live(&self) -> bool {
        self.is_live.load(Relaxed)
    }

    /// A job on a file waits for the models. A live run tries on another thread, until it has them or every
    /// request has been dropped.
    pub fn request(&self, need: Need) -> Result<ModelRequest> {
        if self.has_both_models() {
            return Ok(ModelRequest::default());
        }
        self.person.add_effect(need.without_person_model);
        if let Some(effect) = need.without_face_model {
            self.face.add_effect(effect);
        }
        let request = if self.is_live() {
            self.keep_loading()?
        } else {
            self.load_now(need)?;
            ModelRequest::default()
        };
        self.tell();
        Ok(request)
    }

    fn load_now(&self, need: Need) -> Result<()> {
        // One filter's failed attempt is not repeated for the next.
        if !self.person.has_failed() && !self.face.has_failed() {
            self.load();
        }
        let mut notices = self.person.notices.lock();
        match notices.failure.take_if(|_| need.is_essential) {
            Some(failure) => Err(failure),
            None => Ok(()),
        }
    }

    fn keep_loading(&self) -> Result<ModelRequest> {
        let mut requests = self.requests.lock();
        let shared = match requests.upgrade() {
            Some(shared) => shared,
            None => Arc::new(self.start_loading()?),
        };
        *requests = Arc::downgrade(&shared);
        Ok(ModelRequest {
            _keeps_loading: Some(shared),
        })
    }

    /// Starts the loading thread, which stops when the result is dropped.
    fn start_loading(&self) -> Result<Sender<()>> {
        let (keeps_loading, wanted) = crossbeam_channel::bounded(0);
        let (report_attempt, attempted) = crossbeam_channel::bounded(1);
        let store = self.clone();
        thread::Builder::new()
            .name("model".into())
            .spawn(move || store.load_while(&wanted, &report_attempt))
            .map_err(|error| {
                Error::io("start a thread to load the model", error).remedy(
                    "the system is out of memory or of threads: raise the limits (ulimit -v, -u)",
                )
            })?;
        let _ = attempted.recv_timeout(FIRST_ATTEMPT_WAIT);
        Ok(keeps_loading)
    }

    /// Tries again and again, for as long as the channel `wanted` is open.
    fn load_while(&self, wanted: &Receiver<()>, report_attempt: &Sender<()>) {
        let is_wanted = || wanted.try_recv() != Err(TryRecvError::Disconnected);
        loop {
            let attempt = self.attempt.lock();
            if !is_wanted() {
                return;
            }
            self.load();
            drop(attempt);
            if self.has_both_models() {
                return;
            }

            if is_wanted() {
                self.tell();
            }
            let _ = report_attempt.try_send(());
            if wanted.recv_timeout(RETRY_PERIOD) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }

    pub fn person_network(&self) -> Option<&Network> {
        self.person.network.get()
    }

    pub fn face_network(&self) -> Option<&Network> {
        self.face.network.get()
    }
}
