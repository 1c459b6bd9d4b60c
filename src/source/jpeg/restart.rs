//! Cuts a baseline JPEG at its restart markers into smaller JPEGs, which threads can decode apart.

use std::ops::Range;

/// Less compressed data than this is not worth a thread.
const MIN_PART_BYTES: usize = 8000;

/// Whole rows of blocks, which start at a restart.
pub struct Part {
    /// Of luma.
    pub rows: usize,
    header: Header,
    data: Range<usize>,
}

#[derive(Clone, Copy, Default)]
struct Header {
    length: usize,
    height_at: usize,
    height: usize,
    /// The luma rows in a row of minimum coded units, and the units in such a row.
    unit_rows: usize,
    units_across: usize,
    /// Units between restarts.
    interval: usize,
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes([*bytes.get(at)?, *bytes.get(at + 1)?]).into())
}

/// `None` unless the frame is baseline, with its three components in one scan.
fn header(jpeg: &[u8]) -> Option<Header> {
    let (mut header, mut at) = (Header::default(), 2);
    loop {
        let (marker, end) = (number(jpeg, at)?, at + 2 + number(jpeg, at + 2)?);
        let body = jpeg.get(at + 4..end)?;
        match marker {
            0xffc0 if body.len() == 15 => {
                let (across, down) = (usize::from(body[7] >> 4), usize::from(body[7] & 15));
                (header.height_at, header.height) = (at + 5, number(body, 1)?);
                (header.unit_rows, header.units_across) =
                    (8 * down, number(body, 3)?.div_ceil(8 * across.max(1)));
            }
            0xffdd => header.interval = number(body, 0)?,
            0xffda => {
                let usable = body.first() == Some(&3)
                    && header.interval * header.unit_rows * header.units_across > 0;
                return usable.then_some(Header {
                    length: end,
                    ..header
                });
            }
            0xffc4 | 0xffdb | 0xffe0..=0xffef | 0xfffe => {}
            _ => return None,
        }
        at = end;
    }
}

/// Where each restart or end marker starts.
fn markers(data: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(0xff, data)
        .filter(|&at| matches!(data.get(at + 1), Some(0xd0..=0xd7 | 0xd9)))
}

/// Two to `most` parts with about the same amount of data. `None` if the frame cannot be cut.
pub fn split(jpeg: &[u8], most: usize) -> Option<Vec<Part>> {
    let count = Some(most.min(jpeg.len() / MIN_PART_BYTES)).filter(|&count| count > 1)?;
    let header = header(jpeg)?;
    let intervals =
        (header.height.div_ceil(header.unit_rows) * header.units_across).div_ceil(header.interval);
    let ends: Vec<usize> = markers(&jpeg[header.length..])
        .take(intervals)
        .map(|at| header.length + at)
        .collect();
    let (&last, restarts) = ends.split_last().filter(|_| ends.len() == intervals)?;
    // A lost marker would move every row after it, so such a frame is left to one decoder to judge.
    (0..)
        .zip(restarts)
        .all(|(i, &at)| usize::from(jpeg[at + 1]) == 0xd0 + i % 8)
        .then_some(())?;
    let (mut parts, mut start, mut top) = (Vec::new(), header.length, 0);
    for (done, &at) in (1..).zip(restarts) {
        let units = done * header.interval;
        let has_share = (at - header.length) * count >= (last - header.length) * (parts.len() + 1);
        if has_share && units.is_multiple_of(header.units_across) {
            let bottom = units / header.units_across * header.unit_rows;
            parts.push(Part {
                rows: bottom - top,
                header,
                data: start..at,
            });
            (start, top) = (at + 2, bottom);
        }
    }
    parts.push(Part {
        rows: header.height - top,
        header,
        data: start..last,
    });
    (parts.len() > 1).then_some(parts)
}

impl Part {
    /// Makes `piece` a JPEG of this part alone.
    pub fn write(&self, jpeg: &[u8], piece: &mut Vec<u8>) {
        let data = &jpeg[self.data.clone()];
        piece.clear();
        [&jpeg[..self.header.length], data, &[0xff, 0xd9]]
            .iter()
            .for_each(|bytes| piece.extend_from_slice(bytes));
        piece[self.header.height_at..][..2].copy_from_slice(&(self.rows as u16).to_be_bytes());
        for (number, at) in (0xd0..=0xd7).cycle().zip(markers(data)) {
            piece[self.header.length + at + 1] = number;
        }
    }
}
