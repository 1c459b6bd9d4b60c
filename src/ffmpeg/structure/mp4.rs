//! MP4 and MOV: a row of boxes, each with its length and its kind.

use std::io;

use super::{Scanner, Structure};

const BOX_KINDS: [&[u8; 4]; 8] = [
    b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"sidx", b"styp",
];
const HEADER_BYTES: u64 = 8;
/// This length says that the true one follows the kind, in eight bytes.
const LONG_LENGTH_FOLLOWS: u32 = 1;
const LONG_HEADER_BYTES: u64 = 16;

pub fn starts_with_box_kind(bytes: &[u8]) -> bool {
    BOX_KINDS.iter().any(|kind| bytes.starts_with(*kind))
}

pub fn examine(scanner: &mut Scanner) -> io::Result<Structure> {
    while let Some([a, b, c, d, kind @ ..]) = scanner.optional_bytes::<8>() {
        let body_bytes = match u32::from_be_bytes([a, b, c, d]) {
            LONG_LENGTH_FOLLOWS => scanner.big_endian(8)?.checked_sub(LONG_HEADER_BYTES),
            length => u64::from(length).checked_sub(HEADER_BYTES),
        };
        // A box with a length of zero reaches to the end of the file.
        let Some(body_bytes) = body_bytes else { break };
        match scanner.skip(body_bytes) {
            Ok(()) => {}
            Err(error) if BOX_KINDS.contains(&&kind) => return Err(error),
            // Cameras append data of their own, which only looks like a box.
            Err(_) => break,
        }
    }
    Ok(Structure::Whole)
}
