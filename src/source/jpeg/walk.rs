//! Finds where a JPEG frame ends.

/// The start-of-image marker, and the first byte of the next.
pub const START: [u8; 3] = [0xff, 0xd8, 0xff];
pub const END: [u8; 2] = [0xff, 0xd9];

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
        self.at = self.at.max(2);
        loop {
            let Some(skip) = frame
                .get(self.at..)
                .and_then(|rest| memchr::memchr(0xff, rest))
            else {
                self.at = self.at.max(frame.len());
                return Walk::NeedsMore;
            };
            self.at += skip;
            // A cut inside a header makes its length reach into the next frame, past that one's start.
            let lost = skip > 0
                && !self.in_scan
                && memchr::memmem::find(&frame[2..self.at], &START).is_some();
            match frame[self.at + 1..] {
                _ if lost => return Walk::Broken(2),
                [0xd9, ..] => return Walk::Whole(self.at + 2),
                [0xd8, ..] => return Walk::Broken(self.at),
                [0xff, ..] => self.at += 1,
                [0x00 | 0x01 | 0xd0..=0xd7, ..] => self.at += 2,
                // Only tables and further scans may follow a scan; anything else is damage inside it.
                [marker, ..] if self.in_scan && !matches!(marker, 0xc4 | 0xda..=0xdd | 0xfe) => {
                    self.at += 2
                }
                [marker, high, low, ..] => {
                    let length = usize::from(u16::from_be_bytes([high, low]));
                    self.in_scan |= marker == 0xda;
                    // After the first scan starts, lengths are skipped only where they are short.
                    self.at += 2 + if self.in_scan && length > 1024 {
                        0
                    } else {
                        length
                    };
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
    let mut finished = std::collections::BTreeMap::<u8, u64>::new();
    let mut rest = frame.get(2..).unwrap_or_default();
    while let Some(at) = memchr::memchr(0xff, rest) {
        rest = &rest[at + 1..];
        let [marker @ (0xc0..=0xcf | 0xda..=0xfe), high, low, after @ ..] = rest else {
            continue;
        };
        let length = usize::from(u16::from_be_bytes([*high, *low])).saturating_sub(2);
        let Some((body, next)) = after.split_at_checked(length) else {
            break;
        };
        match (marker, body) {
            (0xc0..=0xc2, [_, _, _, _, _, count, ..]) => components = usize::from(*count),
            (0xda, [_, scanned @ .., first, last, precision]) if precision & 15 == 0 => {
                let coefficients =
                    (*first..=(*last).min(63)).fold(0, |bits, index| bits | 1 << index);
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
        (3..FRAME.len())
            .for_each(|length| assert_eq!(walker.walk(&FRAME[..length]), Walk::NeedsMore));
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
