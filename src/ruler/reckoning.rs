//! From the times at which frames were due and came back to the figures.

use std::{fmt, time::Duration};

use serde::Serialize;

use crate::frame::Rate;
use crate::latency::{Counts, Distribution, FORMAT_VERSION, Percentiles, milliseconds};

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
        latencies.for_each(|latency| distribution.add(latency));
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

    /// `arrivals` has each returned frame's number, if it could be read, and its time since frame 0 was due.
    pub fn of_command(sent: u32, rate: Rate, arrivals: &[(Option<u32>, Duration)]) -> Self {
        let mut seen = vec![false; sent as usize];
        let readable = || {
            arrivals
                .iter()
                .filter_map(|&(number, time)| Some((number?, time)))
        };
        let firsts =
            readable().filter(|&(number, _)| !std::mem::replace(&mut seen[number as usize], true));
        let timings: Vec<(Duration, Duration)> = firsts
            .map(|(number, time)| (rate.time_of(number.into()), time))
            .collect();
        let latency = |&(due, time): &(Duration, Duration)| time.saturating_sub(due);

        // Frames that were due before the first came back waited for the start. So did those after them
        // for as long as the backlog is shrinking.
        let first_frame = arrivals.first().map_or(Duration::ZERO, |first| first.1);
        let waited = timings
            .iter()
            .take_while(|(due, _)| *due < first_frame)
            .count();
        let shrinks = |pair: &&[(Duration, Duration)]| {
            latency(&pair[0]) > latency(&pair[1]) + rate.time_of(1) / 10
        };
        let early = waited + timings[waited..].windows(2).take_while(shrinks).count();
        // A program that holds everything back has no steady state apart from that.
        let early = if early == timings.len() { 0 } else { early };

        let (delivered, readable) = (timings.len() as u64, readable().count() as u64);
        let mut reading = Self::new(
            sent.into(),
            delivered,
            arrivals.len() as u64 - readable,
            timings[early..].iter().map(latency),
        );
        reading.frames.repeated = readable - delivered;
        reading.startup = Some(Startup {
            first_frame_ms: milliseconds(first_frame),
            frames: early,
        });
        reading
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Frames {
            counts:
                Counts {
                    captured,
                    delivered,
                    dropped,
                    damaged,
                },
            repeated,
        } = self.frames;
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
        let mut arrival = |number: u32| {
            free_at = free_at.max(40 * u64::from(number)) + 20;
            (Some(number), Duration::from_millis(free_at))
        };
        let mut arrivals: Vec<_> = (0..100)
            .filter(|number| number % 10 != 9)
            .map(&mut arrival)
            .collect();
        arrivals.extend([
            (Some(98), Duration::from_secs(9)),
            (None, Duration::from_secs(9)),
        ]);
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
