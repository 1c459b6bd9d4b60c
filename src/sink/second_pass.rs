//! Adds a recording's other tracks to a video that has been written, cut or repeated to that video's length.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::ffmpeg::{Arguments, Child, Ending, Extras, Muxer, Probe};
use crate::os::files;

/// A loop's list for ffmpeg, in a folder with a link to the recording.
struct Playlist {
    path: PathBuf,
    _folder: TempDir,
}

impl Playlist {
    const LINK_NAME: &str = "recording";

    /// The system's temporary folder comes first, because the output's disk may have no links.
    fn write(text: &str, recording: &Path, other_folder: &Path) -> io::Result<Self> {
        let folder = tempfile::tempdir().or_else(|_| tempfile::tempdir_in(other_folder))?;
        files::make_link(
            &std::path::absolute(recording)?,
            &folder.path().join(Self::LINK_NAME),
        )?;
        let path = folder.path().join("playlist");
        fs::write(&path, text)?;
        Ok(Self {
            path,
            _folder: folder,
        })
    }
}

/// `start` is where the video starts in the recording's time. Gives the errors that ffmpeg printed though it succeeded.
/// On failure the video stays as it is.
pub fn add_extras(
    video: &Path,
    start: Duration,
    ending: Ending,
    extras: &Extras,
    muxer: &Muxer,
    name: &str,
) -> Result<String> {
    let action = format!("add the other tracks to {name}");
    let failure = |error| Error::io(&action, error);
    // It lies beside the video, so that the result can be renamed.
    let beside = std::path::absolute(video)
        .map_err(failure)?
        .with_file_name("");
    let folder = tempfile::Builder::new()
        .prefix(".softlens")
        .tempdir_in(beside)
        .map_err(failure)?;
    let result = folder.path().join("result");
    let playlist = match extras.playlist(ending, Playlist::LINK_NAME) {
        Some(text) => Some(Playlist::write(&text, extras.path(), folder.path()).map_err(failure)?),
        None => None,
    };

    let mut offset_seconds = start.as_secs_f64();
    if playlist.is_some() {
        offset_seconds -= Probe::of_file(video, name)?
            .format
            .start_time
            .unwrap_or(0.0);
    }
    let mut arguments = Arguments::default();
    arguments
        .words(&format!(
            "-y -itsoffset {offset_seconds:.6} -f {}",
            muxer.name
        ))
        .input(Some(video));
    let inputs = extras.add_inputs(
        &mut arguments,
        ending,
        playlist.as_ref().map(|playlist| &*playlist.path),
    );
    arguments.words("-map 0:v -c:0 copy");
    extras.add_options(&mut arguments, inputs, ending);
    arguments.words(&format!("-f {}", muxer.name)).file(&result);
    extras.add_clock(&mut arguments, inputs);

    let complaints = Child::ffmpeg(&arguments, &action)?.finish_writing()?;
    files::copy_permissions(video, &result);
    fs::rename(&result, video).map_err(failure)?;
    Ok(complaints)
}
