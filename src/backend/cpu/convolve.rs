//! The direct convolution.
//!
//! Even and odd pixels travel in separate vectors. That needs no shuffle to widen or narrow them, and
//! the pass along a row gets two results from each unaligned load.

use fearless_simd::{Level, dispatch, prelude::*};

use super::simd::{MAX_LANES, MAX_VECTOR_BYTES, add_product, load, phase_times_64, store};
use super::view::{Band, View};
use super::workspace::with_workspace;
use crate::frame::{CACHE_LINE_BYTES, SLACK_BYTES};
use crate::plan::Taps;

/// Rows filtered together down the columns, so that they share their loads.
pub const ROWS: usize = 4;
/// Samples before and after each line, for the clamped edges.
const MARGIN: usize = MAX_LANES;
/// The indices of the two lines of a row.
const EVEN: usize = 0;
const ODD: usize = 1;

// `columns` loads a vector that may start at a row's last sample.
const _: () = assert!(MAX_VECTOR_BYTES <= SLACK_BYTES);
// `row` loads from up to half the radius outside a line.
const _: () = assert!(Taps::MAX_RADIUS.div_ceil(2) <= MARGIN);

pub fn run(level: Level, taps: &Taps, source: View, mut band: Band) {
    // A line is one phase of one row, between the passes.
    let line_len = source.size.width.div_ceil(2).next_multiple_of(MAX_LANES) + 2 * MARGIN;
    with_workspace(2 * ROWS * line_len * size_of::<i16>(), |workspace| {
        let lines: &mut [i16] = bytemuck::cast_slice_mut(workspace);
        let rows = band.range();
        for top in rows.clone().step_by(ROWS) {
            unrolled!(taps.down, down => dispatch!(level, s => columns(s, down, taps.down_bias, source, top, lines)));
            for (y, pair) in (top..rows.end).zip(lines.chunks_exact_mut(2 * line_len)) {
                let (even, odd) = pair.split_at_mut(line_len);
                clamp_edges(even, odd, source.size.width);
                let out = band.row(y);
                unrolled!(taps.across, across => dispatch!(level, s => row(s, across, [even, odd], out)));
            }
        }
    });
}

/// Binds the taps as an array when they are few, so that the loops over them are unrolled.
macro_rules! unrolled {
    ($taps:expr, $name:ident => $body:expr) => {
        unrolled!($taps, $name => $body, 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19)
    };
    ($taps:expr, $name:ident => $body:expr, $($count:literal)*) => {
        match $taps.len() {
            $($count => {
                let $name: [i16; $count] = $taps[..].try_into().expect("the length was matched");
                $body
            })*
            _ => {
                let $name = &$taps[..];
                $body
            }
        }
    };
}
use unrolled;

/// Filters `ROWS` rows from `top` on down the columns, into an even and an odd line each.
#[inline(always)]
fn columns<S: Simd>(
    simd: S,
    taps: impl AsRef<[i16]>,
    bias: i16,
    source: View,
    top: usize,
    lines: &mut [i16],
) {
    let taps = taps.as_ref();
    let radius = taps.len() - 1;
    let mut rows = [std::ptr::null(); 2 * Taps::MAX_RADIUS + ROWS];
    for (i, row) in rows[..2 * radius + ROWS].iter_mut().enumerate() {
        *row = source.row((top + i).saturating_sub(radius)).as_ptr();
    }
    let line_len = lines.len() / (2 * ROWS);
    for x in (0..source.size.width).step_by(S::u8s::LEN) {
        // Vectors shorter than a cache line take the coming rows in turn.
        let rows_per_vector = ROWS * S::u8s::LEN / CACHE_LINE_BYTES;
        let turn = x % CACHE_LINE_BYTES / (CACHE_LINE_BYTES / ROWS);
        for i in 0..rows_per_vector {
            source.prefetch(top + radius + ROWS + turn + i, x, 1);
        }
        for odd in [false, true] {
            // SAFETY: `x` is inside the row, and a view's slack covers a vector from there.
            let sample =
                |i: usize| phase_times_64(simd, unsafe { load(simd, rows[i].add(x)) }, odd);
            let mut above = [
                sample(radius),
                sample(radius + 1),
                sample(radius + 2),
                sample(radius + 3),
            ];
            let mut below = above;
            let mut sums = [S::i16s::splat(simd, bias); ROWS];
            for (k, &tap) in taps.iter().enumerate() {
                if k > 0 {
                    above = [sample(radius - k), above[0], above[1], above[2]];
                    below = [below[1], below[2], below[3], sample(radius + k + 3)];
                }
                for i in 0..ROWS {
                    sums[i] = add_product(simd, sums[i], above[i] + below[i], tap);
                }
            }
            for (i, sum) in sums.iter().enumerate() {
                let at = (2 * i + usize::from(odd)) * line_len + MARGIN + x / 2;
                sum.store_slice(&mut lines[at..at + S::i16s::LEN]);
            }
        }
    }
}

fn clamp_edges(even: &mut [i16], odd: &mut [i16], width: usize) {
    const REACH: usize = Taps::MAX_RADIUS.div_ceil(2);
    let first = even[MARGIN];
    let last = [&*even, &*odd][(width - 1) % 2][MARGIN + (width - 1) / 2];
    for (line, samples) in [(even, width.div_ceil(2)), (odd, width / 2)] {
        line[MARGIN - REACH..MARGIN].fill(first);
        line[MARGIN + samples..][..REACH].fill(last);
    }
}

/// Filters one row's two lines along the row.
#[inline(always)]
fn row<S: Simd>(simd: S, taps: impl AsRef<[i16]>, lines: [&[i16]; 2], out: &mut [u8]) {
    let taps = taps.as_ref();
    let needed = out.len().div_ceil(2).next_multiple_of(S::i16s::LEN) + 2 * MARGIN;
    assert!(taps.len() <= Taps::MAX_RADIUS + 1 && lines.iter().all(|line| line.len() >= needed));
    for x in (0..out.len()).step_by(S::u8s::LEN) {
        // Every second pixel, of the even or the odd ones, from `step` such pixels past `x` on.
        let pixels = |line: usize, step: isize| -> S::i16s {
            // SAFETY: half the radius is less than the margin, and the lines' lengths were checked.
            unsafe {
                load(
                    simd,
                    lines[line].as_ptr().add(MARGIN + x / 2).offset(step).cast(),
                )
            }
            .bitcast()
        };
        let mut left = pixels(EVEN, 0);
        let mut right = pixels(ODD, 0);
        let bias = S::i16s::splat(simd, Taps::ACROSS_BIAS);
        let mut sums = [
            add_product(simd, bias, left, taps[0]),
            add_product(simd, bias, right, taps[0]),
        ];
        // Taking the taps in twos fixes which line each load is from, also where the loop is not unrolled.
        for (step, pair) in (1..).zip(taps[1..].chunks(2)) {
            let near_left = pixels(ODD, -step);
            let near_right = pixels(EVEN, step);
            sums = [
                add_product(simd, sums[0], near_left + right, pair[0]),
                add_product(simd, sums[1], left + near_right, pair[0]),
            ];
            if let Some(&tap) = pair.get(1) {
                left = pixels(EVEN, -step);
                right = pixels(ODD, step);
                sums = [
                    add_product(simd, sums[0], left + near_right, tap),
                    add_product(simd, sums[1], near_left + right, tap),
                ];
            }
        }
        // Seven fractional bits go. Even pixels land in the low byte of a lane, and odd ones in the high.
        let packed = (sums[0] >> 7) | ((sums[1] + sums[1]) & !0xff);
        store::<S>(packed.bitcast(), S::u8s::LEN, out, x);
    }
}
