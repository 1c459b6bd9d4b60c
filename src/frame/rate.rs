//! Frame rates as exact fractions.

use std::{fmt, ops::RangeInclusive, str::FromStr, time::Duration};

use num_rational::Ratio;

use crate::error::{Error, Result};

const NANOSECONDS_PER_SECOND: u128 = 1_000_000_000;
/// The frames a second that can be written as a decimal number.
const DECIMAL_RANGE: RangeInclusive<f64> = 0.001..=1e6;
/// An NTSC rate is one of these, times 1000/1001.
const NTSC_NOMINAL_RATES: [f64; 5] = [24.0, 30.0, 48.0, 60.0, 120.0];
/// In frames a second. It allows for writing a rate with two decimals.
const NTSC_TOLERANCE: f64 = 0.005;

/// Frames a second, above zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rate(Ratio<u32>);

impl Rate {
    /// For cameras when no rate is asked for, and for input that states none.
    pub const DEFAULT: Self = Self(Ratio::new_raw(30, 1));

    pub fn new(frames: u32, seconds: u32) -> Option<Self> {
        (frames > 0 && seconds > 0).then(|| Self(Ratio::new(frames, seconds)))
    }

    /// So many frames in so many seconds.
    pub fn fraction(self) -> (u32, u32) {
        self.0.into_raw()
    }

    pub fn per_second(self) -> f64 {
        let (frames, seconds) = self.fraction();
        f64::from(frames) / f64::from(seconds)
    }

    /// When frame `index` is due. It is computed from the start each time, so it does not drift.
    pub fn time_of(self, index: u64) -> Duration {
        let (frames, seconds) = self.fraction();
        let nanos =
            u128::from(index) * u128::from(seconds) * NANOSECONDS_PER_SECOND / u128::from(frames);
        Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }

    pub fn from_decimal(value: f64) -> Option<Self> {
        if !DECIMAL_RANGE.contains(&value) {
            return None;
        }
        // 29.97, 23.976 and 59.94 are how people write the NTSC rates.
        let nominal = (value * 1.001).round();
        if NTSC_NOMINAL_RATES.contains(&nominal) && (nominal / 1.001 - value).abs() < NTSC_TOLERANCE
        {
            return Self::new(nominal as u32 * 1000, 1001);
        }
        Self::new((value * 1000.0).round() as u32, 1000)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", (self.per_second() * 1000.0).round() / 1000.0)
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || match text.split_once(['/', ':']) {
            Some((frames, seconds)) => {
                Self::new(frames.trim().parse().ok()?, seconds.trim().parse().ok()?)
            }
            None => Self::from_decimal(text.trim().parse().ok()?),
        };
        parse().ok_or_else(|| {
            Error::usage(format!("'{text}' is not a frame rate"))
                .remedy("write it as 30, 29.97 or 30000/1001")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_parse_to_exact_fractions() {
        let cases = [
            ("30", (30, 1)),
            ("29.97", (30000, 1001)),
            ("30000/1001", (30000, 1001)),
            ("7.5", (15, 2)),
        ];
        for (text, fraction) in cases {
            assert_eq!(text.parse::<Rate>().unwrap().fraction(), fraction);
        }
        for text in ["0", "-1", "nan", "inf", "30/0", "fast", ""] {
            assert!(text.parse::<Rate>().is_err(), "{text}");
        }
    }

    #[test]
    fn due_times_do_not_drift() {
        assert_eq!(
            Rate::new(30000, 1001).unwrap().time_of(30_000_000),
            Duration::from_secs(1_001_000)
        );
    }
}
