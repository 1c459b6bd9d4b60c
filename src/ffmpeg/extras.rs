//! The tracks, chapters and tags that go from a recording into a container, as ffmpeg's arguments.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use log::{info, warn};

use super::child::{Arguments, Child};
use super::muxer::{Muxer, TagSupport};
use super::probe::{self, Kind, Track};
use super::recording::Recording;
use super::tracks::{self, HOUSEKEEPING_TAGS, Job, Way};
use crate::os::files::NULL_PATH;

/// Every encoder that is used takes these, and every player knows them.
const CHANNEL_LAYOUTS: &str = "7.1|5.1|stereo|mono";
/// Sound that ends with the picture may still stop a packet short of it.
const LAST_PACKET_SECONDS: f64 = 0.02;
/// Audio that any ffmpeg can copy from MP4 or Matroska into each container that lists it.
const RELIABLE_AUDIO: [&str; 5] = ["aac", "mp3", "ac3", "opus", "vorbis"];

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
    job: Job,
    tracks: Vec<(Track, Way)>,
    has_chapters: bool,
}

impl Extras {
    /// Decides what is kept, and tells the user of all that is not kept as it is. `None` if nothing is kept.
    pub fn choose(
        recording: &Arc<Recording>,
        muxer: &'static Muxer,
        job: Job,
        output: &str,
    ) -> Option<Self> {
        let mut losses = Losses::default();
        let mut kept = Vec::new();
        for track in tracks::other_tracks(recording) {
            match choose_way(track, recording, muxer, job) {
                Ok(way) => kept.push((track.clone(), way)),
                Err(reason) => losses.add(tracks::describe(track), reason),
            }
        }
        let mut has_chapters = recording.probe.has_chapters();
        if has_chapters && let Err(reason) = tracks::keep_chapters(recording, muxer, job) {
            losses.add("the chapters".into(), reason);
            has_chapters = false;
        }
        let (lost_tags, reason) = tracks::lost_tags(recording, muxer, has_cover_art(&kept));
        if !lost_tags.is_empty() {
            losses.add(format!("the tags {}", lost_tags.join(", ")), reason);
        }
        if recording.video.tags.get("timecode").is_some() && !muxer.holds_timecode {
            losses.add(
                "the timecode".into(),
                format!("{} cannot hold it", muxer.title()),
            );
        }
        losses.tell(output);

        for (track, way) in &kept {
            match (track.codec_type, way) {
                (_, Way::Convert(encoder)) => {
                    info!(
                        "{output}: {} is encoded again, with {encoder}",
                        tracks::describe(track)
                    )
                }
                (Kind::Video, _) => {
                    warn!(
                        "{output}: {} is copied, and not filtered",
                        tracks::describe(track)
                    )
                }
                _ => {}
            }
        }
        // Attachments go last, because they are no tracks to the muxer.
        kept.sort_by_key(|(track, _)| track.codec_type == Kind::Attachment);
        let path = recording.path.clone()?;
        Some(Self {
            recording: recording.clone(),
            path,
            muxer,
            job,
            tracks: kept,
            has_chapters,
        })
    }

    /// Whether anything is kept that must stay in step with the video.
    pub fn has_times(&self) -> bool {
        self.has_chapters || self.tracks.iter().any(|(track, _)| track.is_timed())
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
        let period = self
            .recording
            .loop_period
            .get()
            .filter(|_| passes > 1)?
            .as_secs_f64();
        let end = self.recording.probe.format.start_time.unwrap_or(0.0) + period;
        let entry = format!("file {name}\nduration {period:.6}\noutpoint {end:.6}\n");
        Some(entry.repeat(passes as usize))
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
        let mut count = 0;
        let is_spliced = playlist.is_some();
        let mut add = |playlist: Option<&Path>| {
            if playlist.is_some() {
                // The list's times are right as they are. ffmpeg would count from its first packet.
                arguments.words("-copyts -f concat");
            } else if is_spliced {
                arguments.words(&format!(
                    "-itsoffset {:.6}",
                    -self.recording.probe.format.start_time.unwrap_or(0.0)
                ));
            } else if ending == Ending::WithVideo && self.job.is_looping {
                arguments.words("-stream_loop -1");
            }
            arguments
                .words(self.recording.probe.input_options)
                .input(Some(playlist.unwrap_or(&self.path)));
            count += 1;
            count
        };
        let main = add(None);
        let sound = if playlist.is_some() {
            add(playlist)
        } else {
            main
        };
        let has_subtitles = self
            .tracks
            .iter()
            .any(|(track, _)| track.codec_type == Kind::Subtitle);
        let subtitles = if has_subtitles { add(playlist) } else { sound };
        Inputs {
            main,
            sound,
            subtitles,
        }
    }

    /// Adds the options of the output, in which the video is stream 0.
    pub fn add_options(&self, arguments: &mut Arguments, inputs: Inputs, ending: Ending) {
        for ((track, way), stream) in self.tracks.iter().zip(1..) {
            let input = match track.codec_type {
                Kind::Audio => inputs.sound,
                Kind::Subtitle => inputs.subtitles,
                _ => inputs.main,
            };
            add_track(arguments, track, *way, self.muxer, input, stream);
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
            Ending::At(end) => _ = arguments.words(&format!("-t {:.6}", end.as_secs_f64())),
            Ending::WithVideo if self.job.is_looping || self.sound_lasts_to_the_end() => {
                _ = arguments.words("-shortest")
            }
            Ending::WithVideo | Ending::Own => {}
        }
    }

    /// Adds what must follow the output's name.
    pub fn add_clock(&self, arguments: &mut Arguments, inputs: Inputs) {
        if let Some(track) = self
            .recording
            .probe
            .clock_track()
            .filter(|_| self.has_times())
        {
            probe::read_clock_track(arguments, track, inputs.sound..=inputs.subtitles);
        }
    }

    fn sound_lasts_to_the_end(&self) -> bool {
        let end = |track: &Track| self.recording.end_seconds(track);
        let video_end = end(&self.recording.video);
        video_end.is_some()
            && self
                .tracks
                .iter()
                .all(|(track, _)| end(track).map(|end| end + LAST_PACKET_SECONDS) >= video_end)
    }

    fn add_tags(&self, arguments: &mut Arguments, input: usize) {
        arguments.words(&format!("-map_metadata:g {input}:g"));
        for key in HOUSEKEEPING_TAGS {
            arguments.words(&format!("-metadata {key}="));
        }
        if let TagSupport::Usual(usual) = self.muxer.tags
            && !has_cover_art(&self.tracks)
            && tracks::own_tags(&self.recording)
                .iter()
                .any(|key| !usual.contains(&key.as_str()))
        {
            arguments.words("-movflags use_metadata_tags");
        }
        let video = &self.recording.video;
        arguments.words(&format!("-disposition:0 {}", video.flags()));
        for (key, value) in video.tags.pairs() {
            if !STALE_VIDEO_TAGS
                .iter()
                .any(|start| key.to_lowercase().starts_with(start))
            {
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

fn has_cover_art(tracks: &[(Track, Way)]) -> bool {
    tracks.iter().any(|(track, _)| track.is_cover_art())
}

/// Makes `track` of that input the output's stream number `stream`.
fn add_track(
    arguments: &mut Arguments,
    track: &Track,
    way: Way,
    muxer: &Muxer,
    input: usize,
    stream: usize,
) {
    arguments.words(&format!(
        "-map {input}:{} -disposition:{stream} {}",
        track.index,
        track.flags()
    ));
    let options = match way {
        Way::Copy => format!("-c:{stream} copy"),
        Way::CopyFromStart => format!("-c:{stream} copy -copypriorss:{stream} 0"),
        Way::Convert(encoder) if track.codec_type == Kind::Audio => {
            // Gaps are filled with silence, and so is the time before the track where it cannot start late.
            let start = if muxer.is_untimed() {
                ":first_pts=0"
            } else {
                ""
            };
            let filters = format!(
                "aresample=async=1:min_hard_comp=0.01{start},aformat=channel_layouts={CHANNEL_LAYOUTS}"
            );
            // ffmpeg's own Opus encoder, which is the last resort, counts as experimental.
            format!(
                "-c:{stream} {encoder} -filter:{stream} {filters} -strict:{stream} experimental"
            )
        }
        Way::Convert(encoder) => format!("-c:{stream} {encoder}"),
    };
    arguments.words(&options);
}

/// The first of the track's ways that this machine's ffmpeg can follow.
fn choose_way(
    track: &Track,
    recording: &Recording,
    muxer: &Muxer,
    job: Job,
) -> Result<Way, String> {
    let is_reliable_copy = match track.codec_type {
        Kind::Audio => {
            recording.probe.format.is_one_of(&["mov", "matroska"])
                && RELIABLE_AUDIO.contains(&track.codec_name.as_str())
        }
        _ => !track.is_timed(),
    };
    let works = |way: &Way| match way {
        Way::Copy | Way::CopyFromStart if is_reliable_copy => true,
        _ => rehearse(track, *way, recording, muxer, job),
    };
    let ways = tracks::ways_for(track, recording, muxer, job)?;
    ways.into_iter()
        .find(works)
        .ok_or_else(|| "ffmpeg can neither copy nor convert it".into())
}

/// Whether ffmpeg can write the start of the track in that way.
fn rehearse(track: &Track, way: Way, recording: &Recording, muxer: &Muxer, job: Job) -> bool {
    let mut arguments = Arguments::default();
    arguments
        .words("-y")
        .words(recording.probe.input_options)
        .input(recording.path.as_deref());
    add_track(&mut arguments, track, way, muxer, 0, 0);
    arguments.words(&format!("-map_chapters -1 -frames:0 3 -f {}", muxer.name));
    // Some tracks can be written only where the muxer may go back.
    if job.is_streamed {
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

/// What is left out, grouped by the reason.
#[derive(Default)]
struct Losses(Vec<(String, Vec<String>)>);

impl Losses {
    fn add(&mut self, part: String, reason: String) {
        match self.0.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, parts)) => parts.push(part),
            None => self.0.push((reason, vec![part])),
        }
    }

    fn tell(&self, output: &str) {
        for (reason, parts) in &self.0 {
            warn!(
                "left out of {output}, because {reason}: {}",
                parts.join(", ")
            );
        }
    }
}
