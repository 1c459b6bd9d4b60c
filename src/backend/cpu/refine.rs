//! Enlarges the scene's cells to a matte whose edge follows the picture's. `Refine` fixes the arithmetic.

use std::array::from_fn;
use std::sync::LazyLock;

use fearless_simd::{i16x16, prelude::*};

use super::view::{Band, View};
use crate::frame::Size;
use crate::plan::matte::{CELL_BYTES, CELLS, Refine};

type Cell = [u8; CELL_BYTES];

/// The byte of a cell that follows its three components.
const PROBABILITY: usize = 3;

/// One number for each neighbour of a pixel, in the order of `Refine::neighbours`.
type Neighbours = [i16; Refine::NEIGHBOURS];

/// The side of a pixel's neighbourhood, in cells.
const SIDE: usize = 2 * Refine::REACH as usize;

/// The low bits of a `Refine::position` are its phase: how far it lies past the middle of a cell.
const PHASE_BITS: u32 = 4;
const PHASES: usize = 1 << PHASE_BITS;
const PHASE_MASK: usize = PHASES - 1;

/// The most pixels that lie between the middles of two cells of a row.
const MAX_PIXELS_PER_CELL: usize = Size::MAX_SIDE / CELLS.width + 1;

/// The neighbours' weights for being near, indexed by the phase down and then by the phase across.
static NEARNESS: LazyLock<[[Neighbours; PHASES]; PHASES]> = LazyLock::new(|| {
    let offsets: Vec<(i32, i32)> = Refine::neighbours().collect();
    from_fn(|y| from_fn(|x| from_fn(|i| Refine::nearness(offsets[i], (x as i32, y as i32)))))
});

/// The first of `pixels` that lies at or past the middle of `cell`.
#[inline(always)]
fn first_pixel(cell: i32, pixels: usize, cells: usize) -> usize {
    (((2 * cell + 1).max(0) as usize * pixels).div_ceil(cells) / 2).min(pixels)
}

/// Gathers the neighbours of the pixels at `column` from their rows, with an array for each byte of a cell.
#[inline(always)]
fn neighbours(rows: &[&[Cell]; SIDE], column: i32) -> [Neighbours; CELL_BYTES] {
    let first = column + 1 - Refine::REACH;
    let mut packed = [[[0; CELL_BYTES]; SIDE]; SIDE];
    for (line, row) in packed.iter_mut().zip(rows) {
        // A negative `first` wraps to a huge index, so both edges take the clamped way.
        *line = match row.get(first as usize..).and_then(<[_]>::first_chunk) {
            Some(inside) => *inside,
            None => from_fn(|i| row[(first + i as i32).clamp(0, CELLS.width as i32 - 1) as usize]),
        };
    }
    let mut bytes = [[0; Refine::NEIGHBOURS]; CELL_BYTES];
    for (byte, cells) in bytes.iter_mut().enumerate() {
        for (cell, &packed) in cells.iter_mut().zip(packed.as_flattened()) {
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
    cells: &[Neighbours; CELL_BYTES],
    nearness: &Neighbours,
) -> u8 {
    // One vector holds every neighbour.
    let one = i16x16::splat(simd, 1);
    let mut difference = i16x16::splat(simd, 0);
    for (cells, sample) in cells.iter().zip(pixel) {
        difference += (i16x16::from_slice(simd, cells) - i16::from(sample)).abs();
    }
    let closeness = (i16x16::splat(simd, 127) - (difference >> refine.difference_shift)).max(0);
    let likeness = ((closeness * closeness) >> 7) + one;
    let weight = likeness * i16x16::from_slice(simd, nearness);
    let sum = weight.pairwise_dot_product(i16x16::from_slice(simd, &cells[PROBABILITY]));
    let weights = weight.pairwise_dot_product(one);
    Refine::opacity(sum.reduce_sum() as u32, weights.reduce_sum() as u32)
}

/// `sources` are the cells, and then the picture's three components.
#[inline(always)]
pub fn run<S: Simd>(simd: S, refine: Refine, sources: &[View], mut band: Band) {
    let (width, height) = (band.width, sources[1].size.height);
    let (across, down) = refine.subsampling;
    let nearness = &*NEARNESS;
    let cells_in = |row: i32| {
        &sources[0]
            .row(row.max(0) as usize)
            .as_chunks::<CELL_BYTES>()
            .0[..CELLS.width]
    };
    let mut phases = [0; MAX_PIXELS_PER_CELL];
    let mut top = band.range().start;
    while top < band.range().end {
        // These rows lie between the same two rows of cells.
        let row = Refine::position(top, height, CELLS.height) >> PHASE_BITS;
        let rows = top..first_pixel(row + 1, height, CELLS.height).min(band.range().end);
        let rows_around: [_; SIDE] = from_fn(|i| cells_in(row + 1 - Refine::REACH + i as i32));
        let own_row = cells_in(row);
        // Column -1 stands for the pixels before the middle of the first cell.
        let mut column = -1;
        while column < CELLS.width as i32 {
            let start = column.max(0) as usize;
            let probability = own_row[start][PROBABILITY];
            // A run of settled cells is filled at once.
            let is_settled = matches!(probability, 0 | 255);
            let end = if is_settled {
                let is_same = |cell: &&Cell| cell[PROBABILITY] == probability;
                let run_length = own_row[start..].iter().take_while(is_same).count();
                (start + run_length) as i32
            } else {
                column + 1
            };
            let pixels =
                first_pixel(column, width, CELLS.width)..first_pixel(end, width, CELLS.width);
            if is_settled {
                for y in rows.clone() {
                    band.row(y)[pixels.clone()].fill(probability);
                }
            } else if !pixels.is_empty() {
                let cells = neighbours(&rows_around, column);
                for (phase, x) in phases.iter_mut().zip(pixels.clone()) {
                    *phase = Refine::position(x, width, CELLS.width) as usize & PHASE_MASK;
                }
                for y in rows.clone() {
                    let phase_down =
                        Refine::position(y, height, CELLS.height) as usize & PHASE_MASK;
                    let nearness = &nearness[phase_down];
                    let first = sources[1].row(y);
                    let second = sources[2].row(y >> down);
                    let third = sources[3].row(y >> down);
                    let out = band.row(y);
                    for (x, phase) in pixels.clone().zip(&phases) {
                        let pixel = [first[x], second[x >> across], third[x >> across]];
                        // Masking again spares a bounds check.
                        let nearness = &nearness[phase & PHASE_MASK];
                        out[x] = opacity(simd, refine, pixel, &cells, nearness);
                    }
                }
            }
            column = end;
        }
        top = rows.end;
    }
}
