//! Follows the meter smoothly, and turns its correction into the values of `light`.

use super::meter::{Correction, light_of};
use crate::frame::{Layout, Model};
use crate::plan::Value;
use crate::plan::tone::{Curve, Tint};

/// The meter wanders as people move. A correction is left alone until the meter is this far from it, which for a
/// gain is a quarter of a stop.
const GAIN_SLACK: f32 = 0.08;
const CAST_SLACK: f32 = 0.06;
/// That must last for so many seconds, unless it is so many times the slack.
const PATIENCE_SECONDS: f32 = 0.7;
const URGENT_SLACKS: f32 = 3.0;
/// It then goes about two thirds of the way in so many seconds, until this share of the slack is left.
const RESPONSE_SECONDS: f32 = 0.25;
const SETTLED_SLACKS: f32 = 0.1;

/// Above this share of white, the exposure's gain eases off, so that the brightest parts do not clip.
const EXPOSURE_KNEE: f64 = 0.86;
/// The lift eases off from this share on, and leaves the highlights this share of their mean slope.
const LIFT_KNEE: f64 = 0.47;
const HIGHLIGHT_SLOPE_SHARE: f64 = 0.7;

/// One number of a correction. It rests until it is clearly wrong, so the picture does not pump.
struct Follower {
    value: f32,
    slack: f32,
    seconds_off: f32,
    is_moving: bool,
}

impl Follower {
    fn new(value: f32, slack: f32) -> Self {
        Self {
            value,
            slack,
            seconds_off: 0.0,
            is_moving: false,
        }
    }

    fn follow(&mut self, target: f32, elapsed_seconds: f32) -> f32 {
        let slacks = (target - self.value).abs() / self.slack;
        self.seconds_off = if slacks > 1.0 {
            self.seconds_off + elapsed_seconds
        } else {
            0.0
        };
        if self.seconds_off > PATIENCE_SECONDS || slacks > URGENT_SLACKS {
            self.is_moving = true;
        } else if slacks < SETTLED_SLACKS {
            self.is_moving = false;
        }
        if self.is_moving {
            self.value +=
                (target - self.value) * (1.0 - (-elapsed_seconds / RESPONSE_SECONDS).exp());
        }
        self.value
    }
}

pub struct Lighting {
    /// The meter's latest reading.
    pub target: Correction,
    exposure: Follower,
    lift: Follower,
    cast: Follower,
}

impl Lighting {
    pub fn new(target: Correction) -> Self {
        Self {
            target,
            exposure: Follower::new(target.exposure, GAIN_SLACK),
            lift: Follower::new(target.lift, GAIN_SLACK),
            cast: Follower::new(target.cast, CAST_SLACK),
        }
    }

    /// The correction for the next frame.
    pub fn advance(&mut self, elapsed_seconds: f32) -> Correction {
        Correction {
            exposure: self.exposure.follow(self.target.exposure, elapsed_seconds),
            lift: self.lift.follow(self.target.lift, elapsed_seconds),
            cast: self.cast.follow(self.target.cast, elapsed_seconds),
        }
    }
}

/// Multiplies a level from 0 to 1 by `gain`, up to the result `knee`. From there it bends smoothly towards white,
/// with at least `slope_share` of the mean slope that is left.
fn with_shoulder(level: f64, gain: f64, knee: f64, slope_share: f64) -> f64 {
    let start = knee / gain;
    if level <= start || gain <= 1.0 {
        return gain * level;
    }
    let past = level - start;
    let span = 1.0 - start;
    let steady_slope = slope_share * (1.0 - knee) / span;
    // The rest of the slope dies away, just fast enough to arrive at white.
    let first_slope = gain - steady_slope;
    let rise = 1.0 - knee - steady_slope * span;
    let bend = first_slope / rise - 1.0 / span;
    knee + steady_slope * past + first_slope * past / (1.0 + bend * past)
}

/// Fills the slots of `Topic::Light`, for a picture of `layout`.
pub fn write_values(correction: Correction, strength: f64, layout: Layout, values: &mut [Value]) {
    let is_rgb = layout.format.model() == Model::Rgb;
    let (black, luma_span, _) = layout.range.levels();
    let exposure = (strength * f64::from(correction.exposure)).exp();
    let lift = (strength * f64::from(correction.lift)).exp();
    values[0] = Value::Curve(Curve::new(|luma| {
        // Black itself has no ratio, and takes that of the levels just above it.
        let level = ((luma - black) / luma_span).max(0.001);
        let exposed = with_shoulder(level, exposure, EXPOSURE_KNEE, 0.0);
        with_shoulder(exposed, lift, LIFT_KNEE, HIGHLIGHT_SLOPE_SHARE) / level
    }));

    // Taking the light's own colour from each pixel, in proportion to its brightness, makes white things white.
    let light = light_of(strength.min(1.0) as f32 * correction.cast).map(f64::from);
    let from_rgb = layout.levels_from_rgb();
    for (component, value) in values[1..].iter_mut().enumerate() {
        let [from_red, from_green, from_blue, pivot] = from_rgb[component];
        let weights = [from_red, from_green, from_blue];
        let tint: f64 = (0..3)
            .map(|channel| weights[channel] * (1.0 - light[channel]))
            .sum();
        let keeps_brightness = component == 0 && !is_rgb;
        let per_luma = if keeps_brightness {
            0.0
        } else {
            256.0 * tint * 255.0 / luma_span
        };
        *value = Value::Tint(Tint {
            pivot: pivot as i16,
            black: black as i16,
            white: (black + luma_span) as i16,
            per_luma: (per_luma.round() as i16).clamp(-Tint::MAX_PER_LUMA, Tint::MAX_PER_LUMA),
        });
    }
}
