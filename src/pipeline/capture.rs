//! The capture thread: numbers frames, paces them, and sends them on.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use log::{info, warn};

use super::channel::Outlet;
use super::feed::{Feed, Timing};
use super::message::{Captured, Content, Tag};
use super::shared::{InputState, Shared};
use crate::error::Result;
use crate::frame::{Layout, Pool, Rate, Times};
use crate::latency::Fate;
use crate::source::{Next, Shot, Source, Wanted, camera};

/// Reads the input until it ends, the frame limit is reached, or the run is stopped.
pub fn run(feed: &Feed, pool: &Pool, to_filter: &Outlet<Captured>, shared: &Shared) -> Result<()> {
    let opening_switches_on = feed.follows_demand() && !feed.wanted.on_demand;
    if opening_switches_on && !shared.demand.wait(&shared.halt) {
        return Ok(());
    }
    shared.start_waiting_for_input();
    let mut source = open(feed, shared)?;
    let stream = shared.stream.get_or_init(|| source.stream().clone());
    info!("{} at {} fps", stream.description, stream.rate);
    for notice in &stream.notices {
        warn!("{notice}");
    }

    let mut capture = Capture {
        to_filter,
        shared,
        timing: feed.timing,
        limit: feed.limit.unwrap_or(u64::MAX),
        count: 0,
        origin: None,
        is_resting: false,
    };
    let mut count_at_rewind = 0;
    while capture.count < capture.limit {
        if shared.is_stopped() {
            return Ok(());
        }
        shared.camera_is_at_rest.store(false, SeqCst);
        let is_unwanted = feed.follows_demand() && !shared.demand.exists();
        if (is_unwanted || shared.is_paused())
            && let Some(layout) = source.rest()
        {
            capture.rest(layout, source.stream().rate, is_unwanted);
            continue;
        }
        if std::mem::take(&mut capture.is_resting) {
            shared.set_input_state(InputState::Starting);
            info!("switching the camera on");
        }
        match source.next(pool)? {
            Next::Frame(shot) => {
                shared.stop_waiting_for_input();
                shared.set_input_state(InputState::Running);
                if !capture.send_when_due(shot, source.stream().rate) {
                    return Ok(());
                }
                shared.start_waiting_for_input();
            }
            Next::Waiting => {}
            Next::Absent(layout) => {
                shared.set_input_state(InputState::Waiting);
                capture.send_placeholder(layout, source.stream().rate);
            }
            Next::Damaged(cause) => capture.count_lost(Fate::Damaged(cause)),
            // A pass that gave no frame is not repeated, or an empty file would loop for ever.
            Next::End if feed.looping && capture.count > count_at_rewind => {
                count_at_rewind = capture.count;
                if !source.rewind()? {
                    source = feed.input.open(&feed.wanted)?;
                }
            }
            Next::End => {
                shared.input_has_ended.store(true, SeqCst);
                break;
            }
        }
    }
    shared.stop_waiting_for_input();
    if capture.count >= capture.limit {
        source.stop_early()?;
    }
    shared.mark_capture_complete();
    Ok(())
}

fn open(feed: &Feed, shared: &Shared) -> Result<Box<dyn Source>> {
    let Some(handle) = &shared.camera else {
        return feed.input.open(&feed.wanted);
    };
    shared.camera_is_at_rest.store(false, SeqCst);
    let wanted = Wanted {
        on_demand: feed.wanted.on_demand || shared.is_paused(),
        ..feed.wanted.clone()
    };
    camera::open_handle(handle.clone(), &wanted)
}

/// Counts frames and gives each its place in the stream.
struct Capture<'a> {
    to_filter: &'a Outlet<Captured>,
    shared: &'a Shared,
    timing: Timing,
    limit: u64,
    /// The frames so far, lost ones included.
    count: u64,
    /// The moment of the stream's time zero.
    origin: Option<Instant>,
    /// The camera has been switched off.
    is_resting: bool,
}

impl Capture<'_> {
    /// Sends one placeholder for a camera that is off. Then it waits: until the next is due, or if nobody watches,
    /// until something changes.
    fn rest(&mut self, layout: Layout, rate: Rate, is_unwanted: bool) {
        let next_due_at = Instant::now() + rate.time_of(1);
        self.shared.set_input_state(InputState::Idle);
        if !self.is_resting && !self.shared.is_paused() {
            info!("the camera is off until an application reads the virtual camera");
        }
        self.is_resting = true;
        self.shared.camera_is_at_rest.store(true, SeqCst);
        self.send_placeholder(layout, rate);
        let deadline = (!is_unwanted).then_some(next_due_at);
        self.shared
            .demand
            .wait_for_change(&self.shared.halt, deadline);
    }

    /// Gives false if the run was stopped before the frame was due.
    fn send_when_due(&mut self, shot: Shot, rate: Rate) -> bool {
        // The frame itself must still fit under the limit.
        let missed = u64::from(shot.missed).min(self.limit - self.count - 1);
        for _ in 0..missed {
            self.count_lost(Fate::Dropped("the driver lost it"));
        }

        let now = shot.captured_at.unwrap_or_else(Instant::now);
        let origin = *self.origin.get_or_insert(now);
        let time: Duration = match (self.timing, shot.time) {
            (Timing::Live, _) => now - origin,
            (_, Some(time)) => time,
            (_, None) => rate.time_of(self.count),
        };
        let is_paced = matches!(self.timing, Timing::Played | Timing::Replayed);
        if is_paced && !self.shared.sleep_until(origin + time) {
            return false;
        }
        let captured_at = match self.timing {
            Timing::Replayed => Some(origin + time),
            _ => shot.captured_at,
        };
        let times = Times::read_now(captured_at);
        let mut tag = Tag {
            sequence: None,
            time,
            rate,
            times,
        };
        if self.shared.is_paused() {
            self.send(Content::Placeholder(shot.payload.layout()), tag);
        } else {
            tag.sequence = Some(self.shared.ledger.capture(times.captured_at));
            self.send(Content::Frame(shot.payload), tag);
        }
        self.count += 1;
        true
    }

    fn send_placeholder(&mut self, layout: Layout, rate: Rate) {
        let origin = *self.origin.get_or_insert_with(Instant::now);
        let tag = Tag {
            sequence: None,
            time: origin.elapsed(),
            rate,
            times: Times::read_now(None),
        };
        self.send(Content::Placeholder(layout), tag);
    }

    fn send(&self, content: Content, tag: Tag) {
        let lost = self
            .to_filter
            .send(Captured { content, tag }, &self.shared.halt);
        if let Some(lost) = lost {
            lost.tag.settle(
                &self.shared.ledger,
                None,
                Fate::Dropped("the filter was busy"),
            );
        }
    }

    /// Counts a frame that will never reach the filter.
    fn count_lost(&mut self, fate: Fate) {
        let sequence = self.shared.ledger.capture(Instant::now());
        self.shared.ledger.settle(sequence, None, fate);
        self.count += 1;
    }
}
