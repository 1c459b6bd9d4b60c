//! Writes NUT in its plainest form: every frame spells out its time and its length.

use std::time::Duration;

use crc::{Algorithm, CRC_32_CKSUM, Crc};

use super::values::{put_number, put_string};
use super::{FORMATS, MAGIC, RATE_KEY, TEXT_TYPE, VERSION, flag, start_code};
use crate::frame::{Layout, Rate};

/// A coded timestamp that fits in so many bits would be taken for the low bits of one.
const PTS_BITS: u64 = 7;
/// This is fine enough for uneven times.
const MIN_TICKS_PER_SECOND: u64 = 90_000;
/// Start codes are at most this far apart, unless only one frame lies between them.
const MAX_DISTANCE_BYTES: u64 = 32767;
const CRC: Crc<u32> = Crc::<u32>::new(&Algorithm {
    xorout: 0,
    ..CRC_32_CKSUM
});

fn append_checksum(bytes: &mut Vec<u8>) {
    let checksum = CRC.checksum(bytes);
    bytes.extend(checksum.to_be_bytes());
}

/// The packet must be short enough to need no checksum of its header.
fn put_packet(output: &mut Vec<u8>, start_code: u64, mut body: Vec<u8>) {
    append_checksum(&mut body);
    output.extend(start_code.to_be_bytes());
    put_string(output, &body);
}

fn main_header(ticks_per_second: u64) -> Vec<u8> {
    let mut body = Vec::new();
    put_number(&mut body, VERSION);
    put_number(&mut body, 1); // streams
    put_number(&mut body, MAX_DISTANCE_BYTES);
    put_number(&mut body, 1); // time bases
    put_number(&mut body, 1); // seconds
    put_number(&mut body, ticks_per_second);

    // One run of frame codes fills the table, and leaves the flags to each frame.
    put_number(&mut body, flag::CODED_FLAGS);
    put_number(&mut body, 6); // fields that follow
    put_number(&mut body, 0); // timestamp step
    put_number(&mut body, 1); // size factor
    put_number(&mut body, 0); // stream
    put_number(&mut body, 0); // size rest
    put_number(&mut body, 0); // reserved numbers
    put_number(&mut body, 255); // codes

    put_number(&mut body, 0); // common starts of frames
    body
}

fn stream_header(layout: Layout, ticks_per_second: u64) -> Vec<u8> {
    let (_, format_tag) = FORMATS
        .into_iter()
        .find(|(format, _)| *format == layout.format)
        .expect("the caller chose from them");
    let (pixel_width, pixel_height) = layout.pixel_aspect;

    let mut body = Vec::new();
    put_number(&mut body, 0); // stream
    put_number(&mut body, 0); // class: video
    put_string(&mut body, format_tag);
    put_number(&mut body, 0); // time base
    put_number(&mut body, PTS_BITS);
    put_number(&mut body, ticks_per_second); // longest step without a checksum
    put_number(&mut body, 0); // decoding delay
    put_number(&mut body, 0); // flags
    put_string(&mut body, b""); // codec data
    put_number(&mut body, layout.size.width as u64);
    put_number(&mut body, layout.size.height as u64);
    put_number(&mut body, pixel_width.into());
    put_number(&mut body, pixel_height.into());
    put_number(&mut body, 0); // colour space: unknown
    body
}

fn rate_info(rate: Rate) -> Vec<u8> {
    let (frames, seconds) = rate.fraction();
    let mut body = Vec::new();
    put_number(&mut body, 1); // stream, counted from 1
    put_number(&mut body, 0); // chapter: none
    put_number(&mut body, 0); // chapter's start
    put_number(&mut body, 0); // chapter's length
    put_number(&mut body, 1); // entries
    put_string(&mut body, RATE_KEY);
    put_number(&mut body, TEXT_TYPE);
    put_string(&mut body, format!("{frames}/{seconds}").as_bytes());
    body
}

fn sync_point(pts: u64) -> Vec<u8> {
    let mut body = Vec::new();
    put_number(&mut body, pts);
    put_number(&mut body, 0); // distance back to a key frame
    body
}

fn frame_header(pts: u64, frame_bytes: u64) -> Vec<u8> {
    let frame_code = 0;
    let flags = flag::KEY | flag::CODED_PTS | flag::SIZE_MSB | flag::CHECKSUM;
    let mut header = vec![frame_code];
    put_number(&mut header, flags);
    put_number(&mut header, pts + (1 << PTS_BITS));
    put_number(&mut header, frame_bytes);
    append_checksum(&mut header);
    header
}

pub struct Writer {
    /// Empty once it has been given out.
    header: Vec<u8>,
    frame_bytes: u64,
    pub ticks_per_second: u64,
    /// The earliest time that the next frame may have.
    next_pts: u64,
}

impl Writer {
    /// `layout` has one of `FORMATS`.
    pub fn new(layout: Layout, rate: Rate) -> Self {
        let (frames, _) = rate.fraction();
        // With a multiple of the rate, evenly spaced times are exact.
        let ticks_per_second = MIN_TICKS_PER_SECOND.next_multiple_of(frames.into());

        let mut header = MAGIC.to_vec();
        put_packet(&mut header, start_code::MAIN, main_header(ticks_per_second));
        put_packet(
            &mut header,
            start_code::STREAM,
            stream_header(layout, ticks_per_second),
        );
        put_packet(&mut header, start_code::INFO, rate_info(rate));
        Self {
            header,
            frame_bytes: layout.frame_bytes() as u64,
            ticks_per_second,
            next_pts: 0,
        }
    }

    /// What goes before the samples of the frame at `time`.
    pub fn frame_prefix(&mut self, time: Duration) -> Vec<u8> {
        let pts = (time.as_secs_f64() * self.ticks_per_second as f64).round() as u64;
        // Muxers refuse a frame that is not later than the one before.
        let pts = pts.max(self.next_pts);
        self.next_pts = pts + 1;

        let mut prefix = std::mem::take(&mut self.header);
        put_packet(&mut prefix, start_code::SYNC, sync_point(pts));
        prefix.extend(frame_header(pts, self.frame_bytes));
        prefix
    }
}
