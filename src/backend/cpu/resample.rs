//! Resampling passes. A pass along the rows transposes a few of them and works down the columns too.

use fearless_simd::{Level, dispatch, prelude::*};

use super::simd::{MAX_LANES, load_samples, pair_high, pair_low, store_samples, unpair};
use super::transpose::transpose;
use super::view::{Band, View, with_workspace};
use crate::plan::{Axis, Depth, Table};

pub fn run(level: Level, axis: Axis, table: &Table, source: View, band: Band) {
    match (source.depth, band.depth) {
        (Depth::Byte, Depth::Byte) => pass::<1, 1>(level, axis, table, source, band),
        (Depth::Byte, Depth::Wide) => pass::<1, 2>(level, axis, table, source, band),
        (Depth::Wide, Depth::Byte) => pass::<2, 1>(level, axis, table, source, band),
        (Depth::Wide, Depth::Wide) => pass::<2, 2>(level, axis, table, source, band),
    }
}

/// `FROM` and `TO` are the bytes in a sample of the source and of the result.
fn pass<const FROM: usize, const TO: usize>(
    level: Level,
    axis: Axis,
    table: &Table,
    source: View,
    band: Band,
) {
    let rounding = Rounding { shift: table.shift(source.depth, band.depth), max: band.depth.max() as i16 };
    match axis {
        Axis::Y => dispatch!(level, s => down::<_, FROM, TO>(s, table, rounding, source, band)),
        Axis::X => with_workspace((source.size.width + MAX_LANES) * MAX_LANES * 2, |columns| {
            dispatch!(level, s => across::<_, FROM, TO>(s, table, rounding, source, band, columns));
        }),
    }
}

#[derive(Clone, Copy)]
struct Rounding {
    shift: u32,
    max: i16,
}

/// `N` vectors of results; `sample(k, n)` is what tap `k` multiplies in vector `n`.
#[inline(always)]
fn dot<S: Simd, const N: usize>(
    simd: S,
    taps: &[i16],
    rounding: Rounding,
    sample: impl Fn(usize, usize) -> S::i16s,
) -> [S::i16s; N] {
    let mut sums = [[S::i32s::splat(simd, 1 << (rounding.shift - 1)); 2]; N];
    for (i, &pair) in taps.as_chunks::<2>().0.iter().enumerate() {
        let pair: S::i16s = S::i32s::splat(simd, bytemuck::cast(pair)).bitcast();
        for (n, [low, high]) in sums.iter_mut().enumerate() {
            let (a, b) = (sample(2 * i, n), sample(2 * i + 1, n));
            *low += pair_low(simd, a, b).pairwise_dot_product(pair);
            *high += pair_high(simd, a, b).pairwise_dot_product(pair);
        }
    }
    let mut results = [S::i16s::splat(simd, 0); N];
    for (result, [low, high]) in results.iter_mut().zip(sums) {
        *result = unpair(simd, low >> rounding.shift, high >> rounding.shift).clamp(0, rounding.max);
    }
    results
}

#[inline(always)]
fn down<S: Simd, const FROM: usize, const TO: usize>(
    simd: S,
    table: &Table,
    rounding: Rounding,
    source: View,
    mut band: Band,
) {
    const VECTORS: usize = 4;
    let (lanes, width) = (S::i16s::LEN, source.size.width);
    let mut rows = vec![std::ptr::null(); table.count];
    for y in band.range() {
        for (k, row) in rows.iter_mut().enumerate() {
            *row = source.row(table.source(y, k, source.size.height)).as_ptr();
        }
        let (out, taps) = (band.row(y), &table.row(y)[..rows.len()]);
        for x in (0..width).step_by(VECTORS * lanes) {
            let results = dot::<S, VECTORS>(
                simd,
                taps,
                rounding,
                #[inline(always)]
                // SAFETY: `x` is inside the row, and a view's slack covers four vectors from there.
                |k, n| unsafe { load_samples::<S, FROM>(simd, rows[k].add((x + n * lanes) * FROM)) },
            );
            for (n, &result) in results.iter().enumerate() {
                store_samples::<S, TO>(result, out, x + n * lanes);
            }
        }
    }
}

#[inline(always)]
fn across<S: Simd, const FROM: usize, const TO: usize>(
    simd: S,
    table: &Table,
    rounding: Rounding,
    source: View,
    mut band: Band,
    columns: &mut [u8],
) {
    let (lanes, width, rows) = (S::i16s::LEN, source.size.width, band.range());
    let mut block = [S::i16s::splat(simd, 0); MAX_LANES];
    for top in rows.clone().step_by(lanes) {
        for (x, columns) in (0..width).step_by(lanes).zip(columns.chunks_exact_mut(lanes * lanes * 2)) {
            for (i, vector) in block[..lanes].iter_mut().enumerate() {
                // SAFETY: `x` is inside the row, and a view's slack covers a vector from there.
                *vector =
                    unsafe { load_samples::<S, FROM>(simd, source.row(top + i).as_ptr().add(x * FROM)) };
            }
            transpose::<S>(&mut block);
            for (vector, column) in block.iter().zip(columns.chunks_exact_mut(lanes * 2)) {
                vector.to_bytes().store_slice(column);
            }
        }
        for left in (0..table.results()).step_by(lanes) {
            for (x, vector) in (left..table.results()).zip(&mut block[..lanes]) {
                [*vector] = dot::<S, 1>(
                    simd,
                    table.row(x),
                    rounding,
                    #[inline(always)]
                    // SAFETY: the position is below `width`, and `columns` holds a vector for each of those.
                    |k, _| unsafe {
                        load_samples::<S, 2>(
                            simd,
                            columns.as_ptr().add(table.source(x, k, width) * lanes * 2),
                        )
                    },
                );
            }
            transpose::<S>(&mut block);
            for (y, &vector) in (top..rows.end).zip(&block[..lanes]) {
                store_samples::<S, TO>(vector, band.row(y), left);
            }
        }
    }
}
