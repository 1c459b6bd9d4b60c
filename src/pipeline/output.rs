//! An output's thread: opens its sink, feeds it, and finishes it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, select_biased};

use super::demand::Viewer;
use super::gaps::{GapFiller, TimedFrames};
use super::message::{Filtered, Tag};
use super::shared::Shared;
use crate::error::Result;
use crate::frame::{Frame, Rate};
use crate::latency::{Delivery, Fate};
use crate::os::pipes;
use crate::sink::{Flow, Opener, Opening, Role, Sink};

/// How often a pipe's reader is checked on while it is behind.
const CATCH_UP_PERIOD: Duration = Duration::from_millis(1);
/// How often a FIFO that has no reader yet is checked on.
const READER_PERIOD: Duration = Duration::from_millis(50);
/// After a stop, the frames that are already queued still come for this long.
const DRAIN_TIME: Duration = Duration::from_millis(200);
/// The wait for a sink that has nothing to do between frames. Any long time would serve.
const NO_IDLE_PERIOD: Duration = Duration::from_secs(3600);

pub struct Writer {
    pub index: usize,
    pub role: Role,
    pub live: bool,
    pub frame_limit: Option<u64>,
    /// A FIFO for which the camera stays off until it has a reader.
    pub awaited_fifo: Option<PathBuf>,
    pub filtered: Receiver<Filtered>,
}

enum Event {
    Frame(Filtered),
    Idle,
    End(End),
}

/// Why an output gets no more frames.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    /// It has had all that the filter thread sent.
    Drained,
    Stopped,
    /// Its reader has gone, or its window was closed.
    Closed,
}

impl Writer {
    pub fn run(self, open: Opener, shared: &Arc<Shared>) -> Result<()> {
        // The FIFO is held open, or its reader would see an end before the sink has opened it.
        let _fifo = match &self.awaited_fifo {
            Some(fifo) => self.wait_for_reader(fifo, shared),
            None => None,
        };
        let mut first = Event::Idle;
        while matches!(first, Event::Idle) {
            first = self.next(None, shared);
        }
        // These are missing if the run ended before anything was planned, and then there is nothing to write.
        let Some(stream) = shared.stream.get() else {
            return Ok(());
        };
        let Some(planned) = shared.first_layouts.get() else {
            return Ok(());
        };
        let Some(own) = planned
            .layouts
            .iter()
            .find(|output| output.index == self.index)
        else {
            return Ok(());
        };

        let viewer = Viewer::Output(self.index);
        let for_readers = shared.clone();
        let report_readers =
            Box::new(move |is_read| for_readers.demand.set_watching(viewer, is_read));
        let mut sink = open(Opening {
            layout: own.layout,
            rate: planned.rate,
            origin: stream.origin.clone(),
            report_readers,
        })?;
        shared.opened.fetch_add(1, SeqCst);

        let is_recording = self.role == Role::Recording;
        if is_recording {
            shared.open_recordings.fetch_add(1, SeqCst);
        }
        let gaps = self.gap_filler(&*sink, planned.rate);
        let fed = self.feed(&mut *sink, first, gaps, shared);
        let is_whole = match fed {
            Ok(End::Drained) => shared.is_complete() || shared.has_stopped_cleanly(),
            Ok(End::Stopped) => shared.has_stopped_cleanly(),
            Ok(End::Closed) | Err(_) => false,
        };
        let finished = sink.finish(is_whole);
        if is_recording {
            shared.open_recordings.fetch_sub(1, SeqCst);
        }
        fed.and(finished)
    }

    /// Drops frames until the FIFO has a reader, and gives its writing end.
    fn wait_for_reader(&self, fifo: &Path, shared: &Shared) -> Option<File> {
        loop {
            if let Some(opened) = pipes::open_fifo_if_read(fifo).transpose() {
                shared.demand.set_watching(Viewer::Output(self.index), true);
                // The sink reports any error when it opens the FIFO.
                return opened.ok();
            }
            match self.next(Some(READER_PERIOD), shared) {
                Event::Frame(Filtered { tag, .. }) => {
                    tag.settle(
                        &shared.ledger,
                        Some(self.index),
                        Fate::Dropped("the output had no reader"),
                    );
                }
                Event::Idle => {}
                Event::End(_) => return None,
            }
        }
    }

    fn gap_filler(&self, sink: &dyn Sink, rate: Rate) -> Option<GapFiller> {
        if !self.live || self.role != Role::Recording {
            None
        } else if sink.keeps_input_times() {
            Some(GapFiller::Timed(TimedFrames::default()))
        } else {
            Some(GapFiller::even(rate, self.frame_limit.is_some()))
        }
    }

    fn next(&self, idle_period: Option<Duration>, shared: &Shared) -> Event {
        if shared
            .stopped_at
            .get()
            .is_some_and(|stop| stop.elapsed() > DRAIN_TIME)
        {
            return Event::End(End::Stopped);
        }
        select_biased! {
            recv(self.filtered) -> filtered => filtered.map_or(Event::End(End::Drained), Event::Frame),
            recv(shared.halt) -> _ => Event::End(End::Stopped),
            default(idle_period.unwrap_or(NO_IDLE_PERIOD)) => Event::Idle,
        }
    }

    /// Writes frames, from `first` on, until there is a reason to end.
    fn feed(
        &self,
        sink: &mut dyn Sink,
        first: Event,
        mut gaps: Option<GapFiller>,
        shared: &Shared,
    ) -> Result<End> {
        let mut event = first;
        let mut last: Option<Arc<Frame>> = None;
        // Placeholders would make a recording longer than the frames that were asked for.
        let skips_placeholders = gaps.is_some() && self.frame_limit.is_some();
        loop {
            let flow = match event {
                Event::End(end) => return Ok(end),
                Event::Idle => sink.idle(last.as_ref())?,
                Event::Frame(Filtered { tag, .. })
                    if tag.sequence.is_none() && skips_placeholders =>
                {
                    Flow::Open
                }
                Event::Frame(Filtered { frame, tag }) => {
                    let time = match &mut gaps {
                        Some(gaps) => {
                            let repeated = last.as_ref().unwrap_or(&frame);
                            fill_gap(sink, repeated, &tag, gaps, shared)?
                        }
                        None => tag.time,
                    };
                    let flow = match tag.sequence {
                        Some(_) => sink.write(&frame, time)?,
                        None => sink.stand_by(&frame, time)?,
                    };
                    self.record_fate(&tag, flow, shared);
                    let is_needed_again = gaps.is_some() || sink.idle_period().is_some();
                    last = is_needed_again.then_some(frame);
                    flow
                }
            };
            if flow == Flow::Closed {
                return Ok(End::Closed);
            }
            sink.show_status(&|| shared.ledger.status(self.index));
            // A live frame would only grow old in the pipe, so the newest is chosen when the reader is ready.
            while self.live && !sink.has_caught_up() && !shared.is_stopped() {
                std::thread::sleep(CATCH_UP_PERIOD);
            }
            event = self.next(sink.idle_period(), shared);
        }
    }

    fn record_fate(&self, tag: &Tag, flow: Flow, shared: &Shared) {
        let fate = match flow {
            Flow::Open => Fate::Delivered(Delivery {
                times: tag.times,
                delivered_at: Instant::now(),
            }),
            Flow::Closed => Fate::Dropped("the output closed"),
        };
        tag.settle(&shared.ledger, Some(self.index), fate);
    }
}

/// Repeats `frame` over any gap before the frame that `tag` is on, and gives the time for that frame.
fn fill_gap(
    sink: &mut dyn Sink,
    frame: &Arc<Frame>,
    tag: &Tag,
    gaps: &mut GapFiller,
    shared: &Shared,
) -> Result<Duration> {
    let placement = gaps.place(tag);
    for time in placement.repeats {
        if shared.is_stopped() {
            break;
        }
        sink.write(frame, time)?;
    }
    Ok(placement.time)
}
