//! One track that an output keeps: finding a way that works, and the options for it.

use std::io;
use std::path::Path;

use log::{info, warn};

use crate::ffmpeg::arguments::Arguments;
use crate::ffmpeg::child::Child;
use crate::ffmpeg::muxer::Muxer;
use crate::ffmpeg::probe::{Kind, Track};
use crate::ffmpeg::recording::Recording;
use crate::ffmpeg::tracks::{self, Conditions, Way};
use crate::os::files::NULL_PATH;

/// Every encoder that is used takes these, and every player knows them.
const CHANNEL_LAYOUTS: &str = "7.1|5.1|stereo|mono";
/// Audio that any ffmpeg can copy from MP4 or Matroska into each container that lists it.
const RELIABLE_AUDIO: [&str; 5] = ["aac", "mp3", "ac3", "opus", "vorbis"];

pub struct KeptTrack {
    pub track: Track,
    way: Way,
}

impl KeptTrack {
    /// Takes the first of the track's ways that this machine's ffmpeg can follow, or says why there is none.
    pub fn choose(
        track: &Track,
        recording: &Recording,
        muxer: &Muxer,
        conditions: Conditions,
    ) -> Result<Self, String> {
        for way in tracks::ways_for(track, recording, muxer, conditions)? {
            let candidate = Self {
                track: track.clone(),
                way,
            };
            if candidate.is_reliable_copy(recording)
                || candidate.passes_trial(recording, muxer, conditions)
            {
                return Ok(candidate);
            }
        }
        Err("ffmpeg can neither copy nor convert it".into())
    }

    /// Whether it is a copy that is known to work without a trial.
    fn is_reliable_copy(&self, recording: &Recording) -> bool {
        if matches!(self.way, Way::Convert(_)) {
            return false;
        }
        match self.track.codec_type {
            Kind::Audio => {
                recording.probe.format.is_one_of(&["mov", "matroska"])
                    && RELIABLE_AUDIO.contains(&self.track.codec_name.as_str())
            }
            _ => !self.track.is_timed(),
        }
    }

    /// Runs ffmpeg, to see whether it can write the start of the track.
    fn passes_trial(&self, recording: &Recording, muxer: &Muxer, conditions: Conditions) -> bool {
        let mut arguments = Arguments::default();
        arguments
            .words("-y")
            .words(recording.probe.input_options)
            .input(recording.path.as_deref());
        self.add_options(&mut arguments, muxer, 0, 0);
        arguments.words(&format!("-map_chapters -1 -frames:0 3 -f {}", muxer.name));
        // Some tracks can be written only where the muxer may seek.
        if conditions.is_streamed {
            arguments.words("pipe:1");
        } else {
            arguments.file(Path::new(NULL_PATH));
        }
        let Ok(mut ffmpeg) = Child::ffmpeg(&arguments, "try a track") else {
            return false;
        };
        let _ = io::copy(&mut ffmpeg.output(), &mut io::sink());
        ffmpeg.finish().is_ok()
    }

    /// Tells the user if the track is encoded again, or is a picture that the chain does not touch.
    pub fn report(&self, output: &str) {
        let name = tracks::describe(&self.track);
        if let Way::Convert(encoder) = self.way {
            info!("{output}: {name} is encoded again, with {encoder}");
        } else if self.track.codec_type == Kind::Video {
            warn!("{output}: {name} is copied, and not filtered");
        }
    }

    /// Takes the track from the input number `input`, and makes it the output's stream number `stream`.
    pub fn add_options(
        &self,
        arguments: &mut Arguments,
        muxer: &Muxer,
        input: usize,
        stream: usize,
    ) {
        arguments.words(&format!("-map {input}:{}", self.track.index));
        arguments.words(&format!("-disposition:{stream} {}", self.track.flags()));
        let codec_options = match self.way {
            Way::Copy => format!("-c:{stream} copy"),
            Way::CopyFromStart => format!("-c:{stream} copy -copypriorss:{stream} 0"),
            Way::Convert(encoder) if self.track.codec_type == Kind::Audio => {
                let filters = audio_filters(muxer);
                // ffmpeg's own Opus encoder, which is the last resort, counts as experimental.
                format!(
                    "-c:{stream} {encoder} -filter:{stream} {filters} -strict:{stream} experimental"
                )
            }
            Way::Convert(encoder) => format!("-c:{stream} {encoder}"),
        };
        arguments.words(&codec_options);
    }
}

/// Gaps are filled with silence. So is the time before the track, in a container where it cannot start late.
fn audio_filters(muxer: &Muxer) -> String {
    let start = if muxer.is_untimed() {
        ":first_pts=0"
    } else {
        ""
    };
    format!("aresample=async=1:min_hard_comp=0.01{start},aformat=channel_layouts={CHANNEL_LAYOUTS}")
}
