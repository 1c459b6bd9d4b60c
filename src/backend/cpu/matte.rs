//! The ops that weigh and blend with the matte.

use fearless_simd::prelude::*;

use super::view::{Band, View};
use crate::plan::matte;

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
