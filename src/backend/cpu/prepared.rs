//! A plan that is ready to run: its phases, and the memory that they work in.

use std::sync::Arc;

use fearless_simd::Level;

use super::compute::Inputs;
use super::sequence::{Feed, Sequence};
use super::zoom_tables::ZoomTables;
use crate::backend::job::{Destination, Given, Observe, destinations};
use crate::error::Result;
use crate::frame::{Block, Frame, PlanePools, try_heap_block};
use crate::plan::{NodeId, Op, Plan};

/// Runs a user's kernel, a node of the plan, on its input.
pub type RunKernel<'a> = &'a mut (dyn FnMut(NodeId, Arc<Frame>) -> Result<Frame> + Send);

/// What makes the nodes that the CPU back end cannot make itself.
pub struct Helpers<'a> {
    pub run_kernel: RunKernel<'a>,
    pub observe: Observe<'a>,
}

pub struct Prepared {
    pub plan_id: u64,
    sequence: Sequence,
    memory: WorkingMemory,
}

struct WorkingMemory {
    level: Level,
    /// A block for each thread.
    rings: Vec<Block>,
    whole_planes: PlanePools,
    zoom_tables: ZoomTables,
}

impl Prepared {
    /// Fails if there is no memory for the rings.
    pub fn new(plan: &Plan, level: Level, threads: usize) -> Result<Self> {
        let sequence = Sequence::new(plan, threads);
        let rings = sequence
            .ring_bytes()
            .into_iter()
            .map(try_heap_block)
            .collect::<Result<_>>()?;
        let memory = WorkingMemory {
            level,
            rings,
            whole_planes: PlanePools::default(),
            zoom_tables: ZoomTables::new(plan),
        };
        Ok(Self {
            plan_id: plan.id,
            sequence,
            memory,
        })
    }

    /// Writes every plane of the plan's products, in their order.
    pub fn run(
        &mut self,
        mut given: Given,
        products: Vec<Destination>,
        mut helpers: Helpers,
    ) -> Result<()> {
        let memory = &mut self.memory;
        memory.zoom_tables.update(&given.job.values);
        for feed in &self.sequence.feeds {
            memory.run_feed(feed, &mut given, &mut helpers)?;
        }
        let inputs = Inputs {
            level: memory.level,
            given: &given,
            zoom_tables: &memory.zoom_tables,
        };
        self.sequence
            .products
            .run(inputs, &mut memory.rings, products.into_iter());
        Ok(())
    }
}

impl WorkingMemory {
    /// Runs a feed's phase and its consumer, and brings `given` up to date.
    fn run_feed(&mut self, feed: &Feed, given: &mut Given, helpers: &mut Helpers) -> Result<()> {
        let plan = &given.job.plan;
        let consumer_input = feed.consumer.map(|consumer| plan.nodes[consumer].inputs[0]);
        let mut frames = Vec::new();
        for &id in feed.kept.iter().chain(&consumer_input) {
            frames.push(self.whole_planes.try_take(plan.nodes[id].size)?);
        }
        let inputs = Inputs {
            level: self.level,
            given,
            zoom_tables: &self.zoom_tables,
        };
        feed.phase
            .run(inputs, &mut self.rings, destinations(&mut frames, plan));

        if let Some(consumer) = feed.consumer {
            let input = frames.pop().expect("the consumer's input comes last");
            let result = if let Op::Scene { look, to_rgb } = &plan.nodes[consumer].op {
                let mut cells = self.whole_planes.try_take(plan.nodes[consumer].size)?;
                (helpers.observe)(*look, &input, to_rgb, &mut cells);
                cells
            } else {
                (helpers.run_kernel)(consumer, Arc::new(input))?
            };
            given.made.push((consumer, result));
        }
        given.made.extend(feed.kept.iter().copied().zip(frames));
        given.made.retain(|(id, _)| !feed.expired.contains(id));
        Ok(())
    }
}
