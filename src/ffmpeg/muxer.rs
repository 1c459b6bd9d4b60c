//! The containers that are written, and what each can hold. Codecs and encoders have ffmpeg's names.

/// Some codecs, or any.
#[derive(Debug, PartialEq)]
pub enum Codecs {
    Any,
    /// Those whose names start with one of these.
    Only(&'static [&'static str]),
}

impl Codecs {
    const NONE: Self = Self::Only(&[]);

    pub fn include(&self, codec: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Only(starts) => starts.iter().any(|start| codec.starts_with(start)),
        }
    }
}

/// Which of a file's tags a container holds.
#[derive(Debug, PartialEq)]
pub enum TagSupport {
    Any,
    /// These in the form that all players read; any if the whole set is written in QuickTime's newer form.
    Usual(&'static [&'static str]),
    Only(&'static [&'static str]),
}

#[derive(Debug, PartialEq)]
pub struct Muxer {
    extension: &'static str,
    /// ffmpeg's name for it.
    pub name: &'static str,
    /// The codecs that are copied into it.
    pub video: Codecs,
    pub audio: Codecs,
    pub subtitles: Codecs,
    pub cover_art: Codecs,
    /// For other audio, the best first.
    pub audio_encoders: &'static [&'static str],
    /// For other subtitles that are text.
    pub subtitle_encoder: Option<&'static str>,
    pub holds_attachments: bool,
    pub holds_chapters: bool,
    pub holds_timecode: bool,
    pub tags: TagSupport,
}

const MP4: Muxer = Muxer {
    extension: "mp4",
    name: "mp4",
    video: Codecs::Only(&["h264", "hevc", "av1", "vp9", "mpeg4"]),
    audio: Codecs::Only(&["aac", "mp3", "ac3", "eac3", "alac", "opus"]),
    subtitles: Codecs::Only(&["mov_text"]),
    cover_art: Codecs::Only(&["mjpeg", "png"]),
    audio_encoders: &["aac"],
    subtitle_encoder: Some("mov_text"),
    holds_attachments: false,
    holds_chapters: true,
    holds_timecode: true,
    tags: TagSupport::Usual(&[
        "title",
        "artist",
        "album",
        "album_artist",
        "composer",
        "comment",
        "genre",
        "copyright",
        "date",
        "description",
        "track",
        "location",
        "location-eng",
        "show",
        "episode_id",
        "network",
        "lyrics",
        "synopsis",
        "grouping",
        "disc",
        "timecode",
        "creation_time",
    ]),
};
const MPEG_AUDIO: Codecs = Codecs::Only(&["aac", "mp3", "ac3", "eac3"]);
const MATROSKA: Muxer = Muxer {
    extension: "mkv",
    name: "matroska",
    video: Codecs::Any,
    audio: Codecs::Any,
    subtitles: Codecs::Only(&[
        "subrip",
        "ass",
        "webvtt",
        "dvd_subtitle",
        "dvb_subtitle",
        "hdmv_pgs_subtitle",
    ]),
    // ffmpeg would write it as a video track.
    cover_art: Codecs::NONE,
    audio_encoders: &["aac"],
    subtitle_encoder: Some("srt"),
    holds_attachments: true,
    holds_chapters: true,
    holds_timecode: true,
    tags: TagSupport::Any,
};
const AVI: Muxer = Muxer {
    extension: "avi",
    name: "avi",
    video: Codecs::Only(&["mpeg4", "mjpeg"]),
    audio: Codecs::Only(&["mp3", "ac3", "pcm_s16le"]),
    subtitles: Codecs::NONE,
    cover_art: Codecs::NONE,
    audio_encoders: &["ac3", "pcm_s16le"],
    subtitle_encoder: None,
    holds_attachments: false,
    holds_chapters: false,
    holds_timecode: false,
    tags: TagSupport::Only(&[
        "title",
        "artist",
        "album",
        "comment",
        "genre",
        "copyright",
        "date",
        "track",
    ]),
};

const MUXERS: [Muxer; 7] = [
    MP4,
    MATROSKA,
    Muxer {
        extension: "webm",
        name: "webm",
        video: Codecs::Only(&["vp8", "vp9", "av1"]),
        audio: Codecs::Only(&["opus", "vorbis"]),
        subtitles: Codecs::Only(&["webvtt"]),
        audio_encoders: &["libopus", "libvorbis", "opus"],
        subtitle_encoder: Some("webvtt"),
        holds_attachments: false,
        ..MATROSKA
    },
    Muxer {
        extension: "mov",
        name: "mov",
        video: Codecs::Only(&["h264", "hevc", "mpeg4", "prores", "mjpeg"]),
        audio: Codecs::Only(&["aac", "mp3", "ac3", "alac", "pcm_"]),
        cover_art: Codecs::NONE,
        tags: TagSupport::Usual(&[
            "title",
            "artist",
            "album",
            "comment",
            "genre",
            "copyright",
            "date",
            "creation_time",
        ]),
        ..MP4
    },
    AVI,
    Muxer {
        extension: "m4v",
        audio: MPEG_AUDIO,
        ..MP4
    },
    Muxer {
        extension: "ts",
        name: "mpegts",
        video: Codecs::Only(&["h264", "hevc", "mpeg2video"]),
        audio: Codecs::Only(&["aac", "mp2", "mp3", "ac3", "eac3"]),
        subtitles: Codecs::Only(&["dvb_subtitle", "dvb_teletext"]),
        audio_encoders: &["aac"],
        tags: TagSupport::Only(&[]),
        ..AVI
    },
];

impl Muxer {
    /// `extension` is in lower case.
    pub fn for_extension(extension: &str) -> Option<&'static Self> {
        MUXERS.iter().find(|muxer| muxer.extension == extension)
    }

    pub fn extensions() -> impl Iterator<Item = &'static str> {
        MUXERS.iter().map(|muxer| muxer.extension)
    }

    /// Its video is VP9. That of the others is H.264.
    pub fn is_webm(&self) -> bool {
        self.name == "webm"
    }

    /// AVI stores no times: every track starts at zero, and the video has a place for each tick of its rate.
    pub fn is_untimed(&self) -> bool {
        self.name == "avi"
    }

    /// As users know it.
    pub fn title(&self) -> String {
        self.extension.to_uppercase()
    }
}
