//! Finds where a JPEG frame ends.

use std::collections::BTreeMap;

use super::marker::{
    self, COM, DHT, DRI, EOI, PREFIX, RST0, RST7, SOF0, SOF2, SOF15, SOI, SOS, STUFFED, TEM,
};

/// The start-of-image marker, and the first byte of the next.
pub const START: [u8; 3] = [PREFIX, SOI, PREFIX];
pub const END: [u8; 2] = [PREFIX, EOI];

/// Once the first scan has started, a longer segment is taken for damage and is not skipped.
const MAX_LATE_SEGMENT_BYTES: usize = 1024;
/// The index of the last of a block's 64 coefficients.
const LAST_COEFFICIENT: u8 = 63;

#[derive(Debug, PartialEq)]
pub enum Walk {
    /// The frame has this many bytes.
    Whole(usize),
    /// It breaks off, and the next may start from here on.
    Broken(usize),
    NeedsMore,
}

/// Follows a frame's segments, so that a thumbnail or stray bytes cannot pass for its end.
#[derive(Default)]
pub struct Walker {
    at: usize,
    /// Whether the first scan has started.
    pub in_scan: bool,
}

impl Walker {
    /// `frame` starts with `START`. It may be passed again with more bytes.
    pub fn walk(&mut self, frame: &[u8]) -> Walk {
        self.at = self.at.max(marker::BYTES);
        loop {
            let Some(skip) = frame
                .get(self.at..)
                .and_then(|rest| memchr::memchr(PREFIX, rest))
            else {
                self.at = self.at.max(frame.len());
                return Walk::NeedsMore;
            };
            self.at += skip;
            // A cut inside a header makes its length reach into the next frame, past that one's start.
            let has_passed_next_start = skip > 0
                && !self.in_scan
                && memchr::memmem::find(&frame[marker::BYTES..self.at], &START).is_some();
            if has_passed_next_start {
                return Walk::Broken(marker::BYTES);
            }
            match frame[self.at + 1..] {
                [EOI, ..] => return Walk::Whole(self.at + marker::BYTES),
                [SOI, ..] => return Walk::Broken(self.at),
                [PREFIX, ..] => self.at += 1,
                [STUFFED | TEM | RST0..=RST7, ..] => self.at += marker::BYTES,
                // Only tables and further scans may follow a scan; anything else is damage inside it.
                [code, ..] if self.in_scan && !matches!(code, DHT | SOS..=DRI | COM) => {
                    self.at += marker::BYTES;
                }
                [code, high, low, ..] => {
                    let length = usize::from(u16::from_be_bytes([high, low]));
                    self.in_scan |= code == SOS;
                    self.at += marker::BYTES;
                    if !self.in_scan || length <= MAX_LATE_SEGMENT_BYTES {
                        self.at += length;
                    }
                }
                _ => return Walk::NeedsMore,
            }
        }
    }
}

/// Whether a frame has scans for all of its picture. A progressive one decodes without its last, but blurred.
pub fn has_every_scan(frame: &[u8]) -> bool {
    let mut components = 0;
    // For each component's id, a bit for each coefficient that has all its bits.
    let mut finished = BTreeMap::<u8, u64>::new();
    let mut rest = frame.get(marker::BYTES..).unwrap_or_default();
    while let Some(at) = memchr::memchr(PREFIX, rest) {
        rest = &rest[at + 1..];
        let [code @ (SOF0..=SOF15 | SOS..=COM), high, low, after @ ..] = rest else {
            continue;
        };
        let length = marker::body_bytes([*high, *low]);
        let Some((body, next)) = after.split_at_checked(length) else {
            break;
        };
        match (*code, body) {
            // The samples' precision, the height and the width come before the count.
            (SOF0..=SOF2, [_, _, _, _, _, count, ..]) => components = usize::from(*count),
            // The low half of the last byte says how many bits are left to later scans.
            (SOS, [_, scanned @ .., first, last, precision]) if precision & 0x0f == 0 => {
                let mut coefficients = 0u64;
                for index in *first..=(*last).min(LAST_COEFFICIENT) {
                    coefficients |= 1 << index;
                }
                // Each component has its id, and then a byte that names its tables.
                for id in scanned.iter().step_by(2) {
                    *finished.entry(*id).or_default() |= coefficients;
                }
            }
            _ => {}
        }
        rest = next;
    }
    finished.len() == components && finished.values().all(|&bits| bits == u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An APP segment that holds a thumbnail's markers, then a scan with a stuffed byte and a restart.
    const FRAME: &[u8] =
        b"\xff\xd8\xff\xe1\x00\x08\xff\xd8\xff\xff\xd9\x00\xff\xda\x00\x02ab\xff\x00c\xff\xd0d\xff\xd9";

    #[test]
    fn a_frame_ends_at_its_own_end_however_it_arrives() {
        let mut walker = Walker::default();
        for length in 3..FRAME.len() {
            assert_eq!(walker.walk(&FRAME[..length]), Walk::NeedsMore);
        }
        assert_eq!(
            walker.walk(&[FRAME, b"junk\xff\xd9"].concat()),
            Walk::Whole(FRAME.len())
        );
    }

    #[test]
    fn a_cut_frame_gives_way_to_the_next() {
        assert_eq!(
            Walker::default().walk(&[&FRAME[..18], FRAME].concat()),
            Walk::Broken(18)
        );
    }
}
