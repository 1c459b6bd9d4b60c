//! Ops that treat each sample alone: packing, unpacking, mixing and moving.

use std::array::from_fn;
use std::sync::LazyLock;

use fearless_simd::prelude::*;

use super::simd::{MAX_VECTOR_BYTES, store};
use super::view::{Band, View};
use crate::frame::SLACK_BYTES;
use crate::plan::{Mix, Remap};

/// The most bytes that a packed format has from one sample of a component to the next.
const MAX_STEP: usize = 4;

// `extract` reads a vector for each byte of its step, and they may start at a row's last pixel.
const _: () = assert!(MAX_STEP * MAX_VECTOR_BYTES <= SLACK_BYTES);

#[inline(always)]
fn vector<S: Simd>(simd: S, row: &[u8], at: usize) -> S::u8s {
    S::u8s::from_slice(simd, &row[at..at + S::u8s::LEN])
}

/// The even or the odd bytes of two vectors.
#[inline(always)]
fn half<S: Simd>([a, b]: [S::u8s; 2], odd: usize) -> S::u8s {
    (a.bitcast::<S::u16s>() >> (8 * odd as u32)).narrow(b.bitcast::<S::u16s>() >> (8 * odd as u32))
}

/// `N` vectors from `at` on.
#[inline(always)]
fn vectors<S: Simd, const N: usize>(simd: S, row: &[u8], at: usize) -> [S::u8s; N] {
    let bytes = &row[at..][..N * S::u8s::LEN];
    let mut all = [S::u8s::splat(simd, 0); N];
    for (i, one) in all.iter_mut().enumerate() {
        *one = vector(simd, bytes, i * S::u8s::LEN);
    }
    all
}

/// For each of a result's three parts: the lane of that part that each lane of the result takes.
type PicksOfResult = [[u8; MAX_VECTOR_BYTES]; 3];

/// The picks of three results, for vectors of 16, 32 and 64 bytes.
type Picks = [[PicksOfResult; 3]; 3];

/// A pick beyond every vector, which gives zero.
const NO_LANE: u8 = 255;

/// Where a lane of a result comes from.
struct Origin {
    part: usize,
    lane: usize,
}

/// `origin_of` is given the bytes in a vector, the number of a result and one of its lanes.
fn picks(origin_of: impl Fn(usize, usize, usize) -> Origin) -> Picks {
    let pick = |len, result, part, lane| {
        let origin = origin_of(len, result, lane);
        if origin.part == part {
            origin.lane as u8
        } else {
            NO_LANE
        }
    };
    from_fn(|size| from_fn(|result| from_fn(|part| from_fn(|i| pick(16 << size, result, part, i)))))
}

/// Takes one component out of three vectors of packed pixels.
static FROM_TRIPLES: LazyLock<Picks> = LazyLock::new(|| {
    picks(|len, component, pixel| {
        let byte = 3 * pixel + component;
        Origin {
            part: byte / len,
            lane: byte % len,
        }
    })
});

/// Makes three vectors of packed pixels from a vector of each component.
static TO_TRIPLES: LazyLock<Picks> = LazyLock::new(|| {
    picks(|len, third, lane| {
        let byte = third * len + lane;
        Origin {
            part: byte % 3,
            lane: byte / 3,
        }
    })
});

#[inline(always)]
fn load_picks<S: Simd>(simd: S, [a, b, c]: &PicksOfResult) -> [S::u8s; 3] {
    [vector(simd, a, 0), vector(simd, b, 0), vector(simd, c, 0)]
}

#[inline(always)]
fn gather<S: Simd>([a, b, c]: [S::u8s; 3], picks: [S::u8s; 3]) -> S::u8s {
    a.swizzle_dyn_precise(picks[0])
        | b.swizzle_dyn_precise(picks[1])
        | c.swizzle_dyn_precise(picks[2])
}

#[inline(always)]
pub fn extract<S: Simd>(simd: S, step: usize, offset: usize, source: View, mut band: Band) {
    let len = S::u8s::LEN;
    for y in band.range() {
        let row = source.row(y);
        let out = band.row(y);
        match step {
            2 => {
                for x in (0..out.len()).step_by(len) {
                    store::<S>(half::<S>(vectors(simd, row, 2 * x), offset), len, out, x);
                }
            }
            3 => {
                let picks = load_picks(simd, &FROM_TRIPLES[len / 32][offset]);
                for x in (0..out.len()).step_by(len) {
                    store::<S>(gather::<S>(vectors(simd, row, 3 * x), picks), len, out, x);
                }
            }
            _ => {
                for x in (0..out.len()).step_by(len) {
                    let [a, b, c, d] =
                        vectors(simd, row, 4 * x).map(|group| group.bitcast::<S::u32s>());
                    let shift = 8 * offset as u32;
                    let words = [
                        (a >> shift).narrow(b >> shift),
                        (c >> shift).narrow(d >> shift),
                    ];
                    store::<S>(words[0].narrow(words[1]), len, out, x);
                }
            }
        }
    }
}

#[inline(always)]
pub fn interleave<S: Simd>(simd: S, sources: &[View], mut band: Band) {
    let len = S::u8s::LEN;
    let count = sources.len();
    let groups = band.width / count;
    for y in band.range() {
        let [a, b, c, d] = [0, 1, 2, 3].map(|i| sources[i.min(count - 1)].row(y));
        let out = band.row(y);
        match count {
            2 => {
                for x in (0..groups).step_by(len) {
                    let (low, high) = vector(simd, a, x).interleave(vector(simd, b, x));
                    store::<S>(low, len, out, 2 * x);
                    store::<S>(high, len, out, 2 * x + len);
                }
            }
            3 => {
                let [first, second, third] = &TO_TRIPLES[len / 32];
                let thirds = [
                    load_picks(simd, first),
                    load_picks(simd, second),
                    load_picks(simd, third),
                ];
                for x in (0..groups).step_by(len) {
                    let parts = [vector(simd, a, x), vector(simd, b, x), vector(simd, c, x)];
                    for (i, &picks) in thirds.iter().enumerate() {
                        store::<S>(gather::<S>(parts, picks), len, out, 3 * x + i * len);
                    }
                }
            }
            _ => {
                for x in (0..groups).step_by(len) {
                    let ac = vector(simd, a, x).interleave(vector(simd, c, x));
                    let bd = vector(simd, b, x).interleave(vector(simd, d, x));
                    let low = ac.0.interleave(bd.0);
                    let high = ac.1.interleave(bd.1);
                    for (i, quarter) in [low.0, low.1, high.0, high.1].into_iter().enumerate() {
                        store::<S>(quarter, len, out, 4 * x + i * len);
                    }
                }
            }
        }
        // The luma of packed 4:2:2 is one short when the width is odd.
        for (i, source) in sources
            .iter()
            .enumerate()
            .filter(|(_, source)| source.size.width < groups)
        {
            out[(groups - 1) * count + i] = source.row(y)[source.size.width - 1];
        }
    }
}

#[inline(always)]
pub fn mix<S: Simd>(simd: S, mix: Mix, sources: &[View], band: Band) {
    match *sources {
        [a] => mix_of(simd, mix, [a], band),
        [a, b] => mix_of(simd, mix, [a, b], band),
        _ => mix_of(simd, mix, [sources[0], sources[1], sources[2]], band),
    }
}

#[inline(always)]
fn mix_of<S: Simd, const N: usize>(simd: S, mix: Mix, sources: [View; N], mut band: Band) {
    for y in band.range() {
        let rows = sources.map(|source| source.row(y));
        let out = band.row(y);
        for x in (0..out.len()).step_by(S::u8s::LEN) {
            // Each byte of a 32-bit lane is worked on where it lies, which needs no shuffles.
            let mut packed = S::i32s::splat(simd, 0);
            for shift in [0, 8, 16, 24] {
                let mut sum = S::i32s::splat(simd, mix.bias);
                for (row, weight) in rows.iter().zip(mix.weights) {
                    sum += ((vector(simd, row, x).bitcast::<S::i32s>() >> shift) & 0xff) * weight;
                }
                packed |= (sum >> mix.shift).clamp(0, 255) << shift;
            }
            store::<S>(packed.bitcast(), S::u8s::LEN, out, x);
        }
    }
}

/// A remap that keeps rows as rows.
#[inline(always)]
pub fn remap<S: Simd>(_: S, remap: Remap, source: View, mut band: Band) {
    for y in band.range() {
        let (start, source_y) = remap.source(0, y);
        let row = source.row(source_y);
        let out = band.row(y);
        if remap.flip_x {
            for (sample, &value) in out.iter_mut().zip(row[..=start].iter().rev()) {
                *sample = value;
            }
        } else {
            out.copy_from_slice(&row[start..start + out.len()]);
        }
    }
}

pub fn pad((left, top): (usize, usize), fill: u8, source: View, mut band: Band) {
    let inner = source.size;
    for y in band.range() {
        let out = band.row(y);
        out.fill(fill);
        if (top..top + inner.height).contains(&y) {
            out[left..][..inner.width].copy_from_slice(&source.row(y - top)[..inner.width]);
        }
    }
}
