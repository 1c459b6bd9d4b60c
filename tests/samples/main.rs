//! Files that other people made. They stay outside the project; SOFTLENS_SAMPLES names their folder.

mod clips;
mod denoise;
mod files;
mod follow;
mod light;
mod matte;
mod people;
#[path = "../support/mod.rs"]
mod support;

use support::Folder;

/// A folder in which `samples` leads to the sample files.
fn with_samples() -> Folder {
    let folder = Folder::new();
    let samples =
        std::env::var("SOFTLENS_SAMPLES").expect("SOFTLENS_SAMPLES must name the samples' folder");
    std::os::unix::fs::symlink(
        std::fs::canonicalize(samples).unwrap(),
        folder.path("samples"),
    )
    .unwrap();
    folder
}
