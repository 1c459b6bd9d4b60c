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
    /// For weights that are fixed in the plan, which add up to less than 8.
    pub const FIXED_SHIFT: u32 = 20;
    /// Fewer bits leave room for the large weights that a frame's values may have.
    const PER_FRAME_SHIFT: u32 = 14;

    /// A mix that comes with a frame. The weights' magnitudes add up to less than 200.
    pub fn per_frame(weights: [f64; 3], offset: f64) -> Self {
        let fixed = |value: f64| (value * f64::from(1 << Self::PER_FRAME_SHIFT)).round() as i32;
        Self {
            weights: weights.map(fixed),
            bias: fixed(offset + 0.5),
            shift: Self::PER_FRAME_SHIFT,
        }
    }

    #[inline(always)]
    pub fn apply(self, samples: [u8; 3]) -> u8 {
        let [a, b, c] = [0, 1, 2].map(|i| self.weights[i] * i32::from(samples[i]));
        ((a + b + c + self.bias) >> self.shift).clamp(0, 255) as u8
    }
}
