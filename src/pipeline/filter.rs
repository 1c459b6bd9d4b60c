//! The filter thread: decodes frames, keeps the back end's slots full, and hands results on at once.

use std::collections::VecDeque;
use std::{sync::Arc, time::Instant};

use crossbeam_channel::{Receiver, select_biased};
use rayon::prelude::*;

use super::capture::{Captured, Tag};
use super::channel::Outlet;
use super::output::Filtered;
use super::planner::Course;
use super::watchdog::Watched;
use super::{Planner, Shared, Viewer};
use crate::backend::{Engine, Finished};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Pool, Rate};
use crate::latency::Fate;
use crate::sink;
use crate::source::{Payload, jpeg};

/// A decoded frame that has not been handed on.
struct Job {
    course: Arc<Course>,
    frame: Arc<Frame>,
    tag: Tag,
}

/// From when on a frame that cannot be filtered gives a placeholder, and does not end the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endurance {
    Never,
    OnceStarted,
    Always,
}

/// All that another thread needs to go on, should this one hang in a driver.
pub struct Work {
    pub captured: Receiver<Captured>,
    /// One for each output, until that has been sent its last frame.
    pub outlets: Vec<Option<Outlet<Filtered>>>,
    /// For decoded JPEG frames.
    pool: Pool,
    endurance: Endurance,
    jobs: VecDeque<Job>,
    finished: u32,
    /// One for each output that has not ended.
    placeholders: Vec<Arc<Frame>>,
    /// The index of the window, if it is to go on showing the input's last frame.
    held_window: Option<usize>,
    /// For that window, the latest input frame.
    last_input: Option<(Arc<Frame>, Tag)>,
}

impl Work {
    pub fn new(
        captured: Receiver<Captured>,
        outlets: Vec<Option<Outlet<Filtered>>>,
        pool: Pool,
        endurance: Endurance,
        held_window: Option<usize>,
    ) -> Self {
        Self {
            captured,
            outlets,
            pool,
            endurance,
            jobs: VecDeque::new(),
            finished: 0,
            placeholders: Vec::new(),
            held_window,
            last_input: None,
        }
    }
}

pub struct Stage<'a> {
    engine: Engine,
    work: Watched<'a>,
    planner: &'a Planner,
    shared: &'a Shared,
    /// How many of the jobs the engine has.
    submitted: usize,
}

impl<'a> Stage<'a> {
    pub fn new(
        mut engine: Engine,
        work: Watched<'a>,
        planner: &'a Planner,
        shared: &'a Shared,
    ) -> Self {
        engine.frame_index = work.finished;
        shared.ledger.set_backend(engine.current());
        Self {
            engine,
            work,
            planner,
            shared,
            submitted: 0,
        }
    }

    pub fn run(mut self) -> Result<()> {
        loop {
            // A further frame is started only if it is already waiting, so the slots add no delay.
            while !self.work.jobs.is_empty() {
                if self.submitted < self.work.jobs.len() && self.engine.has_room() {
                    self.submit();
                } else if self.work.captured.is_empty() || !self.engine.has_room() {
                    self.hand_on()?;
                } else {
                    break;
                }
            }
            select_biased! {
                recv(self.shared.halt) -> _ => return Ok(()),
                recv(self.work.captured) -> first => match first {
                    Ok(Captured(Ok(payload), tag)) => self.decode(payload, tag)?,
                    Ok(Captured(Err(layout), tag)) => {
                        self.drain()?;
                        self.stand_by(layout, tag)?;
                    }
                    Err(_) => break,
                },
            }
        }
        // An input with no frames still gives its outputs a header.
        if let Some((Some(layout), rate)) = self
            .shared
            .stream
            .get()
            .map(|stream| (stream.layout, stream.rate))
            && self.shared.shapes.get().is_none()
        {
            self.course(layout, rate)?;
        }
        if !self.shared.is_stopped() {
            self.shared.mark_complete(super::Stage::Filter);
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
            outlet.take_if(|_| Some(index) != window);
        }
        loop {
            select_biased! {
            recv(self.shared.halt) -> _ => return Ok(()),
            recv(self.planner.changes) -> _ => {}
            }
            let course = self.course(frame.layout(), tag.rate)?;
            self.work.jobs.push_back(Job {
                course,
                frame: frame.clone(),
                tag: Tag {
                    sequence: None,
                    ..tag
                },
            });
            self.submit();
            self.hand_on()?;
        }
    }

    fn course(&self, input: Layout, rate: Rate) -> Result<Arc<Course>> {
        let course = self.planner.course(input, rate)?;
        self.shared.shapes.get_or_init(|| (course.layouts(), rate));
        Ok(course)
    }

    /// Makes a job of a frame. If it is compressed, the frames that wait behind it are decoded beside it.
    fn decode(&mut self, payload: Payload, tag: Tag) -> Result<()> {
        let (threads, captured) = (rayon::current_num_threads(), self.work.captured.clone());
        let is_queue = captured.capacity() > Some(1);
        let more = if is_queue && matches!(payload, Payload::Jpeg(..)) {
            threads - 1
        } else {
            0
        };
        // Only live input has placeholders, and it has no queue.
        let waiting = captured
            .try_iter()
            .take(more)
            .filter_map(|Captured(payload, tag)| Some((payload.ok()?, tag)));
        let mut batch = Vec::new();
        for (payload, mut tag) in [(payload, tag)].into_iter().chain(waiting) {
            tag.times.taken_at = Instant::now();
            match self.course(payload.layout(), tag.rate) {
                Ok(course) => batch.push((course, payload, tag)),
                Err(error) => return self.fail(error, payload.layout(), tag),
            }
        }

        let (threads_each, pool, ledger) =
            (threads / batch.len(), &self.work.pool, &self.shared.ledger);
        // A frame that is held may be filtered again, by a chain that needs its colour.
        let may_be_held = self.work.held_window.is_some();
        let decode = |(course, payload, mut tag): (Arc<Course>, Payload, Tag)| {
            let (frame, decoded_at) = match payload {
                Payload::Raw(frame) => (frame, tag.times.taken_at),
                Payload::Jpeg(packet, layout) => {
                    let mut frame = pool.take(layout);
                    let needs_chroma = may_be_held || course.plan.needs_chroma();
                    let decoded = jpeg::decode(&packet, &mut frame, needs_chroma, threads_each);
                    decoded
                        .map_err(|cause| tag.settle(ledger, None, Fate::Damaged(cause)))
                        .ok()?;
                    (frame, Instant::now())
                }
            };
            tag.times.decoded_at = decoded_at;
            Some(Job {
                course,
                frame: Arc::new(frame),
                tag,
            })
        };
        let jobs: Vec<Job> = batch.into_par_iter().filter_map(decode).collect();
        self.work.jobs.extend(jobs);
        Ok(())
    }

    fn submit(&mut self) {
        let job = &self.work.jobs[self.submitted];
        let course = job.course.clone();
        let frame = job.frame.clone();
        self.work.call(&mut self.engine, &course.plan, |engine| {
            engine.submit(&course.plan, &course.values, frame)
        });
        self.submitted += 1;
    }

    fn drain(&mut self) -> Result<()> {
        (0..self.submitted).try_for_each(|_| self.hand_on())
    }

    /// Waits for the oldest frame in flight, and sends each output its result.
    fn hand_on(&mut self) -> Result<()> {
        let plan = self.work.jobs[0].course.plan.clone();
        let finished = self.work.call(&mut self.engine, &plan, Engine::finish);
        self.work.trust(&self.engine, &plan);
        let Job {
            course,
            frame,
            mut tag,
        } = self.work.jobs.pop_front().expect("the engine had a frame");
        self.work.last_input = self.work.held_window.map(|_| (frame, tag));
        (self.submitted, self.work.finished) = (self.submitted - 1, self.engine.frame_index);
        let Finished {
            frames,
            backend,
            device,
            spans,
        } = match finished {
            Ok(finished) => finished,
            Err(error) => return self.fail(error, plan.input, tag),
        };
        tag.times.filtered_at = Instant::now();
        if let Some(sequence) = tag.sequence {
            self.shared
                .ledger
                .count_filtered(sequence, backend, device, spans);
        }
        if let Some((waiting, frame)) = course.snapshot.as_ref().zip(frames.last()) {
            let _ = waiting.try_send(frame.clone());
        }
        self.send(&course.outputs, frames, tag);
        Ok(())
    }

    /// Sends each of `outputs` its frame. The other outputs have ended.
    fn send(&self, outputs: &[usize], frames: Vec<Arc<Frame>>, tag: Tag) {
        let ledger = &self.shared.ledger;
        for (&index, frame) in outputs.iter().zip(frames) {
            let Some(outlet) = &self.work.outlets[index] else {
                continue;
            };
            let is_read = || !self.shared.demand.is_gone(Viewer::Output(index));
            if let Some(Filtered(_, lost)) =
                outlet.send_while(Filtered(frame, tag), &self.shared.halt, is_read)
            {
                lost.settle(ledger, Some(index), Fate::Dropped("the output was busy"));
            }
        }
        for ended in (0..self.work.outlets.len()).filter(|index| !outputs.contains(index)) {
            tag.settle(ledger, Some(ended), Fate::Dropped("the output closed"));
        }
    }

    /// A call goes on, with no picture, until its chain is mended.
    fn fail(&mut self, error: Error, input: Layout, tag: Tag) -> Result<()> {
        match self.work.endurance {
            Endurance::Always => {}
            Endurance::OnceStarted if self.shared.shapes.get().is_some() => {}
            _ => return Err(error),
        }
        log::error!("{error}");
        tag.settle(
            &self.shared.ledger,
            None,
            Fate::Dropped("the filter failed"),
        );
        self.stand_by(
            input,
            Tag {
                sequence: None,
                ..tag
            },
        )
    }

    fn stand_by(&mut self, input: Layout, tag: Tag) -> Result<()> {
        let shapes = self.planner.layouts(input, tag.rate)?;
        let (outputs, layouts): (Vec<usize>, Vec<Layout>) = shapes.iter().copied().unzip();
        if !self
            .work
            .placeholders
            .iter()
            .map(|frame| frame.layout())
            .eq(layouts.iter().copied())
        {
            self.work.placeholders = layouts
                .iter()
                .map(|&layout| Arc::new(sink::placeholder(layout)))
                .collect();
        }
        self.shared.shapes.get_or_init(|| (shapes, tag.rate));
        self.send(&outputs, self.work.placeholders.clone(), tag);
        Ok(())
    }
}
