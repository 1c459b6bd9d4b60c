//! Cuts a baseline JPEG at its restart markers into smaller JPEGs, which threads can decode apart.

use std::ops::Range;

use super::marker::{self, APP0, APP15, COM, DHT, DQT, DRI, EOI, PREFIX, RST0, RST7, SOF0, SOS};
use super::walk::END;

const BLOCK_SIDE: usize = 8;
const COMPONENT_COUNT: u8 = 3;
/// The body of a frame's header with three components, and the places of its fields.
const FRAME_HEADER_BYTES: usize = 15;
const HEIGHT_AT: usize = 1;
const WIDTH_AT: usize = 3;
const LUMA_SAMPLING_AT: usize = 7;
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
    /// The bytes before the compressed data.
    length: usize,
    /// Where the height is stored in them.
    height_at: usize,
    height: usize,
    /// The luma rows in a row of minimum coded units.
    unit_rows: usize,
    /// The units in such a row.
    units_across: usize,
    /// Units between restarts.
    interval: usize,
}

fn u16_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes([*bytes.get(at)?, *bytes.get(at + 1)?]).into())
}

/// `None` unless the frame is baseline, with its three components in one scan.
fn header(jpeg: &[u8]) -> Option<Header> {
    let mut header = Header::default();
    let mut at = marker::BYTES;
    loop {
        let &[PREFIX, code, ..] = jpeg.get(at..)? else {
            return None;
        };
        let length_at = at + marker::BYTES;
        let body_at = length_at + marker::LENGTH_BYTES;
        let end = length_at + u16_at(jpeg, length_at)?;
        let body = jpeg.get(body_at..end)?;
        match code {
            SOF0 if body.len() == FRAME_HEADER_BYTES => {
                let blocks_across = usize::from(body[LUMA_SAMPLING_AT] >> 4);
                let blocks_down = usize::from(body[LUMA_SAMPLING_AT] & 0x0f);
                let width = u16_at(body, WIDTH_AT)?;
                header.height_at = body_at + HEIGHT_AT;
                header.height = u16_at(body, HEIGHT_AT)?;
                header.unit_rows = BLOCK_SIDE * blocks_down;
                header.units_across = width.div_ceil(BLOCK_SIDE * blocks_across.max(1));
            }
            DRI => header.interval = u16_at(body, 0)?,
            SOS => {
                header.length = end;
                let is_usable = body.first() == Some(&COMPONENT_COUNT)
                    && header.interval > 0
                    && header.unit_rows > 0
                    && header.units_across > 0;
                return is_usable.then_some(header);
            }
            DHT | DQT | APP0..=APP15 | COM => {}
            _ => return None,
        }
        at = end;
    }
}

/// Where each restart or end marker starts.
fn markers(data: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(PREFIX, data)
        .filter(|&at| matches!(data.get(at + 1).copied(), Some(RST0..=RST7 | EOI)))
}

/// The codes of a scan's restart markers, in their order.
fn restart_codes() -> impl Iterator<Item = u8> {
    (RST0..=RST7).cycle()
}

/// Two to `most` parts with about the same amount of data. `None` if the frame cannot be cut.
pub fn split(jpeg: &[u8], most: usize) -> Option<Vec<Part>> {
    let part_count = most.min(jpeg.len() / MIN_PART_BYTES);
    if part_count < 2 {
        return None;
    }
    let header = header(jpeg)?;
    let unit_count = header.height.div_ceil(header.unit_rows) * header.units_across;
    let interval_count = unit_count.div_ceil(header.interval);
    let ends: Vec<usize> = markers(&jpeg[header.length..])
        .take(interval_count)
        .map(|at| header.length + at)
        .collect();
    let (&data_end, restarts) = ends.split_last()?;
    // A lost marker would move every row after it, so such a frame is left to one decoder to judge.
    let are_in_order = restarts
        .iter()
        .zip(restart_codes())
        .all(|(&at, code)| jpeg[at + 1] == code);
    if ends.len() != interval_count || !are_in_order {
        return None;
    }

    let data_bytes = data_end - header.length;
    let mut parts = Vec::new();
    let mut start = header.length;
    let mut top = 0;
    for (intervals_done, &at) in (1..).zip(restarts) {
        let units_done = intervals_done * header.interval;
        let bytes_done = at - header.length;
        let has_its_share = bytes_done * part_count >= data_bytes * (parts.len() + 1);
        if has_its_share && units_done.is_multiple_of(header.units_across) {
            let bottom = units_done / header.units_across * header.unit_rows;
            parts.push(Part {
                rows: bottom - top,
                header,
                data: start..at,
            });
            start = at + marker::BYTES;
            top = bottom;
        }
    }
    parts.push(Part {
        rows: header.height - top,
        header,
        data: start..data_end,
    });
    (parts.len() > 1).then_some(parts)
}

impl Part {
    /// Makes `piece` a JPEG of this part alone.
    pub fn write(&self, jpeg: &[u8], piece: &mut Vec<u8>) {
        let data = &jpeg[self.data.clone()];
        piece.clear();
        piece.extend_from_slice(&jpeg[..self.header.length]);
        piece.extend_from_slice(data);
        piece.extend_from_slice(&END);
        let height = (self.rows as u16).to_be_bytes();
        piece[self.header.height_at..][..height.len()].copy_from_slice(&height);
        // The restart markers have to count from the first code again.
        for (code, at) in restart_codes().zip(markers(data)) {
            piece[self.header.length + at + 1] = code;
        }
    }
}
