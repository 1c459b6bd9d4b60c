//! A plan that is ready to run: its phases, and the memory that they work in.

use std::sync::Arc;

use fearless_simd::Level;

use super::given::Given;
use super::sequence::{Feed, Sequence};
use crate::error::Result;
use crate::frame::{Block, Frame, PlanePools, try_heap_block};
use crate::plan::{NodeId, Op, Plan};

/// Runs a user's kernel, a node of the plan, on its input.
pub type RunKernel<'a> = &'a mut (dyn FnMut(NodeId, Arc<Frame>) -> Result<Frame> + Send);

pub struct Prepared {
    pub plan_id: u64,
    sequence: Sequence,
    memory: WorkingMemory,
}

struct WorkingMemory {
    /// A block for each thread.
    rings: Vec<Block>,
    whole_planes: PlanePools,
}

impl Prepared {
    /// Fails if there is no memory for the rings.
    pub fn new(plan: &Plan, threads: usize) -> Result<Self> {
        let sequence = Sequence::new(plan, threads);
        let rings = sequence.ring_bytes().into_iter().map(try_heap_block).collect::<Result<_>>()?;
        let memory = WorkingMemory { rings, whole_planes: PlanePools::default() };
        Ok(Self { plan_id: plan.id, sequence, memory })
    }

    /// Fills one frame for each of the plan's products.
    pub fn run(
        &mut self,
        level: Level,
        plan: &Plan,
        input: &Frame,
        products: &mut [Frame],
        run_kernel: RunKernel,
    ) -> Result<()> {
        let mut given = Given { plan, input, made: Vec::new() };
        for feed in &self.sequence.feeds {
            run_feed(level, feed, &mut given, &mut self.memory, run_kernel)?;
        }
        self.sequence.products.run(level, &given, &mut self.memory.rings, products);
        for product in products {
            product.set_stamp(plan.id);
        }
        Ok(())
    }
}

/// Runs a feed's phase and its consumer, and brings `given` up to date.
fn run_feed(
    level: Level,
    feed: &Feed,
    given: &mut Given,
    memory: &mut WorkingMemory,
    run_kernel: RunKernel,
) -> Result<()> {
    let plan = given.plan;
    let consumer = &plan.nodes[feed.consumer];
    let mut frames = Vec::new();
    for &id in feed.kept.iter().chain(&consumer.inputs) {
        frames.push(memory.whole_planes.try_take(plan.nodes[id].size)?);
    }
    feed.phase.run(level, given, &mut memory.rings, &mut frames);

    let input = frames.pop().expect("the consumer's input comes last");
    let result = if let Op::Segment { segmenter, to_rgb } = &consumer.op {
        let mut cells = memory.whole_planes.try_take(consumer.size)?;
        segmenter.0.segment(&input, to_rgb, &mut cells);
        cells
    } else {
        run_kernel(feed.consumer, Arc::new(input))?
    };
    given.made.extend(feed.kept.iter().copied().zip(frames));
    given.made.push((feed.consumer, result));
    given.made.retain(|(id, _)| !feed.expired.contains(id));
    Ok(())
}
