//! How a recording's frames are to be read, and what they lose on the way in.

use super::tone_map::{Gamut, ToneMap, Transfer};
use crate::ffmpeg::{Colour, Recording, Track};
use crate::frame::{Fields, Layout, Matrix, Model, Range, Siting};
use crate::source::Wanted;

/// Primaries that look dull where they are taken for those of ordinary video.
const WIDE_PRIMARIES: [&str; 3] = ["bt2020", "smpte431", "smpte432"];
/// The one profile of Dolby Vision whose frames have no meaning without its metadata.
const DOLBY_VISION_ONLY_PROFILE: u8 = 5;

pub struct Picture {
    video: Track,
    fields: Fields,
    wanted: Wanted,
    /// For HDR that goes to an output which cannot be tagged.
    pub tone_map: Option<ToneMap>,
}

fn matrix_of(video: &Track) -> Option<Matrix> {
    match video.color_space.as_str() {
        "bt709" => Some(Matrix::Bt709),
        "bt470bg" | "smpte170m" => Some(Matrix::Bt601),
        "bt2020nc" | "bt2020c" => Some(Matrix::Bt2020),
        _ => None,
    }
}

impl Picture {
    pub fn new(recording: &Recording, wanted: &Wanted) -> Self {
        let video = recording.video.clone();
        let tone_map = match Transfer::named(&video.color_transfer) {
            Some(transfer) if !wanted.keeps_hdr => {
                let matrix = matrix_of(&video).unwrap_or(Matrix::Bt2020);
                let gamut = if video.color_primaries == "bt709" {
                    Gamut::Bt709
                } else {
                    Gamut::Bt2020
                };
                Some(ToneMap::new(transfer, matrix, gamut))
            }
            _ => None,
        };
        Self {
            video,
            fields: recording.fields,
            wanted: wanted.clone(),
            tone_map,
        }
    }

    /// Gives a frame's layout the tags that NUT does not carry.
    pub fn tag(&self, mut layout: Layout) -> Layout {
        layout.fields = self.fields;
        if layout.format.model() == Model::Rgb {
            return layout;
        }
        layout.siting = match self.video.chroma_location.as_str() {
            "left" => Siting::Left,
            "center" => Siting::Centre,
            "topleft" => Siting::TopLeft,
            _ => layout.siting,
        };
        if self.tone_map.is_some() {
            return Layout {
                matrix: Matrix::untagged(layout.size),
                ..layout
            };
        }
        // ffmpeg makes any gray that it converts full range.
        let is_converted_gray =
            layout.format.model() == Model::Gray && self.video.pix_fmt != "gray";
        layout.range = match self.video.color_range.as_str() {
            _ if is_converted_gray || self.video.pix_fmt.starts_with("yuvj") => Range::Full,
            "pc" => Range::Full,
            "tv" => Range::Limited,
            _ => layout.range,
        };
        layout.matrix = matrix_of(&self.video).unwrap_or(layout.matrix);
        self.wanted.retag(layout)
    }

    pub fn colour(&self) -> Colour {
        match self.tone_map {
            Some(_) => Colour {
                primaries: "bt709".into(),
                transfer: "bt709".into(),
            },
            None => Colour {
                primaries: self.video.color_primaries.clone(),
                transfer: self.video.color_transfer.clone(),
            },
        }
    }

    /// What the frames lose, as lines for the user.
    pub fn losses(&self, recording: &Recording) -> Vec<String> {
        let mut losses = Vec::new();
        let bits = recording
            .probe
            .pixels_of(&self.video)
            .map_or(8, |pixels| pixels.bits());
        if bits > 8 {
            losses.push(format!("its {bits}-bit samples are rounded to 8 bits"));
        }
        let is_hdr = Transfer::named(&self.video.color_transfer).is_some();
        if self.tone_map.is_some() {
            losses.push("its HDR is tone-mapped, because an output cannot be tagged as HDR".into());
        } else if is_hdr {
            losses.push(
                "its HDR keeps its colour tags, and loses any mastering or Dolby Vision metadata"
                    .into(),
            );
        } else if !self.wanted.keeps_hdr
            && WIDE_PRIMARIES.contains(&self.video.color_primaries.as_str())
        {
            losses.push(
                "its wide colour gamut is not tagged in every output, and will look duller there"
                    .into(),
            );
        }
        if self
            .video
            .side_data_list
            .iter()
            .any(|data| data.dv_profile == Some(DOLBY_VISION_ONLY_PROFILE))
        {
            losses.push(
                "its colours will be wrong, because only a Dolby Vision player can read them"
                    .into(),
            );
        }
        let has_alpha = self.video.tags.get("alpha_mode") == Some("1")
            || recording
                .probe
                .pixels_of(&self.video)
                .is_some_and(|pixels| pixels.flags.alpha != 0);
        // RGBA is passed on as it is, and each output that cannot hold it says so.
        if has_alpha && !self.wanted.keeps_alpha && self.video.pix_fmt != "rgba" {
            losses.push("its alpha channel is left out".into());
        }
        if self.video.closed_captions != 0 {
            losses.push("the closed captions inside its video are left out".into());
        }
        losses
            .iter()
            .map(|loss| format!("{}: {loss}", recording.name))
            .collect()
    }
}
