//! The integer taps of the direct convolution, and the bound on its error.
//!
//! All sums fit 16 bits. Samples are measured from mid-gray between the passes, so weight that the taps
//! leave out counts as mid-gray: cutting a kernel's tail then costs half of what renormalising would.

/// Mid-gray, with the seven fractional bits that samples have between the passes.
const MID_GRAY: i16 = 255 * 64;

/// The tap for a weight of one: the rounding multiply drops fifteen bits.
const TAP_SCALE: f64 = 32768.0;
/// Down a column, side taps are doubled to raise their samples from six fractional bits to seven. The centre
/// gets there by being paired with itself.
const DOWN_SIDE_TAP_SCALE: f64 = 2.0 * TAP_SCALE;

/// One side of a symmetric filter for each axis, centre first.
#[derive(Debug, PartialEq, Eq)]
pub struct Taps {
    /// Multiplies the sum of two samples that have six fractional bits; the centre is paired with itself.
    pub down: Vec<i16>,
    /// Starts the sum down a column, and takes mid-gray off it.
    pub down_bias: i16,
    pub across: Vec<i16>,
}

impl Taps {
    pub const MAX_RADIUS: usize = 31;
    /// Starts the sum along a row: it puts mid-gray back, and rounds the seven fractional bits away.
    pub const ACROSS_BIAS: i16 = MID_GRAY + 64;

    /// From weights, centre first, whose two sides add up to at most one.
    pub fn new(across: &[f64], down: &[f64]) -> Self {
        assert!(across.len().max(down.len()) <= Self::MAX_RADIUS + 1);
        // The casts saturate, which takes a weight of exactly one to the nearest tap.
        let scale = |k: usize| {
            if k == 0 {
                TAP_SCALE
            } else {
                DOWN_SIDE_TAP_SCALE
            }
        };
        let down: Vec<i16> = down
            .iter()
            .enumerate()
            .map(|(k, w)| (w * scale(k)).round() as i16)
            .collect();
        let gain = down.iter().map(|&tap| f64::from(tap)).sum::<f64>() / TAP_SCALE;
        Self {
            down_bias: -(gain * f64::from(MID_GRAY)).round() as i16,
            down,
            across: across
                .iter()
                .map(|w| (w * TAP_SCALE).round() as i16)
                .collect(),
        }
    }

    /// The most, in levels, that a result can differ from the filter with these exact weights before it
    /// is rounded to a byte. Below 0.5 the byte is within 1.0, and a flat picture does not change.
    pub fn error_bound(&self, across: &[f64], down: &[f64]) -> f64 {
        let distance = |taps: &[i16], weights: &[f64], side_scale: f64| -> f64 {
            let tap = |k: usize| f64::from(taps.get(k).copied().unwrap_or(0));
            let sides: f64 = (1..weights.len())
                .map(|k| (tap(k) / side_scale - weights[k]).abs())
                .sum();
            (tap(0) / TAP_SCALE - weights[0]).abs() + 2.0 * sides
        };
        let roundings = (self.down.len() + 1 + self.across.len()) as f64;
        127.5
            * (distance(&self.down, down, DOWN_SIDE_TAP_SCALE)
                + distance(&self.across, across, TAP_SCALE))
            + roundings / 256.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_user_taps_stay_within_the_bound() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut weights: Vec<f64> = (0..=Taps::MAX_RADIUS)
                .map(|_| random.f64().powi(4))
                .collect();
            let sum = 2.0 * weights.iter().sum::<f64>() - weights[0];
            weights.iter_mut().for_each(|weight| *weight /= sum);
            assert!(Taps::new(&weights, &weights).error_bound(&weights, &weights) < 0.49);
        }
    }
}
