//! YUV4MPEG2: a header line, then a FRAME line before each frame's planes.

mod header;

use std::io::{self, BufRead, Read};

use super::bytes::Bytes;
use super::{Next, Payload, Source, Stream, Wanted};
use crate::error::{Error, Result};
use crate::frame::{Frame, Pool, Range};
use header::{Header, Storage, malformed};

pub const MAGIC: &[u8] = b"YUV4MPEG2";
const MAX_LINE_BYTES: u64 = 65536;

#[derive(Clone, Copy, PartialEq)]
enum Samples {
    Luma,
    Chroma,
}

/// Writes each stored sample `times` times.
fn repeat_samples(stored: &[u8], times: usize, row: &mut [u8]) {
    for (run, &sample) in row.chunks_mut(times).zip(stored) {
        run.fill(sample);
    }
}

/// Rounds little-endian samples of `bits` bits to eight.
fn round_to_bytes(stored: &[u8], bits: u32, range: Range, samples: Samples, row: &mut [u8]) {
    // Limited range scales by a power of two. Full range maps its largest value to 255.
    let scale = if range == Range::Full {
        255.0 / ((1 << bits) - 1) as f32
    } else {
        1.0 / (1 << (bits - 8)) as f32
    };
    // The half rounds to the nearest level. Chroma keeps its middle at 128.
    let offset = if samples == Samples::Chroma {
        128.5 - scale * (1 << (bits - 1)) as f32
    } else {
        0.5
    };
    for (sample, &pair) in row.iter_mut().zip(stored.as_chunks::<2>().0) {
        let level = (f32::from(u16::from_le_bytes(pair)) * scale + offset).min(255.0);
        // SAFETY: the level is finite, and within 0 to 255. The checked cast would not be vectorised.
        *sample = unsafe { level.to_int_unchecked::<i32>() } as u8;
    }
}

struct Y4m {
    bytes: Bytes,
    stream: Stream,
    header: Header,
    /// The latest line, or stored rows.
    buffer: Vec<u8>,
    frames_read: u64,
}

/// Reads up to a line end. False if the input ends or the limit is reached first.
fn read_line(bytes: &mut Bytes, line: &mut Vec<u8>) -> Result<bool> {
    line.clear();
    (&mut bytes.reader)
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', line)
        .map_err(|error| bytes.failure(error))?;
    Ok(line.ends_with(b"\n"))
}

pub fn open(mut bytes: Bytes, wanted: &Wanted) -> Result<Box<dyn Source>> {
    let mut line = Vec::new();
    let has_line_end = read_line(&mut bytes, &mut line)?;
    let header = if has_line_end || !line.starts_with(MAGIC) {
        Header::parse(&line)
    } else {
        Err(malformed(format!(
            "its line does not end within {} bytes",
            line.len()
        )))
    };
    let mut header = header.map_err(|error| error.about(&bytes.name))?;
    header.layout = wanted.retag(header.layout);
    let note = match header.storage {
        Storage::Plain => String::new(),
        Storage::Deep(bits) => format!(" ({bits}-bit samples rounded to 8 bits)"),
        Storage::Quarter => " (from 4:1:1)".into(),
        Storage::Alpha => " (alpha left out)".into(),
    };
    let frame_bytes = (header.stored_bytes() + b"FRAME\n".len()) as u64;
    let frames = bytes
        .length
        .map(|length| length.saturating_sub(line.len() as u64) / frame_bytes);
    let description = format!("{}: Y4M {}{note}", bytes.name, header.layout);
    let stream = Stream {
        frames,
        notices: wanted.ignored_by(&bytes.name, Some(header.layout)),
        ..Stream::new(
            description,
            Some(header.layout),
            wanted.rate.or(header.rate),
        )
    };
    Ok(Box::new(Y4m {
        bytes,
        stream,
        header,
        buffer: line,
        frames_read: 0,
    }))
}

impl Y4m {
    fn read_planes(&mut self, frame: &mut Frame) -> io::Result<()> {
        const ROWS_AT_ONCE: usize = 32;
        let reader = &mut self.bytes.reader;
        let header = &self.header;
        if matches!(header.storage, Storage::Plain | Storage::Alpha) {
            frame.read_from(reader)?;
            self.buffer.resize(header.skipped_bytes(), 0);
            return reader.read_exact(&mut self.buffer);
        }
        for (plane, (shape, bytes)) in frame.planes_mut().enumerate() {
            let samples = if plane == 0 {
                Samples::Luma
            } else {
                Samples::Chroma
            };
            let stored_bytes = header.stored_row_bytes(plane, shape.row_bytes);
            for rows in bytes[..shape.stride_bytes * shape.rows]
                .chunks_mut(shape.stride_bytes * ROWS_AT_ONCE)
            {
                self.buffer
                    .resize(stored_bytes * (rows.len() / shape.stride_bytes), 0);
                reader.read_exact(&mut self.buffer)?;
                for (row, stored) in rows
                    .chunks_mut(shape.stride_bytes)
                    .zip(self.buffer.chunks(stored_bytes))
                {
                    match header.storage {
                        Storage::Deep(bits) => {
                            round_to_bytes(stored, bits, header.layout.range, samples, row)
                        }
                        Storage::Quarter if samples == Samples::Chroma => {
                            repeat_samples(stored, 2, row)
                        }
                        _ => repeat_samples(stored, 1, row),
                    }
                }
            }
        }
        Ok(())
    }
}

impl Source for Y4m {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        let has_line_end = read_line(&mut self.bytes, &mut self.buffer)?;
        let line = self.buffer.trim_ascii();
        if line.is_empty() {
            return Ok(if has_line_end {
                Next::Waiting
            } else {
                Next::End
            });
        }
        let may_be_frame_line = b"FRAME".starts_with(line) || line.starts_with(b"FRAME");
        let is_cut_off = !has_line_end && (line.len() as u64) < MAX_LINE_BYTES;
        if is_cut_off && may_be_frame_line {
            return Err(self
                .bytes
                .frame_failure(io::ErrorKind::UnexpectedEof.into(), self.frames_read));
        }
        if !has_line_end || !line.starts_with(b"FRAME") {
            return Err(Error::new(format!(
                "{}: frame {} does not start with a FRAME line",
                self.bytes.name,
                self.frames_read + 1
            ))
            .remedy(format!(
                "the file is damaged, or its frames are not {} as its header says",
                self.header.layout
            )));
        }
        let mut frame = pool.try_take(self.header.layout)?;
        self.read_planes(&mut frame)
            .map_err(|error| self.bytes.frame_failure(error, self.frames_read))?;
        self.frames_read += 1;
        Ok(Payload::Raw(frame).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_samples_round_to_the_nearest_level() {
        for bits in 9..=16 {
            let top = (1u32 << bits) - 1;
            let stored: Vec<u8> = (0..=top as u16).flat_map(u16::to_le_bytes).collect();
            let mut row = vec![0; top as usize + 1];
            round_to_bytes(&stored, bits, Range::Limited, Samples::Chroma, &mut row);
            assert!(
                (0..=top).all(|v| u32::from(row[v as usize])
                    == ((v + (1 << (bits - 9))) >> (bits - 8)).min(255))
            );
            round_to_bytes(&stored, bits, Range::Full, Samples::Luma, &mut row);
            assert!((0..=top).all(|v| {
                (f64::from(row[v as usize]) - f64::from(v * 255) / f64::from(top)).abs() < 0.5001
            }));
        }
    }
}
