//! The op of `light`. `plan::tone` has its arithmetic.

use fearless_simd::{Level, dispatch};

use super::view::{Band, View};
use super::workspace::with_workspace;
use crate::plan::tone::{Curve, Tint};

/// `sources` are the plane, a wide blur of it, and luma.
pub fn run(level: Level, curve: Curve, tint: Tint, sources: &[View], mut band: Band) {
    let gain_of: [i16; 256] = std::array::from_fn(|luma| curve.gain_at(luma as u8));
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
