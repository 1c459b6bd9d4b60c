//! A plan that is ready to run: its phases, and the memory that they work in.

use std::sync::Arc;

use fearless_simd::Level;

use super::compute::Inputs;
use super::sequence::{Feed, Sequence};
use super::zoom_tables::ZoomTables;
use crate::backend::job::{Destination, Given, Observe, destinations};
use crate::error::Result;
use crate::frame::{Block, Frame, PlanePools, try_heap_block};
use crate::plan::{NodeId, Op, Plan, Values};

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
    /// The frame's, with the scene's answers so far.
    values: Values,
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
            values: Values::default(),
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
        memory.values.0.clone_from(&given.job.values.0);
        memory.zoom_tables.update(&memory.values);
        for feed in &self.sequence.feeds {
            memory.run_feed(feed, &mut given, &mut helpers)?;
        }
        let inputs = Inputs {
            level: memory.level,
            given: &given,
            values: &memory.values,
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
        let mut frames = Vec::new();
        for &id in feed.kept.iter().chain(&feed.kernel_input) {
            frames.push(self.whole_planes.try_take(plan.nodes[id].frame_size())?);
        }
        let inputs = Inputs {
            level: self.level,
            given,
            values: &self.values,
            zoom_tables: &self.zoom_tables,
        };
        feed.phase
            .run(inputs, &mut self.rings, destinations(&mut frames, plan));

        let kernel_input = feed.kernel_input.and_then(|_| frames.pop());
        given.made.extend(feed.kept.iter().copied().zip(frames));
        if let Some(consumer) = feed.consumer {
            let result = match kernel_input {
                Some(input) => (helpers.run_kernel)(consumer, Arc::new(input))?,
                None => self.look(consumer, given, helpers)?,
            };
            given.made.push((consumer, result));
        }
        given.made.retain(|(id, _)| !feed.expired.contains(id));
        Ok(())
    }

    /// Has the scene look at the inputs of node `id`, which all exist whole, and gives the cells.
    fn look(&mut self, id: NodeId, given: &Given, helpers: &mut Helpers) -> Result<Frame> {
        let node = &given.job.plan.nodes[id];
        let Op::Scene { look } = node.op else {
            unreachable!("only kernels and the scene need their input whole")
        };
        let planes: Vec<_> = node
            .inputs
            .iter()
            .filter_map(|&input| given.plane(input))
            .collect();
        let mut cells = self.whole_planes.try_take(node.size)?;
        (helpers.observe)(look, &planes, &mut cells, &mut self.values)?;
        self.zoom_tables.update(&self.values);
        Ok(cells)
    }
}
