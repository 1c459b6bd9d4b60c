//! The capture thread: numbers frames, paces them, and sends them on.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use log::{info, warn};

use super::channel::Outlet;
use super::{Shared, Stage, State};
use crate::error::Result;
use crate::frame::{Layout, Pool, Rate, Times};
use crate::latency::{Fate, Ledger};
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
    /// The camera stays on while nobody watches.
    pub always_on: bool,
}

/// What travels with a frame from capture to the outputs.
#[derive(Clone, Copy)]
pub struct Tag {
    /// `None` for a placeholder, which the account leaves out.
    pub sequence: Option<u64>,
    /// Its place in the stream.
    pub time: Duration,
    pub rate: Rate,
    pub times: Times,
}

impl Tag {
    /// Says what became of the frame at one output, or at all.
    pub fn settle(&self, ledger: &Ledger, output: Option<usize>, fate: Fate) {
        if let Some(sequence) = self.sequence {
            ledger.settle(sequence, output, fate);
        }
    }
}

/// A frame; or, while there is none, the layout that one would have.
pub struct Captured(pub Result<Payload, Layout>, pub Tag);

/// Gives each frame its place in the stream.
#[derive(Default)]
struct Timeline {
    /// The moment of time zero.
    origin: Option<Instant>,
}

impl Timeline {
    fn placeholder(&mut self, layout: Layout, rate: Rate) -> Captured {
        let time = self.origin.get_or_insert_with(Instant::now).elapsed();
        Captured(
            Err(layout),
            Tag {
                sequence: None,
                time,
                rate,
                times: Times::read_now(None),
            },
        )
    }

    fn place(&mut self, shot: &Shot, sequence: u64, rate: Rate, timing: Timing) -> Duration {
        let now = shot.captured_at.unwrap_or_else(Instant::now);
        let origin = *self.origin.get_or_insert(now);
        match (timing, shot.time) {
            (Timing::Live, _) => now - origin,
            (_, Some(time)) => time,
            (_, None) => rate.time_of(sequence),
        }
    }
}

impl Feed {
    /// Whether the input is a camera that is on only while an output has a reader.
    pub(super) fn follows_demand(&self) -> bool {
        matches!(self.input, Input::Camera(_)) && !self.always_on
    }

    pub(super) fn run(
        &self,
        pool: &Pool,
        to_filter: &Outlet<Captured>,
        shared: &Shared,
    ) -> Result<()> {
        let wait_from_now = || *shared.waiting_since.lock() = Some(Instant::now());
        // Opening would switch the camera on, unless it is on demand.
        if self.follows_demand() && !self.wanted.on_demand && !shared.demand.wait(&shared.halt) {
            return Ok(());
        }
        wait_from_now();
        let mut source = self.input.open(&self.wanted)?;
        let stream = shared.stream.get_or_init(|| source.stream().clone());
        info!("{} at {} fps", stream.description, stream.rate);
        for notice in &stream.notices {
            warn!("{notice}");
        }

        let (ledger, limit) = (&shared.ledger, self.limit.unwrap_or(u64::MAX));
        let mut timeline = Timeline::default();
        let mut count = 0;
        let mut count_at_rewind = 0;
        let send = |captured| {
            if let Some(Captured(_, lost)) = to_filter.send(captured, &shared.halt) {
                lost.settle(ledger, None, Fate::Dropped("the filter was busy"));
            }
        };
        while count < limit {
            if shared.is_stopped() {
                return Ok(());
            }
            if self.follows_demand()
                && !shared.demand.exists()
                && let Some(layout) = source.rest()
            {
                *shared.state.lock() = State::Idle;
                info!("the camera is off until an application reads the virtual camera");
                send(timeline.placeholder(layout, source.stream().rate));
                if !shared.demand.wait(&shared.halt) {
                    return Ok(());
                }
                info!("switching the camera on");
            }
            let shot = match source.next(pool)? {
                Next::Frame(shot) => shot,
                Next::Waiting => continue,
                Next::Absent(layout) => {
                    *shared.state.lock() = State::Waiting;
                    send(timeline.placeholder(layout, source.stream().rate));
                    continue;
                }
                Next::Damaged(cause) => {
                    ledger.settle(ledger.capture(Instant::now()), None, Fate::Damaged(cause));
                    count += 1;
                    continue;
                }
                Next::End if self.looping && count > count_at_rewind => {
                    count_at_rewind = count;
                    if !source.rewind()? {
                        source = self.input.open(&self.wanted)?;
                    }
                    continue;
                }
                Next::End => {
                    shared.input_has_ended.store(true, SeqCst);
                    break;
                }
            };
            *shared.waiting_since.lock() = None;
            *shared.state.lock() = State::Running;
            for _ in 0..u64::from(shot.missed).min(limit - count - 1) {
                ledger.settle(
                    ledger.capture(Instant::now()),
                    None,
                    Fate::Dropped("the driver lost it"),
                );
                count += 1;
            }
            let rate = source.stream().rate;
            let time = timeline.place(&shot, count, rate, self.timing);
            let due = timeline
                .origin
                .filter(|_| matches!(self.timing, Timing::Played | Timing::Replayed))
                .map(|origin| origin + time);
            if due.is_some_and(|due| {
                shared
                    .halt
                    .recv_deadline(due)
                    .is_err_and(|error| error.is_disconnected())
            }) {
                return Ok(());
            }
            let times = Times::read_now(if self.timing == Timing::Replayed {
                due
            } else {
                shot.captured_at
            });
            send(Captured(
                Ok(shot.payload),
                Tag {
                    sequence: Some(ledger.capture(times.captured_at)),
                    time,
                    rate,
                    times,
                },
            ));
            count += 1;
            wait_from_now();
        }
        *shared.waiting_since.lock() = None;
        if count >= limit {
            source.stop_early()?;
        }
        shared.mark_complete(Stage::Capture);
        Ok(())
    }
}
