//! The CPU back end: SIMD chosen at run time, and a strip of the frame for each thread.

mod convolve;
mod given;
mod matte;
mod phase;
mod pixels;
mod prepared;
mod resample;
mod rings;
mod schedule;
mod sequence;
mod simd;
mod transpose;
mod view;
mod worker;

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, try_heap_block};
use crate::plan::{Graph, Picture, Plan};
use prepared::{Prepared, RunKernel};
use sequence::Sequence;
pub use simd::{InstructionSet, instruction_sets};

/// The frames of each product that exist at once: one being made, one in a queue and one being written.
const FRAMES_PER_PRODUCT: usize = 3;

/// Runs plans on the processor.
pub struct Cpu {
    set: InstructionSet,
    threads: Arc<ThreadPool>,
    prepared: Option<Prepared>,
}

impl Cpu {
    pub fn new(set: InstructionSet, threads: usize) -> Result<Self> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("filter-{index}"))
            .build()
            .map_err(|error| {
                Error::new(format!("cannot start {threads} threads: {error}")).remedy(
"the system is out of memory or of threads: lower --threads, or raise the limits (ulimit -v, -u)")
            })?;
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
        // The old plan's memory goes back before the new one's is asked for.
        let mut prepared = match self.prepared.take().filter(|prepared| prepared.plan_id == plan.id) {
            Some(prepared) => prepared,
            None => Prepared::new(plan, self.threads.current_num_threads())?,
        };
        let level = self.set.level;
        // After a failure the memory goes back too, since the failure may be that there is none left.
        self.threads.install(|| prepared.run(level, plan, input, products, run_kernel))?;
        self.prepared = Some(prepared);
        Ok(())
    }
}

/// Fails if the system would not now give the memory that `plan` needs on so many threads. None is kept.
pub fn check_memory(plan: &Plan, threads: usize) -> Result<()> {
    let sequence = Sequence::new(plan, threads);
    let ring_bytes: usize = sequence.ring_bytes().iter().sum();
    let product_bytes: usize = plan.products.iter().map(|product| product.layout.frame_bytes()).sum();
    let total_bytes = ring_bytes + sequence.whole_plane_bytes(plan) + FRAMES_PER_PRODUCT * product_bytes;
    try_heap_block(total_bytes).map(drop)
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
    let mut result = Frame::try_new(product.layout)?;
    let plan = graph.finish(&[product]);
    if plan.products.is_empty() {
        for ((_, to), (_, from)) in result.planes_mut().zip(input.planes()) {
            to.copy_from_slice(from);
        }
    } else {
        let level = instruction_sets()[0].level;
        let mut run_kernel = |_, _| unreachable!("a conversion has no kernel of a user's");
        Prepared::new(&plan, 1)?.run(
            level,
            &plan,
            input,
            std::slice::from_mut(&mut result),
            &mut run_kernel,
        )?;
    }
    Ok(result)
}
