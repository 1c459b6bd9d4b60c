//! The CPU back end: SIMD chosen at run time, and a strip of the frame for each thread.

mod compute;
mod converter;
mod convolve;
mod cuts;
mod denoise;
mod matte;
mod phase;
mod pixels;
mod prepared;
mod refine;
mod resample;
mod rings;
mod schedule;
mod sequence;
mod simd;
mod small_blur;
mod tone;
mod transpose;
mod view;
mod worker;
mod workspace;
mod zoom_tables;

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::job::{Destination, Given};
use crate::error::{Error, Result};
use crate::frame::try_heap_block;
use crate::plan::Plan;
pub use converter::{Converter, convert};
pub use prepared::Helpers;
use prepared::Prepared;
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
        Self::with_pool(set, threads, ThreadPoolBuilder::new())
    }

    /// The calling thread is one of the threads, so a frame costs it no hand-over. It belongs to this back end for
    /// the rest of its life, and must not belong to another.
    pub fn with_this_thread(set: InstructionSet, threads: usize) -> Result<Self> {
        Self::with_pool(set, threads, ThreadPoolBuilder::new().use_current_thread())
    }

    fn with_pool(set: InstructionSet, threads: usize, pool: ThreadPoolBuilder) -> Result<Self> {
        let threads = pool
            .num_threads(threads)
            .thread_name(|index| format!("filter-{index}"))
            .build()
            .map_err(|error| {
                Error::new(format!("cannot start {threads} threads: {error}")).remedy(
"the system is out of memory or of threads: lower --threads, or raise the limits (ulimit -v, -u)")
            })?;
        Ok(Self {
            set,
            threads: Arc::new(threads),
            prepared: None,
        })
    }

    pub fn describe(&self) -> String {
        let threads = self.threads.current_num_threads();
        format!(
            "{}, {threads} thread{}",
            self.set.name,
            if threads == 1 { "" } else { "s" }
        )
    }

    /// Code that runs inside this pool is one of its threads, so `run` costs it no hand-over.
    pub fn threads(&self) -> Arc<ThreadPool> {
        self.threads.clone()
    }

    /// Writes every plane of the plan's products, in their order.
    pub fn run(
        &mut self,
        given: Given,
        products: Vec<Destination>,
        helpers: Helpers,
    ) -> Result<()> {
        let plan = &given.job.plan;
        // The old plan's memory goes back before the new one's is asked for.
        let mut prepared = match self
            .prepared
            .take()
            .filter(|prepared| prepared.plan_id == plan.id)
        {
            Some(prepared) => prepared,
            None => Prepared::new(plan, self.set.level, self.threads.current_num_threads())?,
        };

        // After a failure the memory goes back too, since the failure may be that there is none left.
        self.threads
            .install(|| prepared.run(given, products, helpers))?;
        self.prepared = Some(prepared);
        Ok(())
    }
}

/// Fails if the system would not now give the memory that `plan` needs on so many threads. None is kept.
pub fn check_memory(plan: &Plan, threads: usize) -> Result<()> {
    let sequence = Sequence::new(plan, threads);
    let ring_bytes: usize = sequence.ring_bytes().iter().sum();
    let product_bytes: usize = plan
        .products
        .iter()
        .map(|product| product.layout.frame_bytes())
        .sum();
    let total_bytes =
        ring_bytes + sequence.whole_plane_bytes(plan) + FRAMES_PER_PRODUCT * product_bytes;
    try_heap_block(total_bytes).map(drop)
}
