//! Reads the NUT that ffmpeg writes. A pipe does not damage data, so checksums are skipped.

use std::io::{self, BufRead, Cursor, Read};
use std::time::Duration;

use super::*;
use crate::error::{Error, Result};
use crate::frame::{Layout, Rate, Size};

fn invalid(what: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("its NUT stream has {what}"),
    )
}

fn array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

/// Seven bits to a byte, highest first.
fn number(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    loop {
        let [byte] = array(input)?;
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Ok(value);
        }
    }
}

fn signed(coded: u64) -> i64 {
    if coded % 2 == 1 {
        (coded / 2 + 1) as i64
    } else {
        -((coded / 2) as i64)
    }
}

fn numbers<const N: usize>(input: &mut impl Read) -> io::Result<[u64; N]> {
    let mut values = [0; N];
    values
        .iter_mut()
        .try_for_each(|value| number(input).map(|read| *value = read))?;
    Ok(values)
}

fn string<'a>(input: &mut &'a [u8]) -> io::Result<&'a [u8]> {
    let length = number(input)? as usize;
    input
        .split_off(..length)
        .ok_or_else(|| invalid("a cut-off string"))
}

/// What a frame's first byte says about it.
#[derive(Clone, Copy, Default)]
struct Code {
    flags: u64,
    stream: u64,
    pts_step: i64,
    size_factor: u64,
    size_rest: u64,
    reserved: u64,
}

/// ffmpeg's tag for ten-bit 4:2:0, which has the layout of eight-bit 4:2:0 with two bytes for a sample.
const TEN_BITS_TAG: &[u8] = b"Y3\x0b\x0a";
/// Only a frame of up to this length may have its first bytes left out.
const MAX_ELIDING_BYTES: u64 = 4096;

#[derive(Clone, Default)]
struct Stream {
    pts_bits: u32,
    last_pts: i64,
    tag: Vec<u8>,
    /// Width, height, and the pixel's width and height.
    shape: [u64; 4],
}

/// A frame whose bytes come next.
#[derive(Debug, PartialEq)]
pub struct FrameHeader {
    pub stream: usize,
    pub time: Duration,
    /// With those that were left out.
    pub bytes: usize,
}

#[derive(Default)]
pub struct Reader {
    codes: Vec<Code>,
    /// Seconds to ticks. All streams share it.
    time_base: (u64, u64),
    streams: Vec<Stream>,
    /// Common starts of frames, which a frame names by number in place of holding them.
    starts: Vec<Vec<u8>>,
    /// The start that was left out of the latest frame.
    elided: Vec<u8>,
    pub rate: Option<Rate>,
}

impl Reader {
    /// Reads the headers, up to the first frame.
    pub fn read_header(&mut self, input: &mut impl BufRead) -> io::Result<()> {
        if array(input)? != *MAGIC {
            return Err(invalid("no header"));
        }
        self.read_packets(input).map(drop)
    }

    /// Of the stream's first frame.
    pub fn layout(&self, stream: usize) -> Result<Layout> {
        let Stream { tag, shape, .. } = self
            .streams
            .get(stream)
            .ok_or_else(|| Error::new("ffmpeg sends no picture"))?;
        let format = match FORMATS.iter().find(|(_, known)| tag == known) {
            Some(&(format, _)) => format,
            None if tag == TEN_BITS_TAG => PixelFormat::Yuv420p,
            None => {
                return Err(Error::new(format!(
                    "ffmpeg sends frames in the unknown format {}",
                    tag.escape_ascii()
                )));
            }
        };
        let [width, height, across, down] = *shape;
        let size = Size::new(width as usize, height as usize)?;
        Ok(Layout {
            pixel_aspect: (across as u32, down as u32),
            ..Layout::untagged(size, format)
        })
    }

    /// The first bytes of the latest frame, if they were left out. The rest follow in the input.
    pub fn take_elided(&mut self) -> Cursor<Vec<u8>> {
        Cursor::new(std::mem::take(&mut self.elided))
    }

    /// Reads all that comes before the next frame. False at the end of the stream.
    fn read_packets(&mut self, input: &mut impl BufRead) -> io::Result<bool> {
        while input.fill_buf()?.first() == Some(&b'N') {
            let (kind, length) = (u64::from_be_bytes(array(input)?), number(input)?);
            if length > 4096 {
                array::<4>(input)?;
            }
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body)?;
            let body = &mut &body[..];
            match kind {
                MAIN => self.read_main(body)?,
                STREAM => self.read_stream(body)?,
                SYNC => {
                    let pts = number(body)? as i64;
                    for stream in &mut self.streams {
                        stream.last_pts = pts;
                    }
                }
                INFO => self.read_info(body)?,
                _ => {}
            }
        }
        Ok(!input.fill_buf()?.is_empty())
    }

    fn read_main(&mut self, body: &mut &[u8]) -> io::Result<()> {
        let [3, stream_count @ 1..=3, _, 1, seconds, ticks @ 1..=u64::MAX] = numbers(body)? else {
            return Err(invalid("other streams than were asked for"));
        };
        self.time_base = (seconds, ticks);
        self.streams
            .resize(stream_count as usize, Stream::default());
        self.codes.clear();
        // Runs of codes. The first three fields carry over from one run to the next.
        let mut fields = [0, 1, 0, 0, 0, 0];
        while self.codes.len() < 256 {
            let [flags, given] = numbers(body)?;
            fields[3..].fill(0);
            for index in 0..given as usize {
                let value = number(body)?;
                fields
                    .get_mut(index)
                    .into_iter()
                    .for_each(|field| *field = value);
            }
            let [pts_step, size_factor, stream, size, reserved, count] = fields;
            let count = if given > 5 {
                count
            } else {
                size_factor.saturating_sub(size)
            };
            for step in 0..count.min(256) {
                // 'N' starts a packet, so it is no frame's code.
                if self.codes.len() == usize::from(b'N') {
                    self.codes.push(Code::default());
                }
                self.codes.push(Code {
                    flags,
                    stream,
                    pts_step: signed(pts_step),
                    size_factor,
                    size_rest: size.wrapping_add(step),
                    reserved,
                });
            }
        }
        // Number 0 is the empty start.
        self.starts = vec![Vec::new()];
        for _ in 0..number(body)? {
            self.starts.push(string(body)?.into());
        }
        Ok(())
    }

    fn read_stream(&mut self, body: &mut &[u8]) -> io::Result<()> {
        let [index, _] = numbers(body)?;
        let stream = self
            .streams
            .get_mut(index as usize)
            .ok_or_else(|| invalid("an unknown stream"))?;
        stream.tag = string(body)?.into();
        let [_, pts_bits @ 0..48, _, _, _] = numbers(body)? else {
            return Err(invalid("too long timestamps"));
        };
        string(body)?;
        stream.pts_bits = pts_bits as u32;
        stream.shape = numbers(body)?;
        Ok(())
    }

    fn read_info(&mut self, body: &mut &[u8]) -> io::Result<()> {
        let [.., count] = numbers::<5>(body)?;
        for _ in 0..count {
            // ffmpeg writes only text, whose type is -1.
            let (name, -1) = (string(body)?, signed(number(body)?)) else {
                break;
            };
            let value = String::from_utf8_lossy(string(body)?);
            if name == b"r_frame_rate" {
                self.rate = value.parse().ok();
            }
        }
        Ok(())
    }

    /// `None` at the end. The caller reads the frame's bytes.
    pub fn next_frame(&mut self, input: &mut impl BufRead) -> io::Result<Option<FrameHeader>> {
        if !self.read_packets(input)? {
            return Ok(None);
        }
        let code = *self
            .codes
            .get(usize::from(array::<1>(input)?[0]))
            .ok_or_else(|| invalid("no main header"))?;
        let flags = code.flags
            ^ if code.flags & CODED != 0 {
                number(input)?
            } else {
                0
            };
        let mut field = |flag: u64| (flags & flag != 0).then(|| number(input)).transpose();
        let index = field(STREAM_ID)?.unwrap_or(code.stream) as usize;
        let stream = self
            .streams
            .get_mut(index)
            .ok_or_else(|| invalid("an unknown stream"))?;
        let span = 1i64 << stream.pts_bits;
        stream.last_pts = match field(CODED_PTS)?.map(|coded| coded as i64) {
            None => stream.last_pts.wrapping_add(code.pts_step),
            Some(whole) if whole >= span => whole - span,
            // Only the low bits were sent; the time is the nearest one that has them.
            Some(low) => {
                let earliest = stream.last_pts.wrapping_sub((span - 1) / 2);
                (low.wrapping_sub(earliest) & (span - 1)).wrapping_add(earliest)
            }
        };
        let length = field(SIZE_MSB)?
            .unwrap_or(0)
            .wrapping_mul(code.size_factor)
            .wrapping_add(code.size_rest);
        field(MATCH_TIME)?;
        let start = field(HEADER_INDEX)?
            .filter(|_| length <= MAX_ELIDING_BYTES)
            .unwrap_or(0);
        self.elided = self
            .starts
            .get(start as usize)
            .ok_or_else(|| invalid("an unknown start"))?
            .clone();
        for _ in 0..field(RESERVED)?.unwrap_or(code.reserved) {
            number(input)?;
        }
        if flags & CHECKSUM != 0 {
            array::<4>(input)?;
        }
        let (seconds, ticks) = self.time_base;
        let nanos = (stream.last_pts.max(0) as u128 * u128::from(seconds))
            .saturating_mul(1_000_000_000)
            / u128::from(ticks);
        let time = Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX));
        Ok(Some(FrameHeader {
            stream: index,
            time,
            bytes: length as usize,
        }))
    }
}
