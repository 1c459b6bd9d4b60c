//! Whether a container is all there. ffmpeg reads a cut-off file as far as it goes, and still succeeds.
//!
//! Each container is a row of parts that state their lengths, so it is enough to step from one to the next.
//! Each has a function that does so, and that fails with `UnexpectedEof` if the input ends inside a part.
//! A container that is not known here counts as whole.

mod asf;
mod flv;
mod gif;
mod matroska;
mod mp4;
mod mpeg;
mod ogg;
mod png;
mod riff;
mod scanner;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use scanner::{Input, Scanner};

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
    let scanner = &mut Scanner::new(input);
    let result = match start {
        [0x1a, 0x45, 0xdf, 0xa3, ..] => matroska::examine(scanner),
        [_, _, _, _, kind @ ..] if mp4::starts_with_box_kind(kind) => mp4::examine(scanner),
        [b'R', b'I', b'F', b'F', ..] => riff::examine(scanner),
        [b'F', b'L', b'V', ..] => flv::examine(scanner),
        [b'O', b'g', b'g', b'S', ..] => ogg::examine(scanner),
        [b'G', b'I', b'F', b'8', ..] => gif::examine(scanner),
        [0x89, b'P', b'N', b'G', ..] => png::examine(scanner),
        [0x30, 0x26, 0xb2, 0x75, ..] => asf::examine(scanner),
        [0, 0, 1, mpeg::PACK_CODE, ..] => mpeg::examine_program_stream(scanner),
        [mpeg::SYNC_BYTE, ..] => mpeg::examine_transport_stream(scanner, 0),
        [_, _, _, _, mpeg::SYNC_BYTE, ..] => {
            mpeg::examine_transport_stream(scanner, mpeg::CAMCORDER_PREFIX_BYTES)
        }
        _ => Ok(Structure::Whole),
    };
    match result {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(Structure::CutOff),
        other => other,
    }
}

/// The verdict once no further part is found in a container that does not state its length. What is left may be
/// damage, after which ffmpeg would find its way back.
fn unclear_if_more_follows(scanner: &mut Scanner) -> io::Result<Structure> {
    if scanner.has_more()? {
        Ok(Structure::Unclear)
    } else {
        Ok(Structure::Whole)
    }
}
