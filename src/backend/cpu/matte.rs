//! Refining the mask, and the ops that weigh and blend with it.

use std::sync::LazyLock;

use fearless_simd::prelude::*;

use super::view::{Band, View};
use crate::frame::Size;
use crate::plan::matte::{self, CELLS, Refine};

type Neighbours = [i16; Refine::NEIGHBOURS];

const SIDE: usize = 2 * Refine::REACH as usize;

/// By the phase down, then across.
static NEARNESS: LazyLock<[[Neighbours; 16]; 16]> = LazyLock::new(|| {
    use std::array::from_fn;
    let offsets: Vec<(i32, i32)> = Refine::neighbours().collect();
    from_fn(|y| from_fn(|x| from_fn(|i| Refine::nearness(offsets[i], (x as i32, y as i32)))))
});

/// The first of `pixels` that lies at or past the middle of `cell`.
#[inline(always)]
fn first_pixel(cell: i32, pixels: usize, cells: usize) -> usize {
    (((2 * cell + 1).max(0) as usize * pixels).div_ceil(cells) / 2).min(pixels)
}

/// Each byte of the neighbours of the pixels at `column`, from their rows, in the order of `Refine::neighbours`.
#[inline(always)]
fn neighbours(rows: &[&[[u8; 4]]; SIDE], column: i32) -> [Neighbours; 4] {
    let (first, mut packed, mut filled) =
        (column + 1 - Refine::REACH, [[0; 4]; Refine::NEIGHBOURS], 0);
    for (j, row) in rows.iter().enumerate() {
        let line: [[u8; 4]; SIDE] = match row.get(first as usize..).and_then(<[_]>::first_chunk) {
            Some(inside) => *inside,
            None => std::array::from_fn(|i| {
                row[(first + i as i32).clamp(0, CELLS.width as i32 - 1) as usize]
            }),
        };
        let line = if j == 0 || j == SIDE - 1 {
            &line[1..SIDE - 1]
        } else {
            &line
        };
        packed[filled..][..line.len()].copy_from_slice(line);
        filled += line.len();
    }
    let mut bytes = [[0; Refine::NEIGHBOURS]; 4];
    for (byte, cells) in bytes.iter_mut().enumerate() {
        for (cell, packed) in cells.iter_mut().zip(packed) {
            *cell = (u32::from_le_bytes(packed) >> (8 * byte) & 255) as i16;
        }
    }
    bytes
}

/// `cells` has the neighbours' three components and their probabilities.
#[inline(always)]
fn opacity<S: Simd>(
    simd: S,
    refine: Refine,
    pixel: [u8; 3],
    cells: &[Neighbours; 4],
    nearness: &Neighbours,
) -> u8 {
    let (lanes, one) = (S::i16s::LEN, S::i16s::splat(simd, 1));
    let (mut sum, mut weights) = (S::i32s::splat(simd, 0), S::i32s::splat(simd, 0));
    for at in (0..Refine::NEIGHBOURS).step_by(lanes) {
        let mut difference = S::i16s::splat(simd, 0);
        for (cells, sample) in cells.iter().zip(pixel) {
            difference +=
                (S::i16s::from_slice(simd, &cells[at..][..lanes]) - i16::from(sample)).abs();
        }
        let closeness =
            (S::i16s::splat(simd, 127) - (difference >> refine.difference_shift)).max(0);
        let weight = (((closeness * closeness) >> 7) + one)
            * S::i16s::from_slice(simd, &nearness[at..][..lanes]);
        sum += weight.pairwise_dot_product(S::i16s::from_slice(simd, &cells[3][at..][..lanes]));
        weights += weight.pairwise_dot_product(one);
    }
    Refine::opacity(sum.reduce_sum() as u32, weights.reduce_sum() as u32)
}

#[inline(always)]
pub fn refine<S: Simd>(simd: S, refine: Refine, sources: &[View], mut band: Band) {
    let (width, height, (across, down)) = (band.width, sources[1].size.height, refine.subsampling);
    let nearness = &*NEARNESS;
    let cells_in =
        |row: i32| &sources[0].row(row.max(0) as usize).as_chunks::<4>().0[..CELLS.width];
    let (mut top, mut phases) = (band.range().start, [0; Size::MAX_SIDE / CELLS.width + 1]);
    while top < band.range().end {
        // These rows lie between the same two rows of cells.
        let row = Refine::position(top, height, CELLS.height) >> 4;
        let rows = top..first_pixel(row + 1, height, CELLS.height).min(band.range().end);
        let around: [_; SIDE] =
            std::array::from_fn(|i| cells_in(row + 1 - Refine::REACH + i as i32));
        let (own, mut column) = (cells_in(row), -1);
        while column < CELLS.width as i32 {
            let (start, probability) = (column.max(0) as usize, own[column.max(0) as usize][3]);
            let is_settled = matches!(probability, 0 | 255);
            let end = if is_settled {
                (start
                    + own[start..]
                        .iter()
                        .take_while(|cell| cell[3] == probability)
                        .count()) as i32
            } else {
                column + 1
            };
            let pixels =
                first_pixel(column, width, CELLS.width)..first_pixel(end, width, CELLS.width);
            if is_settled {
                rows.clone()
                    .for_each(|y| band.row(y)[pixels.clone()].fill(probability));
            } else if !pixels.is_empty() {
                let cells = neighbours(&around, column);
                for (phase, x) in phases.iter_mut().zip(pixels.clone()) {
                    *phase = Refine::position(x, width, CELLS.width) as usize & 15;
                }
                for y in rows.clone() {
                    let nearness =
                        &nearness[Refine::position(y, height, CELLS.height) as usize & 15];
                    let (first, second, third, out) = (
                        sources[1].row(y),
                        sources[2].row(y >> down),
                        sources[3].row(y >> down),
                        band.row(y),
                    );
                    for (x, phase) in pixels.clone().zip(&phases) {
                        let pixel = [first[x], second[x >> across], third[x >> across]];
                        out[x] = opacity(simd, refine, pixel, &cells, &nearness[phase & 15]);
                    }
                }
            }
            column = end;
        }
        top = rows.end;
    }
}

#[inline(always)]
pub fn weigh<S: Simd>(_: S, sources: &[View], mut band: Band) {
    for y in band.range() {
        let inputs = sources[0].row(y).iter().zip(sources[1].row(y));
        for (out, (&sample, &weight)) in band.row(y).as_chunks_mut().0.iter_mut().zip(inputs) {
            *out = matte::weigh(sample, weight).to_ne_bytes();
        }
    }
}

#[inline(always)]
pub fn normalise<S: Simd>(_: S, sources: &[View], mut band: Band) {
    for y in band.range() {
        let inputs = sources[0]
            .row(y)
            .as_chunks()
            .0
            .iter()
            .zip(sources[1].row(y).as_chunks().0);
        for (out, (&sum, &weights)) in band.row(y).iter_mut().zip(inputs) {
            *out = matte::normalise(u16::from_ne_bytes(sum), u16::from_ne_bytes(weights));
        }
    }
}

#[inline(always)]
pub fn blend<S: Simd>(_: S, rows_apart: usize, sources: &[View], mut band: Band) {
    for y in band.range() {
        let inputs = sources[0]
            .row(y)
            .iter()
            .zip(sources[1].row(y))
            .zip(sources[2].row(y * rows_apart));
        for (out, ((&person, &room), &opacity)) in band.row(y).iter_mut().zip(inputs) {
            *out = matte::blend(person, room, opacity);
        }
    }
}
