//! Frames with no header, whose size and format the user gives.

use super::bytes::Bytes;
use super::{Next, Payload, Source, Stream, Wanted};
use crate::error::{Error, Result};
use crate::frame::{Encoding, Layout, Pool};

pub const NEEDS_BOTH: &str =
    "for raw frames pass both, as in --size 1280x720 --input-format yuv420p";

struct Raw {
    bytes: Bytes,
    stream: Stream,
    layout: Layout,
    frames_read: u64,
}

pub fn open(bytes: Bytes, wanted: &Wanted) -> Result<Box<dyn Source>> {
    let (Some(size), Some(Encoding::Raw(format))) = (wanted.size, wanted.encoding) else {
        return Err(Error::usage(format!(
            "{} has no header that tells its size and format",
            bytes.name
        ))
        .remedy(NEEDS_BOTH));
    };
    let layout = wanted.retag(Layout::untagged(size, format));
    let frames = bytes
        .length
        .map(|length| length / layout.frame_bytes() as u64);
    let stream = Stream {
        frames,
        ..Stream::new(
            format!("{}: raw {layout}", bytes.name),
            Some(layout),
            wanted.rate,
        )
    };
    Ok(Box::new(Raw {
        bytes,
        stream,
        layout,
        frames_read: 0,
    }))
}

impl Source for Raw {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        if self.bytes.at_end()? {
            return Ok(Next::End);
        }
        let mut frame = pool.try_take(self.layout)?;
        frame.read_from(&mut self.bytes.reader).map_err(|error| {
            let remedy = format!(
                "a {} frame has {} bytes; check --size and --input-format",
                self.layout,
                self.layout.frame_bytes()
            );
            self.bytes
                .frame_failure(error, self.frames_read)
                .remedy(remedy)
        })?;
        self.frames_read += 1;
        Ok(Payload::Raw(frame).into())
    }
}
