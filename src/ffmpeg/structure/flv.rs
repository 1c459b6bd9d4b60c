//! FLV: a header, and then a row of tags.

use std::io;

use super::{Scanner, Structure, unclear_if_more_follows};

/// The signature, the version and the flags. The header's length follows them.
const HEADER_START_BYTES: u64 = 5;
const MIN_HEADER_BYTES: u64 = 9;
/// The header and each tag are followed by a length, for readers that go backwards.
const BACK_POINTER_BYTES: u64 = 4;
const TIME_AND_STREAM_BYTES: u64 = 7;
const AUDIO_TAG: u8 = 8;
const VIDEO_TAG: u8 = 9;
const SCRIPT_TAG: u8 = 18;

pub fn examine(scanner: &mut Scanner) -> io::Result<Structure> {
    scanner.skip(HEADER_START_BYTES)?;
    let header_bytes = scanner.big_endian(4)?;
    scanner.skip(header_bytes.saturating_sub(MIN_HEADER_BYTES) + BACK_POINTER_BYTES)?;
    while let Some([AUDIO_TAG | VIDEO_TAG | SCRIPT_TAG]) = scanner.optional_bytes() {
        let data_bytes = scanner.big_endian(3)?;
        scanner.skip(TIME_AND_STREAM_BYTES + data_bytes + BACK_POINTER_BYTES)?;
    }
    unclear_if_more_follows(scanner)
}
