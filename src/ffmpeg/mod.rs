//! ffmpeg as a child process, and NUT, the container that carries frames and their times to and from it.

mod child;
pub mod nut;

use std::path::PathBuf;

pub use child::{Child, file_argument};

/// What a container holds beside its frames, which a container output keeps.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The file that the audio can be read from again.
    pub path: Option<PathBuf>,
    /// ffmpeg's name for the codec of each audio stream.
    pub audio_codecs: Vec<String>,
    /// ffmpeg's names for the colour primaries and the transfer function.
    pub colour: Option<(String, String)>,
}
