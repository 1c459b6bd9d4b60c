//! The CPU back end: SIMD chosen at run time, and a strip of the frame for each thread.

mod convolve;
mod matte;
mod phase;
mod pixels;
mod resample;
mod schedule;
mod simd;
mod transpose;
mod view;
mod worker;

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Memory, Pool};
use crate::plan::{Graph, NodeId, Op, Picture, Plan};
use phase::{Given, Phase, RunKernel};
pub use simd::{InstructionSet, instruction_sets};

/// Runs plans on the processor.
pub struct Cpu {
    set: InstructionSet,
    threads: Arc<ThreadPool>,
    prepared: Option<Prepared>,
}

/// A plan's phases.
struct Prepared {
    plan_id: u64,
    /// For each node that needs its input whole, the phase that makes that input, and frames for it.
    feeds: Vec<(NodeId, Phase, Pool)>,
    products: Phase,
}

impl Prepared {
    fn new(plan: &Plan, threads: usize) -> Self {
        let feed = |id: NodeId| {
            (id, Phase::new(plan, plan.nodes[id].inputs.clone(), threads), Pool::new(&Memory::default()))
        };
        let feeds = (0..plan.nodes.len()).filter(|&id| plan.nodes[id].is_whole()).map(feed).collect();
        Self { plan_id: plan.id, feeds, products: Phase::for_products(plan, threads) }
    }
}

impl Cpu {
    pub fn new(set: InstructionSet, threads: usize) -> Result<Self> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("filter-{index}"))
            .build()
            .map_err(|error| Error::new(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { set, threads: Arc::new(threads), prepared: None })
    }

    pub fn describe(&self) -> String {
        let threads = self.threads.current_num_threads();
        format!("{}, {threads} thread{}", self.set.name, if threads == 1 { "" } else { "s" })
    }

    /// Code that runs inside this pool is one of its threads, so `run` costs it no hand-over.
    pub fn threads(&self) -> Arc<ThreadPool> {
        self.threads.clone()
    }

    /// Fills one frame for each of the plan's products.
    pub fn run(
        &mut self,
        plan: &Plan,
        input: &Frame,
        products: &mut [Frame],
        run_kernel: RunKernel,
    ) -> Result<()> {
        let (level, threads) = (self.set.level, self.threads.current_num_threads());
        self.prepared.take_if(|prepared| prepared.plan_id != plan.id);
        let prepared = self.prepared.get_or_insert_with(|| Prepared::new(plan, threads));
        self.threads.install(|| {
            let mut given = Given { plan, input, made: Vec::new() };
            for (id, phase, pool) in &mut prepared.feeds {
                let node = &plan.nodes[*id];
                let mut fed = pool.take(Layout::plane(plan.nodes[node.inputs[0]].size));
                phase.run(level, &given, std::slice::from_mut(&mut fed));
                let made = if let Op::Segment { segmenter, to_rgb } = &node.op {
                    let mut cells = pool.take(fed.layout());
                    segmenter.0.segment(&fed, to_rgb, &mut cells);
                    cells
                } else {
                    run_kernel(*id, Arc::new(fed))?
                };
                given.made.push((*id, made));
            }
            prepared.products.run(level, &given, products);
            Ok(())
        })
    }
}

/// One frame through a plan made for it alone, on the calling thread. `lower` builds the picture, and
/// `fit` chooses the result's layout from the picture's.
pub fn convert(
    input: &Frame,
    lower: impl FnOnce(&mut Graph) -> Result<Picture>,
    fit: impl FnOnce(Layout) -> Layout,
) -> Result<Frame> {
    let mut graph = Graph::new(input.layout());
    let picture = lower(&mut graph)?;
    let product = graph.deliver(&picture, fit(picture.layout));
    let (mut frames, plan) = ([Frame::new(product.layout)], graph.finish(&[product]));
    if plan.products.is_empty() {
        frames[0].planes_mut().zip(input.planes()).for_each(|((_, to), (_, from))| to.copy_from_slice(from));
    } else {
        let given = Given { plan: &plan, input, made: Vec::new() };
        Phase::for_products(&plan, 1).run(instruction_sets()[0].level, &given, &mut frames);
    }
    let [frame] = frames;
    Ok(frame)
}
