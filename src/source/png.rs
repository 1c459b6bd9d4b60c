//! A PNG picture, or several one after another.

use std::io::{self, Cursor, Read};

use png::{ColorType, Decoder, Info, Limits, Transformations, Unit};

use super::bytes::Bytes;
use super::{Next, Payload, Source, Stream, Wanted, photo};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, PixelFormat, Pool, Size};

pub const MAGIC: &[u8] = b"\x89PNG\r\n\x1a\n";
/// The largest frame at 16 bits, stored uncompressed, and some more.
const MAX_BYTES: usize = 600 << 20;

/// The chunks before the picture's data are searched this far.
const MAX_HEADER_BYTES: usize = 16 << 20;
/// In the header chunk, which comes first.
const BIT_DEPTH_AT: usize = 24;

/// A chunk is its length and its kind, then its data, and then a checksum.
const CHUNK_HEADER_BYTES: usize = 8;
const CHECKSUM_BYTES: usize = 4;

struct Png {
    bytes: Bytes,
    stream: Stream,
    wanted: Wanted,
    picture: Vec<u8>,
    frames_read: u64,
}

/// The PNG must not be animated.
pub fn open(mut bytes: Bytes, wanted: &Wanted) -> Result<Box<dyn Source>> {
    let mut stream = Stream::new(format!("{}: PNG", bytes.name), None, wanted.rate);
    stream.notices = wanted.ignored_by(&bytes.name, None);
    if bytes.peek(BIT_DEPTH_AT + 1)?.get(BIT_DEPTH_AT) == Some(&16) {
        stream.notices.push(format!(
            "{}: its 16-bit samples are cut to 8 bits",
            bytes.name
        ));
    }
    Ok(Box::new(Png {
        bytes,
        stream,
        wanted: wanted.clone(),
        picture: Vec::new(),
        frames_read: 0,
    }))
}

/// Whether an animation control chunk comes before the first picture's data.
pub fn is_animated(bytes: &mut Bytes) -> Result<bool> {
    let mut at = MAGIC.len();
    while at < MAX_HEADER_BYTES {
        let start = bytes.peek(at + CHUNK_HEADER_BYTES)?;
        let Some((length, kind)) = start.get(at..).and_then(<[u8]>::split_first_chunk) else {
            break;
        };
        match kind {
            b"acTL" => return Ok(true),
            b"IDAT" => break,
            _ => at += CHUNK_HEADER_BYTES + u32::from_be_bytes(*length) as usize + CHECKSUM_BYTES,
        }
    }
    Ok(false)
}

/// A pixel's width and height, if the picture says that they differ.
fn pixel_aspect(info: &Info) -> Option<(u32, u32)> {
    let shape = info.pixel_dims?;
    let is_in_range = |term: u32| (1..=u32::from(u16::MAX)).contains(&term);
    // With no unit these are the pixel's width and height, as ffmpeg and softlens write them.
    let is_aspect = shape.unit == Unit::Unspecified
        && shape.xppu != shape.yppu
        && is_in_range(shape.xppu)
        && is_in_range(shape.yppu);
    is_aspect.then_some((shape.xppu, shape.yppu))
}

/// Turns gray and alpha into RGBA in place. It goes backwards, so that nothing is overwritten before it is read.
fn expand_gray_alpha(bytes: &mut [u8], pixel_count: usize) {
    for pixel in (0..pixel_count).rev() {
        let gray = bytes[2 * pixel];
        let alpha = bytes[2 * pixel + 1];
        bytes[4 * pixel..][..4].copy_from_slice(&[gray, gray, gray, alpha]);
    }
}

impl Png {
    fn read_more(&mut self, count: usize) -> io::Result<&[u8]> {
        let start = self.picture.len();
        if start + count > MAX_BYTES {
            return Err(io::Error::other(format!(
                "a PNG picture may have up to {} MB",
                MAX_BYTES >> 20
            )));
        }
        (&mut self.bytes.reader)
            .take(count as u64)
            .read_to_end(&mut self.picture)?;
        self.picture
            .get(start..start + count)
            .ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    /// Reads chunks up to the last, because the decoder needs input that it can seek in.
    fn read_chunks(&mut self) -> io::Result<()> {
        loop {
            let ([length, kind], _) = self.read_more(CHUNK_HEADER_BYTES)?.as_chunks::<4>() else {
                unreachable!("eight bytes were read")
            };
            let length = u32::from_be_bytes(*length) as usize;
            let is_last = kind == b"IEND";
            self.read_more(length + CHECKSUM_BYTES)?;
            if is_last {
                return Ok(());
            }
        }
    }

    fn decode(&self, pool: &Pool) -> Result<Frame> {
        let damaged = |error| Error::new(format!("the PNG picture is damaged: {error}"));
        let mut decoder =
            Decoder::new_with_limits(Cursor::new(&self.picture), Limits { bytes: MAX_BYTES });
        decoder.set_transformations(Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().map_err(damaged)?;
        let size = Size::new(reader.info().width as usize, reader.info().height as usize)?;
        let (colours, _depth) = reader.output_color_type();
        let format = match colours {
            ColorType::Grayscale => PixelFormat::Gray,
            ColorType::Rgb | ColorType::Indexed => PixelFormat::Rgb24,
            ColorType::Rgba | ColorType::GrayscaleAlpha => PixelFormat::Rgba,
        };
        let mut layout = self.wanted.retag(Layout::untagged(size, format));
        if let Some(aspect) = pixel_aspect(reader.info()) {
            layout.pixel_aspect = aspect;
        }
        let mut frame = pool.try_take(layout)?;
        for (shape, bytes) in frame.planes_mut() {
            reader.next_frame(bytes).map_err(damaged)?;
            if colours == ColorType::GrayscaleAlpha {
                expand_gray_alpha(bytes, size.pixels());
            }
            shape.spread_rows(bytes);
        }
        // Exif data may follow the picture's. A fault there does not harm the picture.
        let _ = reader.finish();
        match reader
            .info()
            .exif_metadata
            .as_deref()
            .and_then(photo::turn_in)
        {
            Some(turn) => photo::turned(&frame, turn),
            None => Ok(frame),
        }
    }
}

impl Source for Png {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        self.picture.clear();
        let has_picture = match self.read_more(MAGIC.len()) {
            Ok(start) => start == MAGIC,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => false,
            Err(error) => return Err(self.bytes.frame_failure(error, self.frames_read)),
        };
        // Some editors leave bytes after the last picture.
        if !has_picture {
            return Ok(Next::End);
        }
        self.read_chunks()
            .map_err(|error| self.bytes.frame_failure(error, self.frames_read))?;
        self.frames_read += 1;
        let frame = self
            .decode(pool)
            .map_err(|error| error.about(&self.bytes.name))?;
        Ok(Payload::Raw(frame).into())
    }
}
