//! Ops that treat each sample alone: packing, unpacking, mixing and moving.

use fearless_simd::prelude::*;

use super::simd::store;
use super::view::{Band, View};
use crate::plan::{Mix, Remap};

#[inline(always)]
fn vector<S: Simd>(simd: S, row: &[u8], at: usize) -> S::u8s {
    S::u8s::from_slice(simd, &row[at..at + S::u8s::LEN])
}

#[inline(always)]
pub fn extract<S: Simd>(simd: S, step: usize, offset: usize, source: View, mut band: Band) {
    let len = S::u8s::LEN;
    for y in band.range() {
        let (row, out) = (&source.row(y)[offset..], band.row(y));
        if step == 3 {
            out.iter_mut().zip(row.as_chunks::<3>().0).for_each(|(sample, group)| *sample = group[0]);
            continue;
        }
        for x in (0..out.len()).step_by(len) {
            let halve = |at: usize| vector(simd, row, at).unzip_low(vector(simd, row, at + len));
            let samples =
                if step == 2 { halve(2 * x) } else { halve(4 * x).unzip_low(halve(4 * x + 2 * len)) };
            store::<S>(samples, len, out, x);
        }
    }
}

#[inline(always)]
pub fn interleave<S: Simd>(simd: S, sources: &[View], mut band: Band) {
    let (len, count) = (S::u8s::LEN, sources.len());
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
                for (((group, &a), &b), &c) in out.as_chunks_mut::<3>().0.iter_mut().zip(a).zip(b).zip(c) {
                    *group = [a, b, c];
                }
            }
            _ => {
                for x in (0..groups).step_by(len) {
                    let ac = vector(simd, a, x).interleave(vector(simd, c, x));
                    let bd = vector(simd, b, x).interleave(vector(simd, d, x));
                    let (low, high) = (ac.0.interleave(bd.0), ac.1.interleave(bd.1));
                    for (i, quarter) in [low.0, low.1, high.0, high.1].into_iter().enumerate() {
                        store::<S>(quarter, len, out, 4 * x + i * len);
                    }
                }
            }
        }
        // The luma of packed 4:2:2 is one short when the width is odd.
        for (i, source) in sources.iter().enumerate().filter(|(_, source)| source.size.width < groups) {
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
        let (rows, out) = (sources.map(|source| source.row(y)), band.row(y));
        for x in (0..out.len()).step_by(S::u8s::LEN) {
            // Each byte of a 32-bit lane is worked on where it lies, which needs no shuffles.
            let mut packed = S::i32s::splat(simd, 0);
            for shift in [0, 8, 16, 24] {
                let mut sum = S::i32s::splat(simd, mix.bias);
                for (row, weight) in rows.iter().zip(mix.weights) {
                    sum += ((vector(simd, row, x).bitcast::<S::i32s>() >> shift) & 0xff) * weight;
                }
                packed |= (sum >> Mix::SHIFT).clamp(0, 255) << shift;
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
        let (row, out) = (source.row(source_y), band.row(y));
        if remap.flip_x {
            out.iter_mut().zip(row[..=start].iter().rev()).for_each(|(sample, &value)| *sample = value);
        } else {
            out.copy_from_slice(&row[start..start + out.len()]);
        }
    }
}

pub fn pad((left, top): (usize, usize), fill: u8, source: View, mut band: Band) {
    let inner = source.size;
    band.bytes.fill(fill);
    for y in band.range().filter(|y| (top..top + inner.height).contains(y)) {
        band.row(y)[left..][..inner.width].copy_from_slice(&source.row(y - top)[..inner.width]);
    }
}
