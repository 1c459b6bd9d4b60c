//! An output's thread: opens its sink, feeds it, and finishes it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, select_biased};

use super::Shared;
use super::capture::Tag;
use crate::error::Result;
use crate::frame::{Frame, Rate};
use crate::latency::{Delivery, Fate};
use crate::sink::{Flow, Opener, Role, Sink};

/// How often a pipe's reader is checked on while it is behind.
const CATCH_UP_PERIOD: Duration = Duration::from_millis(1);

const DRAIN_TIME: Duration = Duration::from_millis(200);

pub struct Filtered(pub Arc<Frame>, pub Tag);

pub struct Writer {
    pub index: usize,
    pub role: Role,
    pub live: bool,
    pub frame_limit: Option<u64>,
    pub filtered: Receiver<Filtered>,
}

enum Event {
    Frame(Filtered),
    Idle,
    End,
}

/// The frames that a recording holds so far.
struct Reel {
    rate: Rate,
    written: u64,
    /// The time of its first frame.
    start: Option<Duration>,
}

impl Writer {
    /// After a stop, the frames that are already queued still come for a moment.
    fn next(&self, idle_period: Option<Duration>, shared: &Shared) -> Event {
        if shared.stopped_at.get().is_some_and(|stop| stop.elapsed() > DRAIN_TIME) {
            return Event::End;
        }
        select_biased! {
            recv(self.filtered) -> filtered => filtered.map_or(Event::End, Event::Frame),
            recv(shared.halt) -> _ => Event::End,
            default(idle_period.unwrap_or(Duration::from_secs(3600))) => Event::Idle,
        }
    }

    pub fn run(self, open: Opener, shared: &Shared) -> Result<()> {
        let mut first = Event::Idle;
        while matches!(first, Event::Idle) {
            first = self.next(None, shared);
        }
        let Some(((layouts, rate), stream)) = shared.shapes.get().zip(shared.stream.get()) else {
            return Ok(());
        };
        let mut sink = open(layouts[self.index], *rate, &stream.origin)?;
        shared.opened.fetch_add(1, SeqCst);
        let fed = self.feed(&mut *sink, first, Reel { rate: *rate, written: 0, start: None }, shared);
        shared.finishing.fetch_add(1, SeqCst);
        let finished = sink.finish(fed.is_ok() && shared.is_complete());
        shared.finishing.fetch_sub(1, SeqCst);
        fed.and(finished)
    }

    fn feed(&self, sink: &mut dyn Sink, mut event: Event, mut reel: Reel, shared: &Shared) -> Result<()> {
        let mut last: Option<Arc<Frame>> = None;
        let repeats = self.live && self.role == Role::Recording;
        loop {
            let flow = match event {
                Event::End => return Ok(()),
                Event::Idle => sink.idle(last.as_ref())?,
                // Placeholders would make a recording longer than the frames that were asked for.
                Event::Frame(Filtered(_, Tag { sequence: None, .. }))
                    if repeats && self.frame_limit.is_some() =>
                {
                    Flow::Open
                }
                Event::Frame(Filtered(frame, tag)) => {
                    let time = if repeats {
                        self.fill_gap(sink, last.as_ref().unwrap_or(&frame), &tag, &mut reel, shared)?
                    } else {
                        tag.time
                    };
                    let flow = if tag.sequence.is_some() {
                        sink.write(&frame, time)
                    } else {
                        sink.stand_by(&frame, time)
                    }?;
                    self.account(&tag, flow, shared);
                    last = (repeats || sink.idle_period().is_some()).then_some(frame);
                    flow
                }
            };
            if flow == Flow::Closed {
                return Ok(());
            }
            sink.show_status(&|| shared.ledger.status(self.index));
            // A live frame would only grow old in the pipe, so the newest is chosen when the reader is ready.
            while self.live && !sink.has_caught_up() && !shared.is_stopped() {
                std::thread::sleep(CATCH_UP_PERIOD);
            }
            event = self.next(sink.idle_period(), shared);
        }
    }

    fn account(&self, tag: &Tag, flow: Flow, shared: &Shared) {
        let fate = match flow {
            Flow::Open => Fate::Delivered(Delivery { times: tag.times, delivered_at: Instant::now() }),
            Flow::Closed => Fate::Dropped("the output closed"),
        };
        tag.settle(&shared.ledger, Some(self.index), fate);
    }

    /// Repeats `frame` up to the place of the one that `tag` is on, so that the recording's length stays
    /// true. Gives that place's time.
    fn fill_gap(
        &self,
        sink: &mut dyn Sink,
        frame: &Arc<Frame>,
        tag: &Tag,
        reel: &mut Reel,
        shared: &Shared,
    ) -> Result<Duration> {
        // Frames lost before the first count only where their number was asked for.
        let start =
            *reel.start.get_or_insert(if self.frame_limit.is_some() { Duration::ZERO } else { tag.time });
        // The quarter frame of leeway keeps a camera's jitter from passing for a gap.
        let place = (tag.time.saturating_sub(start).as_secs_f64() * reel.rate.per_second() + 0.25) as u64;
        let place = self.frame_limit.and(tag.sequence).map_or(place, |sequence| place.min(sequence));
        while reel.written < place && !shared.is_stopped() {
            sink.write(frame, start + reel.rate.time_of(reel.written))?;
            reel.written += 1;
        }
        reel.written += 1;
        Ok(start + reel.rate.time_of(reel.written - 1))
    }
}
