//! Turning rows into columns.

use fearless_simd::prelude::*;

use super::simd::{MAX_LANES, load_samples, store_samples};
use super::view::{Band, View};
use crate::frame::SLACK_BYTES;
use crate::plan::Remap;

// `rotate` reads a byte for each lane, and may start at a row's last sample.
const _: () = assert!(MAX_LANES <= SLACK_BYTES);

/// Transposes the square that the first vectors of `block` form, one vector for each lane.
#[inline(always)]
pub fn transpose<S: Simd, V: SimdBase<S>>(block: &mut [V; MAX_LANES]) {
    // Each round swaps one bit of the row number into the lane number, highest first. Rounds are grouped
    // so that the vectors of a group stay in registers.
    match V::LEN {
        32 => {
            rounds::<S, V, 8, 4>(block);
            rounds::<S, V, 4, 1>(block);
        }
        16 => {
            rounds::<S, V, 4, 4>(block);
            rounds::<S, V, 4, 1>(block);
        }
        8 => rounds::<S, V, 8, 1>(block),
        _ => rounds::<S, V, 4, 1>(block),
    }
}

/// Interleaves each group of `COUNT` vectors that lie `SPACING` apart, in log2(`COUNT`) rounds.
#[inline(always)]
fn rounds<S: Simd, V: SimdBase<S>, const COUNT: usize, const SPACING: usize>(
    block: &mut [V; MAX_LANES],
) {
    for group in 0..V::LEN / COUNT {
        let first = group / SPACING * SPACING * COUNT + group % SPACING;
        let mut vectors = [block[0]; COUNT];
        for (i, vector) in vectors.iter_mut().enumerate() {
            *vector = block[first + i * SPACING];
        }
        for _ in 0..COUNT.ilog2() {
            let old = vectors;
            for i in 0..COUNT / 2 {
                (vectors[2 * i], vectors[2 * i + 1]) = old[i].interleave(old[i + COUNT / 2]);
            }
        }
        for (i, vector) in vectors.into_iter().enumerate() {
            block[first + i * SPACING] = vector;
        }
    }
}

/// A remap whose rows are the source's columns.
#[inline(always)]
pub fn rotate<S: Simd>(simd: S, remap: Remap, source: View, mut band: Band) {
    let lanes = S::i16s::LEN;
    let width = band.width;
    let rows = band.range();
    let mut block = [S::i16s::splat(simd, 0); MAX_LANES];
    for top in rows.clone().step_by(lanes) {
        let bottom = rows.end.min(top + lanes);
        let first_column = remap.source(0, top).0.min(remap.source(0, bottom - 1).0);
        for left in (0..width).step_by(lanes) {
            for (x, vector) in (left..width).zip(&mut block[..lanes]) {
                let samples = &source.row(remap.source(x, top).1)[first_column..][..lanes];
                // SAFETY: the slice holds a byte for each lane.
                *vector = unsafe { load_samples::<S, 1>(simd, samples.as_ptr()) };
            }
            transpose(&mut block);
            for y in top..bottom {
                store_samples::<S, 1>(
                    block[remap.source(0, y).0 - first_column],
                    band.row(y),
                    left,
                );
            }
        }
    }
}
