//! Where the model comes from, and whether it is there yet.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError};
use log::{error, info};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{Network, download};
use crate::error::{Error, Result};
use crate::user_files;

const NAME: &str = "selfie_segmentation_landscape.tflite";
const BYTES: u64 = 250_145;
const SHA_256: &str = "a77d03f4659b9f6b6c1f5106947bf40e99d7655094b6527f214ea7d451106edd";
/// Enough to load a local file, so that the first frame has its person.
const MOMENT: Duration = Duration::from_millis(50);
const RETRY_PERIOD: Duration = Duration::from_secs(20);

fn check(bytes: &[u8]) -> Result<Network> {
    let hash: String = Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    (hash == SHA_256)
        .then(|| Network::parse(bytes))
        .flatten()
        .ok_or_else(|| {
            Error::new(format!("it is not {NAME}, or is damaged")).remedy(format!(
            "that file has {BYTES} bytes and the SHA-256 {SHA_256}; `softlens model fetch` gets it"
        ))
        })
}

fn read(path: &Path) -> Result<Network> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| Error::io(format_args!("read the model {}", path.display()), error))?;
    check(&bytes).map_err(|error| error.about(path.display()))
}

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
    /// What the requests that exist now have in common.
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

    /// Makes sure that the cache has the model, and gives its place.
    pub fn fetch() -> Result<(PathBuf, Network)> {
        let homeless = || {
            Error::new("there is no folder to keep the model in")
                .remedy("set HOME, or pass --model")
        };
        let path = user_files::cache().ok_or_else(homeless)?.join(NAME);
        if let Ok(network) = read(&path) {
            return Ok((path, network));
        }
        let address = download::address();
        info!("fetching Google's person segmentation model (250 KB, Apache-2.0) from {address}");
        let by_hand = format!(
            "download {address}\n  and save it as {}, or name it with --model",
            path.display()
        );
        let bytes = download::get(&address, BYTES).map_err(|error| {
            Error::new(format!("cannot fetch the model: {error}")).remedy(&by_hand)
        })?;
        let network = check(&bytes)
            .map_err(|error| error.about("the download is refused").remedy(&by_hand))?;
        user_files::replace(&path, &bytes)?;
        Ok((path, network))
    }

    fn load(&self) -> Result<()> {
        if self.network().is_none() {
            let network = self
                .path
                .as_deref()
                .map_or_else(|| Self::fetch().map(|(_, network)| network), read)?;
            self.network.get_or_init(|| network);
        }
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
        let _ = attempted.recv_timeout(MOMENT);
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
