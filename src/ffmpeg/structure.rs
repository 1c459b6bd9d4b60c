//! Whether a container is all there. ffmpeg reads a cut-off file as far as it goes, and still succeeds.
//!
//! Each container is a row of parts that state their lengths, so it is enough to step from one to the next.
//! What is not understood passes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

const PIPE_READ_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    Whole,
    CutOff,
    /// Something that is no part of the container lies in its middle.
    Broken,
    /// Something follows that is not understood. It may be a trailer, or damage with more of the container after it.
    Unclear,
}

/// Bytes that can be passed over.
trait Input: BufRead {
    /// Gives how many were passed, which is fewer only at the end.
    fn pass(&mut self, count: u64) -> io::Result<u64>;
}

/// A file is passed over by seeking.
impl Input for io::Take<BufReader<File>> {
    fn pass(&mut self, count: u64) -> io::Result<u64> {
        let count = count.min(self.limit());
        self.get_mut().seek_relative(count as i64)?;
        self.set_limit(self.limit() - count);
        Ok(count)
    }
}

/// A pipe is passed over by reading.
impl<R: Read> Input for BufReader<R> {
    fn pass(&mut self, count: u64) -> io::Result<u64> {
        io::copy(&mut self.take(count), &mut io::sink())
    }
}

/// A container's bytes, and how far the walk has come.
struct Walk<'a> {
    input: &'a mut dyn Input,
    position: u64,
    /// Whether the walk ended at something that is not the next part.
    has_lost_track: bool,
}

impl Walk<'_> {
    fn has_more(&mut self) -> io::Result<bool> {
        Ok(!self.input.fill_buf()?.is_empty())
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes)?;
        self.position += N as u64;
        Ok(bytes)
    }

    /// A number of `length` bytes, the highest first.
    fn number(&mut self, length: u32) -> io::Result<u64> {
        (0..length).try_fold(0, |value, _| {
            Ok(value << 8 | u64::from(self.bytes::<1>()?[0]))
        })
    }

    /// The next `N` bytes. `None` if there are fewer, as where a tool has padded the file.
    fn header<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes().ok()
    }

    fn pass(&mut self, count: u64) -> io::Result<()> {
        self.position = self.position.saturating_add(count);
        if self.input.pass(count)? < count {
            Err(io::ErrorKind::UnexpectedEof.into())
        } else {
            Ok(())
        }
    }
}

/// `start` has the file's first bytes.
pub fn of_file(start: &[u8], path: &Path) -> io::Result<Structure> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    examine(start, &mut BufReader::new(file).take(length))
}

/// `start` has the first bytes that the pipe will give. It is read only as far as it is understood.
pub fn of_pipe(start: &[u8], pipe: impl Read) -> io::Result<Structure> {
    examine(start, &mut BufReader::with_capacity(PIPE_READ_BYTES, pipe))
}

fn examine(start: &[u8], input: &mut dyn Input) -> io::Result<Structure> {
    let walk = &mut Walk {
        input,
        position: 0,
        has_lost_track: false,
    };
    let walked = match start {
        [0x1a, 0x45, 0xdf, 0xa3, ..] => return matroska(walk).or_else(cut_off),
        [_, _, _, _, kind @ ..] if MP4_BOXES.iter().any(|known| kind.starts_with(*known)) => {
            mp4(walk)
        }
        [b'R', b'I', b'F', b'F', ..] => return riff(walk).or_else(cut_off),
        [b'F', b'L', b'V', ..] => flv(walk),
        [b'O', b'g', b'g', b'S', ..] => ogg(walk),
        [b'G', b'I', b'F', b'8', ..] => gif(walk),
        [0x89, b'P', b'N', b'G', ..] => png(walk),
        [0x30, 0x26, 0xb2, 0x75, ..] => asf(walk),
        [0, 0, 1, 0xba, ..] => program_stream(walk),
        [TS_SYNC, ..] => transport_stream(walk, 0),
        [_, _, _, _, TS_SYNC, ..] => transport_stream(walk, 4),
        _ => return Ok(Structure::Whole),
    };
    match walked {
        // These have no header that states their length, and ffmpeg finds its way back after damage.
        Ok(()) if walk.has_lost_track && walk.has_more()? => Ok(Structure::Unclear),
        Ok(()) => Ok(Structure::Whole),
        Err(error) => cut_off(error),
    }
}

fn cut_off(error: io::Error) -> io::Result<Structure> {
    if error.kind() == io::ErrorKind::UnexpectedEof {
        Ok(Structure::CutOff)
    } else {
        Err(error)
    }
}

const MP4_BOXES: [&[u8; 4]; 8] = [
    b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"sidx", b"styp",
];

fn mp4(walk: &mut Walk) -> io::Result<()> {
    while let Some([a, b, c, d, kind @ ..]) = walk.header::<8>() {
        let rest = match u32::from_be_bytes([a, b, c, d]) {
            1 => walk.number(8)?.checked_sub(16),
            length => u64::from(length).checked_sub(8),
        };
        // A length of zero reaches to the end of the file.
        let Some(rest) = rest else { break };
        match walk.pass(rest) {
            // Cameras append data of their own, which only looks like a box.
            Err(_) if !MP4_BOXES.contains(&&kind) => break,
            passed => passed?,
        }
    }
    Ok(())
}

/// AVI, and WebP. A large AVI has several RIFF chunks.
fn riff(walk: &mut Walk) -> io::Result<Structure> {
    while let Some([b'R', b'I', b'F', b'F', length @ ..]) = walk.header::<8>() {
        // A file that was written to a pipe does not state its length.
        let length =
            Some(u32::from_le_bytes(length)).filter(|length| ![0, u32::MAX].contains(length));
        let end = length.map(|length| walk.position + u64::from(length));
        walk.pass(4)?;
        while match end {
            Some(end) => walk.position + 8 <= end,
            None => walk.has_more()?,
        } {
            let name = walk.bytes::<4>()?;
            let length = u64::from(u32::from_le_bytes(walk.bytes()?));
            if !name
                .iter()
                .all(|letter| letter.is_ascii_alphanumeric() || *letter == b' ')
            {
                return Ok(Structure::Broken);
            }
            // The frames lie in lists of these two kinds, which are entered.
            match &name {
                b"LIST" if matches!(&walk.bytes()?, b"movi" | b"rec ") => {}
                b"LIST" => walk.pass(length.saturating_sub(4))?,
                _ => walk.pass(length)?,
            }
            // Chunks start at even places. The last may lack its padding.
            if walk.position % 2 == 1 {
                walk.header::<1>();
            }
        }
    }
    Ok(Structure::Whole)
}

fn matroska(walk: &mut Walk) -> io::Result<Structure> {
    const SEGMENT: u64 = 0x1853_8067;
    const CLUSTER: u64 = 0x1f43_b675;
    // The zeros that a number starts with say how many further bytes it has. Those and a one are no part of it.
    fn number(walk: &mut Walk, max_length: u32) -> io::Result<Option<(u64, u32)>> {
        let [first] = walk.bytes()?;
        let more = first.leading_zeros();
        if more >= max_length {
            return Ok(None);
        }
        Ok(Some((
            u64::from(first) << (8 * more) | walk.number(more)?,
            7 * (more + 1),
        )))
    }

    let mut end = None;
    while match end {
        Some(end) => walk.position < end,
        None => walk.has_more()?,
    } {
        let Some((id, _)) = number(walk, 4)? else {
            return Ok(Structure::Broken);
        };
        let Some((marked_length, bits)) = number(walk, 8)? else {
            return Ok(Structure::Broken);
        };
        let all_ones = (1 << bits) - 1;
        // All ones is the length of a part that was written before its end was known.
        let length = Some(marked_length & all_ones).filter(|&length| length != all_ones);
        match (id, length) {
            (SEGMENT, _) => end = length.map(|length| walk.position + length),
            (CLUSTER, _) => {}
            (_, Some(length)) if end.is_none_or(|end| walk.position + length <= end) => {
                walk.pass(length)?
            }
            _ => return Ok(Structure::Broken),
        }
    }
    Ok(Structure::Whole)
}

fn flv(walk: &mut Walk) -> io::Result<()> {
    const AUDIO_VIDEO_OR_SCRIPT: [u8; 3] = [8, 9, 18];
    walk.pass(5)?;
    // The header and each tag are followed by four bytes.
    let header_bytes = walk.number(4)?;
    walk.pass(header_bytes.saturating_sub(9) + 4)?;
    while walk
        .header()
        .is_some_and(|[kind]| AUDIO_VIDEO_OR_SCRIPT.contains(&kind))
    {
        let data_bytes = walk.number(3)?;
        walk.pass(7 + data_bytes + 4)?;
    }
    walk.has_lost_track = true;
    Ok(())
}

fn ogg(walk: &mut Walk) -> io::Result<()> {
    while walk.header() == Some(*b"OggS") {
        walk.pass(22)?;
        let segments = walk.number(1)?;
        let lengths: io::Result<u64> = (0..segments).map(|_| walk.number(1)).sum();
        walk.pass(lengths?)?;
    }
    walk.has_lost_track = true;
    Ok(())
}

fn gif(walk: &mut Walk) -> io::Result<()> {
    const EXTENSION: u8 = 0x21;
    const PICTURE: u8 = 0x2c;
    let palette_bytes = |flags: u8| {
        if flags & 0x80 == 0 {
            0
        } else {
            6 << (flags & 7)
        }
    };
    let [.., flags, _, _] = walk.bytes::<13>()?;
    walk.pass(palette_bytes(flags))?;
    loop {
        match walk.header() {
            Some([EXTENSION]) => walk.pass(1)?,
            Some([PICTURE]) => {
                let [.., flags] = walk.bytes::<9>()?;
                walk.pass(palette_bytes(flags) + 1)?;
            }
            _ => return Ok(()),
        }
        while let length @ 1.. = walk.number(1)? {
            walk.pass(length)?;
        }
    }
}

fn png(walk: &mut Walk) -> io::Result<()> {
    walk.pass(8)?;
    loop {
        let length = walk.number(4)?;
        if walk.bytes()? == *b"IEND" {
            return Ok(());
        }
        walk.pass(length + 4)?;
    }
}

/// WMV: a header, and then the data.
fn asf(walk: &mut Walk) -> io::Result<()> {
    for _ in 0..2 {
        walk.pass(16)?;
        let length = u64::from_le_bytes(walk.bytes()?);
        walk.pass(length.saturating_sub(24))?;
    }
    Ok(())
}

/// MPG and VOB.
fn program_stream(walk: &mut Walk) -> io::Result<()> {
    const PACK: u8 = 0xba;
    while let Some([0, 0, 1, code @ PACK..=0xff]) = walk.header() {
        let rest = match code {
            // An MPEG-2 pack ends with the length of its padding. An MPEG-1 pack has eight bytes.
            PACK if walk.number(1)? >> 6 == 1 => u64::from(walk.bytes::<9>()?[8] & 7),
            PACK => 7,
            _ => walk.number(2)?,
        };
        walk.pass(rest)?;
    }
    walk.has_lost_track = true;
    Ok(())
}

const TS_SYNC: u8 = 0x47;

/// Camcorders put `prefix_bytes` before each packet.
fn transport_stream(walk: &mut Walk, prefix_bytes: u64) -> io::Result<()> {
    const PACKET_BYTES: u64 = 188;
    /// Fewer packets in a row may be chance, in some other kind of file.
    const CONVINCING_PACKETS: u64 = 4;
    let mut packet = || -> io::Result<bool> {
        if !walk.has_more()? {
            return Ok(false);
        }
        walk.pass(prefix_bytes)?;
        if walk.bytes()? != [TS_SYNC] {
            return Ok(false);
        }
        walk.pass(PACKET_BYTES - 1).map(|()| true)
    };
    for count in 0.. {
        match packet() {
            Ok(true) => {}
            Err(error) if count >= CONVINCING_PACKETS => return Err(error),
            Ok(false) if count >= CONVINCING_PACKETS => break,
            Ok(false) | Err(_) => return Ok(()),
        }
    }
    walk.has_lost_track = true;
    Ok(())
}
