//! The op of `light`. `plan::tone` has its arithmetic.

use std::cell::Cell;

use fearless_simd::{Level, dispatch};

use super::view::{Band, View};
use super::workspace::with_workspace;
use crate::plan::tone::{Curve, Tint};

/// Every band of a frame needs the same table, so each thread keeps its latest.
fn gains_by_luma(curve: Curve) -> [i16; 256] {
    thread_local!(static LATEST: Cell<Option<(Curve, [i16; 256])>> = const { Cell::new(None) });
    if let Some((known, gains)) = LATEST.get()
        && known == curve
    {
        return gains;
    }
    let gains = std::array::from_fn(|luma| curve.gain_at(luma as u8));
    LATEST.set(Some((curve, gains)));
    gains
}

/// `sources` are the plane, a wide blur of it, and luma.
pub fn run(level: Level, curve: Curve, tint: Tint, sources: &[View], mut band: Band) {
    let gain_of = gains_by_luma(curve);
    with_workspace(band.width * size_of::<i16>(), |bytes| {
        let gains: &mut [i16] = bytemuck::cast_slice_mut(bytes);
        for y in band.range() {
            // Looking up does not vectorise, so it has a loop of its own.
            for (gain, &luma) in gains.iter_mut().zip(sources[2].samples::<u8>(y)) {
                *gain = gain_of[usize::from(luma)];
            }
            let out = band.row(y);
            dispatch!(level, _ => apply_to_row(tint, sources, y, gains, out));
        }
    });
}

#[inline(always)]
fn apply_to_row(tint: Tint, sources: &[View], y: usize, gains: &[i16], out: &mut [u8]) {
    let samples = sources[0].samples(y).iter().zip(sources[1].samples(y));
    let lumas = sources[2].samples(y).iter().zip(gains);
    for (out, ((&sample, &blur), (&luma, &gain))) in out.iter_mut().zip(samples.zip(lumas)) {
        *out = tint.apply(sample, blur, luma, gain);
    }
}
