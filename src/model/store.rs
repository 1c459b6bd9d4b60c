//! Where the model comes from, and whether it is there yet.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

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
    let hash: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    (hash == SHA_256).then(|| Network::parse(bytes)).flatten().ok_or_else(|| {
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

/// One run's model. Clones share it.
#[derive(Clone)]
pub struct Store {
    /// The user's own copy.
    path: Option<PathBuf>,
    /// Whether frames go on, wholly covered, while there is no model.
    is_live: Arc<AtomicBool>,
    network: Arc<OnceLock<Network>>,
    loader: Arc<OnceLock<()>>,
    /// How long the model took for the latest frame.
    pub latest_run: Arc<Mutex<Option<Duration>>>,
}

impl Store {
    pub fn new(path: Option<PathBuf>, is_live: bool) -> Self {
        Self {
            path,
            is_live: Arc::new(is_live.into()),
            network: Arc::default(),
            loader: Arc::default(),
            latest_run: Arc::default(),
        }
    }

    /// Makes sure that the cache has the model, and gives its place.
    pub fn fetch() -> Result<(PathBuf, Network)> {
        let homeless =
            || Error::new("there is no folder to keep the model in").remedy("set HOME, or pass --model");
        let path = user_files::cache().ok_or_else(homeless)?.join(NAME);
        if let Ok(network) = read(&path) {
            return Ok((path, network));
        }
        let address = download::address();
        info!("fetching Google's person segmentation model (250 KB, Apache-2.0) from {address}");
        let by_hand =
            format!("download {address}\n  and save it as {}, or name it with --model", path.display());
        let bytes = download::get(&address, BYTES)
            .map_err(|error| Error::new(format!("cannot fetch the model: {error}")).remedy(&by_hand))?;
        let network =
            check(&bytes).map_err(|error| error.about("the download is refused").remedy(&by_hand))?;
        user_files::replace(&path, &bytes)?;
        Ok((path, network))
    }

    fn load(&self) -> Result<()> {
        if self.network().is_none() {
            let network =
                self.path.as_deref().map_or_else(|| Self::fetch().map(|(_, network)| network), read)?;
            self.network.get_or_init(|| network);
        }
        Ok(())
    }

    /// Frames have begun to flow, so from now on a request may neither wait nor fail.
    pub fn go_live(&self) {
        self.is_live.store(true, Relaxed);
    }

    /// A job on a file waits for the model, and fails without it. A live run keeps trying on another thread.
    pub fn request(&self) -> Result<()> {
        if !self.is_live.load(Relaxed) {
            return self.load();
        }
        self.loader.get_or_init(|| {
            let (store, (loading, ended)) = (self.clone(), crossbeam_channel::bounded::<()>(1));
            thread::spawn(move || {
                while let Err(error) = store.load() {
                    error!("{}", error.about("the whole picture is covered until there is a model"));
                    let _ = loading.try_send(());
                    thread::sleep(RETRY_PERIOD);
                }
            });
            let _ = ended.recv_timeout(MOMENT);
        });
        Ok(())
    }

    pub fn network(&self) -> Option<&Network> {
        self.network.get()
    }
}
