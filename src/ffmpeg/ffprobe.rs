//! Asks ffprobe about a file or a pipe.

use std::fs::File;
use std::path::Path;

use super::arguments::Arguments;
use super::child::Child;
use super::packets::Packet;
use super::probe::{Kind, Probe, Track};
use crate::error::Result;

const DESCRIPTION: &str = "-show_format -show_streams -show_chapters -show_library_versions -show_entries \
    pixel_format=name,nb_components,log2_chroma_w,log2_chroma_h:pixel_format_flags=rgb,alpha:pixel_format_components";
const PACKETS: &str = "-show_entries packet=stream_index,pts,dts,duration,flags";
/// Makes ffprobe look for tracks in the first ten minutes, up to 500 MB.
const LOOK_FURTHER: &str = "-analyzeduration 600M -probesize 500M";
/// Up to this size, listing a file's packets at once takes less time than starting ffprobe again for them.
const SMALL_FILE_BYTES: u64 = 64 << 20;

impl Probe {
    /// `name` is the file's name for the user.
    pub fn of_file(path: &Path, name: &str) -> Result<Self> {
        let probe = Self::of_file_with_options(path, name, "")?;
        // A broadcast has no header. Its sound is known only once it starts, which may be late.
        let is_late = |track: &Track| track.codec_type == Kind::Audio && !track.is_understood();
        if probe.format.may_jump() && probe.tracks.iter().any(is_late) {
            Self::of_file_with_options(path, name, LOOK_FURTHER)
        } else {
            Ok(probe)
        }
    }

    fn of_file_with_options(path: &Path, name: &str, input_options: &'static str) -> Result<Self> {
        let mut arguments = Arguments::default();
        arguments.words(input_options).words(DESCRIPTION);
        let is_small = path
            .metadata()
            .is_ok_and(|file| file.len() <= SMALL_FILE_BYTES);
        if is_small {
            arguments.words(PACKETS);
        }
        arguments.input(Some(path));

        let mut probe = Self::run(&arguments, name)?;
        probe.input_options = input_options;
        Ok(probe)
    }

    /// The packets of every track, up to a number of them.
    pub fn list_packets(path: &Path, name: &str, limit: Option<u64>) -> Result<Vec<Packet>> {
        let mut arguments = Arguments::default();
        arguments.words(PACKETS);
        if let Some(limit) = limit {
            arguments.words(&format!("-read_intervals %+#{limit}"));
        }
        arguments.input(Some(path));
        let probe = Self::run(&arguments, name)?;
        Ok(probe.packets.unwrap_or_default())
    }

    /// `feed` writes the start of a pipe to ffprobe. It is given a channel that closes when ffprobe has seen enough.
    pub fn of_pipe(
        name: &str,
        feed: impl FnOnce(File, &crossbeam_channel::Receiver<()>),
    ) -> Result<Self> {
        let mut arguments = Arguments::default();
        arguments.words(DESCRIPTION).input(None);
        let mut ffprobe = Child::ffprobe(&arguments, &format!("read {name}"))?;
        let output = ffprobe.output();
        let (answer_pending, has_answered) = crossbeam_channel::bounded(0);
        let parser = std::thread::spawn(move || {
            let probe = Self::parse(output);
            drop(answer_pending);
            probe
        });
        feed(ffprobe.input(), &has_answered);
        let probe = parser.join().expect("parsing does not panic");
        ffprobe.finish()?;
        probe
    }

    fn run(arguments: &Arguments, name: &str) -> Result<Self> {
        let mut ffprobe = Child::ffprobe(arguments, &format!("read {name}"))?;
        let probe = Self::parse(ffprobe.output());
        ffprobe.finish()?;
        probe
    }
}
