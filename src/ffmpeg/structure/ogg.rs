//! Ogg: a row of pages, each with a table of the lengths of its segments.

use std::io;

use super::{Scanner, Structure, unclear_if_more_follows};

/// What lies between a page's signature and its count of segments.
const PAGE_FIELDS_BYTES: u64 = 22;

pub fn examine(scanner: &mut Scanner) -> io::Result<Structure> {
    while scanner.optional_bytes() == Some(*b"OggS") {
        scanner.skip(PAGE_FIELDS_BYTES)?;
        let segment_count = scanner.byte()?;
        let mut body_bytes = 0;
        for _ in 0..segment_count {
            body_bytes += u64::from(scanner.byte()?);
        }
        scanner.skip(body_bytes)?;
    }
    unclear_if_more_follows(scanner)
}
