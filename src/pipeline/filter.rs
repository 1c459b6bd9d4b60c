//! The filter thread: decodes frames, keeps the back end's slots full, and hands results on at once.

use std::collections::VecDeque;
use std::{sync::Arc, time::Instant};

use crossbeam_channel::{Receiver, select_biased};
use log::info;
use rayon::prelude::*;

use super::Shared;
use super::capture::{Captured, Tag};
use super::output::Filtered;
use super::planner::{Command, Planner};
use crate::backend::{Engine, Finished};
use crate::error::Result;
use crate::frame::{Frame, Layout, Pool, Rate};
use crate::latency::Fate;
use crate::plan::Plan;
use crate::source::{Payload, jpeg};

pub struct Stage {
    engine: Engine,
    planner: Planner,
    /// For decoded JPEG frames.
    pool: Pool,
    shared: Arc<Shared>,
    /// The frames that the engine has.
    in_flight: VecDeque<Tag>,
}

impl Stage {
    pub fn new(engine: Engine, planner: Planner, pool: Pool, shared: Arc<Shared>) -> Self {
        let (backend, device) = engine.current();
        info!("{} on {backend} ({device})", planner.chain());
        shared.ledger.set_backend((backend, device));
        Self { engine, planner, pool, shared, in_flight: VecDeque::new() }
    }

    pub fn run(mut self, captured: &Receiver<Captured>, commands: &Receiver<Command>) -> Result<()> {
        loop {
            // A further frame is started only if it is already waiting, so the slots add no delay.
            while !self.in_flight.is_empty() && (captured.is_empty() || !self.engine.has_room()) {
                self.hand_on();
            }
            select_biased! {
                recv(self.shared.halt) -> _ => return Ok(()),
                recv(commands) -> command => command.into_iter().for_each(|command| self.planner.apply(command)),
                recv(captured) -> first => match first {
                    Ok(first) => self.start(first, captured)?,
                    Err(_) => break,
                },
            }
        }
        // An input with no frames still gives its outputs a header.
        if let Some((Some(layout), rate)) =
            self.shared.stream.get().map(|stream| (stream.layout, stream.rate))
            && self.shared.shapes.get().is_none()
        {
            self.plan(layout, rate)?;
        }
        if !self.shared.is_stopped() {
            self.shared.mark_complete(super::Stage::Filter);
        }
        Ok(())
    }

    fn plan(&mut self, input: Layout, rate: Rate) -> Result<Arc<Plan>> {
        let plan = self.planner.plan(input, rate)?;
        let layout =
            |delivery: &Option<usize>| delivery.map_or(input, |product| plan.products[product].layout);
        self.shared.shapes.get_or_init(|| (plan.deliveries.iter().map(layout).collect(), rate));
        Ok(plan)
    }

    /// Starts `first`. If it is compressed, the frames that wait behind it are decoded beside it.
    fn start(&mut self, first: Captured, captured: &Receiver<Captured>) -> Result<()> {
        let threads = rayon::current_num_threads();
        let is_queue = captured.capacity() > Some(1);
        let more = if is_queue && matches!(first.0, Payload::Jpeg(..)) { threads - 1 } else { 0 };
        let mut batch = Vec::new();
        for Captured(payload, mut tag) in [first].into_iter().chain(captured.try_iter().take(more)) {
            tag.times.taken_at = Instant::now();
            batch.push((self.plan(payload.layout(), tag.rate)?, payload, tag));
        }
        let (threads_each, pool) = (threads / batch.len(), &self.pool);
        let decode = |(plan, payload, mut tag): (Arc<Plan>, Payload, Tag)| {
            let (frame, decoded_at) = match payload {
                Payload::Raw(frame) => (Ok(frame), tag.times.taken_at),
                Payload::Jpeg(packet, layout) => {
                    let mut frame = pool.take(layout);
                    (
                        jpeg::decode(&packet, &mut frame, plan.needs_chroma(), threads_each).map(|()| frame),
                        Instant::now(),
                    )
                }
            };
            tag.times.decoded_at = decoded_at;
            (plan, frame, tag)
        };
        for (plan, frame, tag) in batch.into_par_iter().map(decode).collect::<Vec<_>>() {
            self.submit(&plan, frame, tag);
        }
        Ok(())
    }

    fn submit(&mut self, plan: &Arc<Plan>, frame: Result<Frame, String>, tag: Tag) {
        match frame {
            Ok(frame) => {
                while !self.engine.has_room() {
                    self.hand_on();
                }
                self.engine.submit(plan, Arc::new(frame));
                self.in_flight.push_back(tag);
            }
            Err(cause) => self.shared.ledger.settle(tag.sequence, None, Fate::Damaged(cause)),
        }
    }

    /// Waits for the oldest frame in flight, and sends each output its result.
    fn hand_on(&mut self) {
        let Finished { frames, backend, device, spans } = self.engine.finish();
        let mut tag = self.in_flight.pop_front().expect("the engine had a frame");
        tag.times.filtered_at = Instant::now();
        let ledger = &self.shared.ledger;
        ledger.count_filtered(tag.sequence, backend, device, spans);
        for (index, (port, frame)) in self.planner.ports.iter().zip(frames).enumerate() {
            if let Some(Filtered(_, lost)) = port.to_output.send(Filtered(frame, tag), &self.shared.halt) {
                ledger.settle(lost.sequence, Some(index), Fate::Dropped("the output was busy"));
            }
        }
    }
}
