//! What sets a photo apart from a video's frame: it may have to be turned, and other pictures may be appended.

use memchr::memmem;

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
    let (transpose, flip_x, flip_y) = match orientation {
        2 => (false, true, false),
        3 => (false, true, true),
        4 => (false, false, true),
        5 => (true, false, false),
        6 => (true, false, true),
        7 => (true, true, true),
        8 => (true, true, false),
        _ => return None,
    };
    Some(Turn {
        transpose,
        flip_x,
        flip_y,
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
        let mut rest = from_marker(jpeg.get(2..).unwrap_or_default());
        while let [
            0xff,
            marker @ (0xc0..=0xcf | 0xdb..=0xfe),
            high,
            low,
            after @ ..,
        ] = rest
        {
            let length = usize::from(u16::from_be_bytes([*high, *low])).saturating_sub(2);
            let Some((body, next)) = after.split_at_checked(length) else {
                break;
            };
            metadata.read_segment(*marker, body);
            rest = from_marker(next);
        }
        metadata
    }

    fn read_segment(&mut self, marker: u8, body: &[u8]) {
        const APP1: u8 = 0xe1;
        const APP2: u8 = 0xe2;
        if let (0xc0..=0xc2, [_, a, b, c, d, ..]) = (marker, body) {
            self.size = Some([*a, *b, *c, *d]);
        } else if let (APP1, Some(exif)) = (marker, body.strip_prefix(b"Exif\0\0")) {
            self.has_exif = true;
            self.turn = self.turn.or_else(|| turn_in(exif));
        } else if let (APP2, Some(index)) = (marker, body.strip_prefix(b"MPF\0")) {
            self.appended = self.appended.max(
                number_in(index, NUMBER_OF_IMAGES)
                    .unwrap_or(0)
                    .saturating_sub(1),
            );
        } else if marker == APP1 && body.starts_with(b"http://ns.adobe.com/x") {
            // Android's list of a file's parts has the photo itself as its first.
            let jpegs = memmem::find_iter(body, b"Item:Mime=\"image/jpeg\"").count() as u32;
            self.appended = self.appended.max(jpegs.saturating_sub(1));
            self.has_trailer |= [&b"MotionPhoto"[..], b"MicroVideo"]
                .iter()
                .any(|word| memmem::find(body, word).is_some());
        }
    }

    fn is_photo(&self) -> bool {
        self.has_exif || self.appended > 0 || self.has_trailer
    }
}

/// Any number of 0xff may come before a marker. This leaves one.
fn from_marker(bytes: &[u8]) -> &[u8] {
    let fill = bytes.iter().take_while(|&&byte| byte == 0xff).count();
    &bytes[fill.saturating_sub(1)..]
}

/// Tells the JPEGs that are appended to a photo from the pictures that follow it in a stream.
#[derive(Default)]
pub struct Appendices {
    /// Of the latest photo. Its count goes down as its appendices pass.
    photo: Option<Metadata>,
    /// Whether other data has come since the photo and its listed appendices.
    is_in_trailer: bool,
}

impl Appendices {
    /// Notes bytes that belong to no JPEG. Padding does not count.
    pub fn pass(&mut self, bytes: &[u8]) {
        if self.photo.is_some() && !self.is_in_trailer {
            self.is_in_trailer = bytes
                .iter()
                .any(|byte| !matches!(byte, 0 | 0xff | b'\r' | b'\n'));
        }
    }

    /// Whether the JPEG that comes now, which has that `metadata`, is part of the photo before it.
    pub fn includes(&mut self, metadata: &Metadata) -> bool {
        let Some(photo) = self.photo.as_mut().filter(|_| metadata.appended == 0) else {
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
    pub fn begin(&mut self, metadata: Metadata) {
        self.photo = Some(metadata).filter(Metadata::is_photo);
        self.is_in_trailer = false;
    }
}
