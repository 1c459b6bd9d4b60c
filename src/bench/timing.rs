//! Timing a piece of work by calling it again and again.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::latency::milliseconds;

/// These calls fill caches and pools, and are not timed.
const WARM_UP_CALLS: usize = 3;
const MIN_TIMED_CALLS: usize = 5;

pub struct Timing {
    pub median_ms: f64,
    pub calls_per_second: f64,
}

pub fn median_ms(mut times: Vec<Duration>) -> Option<f64> {
    times.sort();
    times.get(times.len() / 2).copied().map(milliseconds)
}

/// Calls `work` for at least `duration`.
pub fn time_calls(duration: Duration, mut work: impl FnMut() -> Result<()>) -> Result<Timing> {
    for _ in 0..WARM_UP_CALLS {
        work()?;
    }
    let mut times = Vec::new();
    let start = Instant::now();
    while times.len() < MIN_TIMED_CALLS || start.elapsed() < duration {
        let before = Instant::now();
        work()?;
        times.push(before.elapsed());
    }
    let calls_per_second = times.len() as f64 / start.elapsed().as_secs_f64();
    Ok(Timing {
        median_ms: median_ms(times).unwrap_or_default(),
        calls_per_second,
    })
}
