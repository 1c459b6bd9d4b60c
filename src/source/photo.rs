//! What sets a photo apart from a video's frame: it may have to be turned, and other pictures may be appended.

use memchr::memmem;

use super::jpeg::marker::{self, APP1, APP2, COM, DQT, PREFIX, SOF0, SOF2, SOF15};
use crate::backend::cpu::convert;
use crate::error::Result;
use crate::frame::Frame;
use crate::plan::{Graph, Turn};

/// In the index of the Multi-Picture Format, which has the form of Exif data.
const NUMBER_OF_IMAGES: exif::Tag = exif::Tag(exif::Context::Tiff, 0xb001);

/// The value of a tag in Exif data. Faults in other tags, which cameras often have, do not matter.
fn number_in(exif: &[u8], tag: exif::Tag) -> Option<u32> {
    let read = exif::Reader::new()
        .continue_on_error(true)
        .read_raw(exif.into());
    let fields = read
        .or_else(|error| error.distill_partial_result(|_| {}))
        .ok()?;
    fields.get_field(tag, exif::In::PRIMARY)?.value.get_uint(0)
}

/// How to turn a photo upright, from its Exif data. Phones store the picture as the sensor saw it.
pub fn turn_in(exif: &[u8]) -> Option<Turn> {
    let orientation = number_in(exif, exif::Tag::Orientation)?;
    // Exif numbers the orientations from 1, which is upright, to 8.
    if !(2..=8).contains(&orientation) {
        return None;
    }
    Some(Turn {
        transpose: matches!(orientation, 5..=8),
        flip_x: matches!(orientation, 2 | 3 | 7 | 8),
        flip_y: matches!(orientation, 3 | 4 | 6 | 7),
    })
}

pub fn turned(frame: &Frame, turn: Turn) -> Result<Frame> {
    let lower = |graph: &mut Graph| {
        let picture = graph.input_picture();
        Ok(graph.turn(picture, turn))
    };
    convert(frame, lower, |layout| layout)
}

/// What the segments before a JPEG's first scan say of it.
#[derive(Debug, Default)]
pub struct Metadata {
    has_exif: bool,
    pub turn: Option<Turn>,
    /// How many appended JPEGs it lists, such as a gain map, a depth map or a preview.
    appended: u32,
    /// Whether its XMP says that something is appended, such as the video of a motion photo.
    has_trailer: bool,
    /// The height and the width, as they are stored.
    size: Option<[u8; 4]>,
}

impl Metadata {
    pub fn of(jpeg: &[u8]) -> Self {
        let mut metadata = Self::default();
        let mut rest = from_marker(jpeg.get(marker::BYTES..).unwrap_or_default());
        while let [
            PREFIX,
            code @ (SOF0..=SOF15 | DQT..=COM),
            high,
            low,
            after @ ..,
        ] = rest
        {
            let length = marker::body_bytes([*high, *low]);
            let Some((body, next)) = after.split_at_checked(length) else {
                break;
            };
            metadata.read_segment(*code, body);
            rest = from_marker(next);
        }
        metadata
    }

    fn read_segment(&mut self, code: u8, body: &[u8]) {
        match code {
            SOF0..=SOF2 => self.read_frame_header(body),
            APP1 => {
                if let Some(exif) = body.strip_prefix(b"Exif\0\0") {
                    self.has_exif = true;
                    self.turn = self.turn.or_else(|| turn_in(exif));
                } else if body.starts_with(b"http://ns.adobe.com/x") {
                    self.read_xmp(body);
                }
            }
            APP2 => {
                if let Some(index) = body.strip_prefix(b"MPF\0") {
                    self.note_listed_pictures(number_in(index, NUMBER_OF_IMAGES).unwrap_or(0));
                }
            }
            _ => {}
        }
    }

    fn read_frame_header(&mut self, body: &[u8]) {
        if let [_precision, rest @ ..] = body
            && let Some(size) = rest.first_chunk()
        {
            self.size = Some(*size);
        }
    }

    fn read_xmp(&mut self, xmp: &[u8]) {
        // Android lists a file's parts there.
        let jpegs = memmem::find_iter(xmp, b"Item:Mime=\"image/jpeg\"").count();
        self.note_listed_pictures(jpegs as u32);
        let mentions = |word: &[u8]| memmem::find(xmp, word).is_some();
        self.has_trailer |= mentions(b"MotionPhoto") || mentions(b"MicroVideo");
    }

    /// A list of a file's pictures has the photo itself as its first.
    fn note_listed_pictures(&mut self, count: u32) {
        self.appended = self.appended.max(count.saturating_sub(1));
    }

    fn is_photo(&self) -> bool {
        self.has_exif || self.appended > 0 || self.has_trailer
    }
}

/// Any number of 0xff may come before a marker. This leaves one.
fn from_marker(bytes: &[u8]) -> &[u8] {
    let fill = bytes.iter().take_while(|&&byte| byte == PREFIX).count();
    &bytes[fill.saturating_sub(1)..]
}

/// Tells the JPEGs that are appended to a photo from the pictures that follow it in a stream.
#[derive(Default)]
pub struct AppendedPictures {
    /// Of the latest photo. Its count goes down as its appended pictures pass.
    photo: Option<Metadata>,
    /// Whether other data has come since the photo and the pictures that it lists.
    is_in_trailer: bool,
}

impl AppendedPictures {
    /// Notes bytes that belong to no JPEG. Padding does not count.
    pub fn note_stray_bytes(&mut self, bytes: &[u8]) {
        if self.photo.is_some() && !self.is_in_trailer {
            self.is_in_trailer = bytes
                .iter()
                .any(|byte| !matches!(byte, 0 | 0xff | b'\r' | b'\n'));
        }
    }

    /// Whether the JPEG that comes now, which has that `metadata`, is part of the photo before it.
    /// One that the photo lists is counted off.
    pub fn claim(&mut self, metadata: &Metadata) -> bool {
        // A picture that lists others is a photo of its own.
        if metadata.appended > 0 {
            return false;
        }
        let Some(photo) = &mut self.photo else {
            return false;
        };
        if photo.appended > 0 {
            photo.appended -= 1;
            return true;
        }
        // Makers wrap what they append in data of their own. A stream's further frames have the first one's size.
        self.is_in_trailer && !metadata.has_exif && metadata.size != photo.size
    }

    /// Notes a picture of its own.
    pub fn note_picture(&mut self, metadata: Metadata) {
        self.photo = Some(metadata).filter(Metadata::is_photo);
        self.is_in_trailer = false;
    }
}
