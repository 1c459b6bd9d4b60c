//! The models' files: checking them, reading them, and keeping copies in the user's cache.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use log::info;
use sha2::{Digest, Sha256};

use super::{Network, download};
use crate::error::{Error, Result};
use crate::user_files;

const PUBLISHER: &str = "https://storage.googleapis.com/mediapipe-assets";
/// Holds the address of a mirror's copy of the person model.
const MIRROR_VARIABLE: &str = "SOFTLENS_MODEL_URL";

/// One of Google's published models.
#[derive(PartialEq)]
pub struct ModelFile {
    pub name: &'static str,
    purpose: &'static str,
    bytes: u64,
    sha_256: &'static str,
    /// The publisher's number for this version.
    generation: u64,
    /// How a user points softlens at a copy.
    own_copy: &'static str,
}

pub const PERSON: ModelFile = ModelFile {
    name: "selfie_segmentation_landscape.tflite",
    purpose: "person segmentation",
    bytes: 250_145,
    sha_256: "a77d03f4659b9f6b6c1f5106947bf40e99d7655094b6527f214ea7d451106edd",
    generation: 1683332561312022,
    own_copy: "name it with --model",
};

pub const FACE: ModelFile = ModelFile {
    name: "face_detection_short_range.tflite",
    purpose: "face detection",
    bytes: 229_714,
    sha_256: "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    generation: 1677044301978921,
    own_copy: "beside the file that --model names",
};

impl ModelFile {
    /// The hash is checked first, because the parser knows only these models.
    fn verify_and_parse(&self, file: &[u8]) -> Result<Network> {
        let Self {
            name,
            bytes,
            sha_256,
            ..
        } = self;
        let hash: String = Sha256::digest(file)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        if hash == *sha_256
            && let Some(network) = Network::parse(file)
        {
            return Ok(network);
        }
        let remedy = format!(
            "that file has {bytes} bytes and the SHA-256 {sha_256}; `softlens model fetch` gets it"
        );
        Err(Error::new(format!("it is not {name}, or is damaged")).remedy(remedy))
    }

    pub fn read(&self, path: &Path) -> Result<Network> {
        let unreadable =
            |error| Error::io(format_args!("read the model {}", path.display()), error);
        let file = File::open(path).map_err(unreadable)?;
        let mut bytes = Vec::new();
        // One byte too many is enough to spoil the hash of a longer file.
        file.take(self.bytes + 1)
            .read_to_end(&mut bytes)
            .map_err(unreadable)?;
        self.verify_and_parse(&bytes)
            .map_err(|error| error.about(path.display()))
    }

    /// The publisher's address, unless the user has a mirror. There the other models lie beside the person model.
    fn address(&self) -> String {
        let Ok(mirror) = std::env::var(MIRROR_VARIABLE) else {
            return format!("{PUBLISHER}/{}?generation={}", self.name, self.generation);
        };
        if *self == PERSON {
            return mirror;
        }
        let path = mirror.split('?').next().unwrap_or_default();
        let (folder, _) = path.rsplit_once('/').unwrap_or_default();
        format!("{folder}/{}", self.name)
    }

    /// Reads the cached copy, or downloads the model if there is no sound one. Also returns the copy's path.
    pub fn read_or_download(&self) -> Result<(PathBuf, Network)> {
        let Some(cache) = user_files::cache() else {
            return Err(Error::new("there is no folder to keep the model in")
                .remedy("set HOME, or pass --model"));
        };
        let path = cache.join(self.name);
        if let Ok(network) = self.read(&path) {
            return Ok((path, network));
        }
        let address = self.address();
        let by_hand = format!(
            "download {address}\n  and save it as {}, or {}",
            path.display(),
            self.own_copy
        );
        let announce = || {
            let kilobytes = (self.bytes + 500) / 1000;
            info!(
                "fetching Google's {} model ({kilobytes} KB, Apache-2.0) from {address}",
                self.purpose
            );
        };
        let bytes = download::get(&address, self.bytes, announce).map_err(|error| {
            Error::new(format!("cannot fetch the model: {error}")).remedy(&by_hand)
        })?;
        let network = self
            .verify_and_parse(&bytes)
            .map_err(|error| error.about("the download is refused").remedy(&by_hand))?;
        user_files::replace(&path, &bytes)?;
        Ok((path, network))
    }
}
