//! AVI and WebP: RIFF chunks that hold further chunks. Only a large AVI has more than one at the top.

use std::io;

use super::{Scanner, Structure};

const CHUNK_HEADER_BYTES: u64 = 8;
/// The body of a RIFF or LIST chunk starts with its kind.
const KIND_BYTES: u64 = 4;
/// A file that was written to a pipe has one of these in place of its length.
const UNKNOWN_LENGTHS: [u32; 2] = [0, u32::MAX];

pub fn examine(scanner: &mut Scanner) -> io::Result<Structure> {
    while let Some([b'R', b'I', b'F', b'F', length @ ..]) = scanner.optional_bytes::<8>() {
        let length = u32::from_le_bytes(length);
        let end = if UNKNOWN_LENGTHS.contains(&length) {
            None
        } else {
            Some(scanner.position() + u64::from(length))
        };
        scanner.skip(KIND_BYTES)?;
        while scanner.has_room_before(end, CHUNK_HEADER_BYTES)? {
            let name = scanner.bytes()?;
            let body_bytes = u32::from_le_bytes(scanner.bytes()?);
            if !is_chunk_name(name) {
                return Ok(Structure::Broken);
            }
            skip_or_enter(scanner, name, body_bytes.into())?;
            skip_padding(scanner);
        }
    }
    Ok(Structure::Whole)
}

fn is_chunk_name(name: [u8; 4]) -> bool {
    name.iter()
        .all(|letter| letter.is_ascii_alphanumeric() || *letter == b' ')
}

/// Enters a list of frames, and skips the body of any other chunk.
fn skip_or_enter(scanner: &mut Scanner, name: [u8; 4], body_bytes: u64) -> io::Result<()> {
    if name != *b"LIST" {
        return scanner.skip(body_bytes);
    }
    let kind = scanner.bytes()?;
    match &kind {
        b"movi" | b"rec " => Ok(()),
        _ => scanner.skip(body_bytes.saturating_sub(KIND_BYTES)),
    }
}

/// Chunks start at even positions. The last one may lack its padding.
fn skip_padding(scanner: &mut Scanner) {
    if scanner.position() % 2 == 1 {
        let _ = scanner.byte();
    }
}
