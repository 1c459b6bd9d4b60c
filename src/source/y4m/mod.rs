//! YUV4MPEG2: a header line, then a FRAME line before each frame's planes.

use std::io::{self, BufRead, Read};

use super::bytes::Bytes;
use super::{Next, Payload, Source, Stream, Wanted};
use crate::error::{Error, Result};
use crate::frame::{Fields, Frame, Layout, Matrix, PixelFormat, Pool, Range, Rate, Siting, Size};

pub const MAGIC: &[u8] = b"YUV4MPEG2";
const MAX_LINE_BYTES: u64 = 65536;

/// How stored samples differ from those of the frame that is made of them.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    Plain,
    /// Two bytes a sample, of which so many bits are used.
    Deep(u32),
    /// Chroma at a quarter of the width, read as 4:2:2.
    Quarter,
    /// A fourth plane, which is skipped.
    Alpha,
}

#[derive(Debug, PartialEq)]
struct Header {
    layout: Layout,
    rate: Option<Rate>,
    storage: Storage,
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("malformed Y4M header: {cause}"))
        .remedy("a good one reads: YUV4MPEG2 W1280 H720 F30:1 C420jpeg")
}

fn colour_space(tag: &str) -> Option<(PixelFormat, Storage, Option<Siting>)> {
    let families = [
        ("mono", PixelFormat::Gray),
        ("420", PixelFormat::Yuv420p),
        ("422", PixelFormat::Yuv422p),
        ("411", PixelFormat::Yuv422p),
        ("444", PixelFormat::Yuv444p),
    ];
    let (family, format, rest) = families
        .iter()
        .find_map(|&(name, format)| Some((name, format, tag.strip_prefix(name)?)))?;
    Some(match (family, rest) {
        ("411", "") => (format, Storage::Quarter, None),
        ("411", _) => return None,
        ("444", "alpha") => (format, Storage::Alpha, None),
        (_, "" | "p" | "jpeg" | "8" | "p8") => (format, Storage::Plain, None),
        ("420", "mpeg2") => (format, Storage::Plain, Some(Siting::Left)),
        ("420", "paldv") => (format, Storage::Plain, Some(Siting::TopLeft)),
        _ => (
            format,
            Storage::Deep(
                rest.trim_start_matches('p')
                    .parse()
                    .ok()
                    .filter(|bits| (9..=16).contains(bits))?,
            ),
            None,
        ),
    })
}

impl Header {
    fn parse(line: &[u8]) -> Result<Self> {
        let tags = String::from_utf8_lossy(
            line.strip_prefix(MAGIC)
                .ok_or_else(|| malformed("it does not start with YUV4MPEG2"))?,
        );
        let tag = |name: &str| {
            tags.split_ascii_whitespace()
                .rev()
                .find_map(|tag| tag.strip_prefix(name))
        };
        let side = |name: &str| {
            let text = tag(name).ok_or_else(|| malformed(format!("it has no {name} tag")))?;
            text.parse::<usize>()
                .map_err(|_| malformed(format!("{name}{text} is not a number of pixels")))
        };
        let ratio = |name: &str| -> Result<(u32, u32)> {
            let Some(text) = tag(name) else {
                return Ok((0, 0));
            };
            let (a, b) = text.split_once(':').unwrap_or((text, "1"));
            a.parse()
                .ok()
                .zip(b.parse().ok())
                .ok_or_else(|| malformed(format!("{name}{text} is not a ratio")))
        };
        let size = Size::new(side("W")?, side("H")?)?;
        // Old tools name the subsampling only in XYSCSS.
        let space = tag("C").or(tag("XYSCSS=")).unwrap_or("420").to_lowercase();
        let (format, storage, siting) = colour_space(&space).ok_or_else(|| {
            malformed(format!("the colour space C{space} is unknown"))
                .remedy("softlens reads mono, 411, 420, 422 and 444")
        })?;
        let plain = Layout::untagged(size, format);
        let layout = Layout {
            range: tag("XCOLORRANGE=")
                .and_then(|text| text.parse().ok())
                .unwrap_or(plain.range),
            matrix: tag(Matrix::Y4M_TAG)
                .and_then(Matrix::from_number)
                .unwrap_or(plain.matrix),
            siting: siting.unwrap_or(plain.siting),
            fields: match tag("I") {
                Some("t") => Fields::TopFirst,
                Some("b") => Fields::BottomFirst,
                _ => Fields::Progressive,
            },
            pixel_aspect: Some(ratio("A")?)
                .filter(|&(a, b)| a > 0 && b > 0)
                .unwrap_or((0, 0)),
            ..plain
        };
        let (frames, seconds) = ratio("F")?;
        Ok(Self {
            layout,
            rate: Rate::new(frames, seconds),
            storage,
        })
    }

    /// The stored bytes in one row of a plane that is `row_bytes` wide in the frame.
    fn stored_row_bytes(&self, plane: usize, row_bytes: usize) -> usize {
        match self.storage {
            Storage::Deep(_) => 2 * row_bytes,
            Storage::Quarter if plane > 0 => row_bytes.div_ceil(2),
            _ => row_bytes,
        }
    }

    fn skipped_bytes(&self) -> usize {
        if self.storage == Storage::Alpha {
            self.layout.size.pixels()
        } else {
            0
        }
    }

    fn stored_bytes(&self) -> usize {
        let planes = self.layout.planes().enumerate();
        planes
            .map(|(plane, shape)| self.stored_row_bytes(plane, shape.row_bytes) * shape.rows)
            .sum::<usize>()
            + self.skipped_bytes()
    }
}

/// Rounds little-endian samples of `bits` bits to eight.
fn round_to_bytes(stored: &[u8], bits: u32, range: Range, chroma: bool, row: &mut [u8]) {
    // Limited range scales by a power of two. Full range maps its largest value to 255.
    let scale = if range == Range::Full {
        255.0 / ((1 << bits) - 1) as f32
    } else {
        1.0 / (1 << (bits - 8)) as f32
    };
    let offset = if chroma {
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
    let ended = read_line(&mut bytes, &mut line)?;
    let header = if ended || !line.starts_with(MAGIC) {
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
        let (reader, header) = (&mut self.bytes.reader, &self.header);
        if matches!(header.storage, Storage::Plain | Storage::Alpha) {
            frame.read_from(reader)?;
            self.buffer.resize(header.skipped_bytes(), 0);
            return reader.read_exact(&mut self.buffer);
        }
        for (plane, (shape, bytes)) in frame.planes_mut().enumerate() {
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
                            round_to_bytes(stored, bits, header.layout.range, plane > 0, row)
                        }
                        _ => row
                            .chunks_mut(if plane > 0 { 2 } else { 1 })
                            .zip(stored)
                            .for_each(|(run, &sample)| run.fill(sample)),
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
        let ended = read_line(&mut self.bytes, &mut self.buffer)?;
        let line = self.buffer.trim_ascii();
        if line.is_empty() {
            return Ok(if ended { Next::Waiting } else { Next::End });
        }
        if !ended
            && (line.len() as u64) < MAX_LINE_BYTES
            && (b"FRAME".starts_with(line) || line.starts_with(b"FRAME"))
        {
            return Err(self
                .bytes
                .frame_failure(io::ErrorKind::UnexpectedEof.into(), self.frames_read));
        }
        if !ended || !line.starts_with(b"FRAME") {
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
    fn tags_come_in_any_order_and_unknown_ones_are_skipped() {
        let header = Header::parse(
            b"YUV4MPEG2 C420mpeg2  Zz XFOO=1 F30000:1001 H3 It A4:3 W5 XCOLORRANGE=FULL\r\n",
        )
        .unwrap();
        let Layout {
            size,
            range,
            siting,
            fields,
            pixel_aspect,
            ..
        } = header.layout;
        assert_eq!(
            (size.width, size.height, header.rate),
            (5, 3, Rate::new(30000, 1001))
        );
        assert_eq!(
            (range, siting, fields, pixel_aspect),
            (Range::Full, Siting::Left, Fields::TopFirst, (4, 3))
        );
        assert_eq!(header.stored_bytes(), 15 + 2 * 6);
    }

    #[test]
    fn deep_samples_round_to_the_nearest_level() {
        for bits in 9..=16 {
            let top = (1u32 << bits) - 1;
            let stored: Vec<u8> = (0..=top as u16).flat_map(u16::to_le_bytes).collect();
            let mut row = vec![0; top as usize + 1];
            round_to_bytes(&stored, bits, Range::Limited, true, &mut row);
            assert!(
                (0..=top).all(|v| u32::from(row[v as usize])
                    == ((v + (1 << (bits - 9))) >> (bits - 8)).min(255))
            );
            round_to_bytes(&stored, bits, Range::Full, false, &mut row);
            assert!((0..=top).all(|v| {
                (f64::from(row[v as usize]) - f64::from(v * 255) / f64::from(top)).abs() < 0.5001
            }));
        }
    }
}
