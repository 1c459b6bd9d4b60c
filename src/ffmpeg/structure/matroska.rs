//! Matroska and WebM: nested elements, each with an ID and a length.

use std::io;

use super::{Scanner, Structure};

const SEGMENT_ID: u64 = 0x1853_8067;
const CLUSTER_ID: u64 = 0x1f43_b675;
const MAX_ID_BYTES: u32 = 4;
const MAX_LENGTH_BYTES: u32 = 8;

/// A number that starts with a marker: a zero bit for each further byte that it has, and then a one.
struct MarkedNumber {
    /// With the marker, which counts as part of an ID.
    bits: u64,
    byte_count: u32,
}

impl MarkedNumber {
    /// `None` if the marker asks for more than `max_bytes`.
    fn read(scanner: &mut Scanner, max_bytes: u32) -> io::Result<Option<Self>> {
        let first = scanner.byte()?;
        let further_bytes = first.leading_zeros();
        if further_bytes >= max_bytes {
            return Ok(None);
        }
        let rest = scanner.big_endian(further_bytes)?;
        Ok(Some(Self {
            bits: u64::from(first) << (8 * further_bytes) | rest,
            byte_count: further_bytes + 1,
        }))
    }

    /// `None` for all ones, which is the length of an element that was written before its end was known.
    fn as_length(&self) -> Option<u64> {
        // The marker takes one bit for each byte.
        let all_ones = (1 << (7 * self.byte_count)) - 1;
        let length = self.bits & all_ones;
        (length != all_ones).then_some(length)
    }
}

/// Segments and clusters are entered. All other elements are skipped.
pub fn examine(scanner: &mut Scanner) -> io::Result<Structure> {
    let mut segment_end = None;
    while scanner.has_room_before(segment_end, 1)? {
        let Some(id) = MarkedNumber::read(scanner, MAX_ID_BYTES)? else {
            return Ok(Structure::Broken);
        };
        let Some(length) = MarkedNumber::read(scanner, MAX_LENGTH_BYTES)? else {
            return Ok(Structure::Broken);
        };
        let length = length.as_length();
        match id.bits {
            SEGMENT_ID => segment_end = length.map(|length| scanner.position() + length),
            CLUSTER_ID => {}
            _ => {
                let Some(length) = length else {
                    return Ok(Structure::Broken);
                };
                if segment_end.is_some_and(|end| scanner.position() + length > end) {
                    return Ok(Structure::Broken);
                }
                scanner.skip(length)?;
            }
        }
    }
    Ok(Structure::Whole)
}
