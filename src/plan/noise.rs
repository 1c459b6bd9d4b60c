//! The arithmetic of `denoise`. Levels are fine ones, in sixteenths.
//!
//! Each sample has a running mean, in which the new frame gets a larger share the more the picture has changed
//! there. Its tag says how much noise is left in it. What is left is then taken out of each band of detail,
//! except where the detail stands above it.

use super::fine::{self, multiply_high};

/// The new frame's share in a mean is the square of a root, which is counted in so many parts. The noise that is
/// left in the mean is in proportion to that root.
pub const WHOLE_ROOT: i16 = 16;
/// Where nothing moves, the mean comes to hold about the last ten frames.
const LEAST_ROOT: i16 = 5;
/// A frame's own level of white.
pub const WHITE: i16 = 255 * fine::PARTS;

/// The noise of one component in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Noise {
    /// The standard deviation at level 0.
    pub sigma_at_black: i16,
    /// What that gains up to white, times 16.
    pub tilt: i16,
    /// How fast the root rises with motion, in 256ths.
    pub root_per_motion: i16,
    pub least_root: i16,
}

impl Noise {
    /// Sums stay within 16 bits up to this sigma, in a byte's levels.
    pub const MAX_SIGMA: f32 = 40.0;
    /// Motion of a whole sigma adds this much to the root.
    const ROOT_PER_SIGMA: f32 = 30.0;

    /// From the sigmas at both ends of the scale, in a byte's levels. After a cut no earlier frame counts.
    pub fn new(at_black: f32, at_white: f32, is_cut: bool) -> Self {
        let parts =
            |sigma: f32| (sigma.min(Self::MAX_SIGMA) * f32::from(fine::PARTS)).round() as i16;
        let sigma_at_black = parts(at_black);
        let sigma_at_white = parts(at_white);
        let mean_sigma = f32::from(sigma_at_black + sigma_at_white) / 2.0;
        // Noise far below the rounding of a byte is not worth a trail.
        let is_clean = mean_sigma < f32::from(fine::PARTS) / 4.0;
        Self {
            sigma_at_black,
            tilt: 16 * (sigma_at_white - sigma_at_black),
            root_per_motion: if is_clean {
                0
            } else {
                (256.0 * Self::ROOT_PER_SIGMA / mean_sigma) as i16
            },
            least_root: if is_cut || is_clean {
                WHOLE_ROOT
            } else {
                LEAST_ROOT
            },
        }
    }

    #[inline(always)]
    fn sigma_at(self, level: i16) -> i16 {
        self.sigma_at_black + multiply_high(level, self.tilt)
    }

    /// A mean's next sample. `motion` is the blurred size of the blurred difference from the frame.
    #[inline(always)]
    pub fn average(self, frame: u8, mean: u16, motion: i16) -> u16 {
        let old = fine::level(mean);
        let difference = fine::from_byte(frame) - old;
        let sigma = self.sigma_at(old);

        // Noise alone gives a motion of about a quarter sigma. One sample that is far off counts as well.
        let outlier = (difference.abs() - 4 * sigma - (sigma >> 2)) >> 2;
        let excess = (motion - (sigma >> 2)).max(outlier).min(sigma).max(0);
        let for_motion = (excess * self.root_per_motion) >> 8;

        // A still sample's shares go about 1, 1/2, 1/3 and so on. A tag of 0 is a mean of no frames.
        let old_root = root_of(mean);
        let step = ((5 * old_root * old_root) >> 8).max(1);
        let for_stillness = if fine::tag(mean) == 0 {
            WHOLE_ROOT
        } else {
            old_root - step
        };

        let root = for_motion
            .max(for_stillness)
            .max(self.least_root)
            .min(WHOLE_ROOT);
        // With a factor that is known not to be negative, the compiler would multiply in 32 bits.
        let twice_the_move = multiply_high(-8 * difference, -64 * root * root);
        fine::sample(old + ((twice_the_move + 1) >> 1), WHOLE_ROOT + 1 - root)
    }
}

#[inline(always)]
fn root_of(mean: u16) -> i16 {
    WHOLE_ROOT + 1 - fine::tag(mean)
}

/// One band of detail: the difference between a blur and the next wider one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Band {
    /// Of the taps that make the wider blur, and that average the detail.
    pub spacing: usize,
    /// The most that is taken out, in 4096ths of the sigma that is left.
    pub noise_weight: i16,
    /// How much less is taken out for each level of detail nearby, in quarters.
    pub detail_weight: i16,
}

impl Band {
    /// More detail than this leaves nothing to take out, and would overflow.
    pub const MAX_DETAIL: i16 = 2047;

    /// Takes the noise in `band` out of `sample`, which keeps its tag. `detail` is the blurred size of the detail.
    #[inline(always)]
    pub fn shrink(self, noise: Noise, sample: u16, band: i16, detail: i16) -> u16 {
        let level = fine::level(sample);
        let for_noise = multiply_high(noise.sigma_at(level) * root_of(sample), self.noise_weight);
        let for_detail = (detail.min(Self::MAX_DETAIL) * self.detail_weight) >> 2;
        let limit = (for_noise - for_detail).max(0);
        let removed = band.min(limit).max(-limit);
        fine::sample((level - removed).clamp(0, WHITE), fine::tag(sample))
    }
}
