//! The model's file: checking it, reading it, and keeping a copy in the user's cache.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use log::info;
use sha2::{Digest, Sha256};

use super::{Network, download};
use crate::error::{Error, Result};
use crate::user_files;

const NAME: &str = "selfie_segmentation_landscape.tflite";
const BYTES: u64 = 250_145;
const SHA_256: &str = "a77d03f4659b9f6b6c1f5106947bf40e99d7655094b6527f214ea7d451106edd";

/// The hash is checked first, because the parser knows only this one model.
fn verify_and_parse(bytes: &[u8]) -> Result<Network> {
    let hash: String = Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    if hash == SHA_256
        && let Some(network) = Network::parse(bytes)
    {
        return Ok(network);
    }
    let remedy = format!(
        "that file has {BYTES} bytes and the SHA-256 {SHA_256}; `softlens model fetch` gets it"
    );
    Err(Error::new(format!("it is not {NAME}, or is damaged")).remedy(remedy))
}

pub fn read(path: &Path) -> Result<Network> {
    let unreadable = |error| Error::io(format_args!("read the model {}", path.display()), error);
    let file = File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    // One byte too many is enough to spoil the hash of a longer file.
    file.take(BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    verify_and_parse(&bytes).map_err(|error| error.about(path.display()))
}

/// Reads the cached copy, or downloads the model if there is no sound one. Also returns the copy's path.
pub fn read_or_download() -> Result<(PathBuf, Network)> {
    let Some(cache) = user_files::cache() else {
        return Err(Error::new("there is no folder to keep the model in")
            .remedy("set HOME, or pass --model"));
    };
    let path = cache.join(NAME);
    if let Ok(network) = read(&path) {
        return Ok((path, network));
    }
    let address = download::address();
    info!("fetching Google's person segmentation model (250 KB, Apache-2.0) from {address}");
    let by_hand = format!(
        "download {address}\n  and save it as {}, or name it with --model",
        path.display()
    );
    let bytes = download::get(&address, BYTES)
        .map_err(|error| Error::new(format!("cannot fetch the model: {error}")).remedy(&by_hand))?;
    let network = verify_and_parse(&bytes)
        .map_err(|error| error.about("the download is refused").remedy(&by_hand))?;
    user_files::replace(&path, &bytes)?;
    Ok((path, network))
}
