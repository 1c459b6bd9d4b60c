//! PNG and APNG: a row of chunks, of which the last is named IEND.

use std::io;

use super::{Scanner, Structure};

const SIGNATURE_BYTES: u64 = 8;
const CHECKSUM_BYTES: u64 = 4;

pub fn examine(scanner: &mut Scanner) -> io::Result<Structure> {
    scanner.skip(SIGNATURE_BYTES)?;
    loop {
        let body_bytes = scanner.big_endian(4)?;
        let name = scanner.bytes()?;
        if name == *b"IEND" {
            return Ok(Structure::Whole);
        }
        scanner.skip(body_bytes + CHECKSUM_BYTES)?;
    }
}
