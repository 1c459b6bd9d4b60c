//! JPEG frames, one after another, with anything between them.

use std::io::{self, Read};

use super::bytes::Bytes;
use super::packet::Packets;
use super::{Next, Source, Stream, Wanted, jpeg};
use crate::error::{Error, Result};
use crate::frame::Pool;

/// The start-of-image marker, and the first byte of the next.
pub const START: [u8; 3] = [0xff, 0xd8, 0xff];
const MAX_FRAME_BYTES: usize = 128 << 20;
const READ_BYTES: usize = 128 << 10;

#[derive(Debug, PartialEq)]
enum Walk {
    /// The frame has this many bytes.
    Whole(usize),
    /// It breaks off, and the next may start from here on.
    Broken(usize),
    NeedsMore,
}

/// Follows a frame's segments, so that a thumbnail or stray bytes cannot pass for its end.
#[derive(Default)]
struct Walker {
    at: usize,
    in_scan: bool,
}

impl Walker {
    /// `frame` starts with `START`. It may be passed again with more bytes.
    fn walk(&mut self, frame: &[u8]) -> Walk {
        self.at = self.at.max(2);
        loop {
            let Some(skip) = frame.get(self.at..).and_then(|rest| memchr::memchr(0xff, rest)) else {
                self.at = self.at.max(frame.len());
                return Walk::NeedsMore;
            };
            self.at += skip;
            // A cut inside a header makes its length reach into the next frame, past that one's start.
            let lost =
                skip > 0 && !self.in_scan && memchr::memmem::find(&frame[2..self.at], &START).is_some();
            match frame[self.at + 1..] {
                _ if lost => return Walk::Broken(2),
                [0xd9, ..] => return Walk::Whole(self.at + 2),
                [0xd8, ..] => return Walk::Broken(self.at),
                [0xff, ..] => self.at += 1,
                [0x00 | 0x01 | 0xd0..=0xd7, ..] => self.at += 2,
                // Only tables and further scans may follow a scan; anything else is damage inside it.
                [marker, ..] if self.in_scan && !matches!(marker, 0xc4 | 0xda..=0xdd | 0xfe) => self.at += 2,
                [marker, high, low, ..] => {
                    let length = usize::from(u16::from_be_bytes([high, low]));
                    self.in_scan |= marker == 0xda;
                    // After the first scan starts, lengths are skipped only where they are short.
                    self.at += 2 + if self.in_scan && length > 1024 { 0 } else { length };
                }
                _ => return Walk::NeedsMore,
            }
        }
    }
}

struct Mjpeg {
    bytes: Bytes,
    stream: Stream,
    wanted: Wanted,
    /// Read, and not yet used, from `start` to `end`.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    packets: Packets,
    frames_read: u64,
    cut_off: bool,
}

pub fn open(bytes: Bytes, wanted: &Wanted) -> Box<dyn Source> {
    let stream = Stream::new(format!("{}: JPEG", bytes.name), None, wanted.rate);
    let (buffer, packets) = (Vec::new(), Packets::new());
    Box::new(Mjpeg {
        bytes,
        stream,
        wanted: wanted.clone(),
        buffer,
        start: 0,
        end: 0,
        packets,
        frames_read: 0,
        cut_off: false,
    })
}

impl Mjpeg {
    fn unused(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// False at the end of the input.
    fn read_more(&mut self) -> Result<bool> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        self.buffer.resize(self.buffer.len().max(self.end + READ_BYTES), 0);
        let count = self
            .bytes
            .reader
            .read(&mut self.buffer[self.end..][..READ_BYTES])
            .map_err(|error| self.bytes.failure(error))?;
        self.end += count;
        Ok(count > 0)
    }

    /// Skips to the next frame. False if there is none.
    fn find_start(&mut self) -> Result<bool> {
        loop {
            if let Some(at) = memchr::memmem::find(self.unused(), &START) {
                self.start += at;
                return Ok(true);
            }
            self.start = self.start.max(self.end.saturating_sub(START.len() - 1));
            if !self.read_more()? {
                return Ok(false);
            }
        }
    }
}

impl Source for Mjpeg {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, _: &Pool) -> Result<Next> {
        if !self.find_start()? {
            return match (self.cut_off, self.frames_read) {
                (true, count) => {
                    Err(self.bytes.frame_failure(io::ErrorKind::UnexpectedEof.into(), count - 1))
                }
                (_, 0) => {
                    Err(Error::new(format!("{} holds no JPEG frame", self.bytes.name))
                        .remedy("check its format"))
                }
                _ => Ok(Next::End),
            };
        }
        self.frames_read += 1;
        self.cut_off = false;
        let mut walker = Walker::default();
        let skip = loop {
            match walker.walk(self.unused()) {
                Walk::Whole(length) => {
                    let next = jpeg::wrap(&self.unused()[..length], &self.packets, &self.wanted);
                    self.start += length;
                    return Ok(next);
                }
                Walk::Broken(skip) => break skip,
                Walk::NeedsMore if self.unused().len() > MAX_FRAME_BYTES => {
                    return Err(Error::new(format!(
                        "{}: frame {} does not end",
                        self.bytes.name, self.frames_read
                    ))
                    .remedy(format!("a JPEG frame may have up to {} MB", MAX_FRAME_BYTES >> 20)));
                }
                Walk::NeedsMore if self.read_more()? => {}
                Walk::NeedsMore => {
                    self.cut_off = true;
                    break if walker.in_scan { self.unused().len() } else { 2 };
                }
            }
        };
        self.start += skip;
        Ok(Next::Damaged("the JPEG frame breaks off".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An APP segment that holds a thumbnail's markers, then a scan with a stuffed byte and a restart.
    const FRAME: &[u8] =
        b"\xff\xd8\xff\xe1\x00\x08\xff\xd8\xff\xff\xd9\x00\xff\xda\x00\x02ab\xff\x00c\xff\xd0d\xff\xd9";

    #[test]
    fn a_frame_ends_at_its_own_end_however_it_arrives() {
        let mut walker = Walker::default();
        (3..FRAME.len()).for_each(|length| assert_eq!(walker.walk(&FRAME[..length]), Walk::NeedsMore));
        assert_eq!(walker.walk(&[FRAME, b"junk\xff\xd9"].concat()), Walk::Whole(FRAME.len()));
    }

    #[test]
    fn a_cut_frame_gives_way_to_the_next() {
        assert_eq!(Walker::default().walk(&[&FRAME[..18], FRAME].concat()), Walk::Broken(18));
    }
}
