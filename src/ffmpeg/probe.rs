//! What ffprobe's JSON says of a file. The fields have ffprobe's names.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::str::FromStr;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::arguments::{Arguments, Passthrough};
use super::packets::Packet;
use crate::error::{Error, Result};
use crate::frame::Rate;

/// The version in ffmpeg 8, which is the last that is known to have `-vsync`.
const LAST_LIBAVFORMAT_WITH_VSYNC: u32 = 62;

/// ffprobe writes most numbers as text.
fn number<'de, D: Deserializer<'de>, T: FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(String::deserialize(deserializer)?.parse().ok())
}

/// Containers differ in the letter case of their keys.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Tags(BTreeMap<String, String>);

impl Tags {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| value.as_str())
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// In lower case.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        self.0.keys().map(|key| key.to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Video,
    Audio,
    Subtitle,
    Attachment,
    #[default]
    #[serde(other)]
    Data,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SideData {
    /// Of Dolby Vision.
    pub dv_profile: Option<u8>,
}

/// What ffmpeg calls a stream. A name that ffprobe leaves out is empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Track {
    pub index: usize,
    pub codec_type: Kind,
    pub codec_name: String,
    pub codec_tag_string: String,
    time_base: String,
    #[serde(deserialize_with = "number")]
    pub start_time: Option<f64>,
    #[serde(deserialize_with = "number")]
    pub duration: Option<f64>,
    #[serde(deserialize_with = "number")]
    pub avg_frame_rate: Option<Rate>,
    #[serde(deserialize_with = "number")]
    pub nb_frames: Option<u64>,
    pub pix_fmt: String,
    pub color_range: String,
    pub color_space: String,
    pub color_transfer: String,
    pub color_primaries: String,
    pub chroma_location: String,
    pub field_order: String,
    pub closed_captions: u8,
    #[serde(deserialize_with = "number")]
    pub sample_rate: Option<u32>,
    pub channels: u32,
    /// Flags such as "default" and "forced", each 0 or 1.
    disposition: BTreeMap<String, u8>,
    pub tags: Tags,
    pub side_data_list: Vec<SideData>,
}

impl Track {
    pub fn is_cover_art(&self) -> bool {
        self.disposition.get("attached_pic") == Some(&1)
    }

    /// The flags that are set, as ffmpeg's `-disposition` takes them.
    pub fn flags(&self) -> String {
        let set: Vec<&str> = self
            .disposition
            .iter()
            .filter(|(_, value)| **value != 0)
            .map(|(name, _)| name.as_str())
            .collect();
        if set.is_empty() {
            "0".into()
        } else {
            set.join("+")
        }
    }

    /// Whether it has packets that are spread over time.
    pub fn is_timed(&self) -> bool {
        match self.codec_type {
            Kind::Video => !self.is_cover_art(),
            Kind::Audio | Kind::Subtitle => true,
            Kind::Attachment | Kind::Data => false,
        }
    }

    /// Whether ffprobe found out enough about it for ffmpeg to copy it.
    pub fn is_understood(&self) -> bool {
        match self.codec_type {
            Kind::Video => !self.pix_fmt.is_empty(),
            Kind::Audio => {
                !self.codec_name.is_empty() && self.channels > 0 && self.sample_rate > Some(0)
            }
            Kind::Subtitle => !self.codec_name.is_empty(),
            Kind::Attachment => true,
            Kind::Data => false,
        }
    }

    pub fn tick_seconds(&self) -> f64 {
        self.time_base.parse().map_or(0.0, Rate::per_second)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Format {
    format_name: String,
    #[serde(deserialize_with = "number")]
    pub start_time: Option<f64>,
    #[serde(deserialize_with = "number")]
    pub duration: Option<f64>,
    pub tags: Tags,
}

impl Format {
    /// Whether it is one of these. ffprobe names a family, as in "matroska,webm".
    pub fn is_one_of(&self, names: &[&str]) -> bool {
        self.format_name
            .split(',')
            .any(|name| names.contains(&name))
    }

    /// Whether its clock may jump, as a broadcast's does. ffmpeg then counts time from the first of the tracks
    /// that it is asked to read, and not from the first in the file.
    pub fn may_jump(&self) -> bool {
        !self.is_one_of(&["mov", "matroska", "avi", "flv", "asf", "gif", "apng", "nut"])
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PixelFlags {
    pub rgb: u8,
    pub alpha: u8,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Component {
    bit_depth: u32,
}

/// One of ffmpeg's pixel formats.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pixels {
    name: String,
    pub nb_components: u32,
    pub log2_chroma_w: u32,
    pub log2_chroma_h: u32,
    pub flags: PixelFlags,
    components: Vec<Component>,
}

impl Pixels {
    pub fn bits(&self) -> u32 {
        self.components
            .iter()
            .map(|component| component.bit_depth)
            .max()
            .unwrap_or(8)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Library {
    name: String,
    major: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Probe {
    pub format: Format,
    #[serde(rename = "streams")]
    pub tracks: Vec<Track>,
    chapters: Vec<IgnoredAny>,
    /// Only of a small file.
    pub packets: Option<Vec<Packet>>,
    pixel_formats: Vec<Pixels>,
    library_versions: Vec<Library>,
    /// Options that ffmpeg needs before the file, to find all its tracks as ffprobe did.
    #[serde(skip)]
    pub input_options: &'static str,
}

impl Probe {
    pub(super) fn parse(json: impl Read) -> Result<Self> {
        serde_json::from_reader(BufReader::new(json))
            .map_err(|error| Error::new(format!("ffprobe's answer is not understood: {error}")))
    }

    /// The track that is filtered: the first video that is not cover art.
    pub fn video(&self) -> Option<&Track> {
        self.tracks
            .iter()
            .find(|track| track.codec_type == Kind::Video && !track.is_cover_art())
    }

    pub fn has_chapters(&self) -> bool {
        !self.chapters.is_empty()
    }

    pub fn pixels_of(&self, track: &Track) -> Option<&Pixels> {
        self.pixel_formats
            .iter()
            .find(|pixels| pixels.name == track.pix_fmt)
    }

    /// The track that every ffmpeg must read, so that all count time from the same moment. `None` if they do anyway.
    pub fn clock_track(&self) -> Option<usize> {
        if !self.format.may_jump() {
            return None;
        }
        let timed: Vec<&Track> = self
            .tracks
            .iter()
            .filter(|track| track.is_timed() && track.is_understood() && track.start_time.is_some())
            .collect();
        if timed.len() < 2 {
            return None;
        }
        let start = |track: &Track| track.start_time.unwrap_or_default();
        let earliest = timed
            .into_iter()
            .min_by(|a, b| start(a).total_cmp(&start(b)))?;
        Some(earliest.index)
    }

    pub fn passthrough(&self) -> Passthrough {
        let is_new = |library: &Library| {
            library.name == "libavformat" && library.major > LAST_LIBAVFORMAT_WITH_VSYNC
        };
        if self.library_versions.iter().any(is_new) {
            Passthrough::FpsMode
        } else {
            Passthrough::Vsync
        }
    }
}

/// Makes ffmpeg read the clock track of each of `inputs`, into an output that leads nowhere.
pub fn read_clock_track(
    arguments: &mut Arguments,
    track: usize,
    inputs: impl Iterator<Item = usize>,
) {
    for input in inputs {
        arguments.words(&format!(
            "-map {input}:{track} -c copy -copyinkf -t 0.1 -f null -"
        ));
    }
}
