//! The scene's rules on made-up pictures.

mod framing;
mod gaps;
mod light;
mod noise;
mod odd_input;
mod people;
mod stage;

use std::path::Path;
use std::sync::LazyLock;

use crate::model::Store;

/// The models that `make test` puts in the build folder. They are read when a test first asks for them.
pub fn store() -> Store {
    static STORE: LazyLock<Store> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/model");
        Store::new(
            Some(folder.join("selfie_segmentation_landscape.tflite")),
            false,
        )
    });
    STORE.clone()
}
