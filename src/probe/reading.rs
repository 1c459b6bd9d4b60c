//! The result of a measurement, worked out from when frames were due and when they came back.

use std::{fmt, time::Duration};

use serde::Serialize;

use crate::frame::Rate;
use crate::latency::{Counts, Distribution, FORMAT_VERSION, Percentiles, milliseconds};

/// A backlog counts as shrinking while each latency is shorter than the last by a frame period over this.
const SHRINKING_PERIOD_DIVISOR: u32 = 10;

/// A frame that came back from the program.
pub struct Arrival {
    /// `None` if it could not be read.
    pub number: Option<u32>,
    /// Since frame 0 was due.
    pub time: Duration,
}

/// When a frame was due and when it first came back, both since frame 0 was due.
struct Timing {
    due: Duration,
    arrived: Duration,
}

impl Timing {
    fn latency(&self) -> Duration {
        self.arrived.saturating_sub(self.due)
    }
}

/// How many of the first frames were delayed by the program's start.
fn count_startup_frames(timings: &[Timing], first_arrival: Duration, rate: Rate) -> usize {
    // Frames that were due before the first came back waited for the start.
    let waited = timings
        .iter()
        .take_while(|timing| timing.due < first_arrival)
        .count();

    // So did those after them, for as long as the backlog was shrinking.
    let tolerance = rate.time_of(1) / SHRINKING_PERIOD_DIVISOR;
    let in_backlog = timings[waited..]
        .windows(2)
        .take_while(|pair| pair[0].latency() > pair[1].latency() + tolerance)
        .count();

    // If a program holds every frame back, that wait is its steady state.
    let count = waited + in_backlog;
    if count == timings.len() { 0 } else { count }
}

#[derive(Debug, Serialize)]
pub struct Frames {
    #[serde(flatten)]
    pub counts: Counts,
    pub repeated: u64,
}

#[derive(Debug, Serialize)]
pub struct Latency {
    pub total: Percentiles,
}

#[derive(Debug, Serialize)]
pub struct Startup {
    /// From the start of the command to its first frame.
    pub first_frame_ms: f64,
    /// The frames that waited for it, which `latency_ms` leaves out.
    pub frames: usize,
}

#[derive(Debug, Serialize)]
pub struct Reading {
    version: u32,
    pub frames: Frames,
    pub latency_ms: Latency,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup: Option<Startup>,
}

impl Reading {
    /// Of `sent` frames, some came back `unreadable`, and `delivered` came back with these latencies.
    pub fn new(
        sent: u64,
        delivered: u64,
        unreadable: u64,
        latencies: impl Iterator<Item = Duration>,
    ) -> Self {
        let damaged = unreadable.min(sent - delivered);
        let counts = Counts {
            captured: sent,
            delivered,
            dropped: sent - delivered - damaged,
            damaged,
        };
        let mut distribution = Distribution::default();
        for latency in latencies {
            distribution.add(latency);
        }
        let latency_ms = Latency {
            total: distribution.percentiles(),
        };
        Self {
            version: FORMAT_VERSION,
            frames: Frames {
                counts,
                repeated: 0,
            },
            latency_ms,
            startup: None,
        }
    }

    /// The reading for a program that was sent so many frames at `rate`.
    pub fn of_command(sent: u32, rate: Rate, arrivals: &[Arrival]) -> Self {
        let mut has_arrived = vec![false; sent as usize];
        let mut timings = Vec::new();
        let mut unreadable = 0;
        let mut repeated = 0;
        for arrival in arrivals {
            match arrival.number {
                None => unreadable += 1,
                Some(number) if has_arrived[number as usize] => repeated += 1,
                Some(number) => {
                    has_arrived[number as usize] = true;
                    timings.push(Timing {
                        due: rate.time_of(number.into()),
                        arrived: arrival.time,
                    });
                }
            }
        }

        let first_arrival = arrivals.first().map_or(Duration::ZERO, |first| first.time);
        let startup_frames = count_startup_frames(&timings, first_arrival, rate);
        let latencies = timings[startup_frames..].iter().map(Timing::latency);
        let mut reading = Self::new(sent.into(), timings.len() as u64, unreadable, latencies);
        reading.frames.repeated = repeated;
        reading.startup = Some(Startup {
            first_frame_ms: milliseconds(first_arrival),
            frames: startup_frames,
        });
        reading
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Frames { counts, repeated } = self.frames;
        let Counts {
            captured,
            delivered,
            dropped,
            damaged,
        } = counts;
        let Percentiles { p50, p95, p99, max } = self.latency_ms.total;
        writeln!(
            f,
            "{delivered} of {captured} came back: {dropped} dropped, {repeated} repeated, {damaged} unreadable"
        )?;
        if let Some(Startup {
            first_frame_ms,
            frames,
        }) = self.startup
        {
            writeln!(
                f,
                "start-up: the first frame after {first_frame_ms:.1} ms; {frames} that waited for it are left out below"
            )?;
        }
        write!(
            f,
            "latency, ms: p50 {p50:.2}, p95 {p95:.2}, p99 {p99:.2}, max {max:.2}"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn start_up_is_kept_apart_from_the_steady_state() {
        // Ready after 500 ms, then 20 ms of work on each of the frames that come every 40 ms.
        let mut free_at = 500;
        let mut arrivals = Vec::new();
        for number in (0..100).filter(|number| number % 10 != 9) {
            free_at = free_at.max(40 * u64::from(number)) + 20;
            arrivals.push(Arrival {
                number: Some(number),
                time: Duration::from_millis(free_at),
            });
        }
        // One frame comes again, and one is unreadable.
        for number in [Some(98), None] {
            arrivals.push(Arrival {
                number,
                time: Duration::from_secs(9),
            });
        }
        let reading = Reading::of_command(100, Rate::new(25, 1).unwrap(), &arrivals);
        let Frames { counts, repeated } = reading.frames;
        assert_eq!(
            [counts.delivered, counts.dropped, counts.damaged, repeated],
            [90, 9, 1, 1]
        );
        assert_eq!(
            (
                reading.latency_ms.total.max,
                reading.startup.unwrap().first_frame_ms
            ),
            (20.0, 520.0)
        );
    }
}
