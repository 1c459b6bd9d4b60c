//! Reads the NUT that ffmpeg writes. A pipe does not damage data, so checksums are skipped.

use std::io::{self, BufRead, Cursor, Read};
use std::time::Duration;

use super::frame_codes::{self, FrameCode};
use super::values::{invalid, read_bytes, read_number, read_numbers, read_string};
use super::{FORMATS, MAGIC, RATE_KEY, TEXT_TYPE, VERSION, flag, start_code};
use crate::error::{Error, Result};
use crate::frame::{Layout, PixelFormat, Rate, Size};

/// ffmpeg's tag for ten-bit 4:2:0, which has the layout of eight-bit 4:2:0 with two bytes for a sample.
const TEN_BITS_TAG: &[u8] = b"Y3\x0b\x0a";
/// Only a frame of up to this length may have its first bytes left out.
const MAX_ELIDING_BYTES: u64 = 4096;
/// A longer packet has a checksum after its length.
const MAX_SHORT_PACKET_BYTES: u64 = 4096;
const CHECKSUM_BYTES: usize = 4;
/// The decoder asks for no more.
const MAX_STREAMS: u64 = 3;
const MAX_PTS_BITS: u64 = 47;
const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// So many ticks take so many seconds.
#[derive(Clone, Copy, Default)]
struct TimeBase {
    seconds: u64,
    ticks: u64,
}

impl TimeBase {
    fn time_of(self, pts: i64) -> Duration {
        let scaled = pts.max(0) as u128 * u128::from(self.seconds);
        let nanos = scaled.saturating_mul(NANOS_PER_SECOND) / u128::from(self.ticks);
        Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }
}

#[derive(Clone, Default)]
struct Stream {
    /// How many low bits a shortened timestamp has.
    pts_bits: u32,
    last_pts: i64,
    format_tag: Vec<u8>,
    width: usize,
    height: usize,
    pixel_aspect: (u32, u32),
}

impl Stream {
    fn format(&self) -> Result<PixelFormat> {
        let tag = &self.format_tag;
        match FORMATS.iter().find(|(_, known)| tag == known) {
            Some(&(format, _)) => Ok(format),
            None if tag == TEN_BITS_TAG => Ok(PixelFormat::Yuv420p),
            None => Err(Error::new(format!(
                "ffmpeg sends frames in the unknown format {}",
                tag.escape_ascii()
            ))),
        }
    }

    /// A small number is the low bits of a timestamp. Any other is a whole timestamp, raised to lie above those.
    fn decode_pts(&self, coded: i64) -> i64 {
        let span = 1i64 << self.pts_bits;
        if coded >= span {
            return coded - span;
        }
        // Of the timestamps that have these low bits, it is the one nearest to the last.
        let mask = span - 1;
        let earliest = self.last_pts.wrapping_sub(mask / 2);
        let offset = coded.wrapping_sub(earliest) & mask;
        earliest.wrapping_add(offset)
    }
}

/// A frame whose bytes come next.
#[derive(Debug, PartialEq)]
pub struct FrameHeader {
    pub stream: usize,
    pub time: Duration,
    /// This includes the bytes that were left out.
    pub bytes: usize,
}

#[derive(Default)]
pub struct Reader {
    frame_codes: Vec<FrameCode>,
    /// All streams share it.
    time_base: TimeBase,
    streams: Vec<Stream>,
    /// Common starts of frames, which a frame names by number in place of holding them.
    common_starts: Vec<Vec<u8>>,
    /// The start that was left out of the latest frame.
    elided: Vec<u8>,
    pub rate: Option<Rate>,
}

impl Reader {
    /// Reads the headers, up to the first frame.
    pub fn read_header(&mut self, input: &mut impl BufRead) -> io::Result<()> {
        if read_bytes(input)? != *MAGIC {
            return Err(invalid("no header"));
        }
        self.read_packets(input)?;
        Ok(())
    }

    /// The layout of the stream's first frame.
    pub fn layout(&self, stream: usize) -> Result<Layout> {
        let stream = self
            .streams
            .get(stream)
            .ok_or_else(|| Error::new("ffmpeg sends no picture"))?;
        let format = stream.format()?;
        let size = Size::new(stream.width, stream.height)?;
        Ok(Layout {
            pixel_aspect: stream.pixel_aspect,
            ..Layout::untagged(size, format)
        })
    }

    /// The first bytes of the latest frame, if they were left out. The rest follow in the input.
    pub fn take_elided(&mut self) -> Cursor<Vec<u8>> {
        Cursor::new(std::mem::take(&mut self.elided))
    }

    fn stream_mut(&mut self, index: u64) -> io::Result<&mut Stream> {
        self.streams
            .get_mut(index as usize)
            .ok_or_else(|| invalid("an unknown stream"))
    }

    /// Reads all that comes before the next frame, and gives whether there is one.
    fn read_packets(&mut self, input: &mut impl BufRead) -> io::Result<bool> {
        while input.fill_buf()?.first() == Some(&start_code::FIRST_BYTE) {
            let kind = u64::from_be_bytes(read_bytes(input)?);
            let length = read_number(input)?;
            if length > MAX_SHORT_PACKET_BYTES {
                read_bytes::<CHECKSUM_BYTES>(input)?;
            }
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body)?;
            let body = &mut body.as_slice();
            match kind {
                start_code::MAIN => self.read_main(body)?,
                start_code::STREAM => self.read_stream(body)?,
                start_code::SYNC => self.read_sync(body)?,
                start_code::INFO => self.read_info(body)?,
                _ => {}
            }
        }
        Ok(!input.fill_buf()?.is_empty())
    }

    fn read_main(&mut self, body: &mut &[u8]) -> io::Result<()> {
        let [version, stream_count, _max_distance, time_base_count] = read_numbers(body)?;
        let [seconds, ticks] = read_numbers(body)?;
        let is_expected = version == VERSION
            && (1..=MAX_STREAMS).contains(&stream_count)
            && time_base_count == 1
            && ticks > 0;
        if !is_expected {
            return Err(invalid("other streams than were asked for"));
        }
        self.time_base = TimeBase { seconds, ticks };
        self.streams
            .resize(stream_count as usize, Stream::default());
        self.frame_codes = frame_codes::read_table(body)?;

        // Number 0 is the empty start.
        self.common_starts = vec![Vec::new()];
        let start_count = read_number(body)?;
        for _ in 0..start_count {
            self.common_starts.push(read_string(body)?.into());
        }
        Ok(())
    }

    fn read_stream(&mut self, body: &mut &[u8]) -> io::Result<()> {
        let [index, _class] = read_numbers(body)?;
        let stream = self.stream_mut(index)?;
        stream.format_tag = read_string(body)?.into();

        let [_time_base, pts_bits, _max_pts_distance, _delay, _flags] = read_numbers(body)?;
        if pts_bits > MAX_PTS_BITS {
            return Err(invalid("too long timestamps"));
        }
        stream.pts_bits = pts_bits as u32;

        let _codec_data = read_string(body)?;
        let [width, height, pixel_width, pixel_height] = read_numbers(body)?;
        stream.width = width as usize;
        stream.height = height as usize;
        stream.pixel_aspect = (pixel_width as u32, pixel_height as u32);
        Ok(())
    }

    fn read_sync(&mut self, body: &mut &[u8]) -> io::Result<()> {
        let pts = read_number(body)? as i64;
        for stream in &mut self.streams {
            stream.last_pts = pts;
        }
        Ok(())
    }

    fn read_info(&mut self, body: &mut &[u8]) -> io::Result<()> {
        let [_stream, _chapter, _start, _length, entry_count] = read_numbers(body)?;
        for _ in 0..entry_count {
            let key = read_string(body)?;
            let value_type = read_number(body)?;
            // ffmpeg writes only text.
            if value_type != TEXT_TYPE {
                break;
            }
            let value = read_string(body)?;
            if key == RATE_KEY {
                self.rate = String::from_utf8_lossy(value).parse().ok();
            }
        }
        Ok(())
    }

    /// `None` at the end. The caller reads the frame's bytes.
    pub fn next_frame(&mut self, input: &mut impl BufRead) -> io::Result<Option<FrameHeader>> {
        let has_frame = self.read_packets(input)?;
        if !has_frame {
            return Ok(None);
        }
        self.read_frame_header(input).map(Some)
    }

    fn read_frame_header(&mut self, input: &mut impl Read) -> io::Result<FrameHeader> {
        let [first_byte] = read_bytes(input)?;
        let code = *self
            .frame_codes
            .get(usize::from(first_byte))
            .ok_or_else(|| invalid("no main header"))?;
        let flipped_flags = read_field(input, code.flags, flag::CODED_FLAGS)?.unwrap_or(0);
        let flags = code.flags ^ flipped_flags;

        let stream_index = read_field(input, flags, flag::STREAM_ID)?.unwrap_or(code.stream);
        let stream = self.stream_mut(stream_index)?;
        let pts = match read_field(input, flags, flag::CODED_PTS)? {
            Some(coded) => stream.decode_pts(coded as i64),
            None => stream.last_pts.wrapping_add(code.pts_step),
        };
        stream.last_pts = pts;

        let size_steps = read_field(input, flags, flag::SIZE_MSB)?.unwrap_or(0);
        let length = size_steps
            .wrapping_mul(code.size_factor)
            .wrapping_add(code.size_rest);
        let _match_time = read_field(input, flags, flag::MATCH_TIME)?;

        let start_index = match read_field(input, flags, flag::HEADER_INDEX)? {
            Some(index) if length <= MAX_ELIDING_BYTES => index as usize,
            _ => 0,
        };
        let start = self
            .common_starts
            .get(start_index)
            .ok_or_else(|| invalid("an unknown start"))?;
        self.elided = start.clone();

        let reserved_count =
            read_field(input, flags, flag::RESERVED)?.unwrap_or(code.reserved_count);
        for _ in 0..reserved_count {
            read_number(input)?;
        }
        if flags & flag::CHECKSUM != 0 {
            read_bytes::<CHECKSUM_BYTES>(input)?;
        }
        Ok(FrameHeader {
            stream: stream_index as usize,
            time: self.time_base.time_of(pts),
            bytes: length as usize,
        })
    }
}

/// Reads a number of a frame's header that is there only if `flags` include `field_flag`.
fn read_field(input: &mut impl Read, flags: u64, field_flag: u64) -> io::Result<Option<u64>> {
    if flags & field_flag == 0 {
        return Ok(None);
    }
    read_number(input).map(Some)
}
