//! Adds a recording's other tracks to a video that has been written, cut or repeated to that video's length.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;

use super::Target;
use crate::error::{Error, Result};
use crate::ffmpeg::{Arguments, Child, Ending, Extras, Muxer, Probe};

/// A loop's list for ffmpeg, in a folder with a link to the recording.
struct Playlist {
    path: PathBuf,
    _folder: TempDir,
}

impl Playlist {
    const LINK_NAME: &str = "recording";

    fn write(text: &str, recording: &Path) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        std::os::unix::fs::symlink(std::path::absolute(recording)?, folder.path().join(Self::LINK_NAME))?;
        let path = folder.path().join("playlist");
        fs::write(&path, text)?;
        Ok(Self { path, _folder: folder })
    }
}

/// `span` is where the video lies in the recording's time. Gives the errors that ffmpeg printed though it succeeded.
/// On failure the video stays as it is.
pub fn add_extras(
    video: &Path,
    span: Range<Duration>,
    extras: &Extras,
    muxer: &Muxer,
    name: &str,
) -> Result<String> {
    let action = format!("add the other tracks to {name}");
    let ending = Ending::At(span.end);
    let playlist =
        extras.playlist(ending, Playlist::LINK_NAME).map(|text| Playlist::write(&text, extras.path()));
    let playlist = playlist.transpose().map_err(|error| Error::io(&action, error))?;
    let target = Target::at(video, true)?;

    let mut offset = span.start.as_secs_f64();
    if playlist.is_some() {
        offset -= Probe::of_file(video, name)?.format.start_time.unwrap_or(0.0);
    }
    let mut arguments = Arguments::default();
    arguments.words(&format!("-y -itsoffset {offset:.6} -f {}", muxer.name)).input(Some(video));
    let inputs = extras.add_inputs(&mut arguments, ending, playlist.as_ref().map(|playlist| &*playlist.path));
    arguments.words("-map 0:v -c:0 copy");
    extras.add_options(&mut arguments, inputs, ending);
    arguments.words(&format!("-f {}", muxer.name)).file(target.path());
    extras.add_clock(&mut arguments, inputs);

    target.open().map_err(|error| Error::io(&action, error))?;
    let written = Child::ffmpeg(&arguments, &action).and_then(|mut ffmpeg| ffmpeg.finish_writing());
    match written {
        Ok(_) => target.commit(true)?,
        Err(_) => target.discard(),
    }
    written
}
