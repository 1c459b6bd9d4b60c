//! WMV: a header object, and then a data object.

use std::io;

use super::{Scanner, Structure};

const ID_BYTES: u64 = 16;
/// The ID and the length, which an object's length includes.
const OBJECT_HEADER_BYTES: u64 = 24;

pub fn examine(scanner: &mut Scanner) -> io::Result<Structure> {
    skip_object(scanner)?;
    skip_object(scanner)?;
    Ok(Structure::Whole)
}

fn skip_object(scanner: &mut Scanner) -> io::Result<()> {
    scanner.skip(ID_BYTES)?;
    let length = u64::from_le_bytes(scanner.bytes()?);
    scanner.skip(length.saturating_sub(OBJECT_HEADER_BYTES))
}
