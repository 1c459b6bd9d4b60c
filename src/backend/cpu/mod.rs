//! The CPU back end: SIMD chosen at run time, and bands of rows across threads.

mod convolve;
mod pixels;
mod resample;
mod simd;
mod transpose;
mod view;

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};
use crate::frame::{Block, Frame, SLACK_BYTES, heap_block};
use crate::plan::{Axis, Node, Op, Plan};
pub use simd::{InstructionSet, instruction_sets};
use view::{Band, View};

/// Less work than this, in bytes of result, does not pay for waking another thread.
const BYTES_PER_THREAD: usize = 400_000;

/// Where a node's samples are while a plan runs.
enum Home<'a> {
    Input(&'a [u8]),
    Writable(&'a mut [u8]),
}

/// Runs plans on the processor.
pub struct Cpu {
    set: InstructionSet,
    threads: Arc<ThreadPool>,
    /// The plan that `scratch` was sized for.
    plan_id: Option<u64>,
    /// Memory for each node that is neither an input nor part of a product.
    scratch: Vec<Option<Block>>,
}

impl Cpu {
    pub fn new(set: InstructionSet, threads: usize) -> Result<Self> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("filter-{index}"))
            .build()
            .map_err(|error| Error::new(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { set, threads: Arc::new(threads), plan_id: None, scratch: Vec::new() })
    }

    pub fn describe(&self) -> String {
        let threads = self.threads.current_num_threads();
        format!("{}, {threads} thread{}", self.set.name, if threads == 1 { "" } else { "s" })
    }

    /// Code that runs inside this pool is one of its threads, so `run` costs it no hand-over.
    pub fn threads(&self) -> Arc<ThreadPool> {
        self.threads.clone()
    }

    fn prepare(&mut self, plan: &Plan) {
        let scratch = |(id, node): (usize, &Node)| match node.op {
            Op::Flat(value) => {
                let mut row = heap_block(node.size.width + SLACK_BYTES);
                row.fill(value);
                Some(row)
            }
            _ if !node.is_computed() || plan.destinations(id).next().is_some() => None,
            _ => Some(heap_block(stride_bytes(node) * node.size.height + SLACK_BYTES)),
        };
        self.scratch.clear();
        self.scratch.extend(plan.nodes.iter().enumerate().map(scratch));
        self.plan_id = Some(plan.id);
    }

    /// Fills one frame for each of the plan's products.
    pub fn run(&mut self, plan: &Plan, input: &Frame, products: &mut [Frame]) {
        if self.plan_id != Some(plan.id) {
            self.prepare(plan);
        }
        for (index, frame) in products.iter_mut().enumerate() {
            plan.copy_and_fill(index, frame.stamp(), input, frame);
        }
        let mut planes: Vec<Vec<&mut [u8]>> =
            products.iter_mut().map(|frame| frame.planes_mut().map(|(_, bytes)| bytes).collect()).collect();
        let (level, scratch) = (self.set.level, &mut self.scratch);
        self.threads.install(|| {
            let mut homes: Vec<Home> = Vec::with_capacity(plan.nodes.len());
            for ((id, node), scratch) in plan.nodes.iter().enumerate().zip(scratch) {
                let mut destinations =
                    plan.destinations(id).map(|(product, plane)| std::mem::take(&mut planes[product][plane]));
                let mut home = match (&node.op, scratch) {
                    (Op::Input(plane), _) => Home::Input(input.plane(*plane).1),
                    (_, Some(block)) => Home::Writable(block),
                    (_, None) => {
                        Home::Writable(destinations.next().expect("it has no scratch, so a product"))
                    }
                };
                if let (true, Home::Writable(bytes)) = (node.is_computed(), &mut home) {
                    let view = |&input: &usize| view(&plan.nodes[input], &homes[input]);
                    compute(level, node, &node.inputs.iter().map(view).collect::<Vec<_>>(), bytes);
                    destinations.for_each(|twin| twin.copy_from_slice(bytes));
                }
                homes.push(home);
            }
        });
        products.iter_mut().for_each(|frame| frame.set_stamp(plan.id));
    }
}

/// Byte planes have a frame's stride. Wide ones start each row on a cache line.
fn stride_bytes(node: &Node) -> usize {
    match node.depth.bytes() {
        1 => node.size.width.next_multiple_of(4),
        bytes => (node.size.width * bytes).next_multiple_of(64),
    }
}

fn view<'a>(node: &Node, home: &'a Home) -> View<'a> {
    let bytes: &[u8] = match home {
        Home::Input(bytes) => bytes,
        Home::Writable(bytes) => bytes,
    };
    // Every row of a flat plane is the same row.
    let stride_bytes = if matches!(node.op, Op::Flat(_)) { 0 } else { stride_bytes(node) };
    View::new(bytes, stride_bytes, node.size, node.depth)
}

/// Computes a whole node, in as many bands as its size pays for.
fn compute(level: Level, node: &Node, sources: &[View], bytes: &mut [u8]) {
    let (stride_bytes, height) = (stride_bytes(node), node.size.height);
    let work = sources.iter().map(View::len_bytes).fold(stride_bytes * height, usize::max);
    let bands = (work / BYTES_PER_THREAD).clamp(1, rayon::current_num_threads());
    let multiple = if matches!(node.op, Op::Resample(Axis::X, _)) { 32 } else { convolve::ROWS };
    let rows = height.div_ceil(bands).next_multiple_of(multiple);
    bytes[..stride_bytes * height].par_chunks_mut(stride_bytes * rows).enumerate().for_each(
        |(index, bytes)| {
            let band =
                Band { bytes, stride_bytes, top: index * rows, width: node.size.width, depth: node.depth };
            match &node.op {
                Op::Input(_) | Op::Flat(_) => {}
                Op::Convolve(taps) => convolve::run(level, taps, sources[0], band),
                Op::Resample(axis, table) => resample::run(level, *axis, table, sources[0], band),
                Op::Remap(remap) if remap.transpose => {
                    dispatch!(level, s => transpose::rotate(s, *remap, sources[0], band))
                }
                Op::Remap(remap) => dispatch!(level, s => pixels::remap(s, *remap, sources[0], band)),
                Op::Extract { step, offset } => {
                    dispatch!(level, s => pixels::extract(s, *step, *offset, sources[0], band))
                }
                Op::Pad { corner, fill } => pixels::pad(*corner, *fill, sources[0], band),
                Op::Interleave => dispatch!(level, s => pixels::interleave(s, sources, band)),
                Op::Mix(mix) => dispatch!(level, s => pixels::mix(s, *mix, sources, band)),
            }
        },
    );
}
