//! JPEG frames, one after another, with anything between them. A photo is a stream of one frame.

use std::io::Read;

use log::info;

use super::bytes::{self, Bytes};
pub use super::jpeg::walk::START;
use super::jpeg::walk::{self, Walk, Walker};
use super::packet::Packets;
use super::photo::{self, AppendedPictures, Metadata};
use super::{Next, Payload, Shot, Source, Stream, Wanted, jpeg};
use crate::error::{Error, Result};
use crate::frame::{Frame, Pool};

const MAX_FRAME_BYTES: usize = 128 << 20;
const READ_BYTES: usize = 128 << 10;

/// How a JPEG in the stream ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// It has its end marker.
    Marked,
    /// It has no end marker, but may have all its blocks.
    Unmarked,
    /// It breaks off before its first scan.
    InHeader,
}

/// How far a JPEG in the stream reaches.
struct Extent {
    length: usize,
    ending: Ending,
}

struct Mjpeg {
    bytes: Bytes,
    stream: Stream,
    wanted: Wanted,
    /// Read, and not yet used, from `start` to `end`.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    has_ended: bool,
    packets: Packets,
    appended: AppendedPictures,
    frames_read: u64,
    /// Whether the latest frame was damaged, and the input ended in it.
    is_cut_off: bool,
}

pub fn open(bytes: Bytes, wanted: &Wanted) -> Box<dyn Source> {
    let mut stream = Stream::new(format!("{}: JPEG", bytes.name), None, wanted.rate);
    stream.notices = wanted.ignored_by(&bytes.name, None);
    Box::new(Mjpeg {
        bytes,
        stream,
        wanted: wanted.clone(),
        buffer: Vec::new(),
        start: 0,
        end: 0,
        has_ended: false,
        packets: Packets::new(),
        appended: AppendedPictures::default(),
        frames_read: 0,
        is_cut_off: false,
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
            self.end -= self.start;
            self.start = 0;
        }
        self.buffer
            .resize(self.buffer.len().max(self.end + READ_BYTES), 0);
        let read = self
            .bytes
            .reader
            .read(&mut self.buffer[self.end..][..READ_BYTES]);
        let count = read.map_err(|error| self.bytes.failure(error))?;
        self.end += count;
        self.has_ended = count == 0;
        Ok(!self.has_ended)
    }

    /// Skips to the next JPEG. False if there is none.
    fn find_start(&mut self) -> Result<bool> {
        loop {
            let found = memchr::memmem::find(self.unused(), &START);
            // The last bytes may be the first of a marker.
            let skipped = found.unwrap_or(self.unused().len().saturating_sub(START.len() - 1));
            self.appended
                .note_stray_bytes(&self.buffer[self.start..][..skipped]);
            self.start += skipped;
            if found.is_some() {
                return Ok(true);
            }
            if !self.read_more()? {
                return Ok(false);
            }
        }
    }

    /// Reads to the end of the JPEG that starts here.
    fn find_end(&mut self) -> Result<Extent> {
        let mut walker = Walker::default();
        loop {
            match walker.walk(self.unused()) {
                Walk::Whole(length) => {
                    return Ok(Extent {
                        length,
                        ending: Ending::Marked,
                    });
                }
                Walk::Broken(length) => {
                    let ending = if walker.in_scan {
                        Ending::Unmarked
                    } else {
                        Ending::InHeader
                    };
                    return Ok(Extent { length, ending });
                }
                Walk::NeedsMore => {}
            }
            if self.unused().len() > MAX_FRAME_BYTES {
                return Err(self.too_long_error());
            }
            if !self.read_more()? {
                break;
            }
        }
        if walker.in_scan {
            Ok(Extent {
                length: self.unused().len(),
                ending: Ending::Unmarked,
            })
        } else {
            // A header that is cut off may reach over the start of another frame, so only its marker is used up.
            Ok(Extent {
                length: jpeg::marker::BYTES,
                ending: Ending::InHeader,
            })
        }
    }

    fn too_long_error(&self) -> Error {
        let number = self.frames_read + 1;
        let megabytes = MAX_FRAME_BYTES >> 20;
        Error::new(format!("{}: frame {number} does not end", self.bytes.name))
            .remedy(format!("a JPEG frame may have up to {megabytes} MB"))
    }

    /// The frame for a JPEG. It stays compressed, unless it has to be turned or to prove that it is whole.
    fn make_frame(
        &self,
        jpeg: &[u8],
        ending: Ending,
        metadata: &Metadata,
        pool: &Pool,
    ) -> Result<Next> {
        let breaks_off = match ending {
            Ending::Marked => false,
            Ending::Unmarked => !walk::has_every_scan(jpeg),
            Ending::InHeader => true,
        };
        if breaks_off {
            return Ok(Next::Damaged("the JPEG frame breaks off".into()));
        }
        let is_in_doubt = ending == Ending::Unmarked && self.has_ended;
        match jpeg::wrap(jpeg, &self.packets, &self.wanted) {
            Next::Frame(Shot {
                payload: Payload::Jpeg(packet, layout),
                ..
            }) if is_in_doubt || metadata.turn.is_some() => {
                let mut frame: Frame = pool.try_take(layout)?;
                if let Err(fault) = jpeg::decode_all_planes(&packet, &mut frame, 1) {
                    return Ok(Next::Damaged(fault));
                }
                if let Some(turn) = metadata.turn {
                    frame = photo::turned(&frame, turn)?;
                }
                Ok(Payload::Raw(frame).into())
            }
            other => Ok(other),
        }
    }

    fn at_end(&self) -> Result<Next> {
        if self.is_cut_off {
            Err(bytes::cut_off(&self.bytes.name, self.frames_read - 1))
        } else if self.frames_read == 0 {
            Err(
                Error::new(format!("{} holds no JPEG frame", self.bytes.name))
                    .remedy("check its format"),
            )
        } else {
            Ok(Next::End)
        }
    }
}

impl Source for Mjpeg {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        while self.find_start()? {
            let Extent { length, ending } = self.find_end()?;
            let place = self.start..self.start + length;
            self.start += length;
            let jpeg = &self.buffer[place];
            let metadata = Metadata::of(jpeg);
            if self.appended.claim(&metadata) {
                if ending == Ending::Marked {
                    info!(
                        "{}: a picture that is appended to the photo is left out",
                        self.bytes.name
                    );
                }
                continue;
            }
            let next = self.make_frame(jpeg, ending, &metadata, pool)?;
            self.appended.note_picture(metadata);
            self.frames_read += 1;
            self.is_cut_off =
                self.has_ended && ending != Ending::Marked && matches!(next, Next::Damaged(_));
            return Ok(next);
        }
        self.at_end()
    }
}
