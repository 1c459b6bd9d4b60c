//! The main header's table that gives a meaning to the first byte of a frame.

use std::io;

use super::start_code;
use super::values::{read_number, read_numbers, to_signed};

const CODE_COUNT: usize = 256;

/// The values that a frame has unless its header spells them out.
#[derive(Clone, Copy, Default)]
pub struct FrameCode {
    pub flags: u64,
    pub stream: u64,
    pub pts_step: i64,
    /// The frame's length is `size_rest`, plus this times the number in its header.
    pub size_factor: u64,
    pub size_rest: u64,
    /// How many numbers with no meaning the header has.
    pub reserved_count: u64,
}

/// Codes in a row that differ only in `size_rest`, which counts up.
struct Run {
    first: FrameCode,
    count: u64,
}

/// A run may leave out any number of its last fields. Three of them then carry over from the run before.
fn read_run(body: &mut &[u8], previous: FrameCode) -> io::Result<Run> {
    let [flags, field_count] = read_numbers(body)?;
    let mut fields = Vec::new();
    for _ in 0..field_count {
        fields.push(read_number(body)?);
    }

    let mut fields = fields.into_iter();
    let pts_step = fields.next().map_or(previous.pts_step, to_signed);
    let size_factor = fields.next().unwrap_or(previous.size_factor);
    let stream = fields.next().unwrap_or(previous.stream);
    let size_rest = fields.next().unwrap_or(0);
    let reserved_count = fields.next().unwrap_or(0);
    let count = fields
        .next()
        .unwrap_or(size_factor.saturating_sub(size_rest));
    let first = FrameCode {
        flags,
        stream,
        pts_step,
        size_factor,
        size_rest,
        reserved_count,
    };
    Ok(Run { first, count })
}

pub fn read_table(body: &mut &[u8]) -> io::Result<Vec<FrameCode>> {
    let mut table = Vec::new();
    let mut previous = FrameCode {
        size_factor: 1,
        ..FrameCode::default()
    };
    while table.len() < CODE_COUNT {
        let run = read_run(body, previous)?;
        for step in 0..run.count.min(CODE_COUNT as u64) {
            // The runs pass over the byte that starts a packet.
            if table.len() == usize::from(start_code::FIRST_BYTE) {
                table.push(FrameCode::default());
            }
            table.push(FrameCode {
                size_rest: run.first.size_rest.wrapping_add(step),
                ..run.first
            });
        }
        previous = run.first;
    }
    Ok(table)
}
