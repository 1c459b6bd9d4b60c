//! The fixed-point arithmetic of a weighted sum of planes.

/// A weighted sum of up to three planes, for gray and for colour conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mix {
    pub weights: [i32; 3],
    /// Includes the rounding.
    pub bias: i32,
    /// The fractional bits of the weights and the bias.
    pub shift: u32,
}

impl Mix {
    /// The most fractional bits of a mix that is fixed in the plan.
    const FINEST_SHIFT: u32 = 20;
    /// Fewer bits leave room for the large weights that a frame's values may have.
    const PER_FRAME_SHIFT: u32 = 14;
    /// The part above a half outweighs the rounding of the weights, so sums of thousandths round exactly.
    const ROUNDING_LEVELS: f64 = 0.5005;

    fn with_shift(weights: [f64; 3], bias: f64, shift: u32) -> Self {
        let fixed = |value: f64| (value * f64::from(1 << shift)).round() as i32;
        Self {
            weights: weights.map(fixed),
            bias: fixed(bias),
            shift,
        }
    }

    /// Whether a weight rounds to nothing.
    pub fn is_negligible(weight: f64) -> bool {
        (weight * f64::from(1 << Self::FINEST_SHIFT)).abs() < 0.5
    }

    /// A mix with as many fractional bits as its largest sum leaves room for.
    pub fn precise(weights: [f64; 3], offset: f64) -> Self {
        let bias = offset + Self::ROUNDING_LEVELS;
        let weight_sum: f64 = weights.iter().map(|weight| weight.abs()).sum();
        let largest_sum = 255.0 * weight_sum + bias.abs() + 1.0;
        let room_bits = (f64::from(i32::MAX) / largest_sum).log2() as u32;
        Self::with_shift(weights, bias, room_bits.min(Self::FINEST_SHIFT))
    }

    /// A mix that comes with a frame. The weights' magnitudes add up to less than 200.
    pub fn per_frame(weights: [f64; 3], offset: f64) -> Self {
        Self::with_shift(weights, offset + 0.5, Self::PER_FRAME_SHIFT)
    }

    #[inline(always)]
    pub fn apply(self, samples: [u8; 3]) -> u8 {
        let [a, b, c] = [0, 1, 2].map(|i| self.weights[i] * i32::from(samples[i]));
        ((a + b + c + self.bias) >> self.shift).clamp(0, 255) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_weights_saturate_and_do_not_overflow() {
        for gain in [1.0, 7.6, 16.0, 1000.0] {
            let difference = Mix::precise([gain, -gain, 0.0], 128.0);
            assert_eq!(difference.apply([255, 0, 0]), 255);
            assert_eq!(difference.apply([0, 255, 0]), 0);
            assert_eq!(difference.apply([255, 255, 0]), 128);
        }
    }
}
