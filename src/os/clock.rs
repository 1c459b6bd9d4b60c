//! The clocks that the standard library hides. Drivers and other processes state a frame's time by the monotonic one.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// A frame that claims to be older than this has its time from another clock.
const MAX_AGE: Duration = Duration::from_secs(5);

pub fn now() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default()
}

/// What all threads of this process have used.
pub fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}

/// The moment of a frame's timestamp. `None` if that cannot be a recent reading of this clock.
pub fn instant_of(stamp: Duration) -> Option<Instant> {
    let age = now().checked_sub(stamp).filter(|&age| age < MAX_AGE)?;
    Instant::now().checked_sub(age)
}
