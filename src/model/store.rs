//! Where the model comes from, and whether it is there yet.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError};
use log::error;
use parking_lot::Mutex;

use super::{Network, file};
use crate::error::{Error, Result};

/// A live run waits this long for its first attempt. That is enough to load a local file, so that the
/// first frame already shows the person.
const FIRST_ATTEMPT_WAIT: Duration = Duration::from_millis(50);
const RETRY_PERIOD: Duration = Duration::from_secs(20);

/// While one of these exists, a live run keeps trying to get the model.
#[derive(Clone, Default)]
pub struct ModelRequest {
    /// Nothing is ever sent. The loading thread stops when the channel closes.
    _keeps_loading: Option<Arc<Sender<()>>>,
}

/// One run's model. Clones share it.
#[derive(Clone)]
pub struct Store {
    /// The user's own copy.
    path: Option<PathBuf>,
    /// Whether frames go on, wholly covered, while there is no model.
    is_live: Arc<AtomicBool>,
    network: Arc<OnceLock<Network>>,
    /// The sender that all current requests share. It is gone when the last of them has been dropped.
    requests: Arc<Mutex<Weak<Sender<()>>>>,
    /// Held during an attempt, which may outlast the request that began it.
    attempt: Arc<Mutex<()>>,
    /// How long the model took for the latest frame.
    pub latest_run: Arc<Mutex<Option<Duration>>>,
}

impl Store {
    pub fn new(path: Option<PathBuf>, is_live: bool) -> Self {
        Self {
            path,
            is_live: Arc::new(is_live.into()),
            network: Arc::default(),
            requests: Arc::default(),
            attempt: Arc::default(),
            latest_run: Arc::default(),
        }
    }

    /// Makes sure that the cache has the model, and returns its path there.
    pub fn fetch() -> Result<(PathBuf, Network)> {
        file::read_or_download()
    }

    fn load(&self) -> Result<()> {
        if self.network().is_some() {
            return Ok(());
        }
        let network = match &self.path {
            Some(path) => file::read(path)?,
            None => {
                let (_, network) = Self::fetch()?;
                network
            }
        };
        self.network.get_or_init(|| network);
        Ok(())
    }

    /// Frames have begun to flow, so from now on a request may neither wait nor fail.
    pub fn go_live(&self) {
        self.is_live.store(true, Relaxed);
    }

    /// A job on a file waits for the model, and fails without it. A live run tries on another thread, until it
    /// has the model or every request has been dropped.
    pub fn request(&self) -> Result<ModelRequest> {
        if !self.is_live.load(Relaxed) || self.network().is_some() {
            self.load()?;
            return Ok(ModelRequest::default());
        }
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
            let Err(error) = self.load() else { return };
            drop(attempt);

            if is_wanted() {
                error!(
                    "{}",
                    error.about("the whole picture is covered until there is a model")
                );
            }
            let _ = report_attempt.try_send(());
            if wanted.recv_timeout(RETRY_PERIOD) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }

    pub fn network(&self) -> Option<&Network> {
        self.network.get()
    }
}
