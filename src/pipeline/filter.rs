//! The filter thread: takes frames, keeps the back end's slots full, and hands results on at once.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, select_biased};

use super::channel::Outlet;
use super::decode::{Decoded, Decoder, Planned};
use super::demand::Viewer;
use super::feed::ErrorPolicy;
use super::message::{Captured, Content, Filtered, Tag};
use super::placeholders::Placeholders;
use super::planner::{Planner, RoutedPlan};
use super::shared::{FirstLayouts, Shared, Task, Thread};
use super::watchdog::{Held, Successor, Watched};
use crate::backend::{Accelerator, Choice, Engine};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Memory, Pool, Rate};
use crate::latency::Fate;
use crate::source::Payload;

/// All that another thread needs to go on, should this one hang in a driver.
pub struct Work {
    captured: Receiver<Captured>,
    /// One for each output, until that has been sent its last frame.
    outlets: Vec<Option<Outlet<Filtered>>>,
    /// For decoded JPEG frames.
    pool: Pool,
    error_policy: ErrorPolicy,
    /// The frames that have not been handed on, oldest first.
    queue: VecDeque<Decoded>,
    /// The engine's number for the oldest of them.
    frame_index: u32,
    placeholders: Placeholders,
    /// The index of the window, if it is to go on showing the input's last frame.
    held_window: Option<usize>,
    /// For that window, the latest input frame.
    last_input: Option<(Arc<Frame>, Tag)>,
}

impl Work {
    pub fn new(
        captured: Receiver<Captured>,
        outlets: Vec<Outlet<Filtered>>,
        pool: Pool,
        error_policy: ErrorPolicy,
        held_window: Option<usize>,
    ) -> Self {
        Self {
            captured,
            outlets: outlets.into_iter().map(Some).collect(),
            pool,
            error_policy,
            queue: VecDeque::new(),
            frame_index: 0,
            placeholders: Placeholders::default(),
            held_window,
            last_input: None,
        }
    }
}

/// What the first filter thread, and any that takes over from it, starts from.
#[derive(Clone)]
pub struct FilterThread {
    pub work: Arc<Watched<Work>>,
    planner: Arc<Planner>,
    shared: Arc<Shared>,
}

impl FilterThread {
    pub fn new(work: Work, planner: Arc<Planner>, shared: Arc<Shared>) -> Self {
        Self {
            work: Arc::new(Watched::new(work)),
            planner,
            shared,
        }
    }

    /// The body of the first filter thread. `report_ready` gets a message once the back end has started.
    pub fn first_task(
        &self,
        backend: Choice,
        accelerator: Accelerator,
        memory: Memory,
        report_ready: Sender<()>,
    ) -> Task {
        let planner = self.planner.clone();
        self.task(move || {
            let engine = Engine::for_this_thread(&backend, &accelerator, &memory)?;
            let (kind, device) = engine.current();
            log::info!("{} on {kind} ({device})", planner.request().chain);
            let _ = report_ready.send(());
            Ok(engine)
        })
    }

    /// The body of a thread that takes over after a hang. It reports the filter's end in place of the hung one.
    pub fn takeover_task(&self, successor: Successor) -> Task {
        self.task(successor)
    }

    fn task(&self, make_engine: impl FnOnce() -> Result<Engine> + Send + 'static) -> Task {
        let thread = self.clone();
        self.shared
            .task(Thread::Filter, move |_| thread.run(make_engine))
    }

    fn run(&self, make_engine: impl FnOnce() -> Result<Engine>) -> Result<()> {
        let mut work = self.work.hold();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut engine = make_engine()?;
            engine.frame_index = work.frame_index;
            work.name_successor_of(&engine);
            self.shared.ledger.set_backend(engine.current());
            let filter = FilterLoop {
                engine,
                work: &mut work,
                planner: &self.planner,
                shared: &self.shared,
                submitted: 0,
            };
            filter.run()
        }));
        // The outputs wait for their channels to close, and a hung thread would keep them open for ever.
        work.outlets.clear();
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

struct FilterLoop<'a, 'held> {
    engine: Engine,
    work: &'a mut Held<'held, Work>,
    planner: &'a Planner,
    shared: &'a Shared,
    /// How many of the queue's frames the engine has.
    submitted: usize,
}

impl FilterLoop<'_, '_> {
    fn run(mut self) -> Result<()> {
        loop {
            self.work_off_queue()?;
            let received = select_biased! {
                recv(self.shared.halt) -> _ => return Ok(()),
                recv(self.work.captured) -> received => received,
            };
            let Ok(Captured { content, tag }) = received else {
                return self.finish();
            };
            match content {
                Content::Frame(payload) => self.enqueue(payload, tag)?,
                Content::Placeholder(layout) => {
                    while self.submitted > 0 {
                        self.hand_on()?;
                    }
                    self.engine.rest();
                    self.send_placeholders(layout, tag)?;
                }
            }
        }
    }

    /// Returns when the queue is empty, or when a further frame is waiting and the engine has room for it.
    /// No result is ever held back for a frame that has not arrived, so the slots add no delay.
    fn work_off_queue(&mut self) -> Result<()> {
        while !self.work.queue.is_empty() {
            let has_room = self.engine.has_room();
            if has_room && self.submitted < self.work.queue.len() {
                self.submit();
            } else if has_room && !self.work.captured.is_empty() {
                break;
            } else {
                self.hand_on()?;
            }
        }
        Ok(())
    }

    /// Runs when the capture thread has closed its channel.
    fn finish(&mut self) -> Result<()> {
        // An input with no frames still gives its outputs a header.
        if self.shared.first_layouts.get().is_none()
            && let Some(stream) = self.shared.stream.get()
            && let Some(layout) = stream.layout
        {
            self.plan_for(layout, stream.rate)?;
        }
        if !self.shared.is_stopped() {
            self.shared.mark_filter_complete();
        }
        if self.shared.holds_last_frame() {
            self.hold_last_frame()?;
        }
        Ok(())
    }

    /// Lets the other outputs finish, and filters the last frame again whenever the window needs another picture.
    fn hold_last_frame(&mut self) -> Result<()> {
        let Some((frame, tag)) = self.work.last_input.clone() else {
            return Ok(());
        };
        let window = self.work.held_window;
        for (index, outlet) in self.work.outlets.iter_mut().enumerate() {
            if Some(index) != window {
                *outlet = None;
            }
        }
        loop {
            select_biased! {
                recv(self.shared.halt) -> _ => return Ok(()),
                recv(self.planner.changes) -> _ => {}
            }
            let routed = self.plan_for(frame.layout(), tag.rate)?;
            self.work.queue.push_back(Decoded {
                routed,
                frame: frame.clone(),
                tag: tag.uncounted(),
            });
            self.submit();
            self.hand_on()?;
        }
    }

    fn plan_for(&self, input: Layout, rate: Rate) -> Result<Arc<RoutedPlan>> {
        let routed = self.planner.plan_for(input, rate)?;
        self.shared.first_layouts.get_or_init(|| FirstLayouts {
            layouts: routed.layouts(),
            rate,
        });
        Ok(routed)
    }

    /// Plans and decodes a frame. If it is compressed, the frames that wait behind it are decoded beside it.
    fn enqueue(&mut self, payload: Payload, tag: Tag) -> Result<()> {
        let can_frames_wait = self.work.captured.capacity() > Some(1);
        let batch_frames = if can_frames_wait && matches!(payload, Payload::Jpeg(..)) {
            rayon::current_num_threads()
        } else {
            1
        };
        let mut batch = Vec::new();
        let mut next = Some((payload, tag));
        while let Some((payload, mut tag)) = next.take() {
            tag.times.taken_at = Instant::now();
            match self.plan_for(payload.layout(), tag.rate) {
                Ok(routed) => batch.push(Planned {
                    routed,
                    payload,
                    tag,
                }),
                Err(error) => return self.fail(error, payload.layout(), tag),
            }
            if batch.len() < batch_frames {
                next = self.take_waiting_frame();
            }
        }

        let decoder = Decoder {
            pool: &self.work.pool,
            ledger: &self.shared.ledger,
            // A frame that is held may be filtered again, by a chain that needs its colour.
            keeps_chroma: self.work.held_window.is_some(),
        };
        let decoded = decoder.decode_all(batch);
        self.work.queue.extend(decoded);
        Ok(())
    }

    fn take_waiting_frame(&self) -> Option<(Payload, Tag)> {
        let captured = self.work.captured.try_recv().ok()?;
        match captured.content {
            Content::Frame(payload) => Some((payload, captured.tag)),
            // Only live input has placeholders, and its frames are never taken in batches.
            Content::Placeholder(_) => None,
        }
    }

    /// Gives the engine the oldest frame that it does not have yet.
    fn submit(&mut self) {
        let next = &self.work.queue[self.submitted];
        let routed = next.routed.clone();
        let frame = next.frame.clone();
        self.engine.frame_time = next.tag.time;
        self.work.call(&mut self.engine, &routed.plan, |engine| {
            engine.submit(&routed.plan, &routed.values, frame)
        });
        self.submitted += 1;
    }

    /// Waits for the oldest frame in flight, and sends each output its result.
    fn hand_on(&mut self) -> Result<()> {
        // The frame stays in the queue during the call, so that a successor can redo it.
        let plan = self.work.queue[0].routed.plan.clone();
        let finished = self.work.call(&mut self.engine, &plan, Engine::finish);
        self.work.trust(&self.engine, &plan);
        let Decoded {
            routed,
            frame,
            mut tag,
        } = self.work.queue.pop_front().expect("the engine had a frame");
        self.submitted -= 1;
        self.work.frame_index = self.engine.frame_index;
        if self.work.held_window.is_some() {
            self.work.last_input = Some((frame, tag));
        } else {
            // Sending may block, and the capture thread can use the memory meanwhile.
            drop(frame);
        }

        let finished = match finished {
            Ok(finished) => finished,
            Err(error) => return self.fail(error, plan.input, tag),
        };
        tag.times.filtered_at = Instant::now();
        if let Some(sequence) = tag.sequence {
            self.shared.ledger.count_filtered(
                sequence,
                finished.backend,
                finished.device,
                finished.spans,
            );
        }
        if let Some(to_snapshot) = &routed.snapshot
            && let Some(picture) = finished.frames.last()
        {
            let _ = to_snapshot.try_send(picture.clone());
        }
        self.send(&routed.outputs, finished.frames, tag);
        Ok(())
    }

    /// Sends each of `outputs` its frame. The other outputs have ended.
    fn send(&self, outputs: &[usize], frames: Vec<Arc<Frame>>, tag: Tag) {
        let main_frame = || {
            let main = self.shared.main_output();
            let place = outputs.iter().position(|&index| index == main)?;
            Some(frames[place].clone())
        };
        self.shared.previews.offer(main_frame, &self.shared.halt);

        let ledger = &self.shared.ledger;
        for (&index, frame) in outputs.iter().zip(frames) {
            let Some(outlet) = &self.work.outlets[index] else {
                continue;
            };
            let is_read = || !self.shared.demand.is_gone(Viewer::Output(index));
            let lost = outlet.send_while(Filtered { frame, tag }, &self.shared.halt, is_read);
            if let Some(lost) = lost {
                lost.tag
                    .settle(ledger, Some(index), Fate::Dropped("the output was busy"));
            }
        }
        for index in 0..self.work.outlets.len() {
            if !outputs.contains(&index) {
                tag.settle(ledger, Some(index), Fate::Dropped("the output closed"));
            }
        }
    }

    /// Ends the run, or lets a video call go on with no picture until its chain is mended.
    fn fail(&mut self, error: Error, input: Layout, tag: Tag) -> Result<()> {
        let goes_on = match self.work.error_policy {
            ErrorPolicy::EndRun => false,
            ErrorPolicy::PlaceholderOnceStarted => self.shared.first_layouts.get().is_some(),
            ErrorPolicy::Placeholder => true,
        };
        if !goes_on {
            return Err(error);
        }
        log::error!("{error}");
        tag.settle(
            &self.shared.ledger,
            None,
            Fate::Dropped("the filter failed"),
        );
        self.send_placeholders(input, tag.uncounted())
    }

    fn send_placeholders(&mut self, input: Layout, tag: Tag) -> Result<()> {
        let layouts = self.planner.placeholder_layouts(input, tag.rate)?;
        let outputs: Vec<usize> = layouts.iter().map(|output| output.index).collect();
        let frames = self.work.placeholders.frames(&layouts, self.shared.card());
        self.shared.first_layouts.get_or_init(|| FirstLayouts {
            layouts,
            rate: tag.rate,
        });
        self.send(&outputs, frames, tag);
        Ok(())
    }
}
