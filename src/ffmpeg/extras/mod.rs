//! The tracks, chapters and tags that go from a recording into a container, as ffmpeg's arguments.

mod kept_track;
mod losses;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::arguments::Arguments;
use super::muxer::{Muxer, TagSupport};
use super::probe::{self, Kind};
use super::recording::Recording;
use super::tracks::{self, Conditions, HOUSEKEEPING_TAGS};
use kept_track::KeptTrack;
use losses::Losses;

/// Sound that ends with the picture may still stop a packet short of it.
const LAST_PACKET_SECONDS: f64 = 0.02;

/// The starts of the keys of a video track's tags that describe its old frames.
const STALE_VIDEO_TAGS: [&str; 8] = [
    "rotate",
    "alpha_mode",
    "encoder",
    "duration",
    "bps",
    "number_of_",
    "_statistics_",
    "vendor_id",
];

/// Where the tracks end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// Where they do in the recording.
    Own,
    /// At that time. If it is past the end of a loop's first pass, they are repeated.
    At(Duration),
    /// Wherever the video stops, which is not known yet.
    WithVideo,
}

pub struct Extras {
    recording: Arc<Recording>,
    path: PathBuf,
    muxer: &'static Muxer,
    conditions: Conditions,
    tracks: Vec<KeptTrack>,
    has_chapters: bool,
}

impl Extras {
    /// Decides what is kept, and tells the user of all that is not kept as it is. `None` if nothing is kept.
    pub fn choose(
        recording: &Arc<Recording>,
        muxer: &'static Muxer,
        conditions: Conditions,
        output: &str,
    ) -> Option<Self> {
        let mut losses = Losses::default();
        let mut kept = Vec::new();
        for track in tracks::other_tracks(recording) {
            match KeptTrack::choose(track, recording, muxer, conditions) {
                Ok(kept_track) => kept.push(kept_track),
                Err(reason) => losses.add(tracks::describe(track), reason),
            }
        }
        let mut has_chapters = recording.probe.has_chapters();
        if has_chapters && let Err(reason) = tracks::check_chapters(recording, muxer, conditions) {
            losses.add("the chapters".into(), reason);
            has_chapters = false;
        }
        let lost_tags = tracks::lost_tags(recording, muxer, has_cover_art(&kept));
        if !lost_tags.keys.is_empty() {
            losses.add(
                format!("the tags {}", lost_tags.keys.join(", ")),
                lost_tags.reason,
            );
        }
        if recording.video.tags.get("timecode").is_some() && !muxer.holds_timecode {
            losses.add("the timecode".into(), tracks::cannot_hold(muxer));
        }

        losses.warn(output);
        for kept_track in &kept {
            kept_track.report(output);
        }

        // Attachments go last, because they are no tracks to the muxer.
        kept.sort_by_key(|kept| kept.track.codec_type == Kind::Attachment);
        let path = recording.path.clone()?;
        Some(Self {
            recording: recording.clone(),
            path,
            muxer,
            conditions,
            tracks: kept,
            has_chapters,
        })
    }

    /// Whether anything is kept that must stay in step with the video.
    pub fn has_times(&self) -> bool {
        self.has_chapters || self.tracks.iter().any(|kept| kept.track.is_timed())
    }

    /// Whether MP4's or MOV's timecode track is written.
    pub fn has_timecode_track(&self) -> bool {
        ["mp4", "mov"].contains(&self.muxer.name)
            && self.recording.video.tags.get("timecode").is_some()
    }

    /// How many passes of a loop it takes to reach the ending.
    fn passes(&self, ending: Ending) -> u32 {
        match (ending, self.recording.loop_period.get()) {
            (Ending::At(end), Some(&period)) => end.div_duration_f64(period).ceil() as u32,
            _ => 1,
        }
    }

    /// For a loop, the list for ffmpeg's concat demuxer: the recording, once for each pass. The list calls the
    /// recording `name`, which must be a name of our own making, so that no user's text can become a line of it.
    pub fn playlist(&self, ending: Ending, name: &str) -> Option<String> {
        let passes = self.passes(ending);
        if passes <= 1 {
            return None;
        }
        let period = self.recording.loop_period.get()?.as_secs_f64();
        let end = self.start_seconds() + period;
        let entry = format!("file {name}\nduration {period:.6}\noutpoint {end:.6}\n");
        Some(entry.repeat(passes as usize))
    }

    /// The time at which the recording's own clock starts.
    fn start_seconds(&self) -> f64 {
        self.recording.probe.format.start_time.unwrap_or(0.0)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds the inputs after the video's, which is number 0. `playlist` is a file that holds a loop's list.
    /// With one, ffmpeg no longer moves the start of any input to zero.
    ///
    /// Input 1 gives the sound, the chapters and the tags. Subtitles have an input of their own, since ffmpeg
    /// reads far ahead to find the next one, and would write all the sound on the way too early.
    pub fn add_inputs(
        &self,
        arguments: &mut Arguments,
        ending: Ending,
        playlist: Option<&Path>,
    ) -> Inputs {
        let main = 1;
        match playlist {
            Some(_) => self.add_input_moved_to_zero(arguments),
            None => self.add_recording_input(arguments, ending),
        }

        let mut sound = main;
        if let Some(playlist) = playlist {
            self.add_playlist_input(arguments, playlist);
            sound = main + 1;
        }

        let mut subtitles = sound;
        if self.has_subtitles() {
            match playlist {
                Some(playlist) => self.add_playlist_input(arguments, playlist),
                None => self.add_recording_input(arguments, ending),
            }
            subtitles = sound + 1;
        }
        Inputs {
            main,
            sound,
            subtitles,
        }
    }

    fn has_subtitles(&self) -> bool {
        self.tracks
            .iter()
            .any(|kept| kept.track.codec_type == Kind::Subtitle)
    }

    fn add_recording_input(&self, arguments: &mut Arguments, ending: Ending) {
        if ending == Ending::WithVideo && self.conditions.is_looping {
            arguments.words("-stream_loop -1");
        }
        self.add_input(arguments, &self.path);
    }

    /// Adds the recording beside a playlist, where ffmpeg does not move its start to zero by itself.
    fn add_input_moved_to_zero(&self, arguments: &mut Arguments) {
        arguments.words(&format!("-itsoffset {:.6}", -self.start_seconds()));
        self.add_input(arguments, &self.path);
    }

    fn add_playlist_input(&self, arguments: &mut Arguments, playlist: &Path) {
        // The list's times are right as they are. ffmpeg would count from its first packet.
        arguments.words("-copyts -f concat");
        self.add_input(arguments, playlist);
    }

    fn add_input(&self, arguments: &mut Arguments, path: &Path) {
        arguments.words(self.recording.probe.input_options);
        arguments.input(Some(path));
    }

    /// Adds the options of the output, in which the video is stream 0.
    pub fn add_options(&self, arguments: &mut Arguments, inputs: Inputs, ending: Ending) {
        for (kept, stream) in self.tracks.iter().zip(1..) {
            let input = match kept.track.codec_type {
                Kind::Audio => inputs.sound,
                Kind::Subtitle => inputs.subtitles,
                _ => inputs.main,
            };
            kept.add_options(arguments, self.muxer, input, stream);
        }
        // One damaged track must not fail the job.
        arguments.words("-max_error_rate 1 -max_muxing_queue_size 9999");
        let chapters = if self.has_chapters {
            inputs.main.to_string()
        } else {
            "-1".into()
        };
        arguments.words(&format!("-map_chapters {chapters}"));
        self.add_tags(arguments, inputs.main);
        match ending {
            Ending::At(end) => {
                arguments.words(&format!("-t {:.6}", end.as_secs_f64()));
            }
            Ending::WithVideo
                if self.conditions.is_looping || self.tracks_last_as_long_as_video() =>
            {
                arguments.words("-shortest");
            }
            Ending::WithVideo | Ending::Own => {}
        }
    }

    /// Adds what must follow the output's name.
    pub fn add_clock(&self, arguments: &mut Arguments, inputs: Inputs) {
        if self.has_times()
            && let Some(track) = self.recording.probe.clock_track()
        {
            probe::read_clock_track(arguments, track, inputs.sound..=inputs.subtitles);
        }
    }

    fn tracks_last_as_long_as_video(&self) -> bool {
        let Some(video_end) = self.recording.end_seconds(&self.recording.video) else {
            return false;
        };
        self.tracks.iter().all(|kept| {
            let end = self.recording.end_seconds(&kept.track);
            end.is_some_and(|end| end + LAST_PACKET_SECONDS >= video_end)
        })
    }

    /// Whether the tags are written in QuickTime's newer form, which holds any tag but no cover art.
    fn needs_newer_tag_form(&self) -> bool {
        let TagSupport::Usual(usual) = self.muxer.tags else {
            return false;
        };
        let has_unusual_tag = tracks::own_tags(&self.recording)
            .iter()
            .any(|key| !usual.contains(&key.as_str()));
        has_unusual_tag && !has_cover_art(&self.tracks)
    }

    fn add_tags(&self, arguments: &mut Arguments, input: usize) {
        arguments.words(&format!("-map_metadata:g {input}:g"));
        for key in HOUSEKEEPING_TAGS {
            arguments.words(&format!("-metadata {key}="));
        }
        if self.needs_newer_tag_form() {
            arguments.words("-movflags use_metadata_tags");
        }
        let video = &self.recording.video;
        arguments.words(&format!("-disposition:0 {}", video.flags()));
        for (key, value) in video.tags.pairs() {
            let is_stale = STALE_VIDEO_TAGS
                .iter()
                .any(|start| key.to_lowercase().starts_with(start));
            if !is_stale {
                arguments
                    .words("-metadata:s:0")
                    .one(format!("{key}={value}"));
            }
        }
    }
}

/// The numbers of ffmpeg's inputs.
#[derive(Clone, Copy)]
pub struct Inputs {
    main: usize,
    sound: usize,
    subtitles: usize,
}

fn has_cover_art(tracks: &[KeptTrack]) -> bool {
    tracks.iter().any(|kept| kept.track.is_cover_art())
}
