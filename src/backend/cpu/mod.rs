//! The CPU back end: SIMD chosen at run time, and a strip of the frame for each thread.

mod convolve;
mod pixels;
mod resample;
mod schedule;
mod simd;
mod transpose;
mod view;
mod worker;

use std::sync::Arc;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};
use crate::frame::{Frame, Layout};
use crate::plan::{Graph, Picture, Plan};
pub use simd::{InstructionSet, instruction_sets};
use worker::{Target, Worker};

/// Runs plans on the processor.
pub struct Cpu {
    set: InstructionSet,
    threads: Arc<ThreadPool>,
    /// The plan that `workers` were made for.
    plan_id: Option<u64>,
    workers: Vec<Worker>,
}

impl Cpu {
    pub fn new(set: InstructionSet, threads: usize) -> Result<Self> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("filter-{index}"))
            .build()
            .map_err(|error| Error::new(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { set, threads: Arc::new(threads), plan_id: None, workers: Vec::new() })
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
    pub fn run(&mut self, plan: &Plan, input: &Frame, products: &mut [Frame]) {
        if self.plan_id.replace(plan.id) != Some(plan.id) {
            self.workers = workers(plan, self.threads.current_num_threads());
        }
        let targets = targets(&self.workers, plan, input, products);
        let (level, workers) = (self.set.level, &mut self.workers);
        let work =
            |(worker, mut targets): (&mut Worker, Vec<Target>)| worker.run(level, plan, input, &mut targets);
        self.threads.install(|| workers.par_iter_mut().zip(targets).for_each(work));
        products.iter_mut().for_each(|frame| frame.set_stamp(plan.id));
    }
}

fn workers(plan: &Plan, threads: usize) -> Vec<Worker> {
    schedule::shares(plan, threads).into_iter().map(|share| Worker::new(plan, share)).collect()
}

/// Writes the planes that need no arithmetic, and shares the rows of the others among the workers.
fn targets<'a>(
    workers: &[Worker],
    plan: &Plan,
    input: &Frame,
    products: &'a mut [Frame],
) -> Vec<Vec<Target<'a>>> {
    let mut targets: Vec<Vec<Target>> = workers.iter().map(|_| Vec::new()).collect();
    for (index, frame) in products.iter_mut().enumerate() {
        plan.copy_and_fill(index, frame.stamp(), input, frame);
        for (&node, (shape, mut rest)) in plan.products[index].planes.iter().zip(frame.planes_mut()) {
            for (worker, targets) in workers.iter().zip(&mut targets) {
                if let Some((_, rows)) = worker.share.strip.iter().find(|(id, _)| *id == node) {
                    let bytes = rest
                        .split_off_mut(..shape.stride_bytes * rows.len())
                        .expect("the strips add up to the plane");
                    targets.push(Target {
                        node,
                        rows: rows.clone(),
                        stride_bytes: shape.stride_bytes,
                        bytes,
                    });
                }
            }
        }
    }
    targets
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
        let mut workers = workers(&plan, 1);
        let mut targets = targets(&workers, &plan, input, &mut frames);
        workers[0].run(instruction_sets()[0].level, &plan, input, &mut targets[0]);
    }
    let [frame] = frames;
    Ok(frame)
}
