//! The arithmetic of `light`: each pixel is tinted, and then multiplied by a gain that depends on its brightness.

use super::fine::{self, multiply_high};

/// The gain for each level of luma, through evenly spaced points.
///
/// Between two points it is the gain's reciprocal that runs straight. Under a gain that itself fell in a straight
/// line, the result would rise and then fall, and a brighter pixel would come out darker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Curve(pub [i16; Curve::POINTS]);

impl Curve {
    pub const POINTS: usize = 16;
    /// The levels from one point to the next.
    pub const SPACING: i32 = 255 / (Self::POINTS as i32 - 1);
    const UNIT_GAIN: f64 = 1024.0;
    /// Products stay within 16 bits up to this.
    pub const MAX_GAIN: f64 = 12.0;
    /// Zero has no reciprocal.
    const MIN_GAIN: f64 = 1.0 / Self::UNIT_GAIN;

    /// `gain_at` is given a level from 0 to 255.
    pub fn new(gain_at: impl Fn(f64) -> f64) -> Self {
        Self(std::array::from_fn(|point| {
            let level = f64::from(Self::SPACING) * point as f64;
            let gain = gain_at(level).clamp(Self::MIN_GAIN, Self::MAX_GAIN);
            (gain * Self::UNIT_GAIN).round() as i16
        }))
    }

    #[inline(always)]
    pub fn gain_at(&self, luma: u8) -> i16 {
        let spacing = Self::SPACING as u32;
        let point = (u32::from(luma) / spacing).min(Self::POINTS as u32 - 2);
        let past = u32::from(luma) - point * spacing;
        let before = self.0[point as usize] as u32;
        let after = self.0[point as usize + 1] as u32;
        (before * after * spacing / (after * (spacing - past) + before * past)) as i16
    }
}

/// What `light` does to one component, besides the gain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tint {
    /// The component's level in a black pixel. The gain multiplies the distance from it.
    pub pivot: i16,
    /// Of luma.
    pub black: i16,
    pub white: i16,
    /// What is added for each level of luma, in 256ths. Its size is at most `MAX_PER_LUMA`.
    pub per_luma: i16,
}

impl Tint {
    pub const MAX_PER_LUMA: i16 = 127;
    /// A pixel that the camera clipped to white has lost its cast. So the tint fades out just below white, by
    /// this many levels for each.
    pub const FADE_SLOPE: i16 = 12;
    /// A byte stands for any level within half a step of it.
    pub const ROUNDING_PARTS: i16 = fine::PARTS / 2 - 1;

    /// `blur` is a wide blur of the component.
    ///
    /// A gain would pull the steps of a dark gradient apart into bands. So each sample first moves as near to
    /// the blur as its own rounding allows, which gives the gradient back the levels between the steps.
    #[inline(always)]
    pub fn apply(self, sample: u8, blur: u16, luma: u8, gain: i16) -> u8 {
        let level = fine::from_byte(sample);
        let unrounded = fine::level(blur)
            .min(level + Self::ROUNDING_PARTS)
            .max(level - Self::ROUNDING_PARTS);

        let luma = i16::from(luma);
        let brightness = (luma - self.black)
            .min(Self::FADE_SLOPE * (self.white - luma))
            .max(0);
        let tinted = unrounded - fine::PARTS * self.pivot + ((brightness * self.per_luma) >> 4);

        let twice_the_result = multiply_high(tinted << 2, gain << 1);
        (self.pivot + ((twice_the_result + 1) >> 1)).clamp(0, 255) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_of_one_with_no_tint_changes_nothing() {
        let curve = Curve::new(|_| 1.0);
        for pivot in [0, 16, 128] {
            let tint = Tint {
                pivot,
                black: 16,
                white: 235,
                per_luma: 0,
            };
            for sample in 0..=255 {
                for blur in [0, u16::MAX] {
                    assert_eq!(
                        tint.apply(sample, blur, sample, curve.gain_at(sample)),
                        sample
                    );
                }
            }
        }
    }
}
