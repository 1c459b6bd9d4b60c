//! Resampling passes. Both multiply two neighbouring samples by two taps in each 32-bit lane.

use std::ptr::NonNull;

use fearless_simd::{Level, dispatch, prelude::*};

use super::simd::{
    MAX_LANES, MAX_VECTOR_BYTES, load_samples, pair_high, pair_low, store, store_samples, unpair,
};
use super::transpose::transpose;
use super::view::{Band, View};
use super::workspace::with_workspace;
use crate::frame::SLACK_BYTES;
use crate::plan::{Axis, Depth, Table};

/// The pass down the columns works on this many vectors of a row at once.
const VECTORS: usize = 4;

// Those vectors may start at a row's last sample. The pass along the rows loads only one from there.
const _: () = assert!(VECTORS * MAX_VECTOR_BYTES <= SLACK_BYTES);

pub fn run(level: Level, axis: Axis, table: &Table, source: View, band: Band) {
    match (source.depth, band.depth) {
        (Depth::Byte, Depth::Byte) => pass::<1, 1>(level, axis, table, source, band),
        (Depth::Byte, Depth::Wide) => pass::<1, 2>(level, axis, table, source, band),
        (Depth::Wide, Depth::Byte) => pass::<2, 1>(level, axis, table, source, band),
        (Depth::Wide, Depth::Wide) => pass::<2, 2>(level, axis, table, source, band),
        (Depth::Fine, _) | (_, Depth::Fine) => unreachable!("fine samples are not resampled"),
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
    let rounding = Rounding {
        shift: table.shift(source.depth, band.depth),
        max: band.depth.max() as i16,
    };
    match axis {
        // Enlarging has four taps, and gains much from a loop of known length.
        Axis::Y if table.count == 4 => {
            dispatch!(level, s => down::<_, FROM, TO>(s, table, rounding, source, band, [NonNull::dangling(); 4]))
        }
        Axis::Y => {
            dispatch!(level, s => down::<_, FROM, TO>(s, table, rounding, source, band, vec![NonNull::dangling(); table.count]))
        }
        Axis::X => {
            let lead = table.first[0].min(0).unsigned_abs() as usize;
            let reach = (table.first[table.results() - 1].max(0) as usize + table.count)
                .max(source.size.width);
            with_workspace((lead + reach + 2 * MAX_LANES) * MAX_LANES * 2, |columns| {
                dispatch!(level, s => across::<_, FROM, TO>(s, table, rounding, source, band, columns, Extent { lead, reach }));
            });
        }
    }
}

/// The source positions that the taps along a row read: from `-lead` up to `reach`.
struct Extent {
    lead: usize,
    reach: usize,
}

#[derive(Clone, Copy)]
struct Rounding {
    shift: u32,
    max: i16,
}

impl Rounding {
    #[inline(always)]
    fn start<S: Simd>(self, simd: S) -> S::i32s {
        S::i32s::splat(simd, 1 << (self.shift - 1))
    }

    #[inline(always)]
    fn finish<S: Simd>(self, simd: S, [low, high]: [S::i32s; 2]) -> S::i16s {
        unpair(simd, low >> self.shift, high >> self.shift).clamp(0, self.max)
    }
}

#[inline(always)]
fn two_taps<S: Simd>(simd: S, taps: [i16; 2]) -> S::i16s {
    S::i32s::splat(simd, bytemuck::cast(taps)).bitcast()
}

/// `rows` has room for a pointer for each tap.
#[inline(always)]
fn down<S: Simd, const FROM: usize, const TO: usize>(
    simd: S,
    table: &Table,
    rounding: Rounding,
    source: View,
    mut band: Band,
    mut rows: impl AsMut<[NonNull<u8>]>,
) {
    let lanes = S::i16s::LEN;
    let width = source.size.width;
    let rows = rows.as_mut();
    for y in band.range() {
        for (k, row) in rows.iter_mut().enumerate() {
            *row = NonNull::from(source.row(table.source(y, k, source.size.height))).cast();
        }
        let out = band.row(y);
        let taps = &table.row(y)[..rows.len()];
        // The rows that the next result reads first. A frame's come from memory, so they are prefetched.
        let last = |y: usize| {
            table.source(
                y.min(table.results() - 1),
                table.count - 1,
                source.size.height,
            )
        };
        let coming = if FROM == 1 {
            last(y) + 1..last(y + 1) + 1
        } else {
            0..0
        };
        for x in (0..width).step_by(VECTORS * lanes) {
            for row in coming.clone() {
                source.prefetch(row, x, VECTORS * lanes);
            }
            let mut sums = [[rounding.start(simd); 2]; VECTORS];
            for (&taps, &[upper, lower]) in
                taps.as_chunks::<2>().0.iter().zip(rows.as_chunks::<2>().0)
            {
                let taps = two_taps(simd, taps);
                for (n, [low, high]) in sums.iter_mut().enumerate() {
                    let at = (x + n * lanes) * FROM;
                    // SAFETY: `x` is inside the row, and a view's slack covers four vectors from there.
                    let (a, b) = unsafe {
                        (
                            load_samples::<S, FROM>(simd, upper.add(at).as_ptr()),
                            load_samples::<S, FROM>(simd, lower.add(at).as_ptr()),
                        )
                    };
                    *low += pair_low(simd, a, b).pairwise_dot_product(taps);
                    *high += pair_high(simd, a, b).pairwise_dot_product(taps);
                }
            }
            for n in (0..VECTORS).step_by(2) {
                let a = rounding.finish(simd, sums[n]);
                let b = rounding.finish(simd, sums[n + 1]);
                if TO == 1 {
                    let bytes = a.bitcast::<S::u16s>().relaxed_narrow(b.bitcast());
                    store::<S>(bytes, 2 * lanes, out, x + n * lanes);
                } else {
                    store_samples::<S, TO>(a, out, x + n * lanes);
                    store_samples::<S, TO>(b, out, x + (n + 1) * lanes);
                }
            }
        }
    }
}

/// A result's taps in pairs, and the transposed samples that they multiply, in vectors of `bytes`.
#[inline(always)]
fn terms<'a>(
    table: &'a Table,
    result: usize,
    columns: &'a [u8],
    lead: usize,
    bytes: usize,
) -> (&'a [[i16; 2]], &'a [u8]) {
    let start = (table.first[result] + lead as i32) as usize;
    (
        table.row(result).as_chunks().0,
        &columns[start * bytes..][..table.count * bytes],
    )
}

/// Transposes a few rows in pairs of samples, so that each lane is a row, and filters them all at once.
/// `columns` takes the source's positions from `-lead` to `reach`, as two vectors for each pair.
#[inline(always)]
fn across<S: Simd, const FROM: usize, const TO: usize>(
    simd: S,
    table: &Table,
    rounding: Rounding,
    source: View,
    mut band: Band,
    columns: &mut [u8],
    Extent { lead, reach }: Extent,
) {
    let lanes = S::i32s::LEN;
    let bytes = S::u8s::LEN;
    let width = source.size.width;
    let rows = band.range();
    let place = |pair: usize, half: usize| (2 * (lead / 2 + pair) + half) * bytes;
    let mut blocks = [[S::i32s::splat(simd, 0); MAX_LANES]; 2];
    for top in rows.clone().step_by(2 * lanes) {
        for (half, block) in blocks.iter_mut().enumerate() {
            let starts: [_; MAX_LANES / 2] =
                std::array::from_fn(|i| source.row(top + half * lanes + i).as_ptr());
            for x in (0..width).step_by(2 * lanes) {
                for i in 0..lanes {
                    // SAFETY: `x` is inside the row, and a view's slack covers a vector from there.
                    block[i] =
                        unsafe { load_samples::<S, FROM>(simd, starts[i].add(x * FROM)) }.bitcast();
                }
                transpose(block);
                let columns = &mut columns[place(x / 2, half)..][..2 * lanes * bytes];
                for i in 0..lanes {
                    block[i]
                        .to_bytes()
                        .store_slice(&mut columns[2 * i * bytes..][..bytes]);
                }
            }
            // Positions outside the source repeat its edge, so they get a pair that has the edge sample twice.
            let doubled = |x: usize| {
                let pair: S::i32s =
                    S::u8s::from_slice(simd, &columns[place(x / 2, half)..][..bytes]).bitcast();
                let sample = (pair >> (16 * (x % 2) as u32)) & 0xffff;
                (sample * 0x1_0001).to_bytes()
            };
            let first = doubled(0);
            let last = doubled(width - 1);
            for pair in 0..lead / 2 {
                first.store_slice(&mut columns[(2 * pair + half) * bytes..][..bytes]);
            }
            for pair in width / 2..reach.div_ceil(2) {
                last.store_slice(&mut columns[place(pair, half)..][..bytes]);
            }
        }
        for left in (0..table.results()).step_by(2 * lanes) {
            for (i, x) in (left..table.results()).step_by(2).take(lanes).enumerate() {
                let mut sums = [[rounding.start(simd); 2]; 2];
                let (taps_even, pairs_even) = terms(table, x, columns, lead, bytes);
                let (taps_odd, pairs_odd) = terms(
                    table,
                    (x + 1).min(table.results() - 1),
                    columns,
                    lead,
                    bytes,
                );
                for (k, (&even, &odd)) in taps_even.iter().zip(taps_odd).enumerate() {
                    for (sums, (taps, pairs)) in
                        sums.iter_mut().zip([(even, pairs_even), (odd, pairs_odd)])
                    {
                        for (half, sum) in sums.iter_mut().enumerate() {
                            // SAFETY: `terms` gave two vectors for each pair of taps.
                            let pairs = unsafe {
                                load_samples::<S, 2>(
                                    simd,
                                    pairs.as_ptr().add((2 * k + half) * bytes),
                                )
                            };
                            *sum += pairs.pairwise_dot_product(two_taps(simd, taps));
                        }
                    }
                }
                let even = rounding.finish(simd, sums[0]);
                let odd = rounding.finish(simd, sums[1]);
                blocks[0][i] = pair_low(simd, even, odd).bitcast();
                blocks[1][i] = pair_high(simd, even, odd).bitcast();
            }
            for (half, block) in blocks.iter_mut().enumerate() {
                transpose(block);
                for (y, vector) in (top + half * lanes..rows.end).zip(&block[..lanes]) {
                    store_samples::<S, TO>(vector.bitcast(), band.row(y), left);
                }
            }
        }
    }
}
