//! The capture thread: numbers frames, paces them, and sends them on.

use std::time::{Duration, Instant};

use log::info;

use super::channel::Outlet;
use super::{Shared, Stage};
use crate::error::Result;
use crate::frame::{Pool, Rate, Times};
use crate::latency::Fate;
use crate::source::{Input, Next, Payload, Shot, Wanted};

/// When frames are read, and whether they may be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Every frame, as fast as the outputs take them.
    Batch,
    /// Every frame, none before its time: a pipe that is being watched.
    Played,
    /// The input sets the pace, and the newest frame wins.
    Live,
    /// Live, by our clock: the pattern, or a file in place of a camera.
    Replayed,
}

impl Timing {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Live | Self::Replayed)
    }
}

/// An input, and how it is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Feed {
    pub input: Input,
    pub wanted: Wanted,
    pub timing: Timing,
    /// Stop after so many frames.
    pub limit: Option<u64>,
    pub looping: bool,
}

/// What travels with a frame from capture to the outputs.
#[derive(Clone, Copy)]
pub struct Tag {
    pub sequence: u64,
    /// Its place in the stream.
    pub time: Duration,
    pub rate: Rate,
    pub times: Times,
}

pub struct Captured(pub Payload, pub Tag);

/// Gives each frame its place in the stream, across loops.
#[derive(Default)]
struct Timeline {
    /// The moment of time zero.
    origin: Option<Instant>,
    /// The frames and the time before this pass through the input.
    pass_start: (u64, Duration),
    /// When the latest frame is over.
    end: Duration,
}

impl Timeline {
    fn place(&mut self, shot: &Shot, sequence: u64, rate: Rate, timing: Timing) -> Duration {
        let now = shot.captured_at.unwrap_or_else(Instant::now);
        let origin = *self.origin.get_or_insert(now);
        let time = match (timing, shot.time) {
            (Timing::Live, _) => now - origin,
            (_, Some(time)) => self.pass_start.1 + time,
            (_, None) => rate.time_of(sequence),
        };
        self.end = time + rate.time_of(1);
        time
    }
}

impl Feed {
    pub(super) fn run(&self, pool: &Pool, to_filter: &Outlet<Captured>, shared: &Shared) -> Result<()> {
        let wait_from_now = || *shared.waiting_since.lock() = Some(Instant::now());
        wait_from_now();
        let mut source = self.input.open(&self.wanted)?;
        let stream = shared.stream.get_or_init(|| source.stream().clone());
        info!("{} at {} fps", stream.description, stream.rate);

        let (ledger, limit) = (&shared.ledger, self.limit.unwrap_or(u64::MAX));
        let (mut timeline, mut count) = (Timeline::default(), 0);
        while count < limit {
            if shared.is_stopped() {
                return Ok(());
            }
            let shot = match source.next(pool)? {
                Next::Frame(shot) => shot,
                Next::Waiting => continue,
                Next::Damaged(cause) => {
                    ledger.settle(ledger.capture(Instant::now()), None, Fate::Damaged(cause));
                    count += 1;
                    continue;
                }
                Next::End if self.looping && count > timeline.pass_start.0 => {
                    timeline.pass_start = (count, timeline.end);
                    source = self.input.open(&self.wanted)?;
                    continue;
                }
                Next::End => break,
            };
            *shared.waiting_since.lock() = None;
            for _ in 0..u64::from(shot.missed).min(limit - count - 1) {
                ledger.settle(ledger.capture(Instant::now()), None, Fate::Dropped("the driver lost it"));
                count += 1;
            }
            let rate = source.stream().rate;
            let time = timeline.place(&shot, count, rate, self.timing);
            let due = timeline
                .origin
                .filter(|_| matches!(self.timing, Timing::Played | Timing::Replayed))
                .map(|origin| origin + time);
            if due
                .is_some_and(|due| shared.halt.recv_deadline(due).is_err_and(|error| error.is_disconnected()))
            {
                return Ok(());
            }
            let times = Times::read_now(if self.timing == Timing::Replayed { due } else { shot.captured_at });
            let tag = Tag { sequence: ledger.capture(times.captured_at), time, rate, times };
            count += 1;
            if let Some(Captured(_, lost)) = to_filter.send(Captured(shot.payload, tag), &shared.halt) {
                ledger.settle(lost.sequence, None, Fate::Dropped("the filter was busy"));
            }
            wait_from_now();
        }
        *shared.waiting_since.lock() = None;
        shared.mark_complete(Stage::Capture);
        Ok(())
    }
}
