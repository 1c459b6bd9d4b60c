//! A PNG picture, or several one after another.

use std::io::{self, Cursor, Read};

use png::{ColorType, Decoder, Limits, Transformations, Unit};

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

struct Png {
    bytes: Bytes,
    stream: Stream,
    wanted: Wanted,
    picture: Vec<u8>,
    frames_read: u64,
}

/// An animated PNG is handed to `animated`.
pub fn open_or(
    mut bytes: Bytes,
    wanted: &Wanted,
    animated: impl FnOnce(Bytes) -> Result<Box<dyn Source>>,
) -> Result<Box<dyn Source>> {
    if is_animated(&mut bytes)? {
        return animated(bytes);
    }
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
fn is_animated(bytes: &mut Bytes) -> Result<bool> {
    let mut at = MAGIC.len();
    while at < MAX_HEADER_BYTES {
        let Some(&[a, b, c, d, ref kind @ ..]) = bytes.peek(at + 8)?.get(at..) else {
            break;
        };
        match kind {
            b"acTL" => return Ok(true),
            b"IDAT" => break,
            _ => at += 12 + u32::from_be_bytes([a, b, c, d]) as usize,
        }
    }
    Ok(false)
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
            let ([length, kind], _) = self.read_more(8)?.as_chunks::<4>() else {
                unreachable!("eight bytes were read")
            };
            let (length, is_last) = (u32::from_be_bytes(*length) as usize, kind == b"IEND");
            self.read_more(length + 4)?;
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
        let colours = reader.output_color_type().0;
        let format = match colours {
            ColorType::Grayscale => PixelFormat::Gray,
            ColorType::Rgb | ColorType::Indexed => PixelFormat::Rgb24,
            ColorType::Rgba | ColorType::GrayscaleAlpha => PixelFormat::Rgba,
        };
        let mut layout = self.wanted.retag(Layout::untagged(size, format));
        // With no unit these are the pixel's width and height, as ffmpeg and softlens write them.
        if let Some(shape) = reader
            .info()
            .pixel_dims
            .filter(|shape| shape.unit == Unit::Unspecified)
            && shape.xppu != shape.yppu
            && [shape.xppu, shape.yppu]
                .iter()
                .all(|term| (1..=u16::MAX.into()).contains(term))
        {
            layout.pixel_aspect = (shape.xppu, shape.yppu);
        }
        let mut frame = pool.try_take(layout)?;
        for (shape, bytes) in frame.planes_mut() {
            reader.next_frame(bytes).map_err(damaged)?;
            for pixel in (0..size.pixels())
                .rev()
                .filter(|_| colours == ColorType::GrayscaleAlpha)
            {
                let (gray, alpha) = (bytes[2 * pixel], bytes[2 * pixel + 1]);
                bytes[4 * pixel..][..4].copy_from_slice(&[gray, gray, gray, alpha]);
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
        // Some editors leave bytes after the last picture.
        if !self
            .read_more(MAGIC.len())
            .is_ok_and(|start| start == MAGIC)
        {
            return Ok(Next::End);
        }
        self.read_chunks()
            .map_err(|error| self.bytes.frame_failure(error, self.frames_read))?;
        self.frames_read += 1;
        Ok(Payload::Raw(
            self.decode(pool)
                .map_err(|error| error.about(&self.bytes.name))?,
        )
        .into())
    }
}
