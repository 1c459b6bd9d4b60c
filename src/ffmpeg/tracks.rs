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
const UNNOTICED_DELAY_SECONDS: f64 = 0.03;

/// The facts about a run that limit which parts of the recording it can keep.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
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

/// All but the video is read from the input a second time, which a pipe does not allow.
fn require_file(recording: &Recording) -> Result<(), String> {
    if recording.path.is_none() {
        return Err("that needs a file as the input, not a pipe".into());
    }
    Ok(())
}

fn require_original_speed(conditions: Conditions) -> Result<(), String> {
    if conditions.is_retimed {
        return Err("--fps has changed the picture's speed".into());
    }
    Ok(())
}

pub fn cannot_hold(muxer: &Muxer) -> String {
    format!("{} cannot hold it", muxer.title())
}

pub fn ways_for(
    track: &Track,
    recording: &Recording,
    muxer: &Muxer,
    conditions: Conditions,
) -> Ways {
    require_file(recording)?;
    require_original_speed(conditions)?;
    if track.codec_type != Kind::Data && !track.is_understood() {
        return Err("ffmpeg cannot read it".into());
    }
    if conditions.is_streamed && conditions.may_end_early && track.codec_type != Kind::Audio {
        return Err("in a pipe it cannot be cut where the picture ends".into());
    }
    let codec = track.codec_name.as_str();
    let ways = match track.codec_type {
        Kind::Audio => audio_ways(track, recording, muxer, conditions),
        Kind::Video => return video_ways(track, muxer, conditions),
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

fn video_ways(track: &Track, muxer: &Muxer, conditions: Conditions) -> Ways {
    let codecs = if track.is_cover_art() {
        &muxer.cover_art
    } else {
        &muxer.video
    };
    if conditions.may_hide {
        Err("it is not filtered, and could show what the chain hides".into())
    } else if !codecs.include(&track.codec_name) {
        Err(cannot_hold(muxer))
    } else if conditions.may_end_early && track.is_timed() {
        Err("it cannot be cut where the picture ends".into())
    } else {
        Ok(vec![Way::Copy])
    }
}

fn audio_ways(
    track: &Track,
    recording: &Recording,
    muxer: &Muxer,
    conditions: Conditions,
) -> Vec<Way> {
    let delay_seconds = match (track.start_time, recording.probe.format.start_time) {
        (Some(track_start), Some(file_start)) => track_start - file_start,
        _ => 0.0,
    };
    // MOV stores plain samples one after another, as AVI does all sound.
    let closes_gaps =
        muxer.is_untimed() || (muxer.name == "mov" && track.codec_name.starts_with("pcm_"));
    let needs_silence = (muxer.is_untimed() && delay_seconds > UNNOTICED_DELAY_SECONDS)
        || (closes_gaps && recording.has_gaps(track));
    // The passes of a loop do not meet at the end of a packet.
    let needs_splicing = conditions.is_looping && !conditions.is_streamed;
    let can_copy = muxer.audio.include(&track.codec_name) && !needs_silence && !needs_splicing;

    let mut ways = Vec::new();
    match recording.hidden_part_of(track) {
        Hidden::Nowhere if can_copy => ways.push(Way::Copy),
        Hidden::AtStart if can_copy => ways.push(Way::CopyFromStart),
        _ => {}
    }
    ways.extend(muxer.audio_encoders.iter().copied().map(Way::Convert));
    ways
}

/// Whether the chapters are kept, or why not.
pub fn check_chapters(
    recording: &Recording,
    muxer: &Muxer,
    conditions: Conditions,
) -> Result<(), String> {
    require_file(recording)?;
    require_original_speed(conditions)?;
    if muxer.holds_chapters {
        Ok(())
    } else {
        Err(cannot_hold(muxer))
    }
}

pub struct LostTags {
    /// It is empty if all tags are kept.
    pub keys: Vec<String>,
    pub reason: String,
}

pub fn lost_tags(recording: &Recording, muxer: &Muxer, has_cover_art: bool) -> LostTags {
    let mut keys = own_tags(recording);
    if let Err(reason) = require_file(recording) {
        return LostTags { keys, reason };
    }
    match muxer.tags {
        TagSupport::Any => keys.clear(),
        // The form that holds any tag has no place for cover art.
        TagSupport::Usual(_) if !has_cover_art => keys.clear(),
        TagSupport::Usual(held) | TagSupport::Only(held) => {
            keys.retain(|key| !held.contains(&key.as_str()))
        }
    }
    LostTags {
        keys,
        reason: cannot_hold(muxer),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffmpeg::Probe;

    /// A Matroska file with a video, and then `track`.
    fn ways(track: &str, extension: &str, conditions: Conditions) -> Ways {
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
            conditions,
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
        let looping = Conditions {
            is_looping: true,
            may_end_early: true,
            ..Conditions::default()
        };
        for (track, extension, conditions, first) in [
            (audio("aac", 0.0), "mp4", Conditions::default(), Way::Copy),
            (
                audio("aac", 0.0),
                "webm",
                Conditions::default(),
                Way::Convert("libopus"),
            ),
            (audio("aac", 0.0), "mp4", looping, Way::Convert("aac")),
            (audio("mp3", 0.0), "avi", Conditions::default(), Way::Copy),
            (
                audio("mp3", 1.0),
                "avi",
                Conditions::default(),
                Way::Convert("ac3"),
            ),
            (SUBRIP.into(), "mkv", Conditions::default(), Way::Copy),
            (
                SUBRIP.into(),
                "mov",
                Conditions::default(),
                Way::Convert("mov_text"),
            ),
            (VIDEO.into(), "mkv", Conditions::default(), Way::Copy),
        ] {
            assert_eq!(
                ways(&track, extension, conditions).unwrap()[0],
                first,
                "{track} to {extension}"
            );
        }
    }

    #[test]
    fn a_track_that_is_left_out_has_its_reason() {
        let bitmap = r#""codec_type": "subtitle", "codec_name": "dvd_subtitle""#;
        for (track, extension, conditions, reason) in [
            (audio("", 0.0), "mkv", Conditions::default(), "cannot read"),
            (
                audio("aac", 0.0),
                "mkv",
                Conditions {
                    is_retimed: true,
                    ..Conditions::default()
                },
                "--fps",
            ),
            (
                SUBRIP.into(),
                "avi",
                Conditions::default(),
                "AVI cannot hold",
            ),
            (
                bitmap.into(),
                "mp4",
                Conditions::default(),
                "MP4 cannot hold",
            ),
            (
                VIDEO.into(),
                "webm",
                Conditions::default(),
                "WEBM cannot hold",
            ),
            (
                VIDEO.into(),
                "mkv",
                Conditions {
                    may_hide: true,
                    ..Conditions::default()
                },
                "could show",
            ),
        ] {
            assert!(
                ways(&track, extension, conditions)
                    .unwrap_err()
                    .contains(reason),
                "{track} to {extension}"
            );
        }
    }
}
