//! Decides what becomes of each part of a recording in a container output. The decision is plain data.

use super::muxer::{Muxer, TagSupport};
use super::packets::Hidden;
use super::probe::{Kind, Track};
use super::recording::Recording;

const TEXT_SUBTITLES: [&str; 6] = ["subrip", "ass", "ssa", "webvtt", "mov_text", "text"];
/// Tags that describe the file's own making, and not what it shows.
pub const HOUSEKEEPING_TAGS: [&str; 6] = [
    "major_brand",
    "minor_version",
    "compatible_brands",
    "encoder",
    "software",
    "duration",
];
/// Sound that starts this little after the picture is in step without a time of its own.
const UNNOTICED_SECONDS: f64 = 0.03;

/// What the job does to the recording's time and picture.
#[derive(Clone, Copy, Debug, Default)]
pub struct Job {
    /// `--fps` has changed the speed.
    pub is_retimed: bool,
    pub is_looping: bool,
    /// The video may stop before the recording does.
    pub may_end_early: bool,
    /// The chain may hide something.
    pub may_hide: bool,
    /// The output is a pipe, so it cannot be written a second time.
    pub is_streamed: bool,
}

/// A way to keep a track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Copy,
    /// Without the packets that an edit list hides at its start.
    CopyFromStart,
    /// With that encoder.
    Convert(&'static str),
}

/// The ways to try for a track, the best first; or why it is left out.
pub type Ways = Result<Vec<Way>, String>;

/// The tracks beside the filtered one, but for those that only repeat the chapters or the timecode.
pub fn other_tracks(recording: &Recording) -> impl Iterator<Item = &Track> {
    let is_repeat = |track: &Track| match (track.codec_type, track.codec_tag_string.as_str()) {
        (Kind::Data, "text") => recording.probe.has_chapters(),
        (Kind::Data, "tmcd") => recording.video.tags.get("timecode").is_some(),
        _ => false,
    };
    recording
        .probe
        .tracks
        .iter()
        .filter(move |track| track.index != recording.video.index && !is_repeat(track))
}

/// The keys of the tags that say something of the recording.
pub fn own_tags(recording: &Recording) -> Vec<String> {
    recording
        .probe
        .format
        .tags
        .keys()
        .filter(|key| !HOUSEKEEPING_TAGS.contains(&key.as_str()))
        .collect()
}

/// As in "audio track 1 (aac)".
pub fn describe(track: &Track) -> String {
    let kind = match track.codec_type {
        Kind::Video if track.is_cover_art() => "cover art",
        Kind::Video => "video track",
        Kind::Audio => "audio track",
        Kind::Subtitle => "subtitle track",
        Kind::Attachment => "attachment",
        Kind::Data => "data track",
    };
    let codec = if track.codec_name.is_empty() {
        &track.codec_tag_string
    } else {
        &track.codec_name
    };
    format!("{kind} {} ({codec})", track.index)
}

/// The names of all that the recording holds beside the filtered track.
pub fn parts_beside_video(recording: &Recording) -> Vec<String> {
    let mut parts: Vec<String> = other_tracks(recording).map(describe).collect();
    if recording.probe.has_chapters() {
        parts.push("the chapters".into());
    }
    if !own_tags(recording).is_empty() {
        parts.push("the tags".into());
    }
    parts
}

/// Why nothing that has times can be kept, if that is so.
fn obstacle(recording: &Recording, job: Job) -> Result<(), String> {
    if recording.path.is_none() {
        Err("that needs a file as the input, not a pipe".into())
    } else if job.is_retimed {
        Err("--fps has changed the picture's speed".into())
    } else {
        Ok(())
    }
}

fn cannot_hold(muxer: &Muxer) -> String {
    format!("{} cannot hold it", muxer.title())
}

pub fn ways_for(track: &Track, recording: &Recording, muxer: &Muxer, job: Job) -> Ways {
    obstacle(recording, job)?;
    if track.codec_type != Kind::Data && !track.is_understood() {
        return Err("ffmpeg cannot read it".into());
    }
    if job.is_streamed && job.may_end_early && track.codec_type != Kind::Audio {
        return Err("in a pipe it cannot be cut where the picture ends".into());
    }
    let codec = track.codec_name.as_str();
    let ways = match track.codec_type {
        Kind::Audio => audio_ways(track, recording, muxer, job),
        Kind::Video => return video_ways(track, muxer, job),
        Kind::Subtitle if muxer.subtitles.include(codec) => vec![Way::Copy],
        Kind::Subtitle if TEXT_SUBTITLES.contains(&codec) => {
            Vec::from_iter(muxer.subtitle_encoder.map(Way::Convert))
        }
        Kind::Attachment if muxer.holds_attachments => vec![Way::Copy],
        Kind::Subtitle | Kind::Attachment => Vec::new(),
        Kind::Data => return Err("ffmpeg cannot write it".into()),
    };
    if ways.is_empty() {
        Err(cannot_hold(muxer))
    } else {
        Ok(ways)
    }
}

fn video_ways(track: &Track, muxer: &Muxer, job: Job) -> Ways {
    let codecs = if track.is_cover_art() {
        &muxer.cover_art
    } else {
        &muxer.video
    };
    if job.may_hide {
        Err("it is not filtered, and could show what the chain hides".into())
    } else if !codecs.include(&track.codec_name) {
        Err(cannot_hold(muxer))
    } else if job.may_end_early && track.is_timed() {
        Err("it cannot be cut where the picture ends".into())
    } else {
        Ok(vec![Way::Copy])
    }
}

fn audio_ways(track: &Track, recording: &Recording, muxer: &Muxer, job: Job) -> Vec<Way> {
    let delay = track
        .start_time
        .zip(recording.probe.format.start_time)
        .map_or(0.0, |(own, first)| own - first);
    // MOV stores plain samples one after another, as AVI does all sound.
    let closes_gaps =
        muxer.is_untimed() || (muxer.name == "mov" && track.codec_name.starts_with("pcm_"));
    let needs_silence = (muxer.is_untimed() && delay > UNNOTICED_SECONDS)
        || (closes_gaps && recording.has_gaps(track));
    // The passes of a loop do not meet at the end of a packet.
    let needs_splicing = job.is_looping && !job.is_streamed;
    let copy = match recording.hidden_part_of(track) {
        _ if needs_silence || needs_splicing || !muxer.audio.include(&track.codec_name) => None,
        Hidden::Nowhere => Some(Way::Copy),
        Hidden::AtStart => Some(Way::CopyFromStart),
        Hidden::Elsewhere => None,
    };
    copy.into_iter()
        .chain(muxer.audio_encoders.iter().copied().map(Way::Convert))
        .collect()
}

/// Whether the chapters are kept, or why not.
pub fn keep_chapters(recording: &Recording, muxer: &Muxer, job: Job) -> Result<(), String> {
    obstacle(recording, job)?;
    if muxer.holds_chapters {
        Ok(())
    } else {
        Err(cannot_hold(muxer))
    }
}

/// The keys of the tags that are lost, and why.
pub fn lost_tags(
    recording: &Recording,
    muxer: &Muxer,
    has_cover_art: bool,
) -> (Vec<String>, String) {
    let mut keys = own_tags(recording);
    if let Err(reason) = obstacle(recording, Job::default()) {
        return (keys, reason);
    }
    match muxer.tags {
        TagSupport::Any => keys.clear(),
        // The form that holds any tag has no place for cover art.
        TagSupport::Usual(_) if !has_cover_art => keys.clear(),
        TagSupport::Usual(held) | TagSupport::Only(held) => {
            keys.retain(|key| !held.contains(&key.as_str()))
        }
    }
    (keys, cannot_hold(muxer))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffmpeg::Probe;

    /// A Matroska file with a video, and then `track`.
    fn ways(track: &str, extension: &str, job: Job) -> Ways {
        let json = format!(
            r#"{{"format": {{"format_name": "matroska,webm", "start_time": "0.0"}}, "packets": [],
                "streams": [{{"index": 0, "codec_type": "video", "field_order": "progressive"}},  {{"index": 1, {track}}}]}}"#
        );
        let recording = Recording::new(
            "in".into(),
            Some("in".into()),
            Probe::parse(json.as_bytes()).unwrap(),
            &[],
        )
        .unwrap();
        ways_for(
            &recording.probe.tracks[1],
            &recording,
            Muxer::for_extension(extension).unwrap(),
            job,
        )
    }

    fn audio(codec: &str, start: f64) -> String {
        format!(
            r#""codec_type": "audio", "codec_name": "{codec}", "channels": 2, "sample_rate": "48000", "start_time": "{start}""#
        )
    }

    const SUBRIP: &str = r#""codec_type": "subtitle", "codec_name": "subrip""#;
    const VIDEO: &str = r#""codec_type": "video", "codec_name": "h264", "pix_fmt": "yuv420p""#;

    #[test]
    fn a_track_is_copied_if_it_can_be_and_else_converted() {
        let looping = Job {
            is_looping: true,
            may_end_early: true,
            ..Job::default()
        };
        for (track, extension, job, first) in [
            (audio("aac", 0.0), "mp4", Job::default(), Way::Copy),
            (
                audio("aac", 0.0),
                "webm",
                Job::default(),
                Way::Convert("libopus"),
            ),
            (audio("aac", 0.0), "mp4", looping, Way::Convert("aac")),
            (audio("mp3", 0.0), "avi", Job::default(), Way::Copy),
            (
                audio("mp3", 1.0),
                "avi",
                Job::default(),
                Way::Convert("ac3"),
            ),
            (SUBRIP.into(), "mkv", Job::default(), Way::Copy),
            (
                SUBRIP.into(),
                "mov",
                Job::default(),
                Way::Convert("mov_text"),
            ),
            (VIDEO.into(), "mkv", Job::default(), Way::Copy),
        ] {
            assert_eq!(
                ways(&track, extension, job).unwrap()[0],
                first,
                "{track} to {extension}"
            );
        }
    }

    #[test]
    fn a_track_that_is_left_out_has_its_reason() {
        let bitmap = r#""codec_type": "subtitle", "codec_name": "dvd_subtitle""#;
        for (track, extension, job, reason) in [
            (audio("", 0.0), "mkv", Job::default(), "cannot read"),
            (
                audio("aac", 0.0),
                "mkv",
                Job {
                    is_retimed: true,
                    ..Job::default()
                },
                "--fps",
            ),
            (SUBRIP.into(), "avi", Job::default(), "AVI cannot hold"),
            (bitmap.into(), "mp4", Job::default(), "MP4 cannot hold"),
            (VIDEO.into(), "webm", Job::default(), "WEBM cannot hold"),
            (
                VIDEO.into(),
                "mkv",
                Job {
                    may_hide: true,
                    ..Job::default()
                },
                "could show",
            ),
        ] {
            assert!(
                ways(&track, extension, job).unwrap_err().contains(reason),
                "{track} to {extension}"
            );
        }
    }
}
