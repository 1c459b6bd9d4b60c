//! What became of every frame, and how long each stage took.

mod figures;
mod frame_log;
mod journal;
mod ledger;
mod plot;
mod record;
mod reorder;
mod report;
mod trace;

use std::time::{Duration, Instant};

pub use figures::Figures;
pub use journal::Files;
pub use ledger::Ledger;
pub use record::{Fate, Run};
pub use report::{Counts, Distribution, FORMAT_VERSION, Percentiles, Report};

use crate::frame::Times;

/// Consecutive stretches of host time, which add up to a frame's total.
pub const STAGES: [&str; 5] = ["driver", "queue", "decode", "filter", "output"];

/// A frame that an output took.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    pub times: Times,
    pub delivered_at: Instant,
}

impl Delivery {
    /// When each of `STAGES` starts, and when the last one ends.
    pub fn moments(&self) -> [Instant; STAGES.len() + 1] {
        let Times {
            captured_at,
            read_at,
            taken_at,
            decoded_at,
            filtered_at,
        } = self.times;
        [
            captured_at,
            read_at,
            taken_at,
            decoded_at,
            filtered_at,
            self.delivered_at,
        ]
    }

    pub fn stages(&self) -> [Duration; STAGES.len()] {
        let moments = self.moments();
        std::array::from_fn(|stage| moments[stage + 1] - moments[stage])
    }

    pub fn total(&self) -> Duration {
        self.delivered_at - self.times.captured_at
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// The value of `--max-latency`.
pub fn parse_budget(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches("ms").trim();
    match number.parse::<f64>() {
        Ok(ms) if ms.is_finite() && ms >= 0.0 => Ok(ms),
        _ => Err("it must be a number of milliseconds"),
    }
}
