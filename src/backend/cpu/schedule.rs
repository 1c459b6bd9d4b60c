//! Turns a plan into steps of a few rows each, so that planes between ops never leave the cache.
//!
//! Each thread takes a strip of the products and pulls rows through the whole plan. It keeps only the
//! latest rows of a plane, in a ring, and meets no other thread until the frame is done.

use std::ops::Range;

use super::convolve;
use super::simd::MAX_LANES;
use crate::plan::{Axis, Node, NodeId, Op, Plan, Strip, Window};

/// Less than this, in `cost` units, does not pay for waking another thread: about 50 µs.
const COST_PER_THREAD: usize = 5_000_000;

/// What the calling thread loses while the others wake, in the same units.
const COST_OF_WAKING: usize = COST_PER_THREAD / 5;

/// The rows in a step of most ops, and so how far the products advance in one round.
const ROWS_PER_ROUND: usize = 2 * convolve::ROWS;

/// Some rows of one node, which are computed at once.
pub struct Step {
    pub id: NodeId,
    pub rows: Range<usize>,
}

/// One thread's share of a frame.
pub struct Share {
    /// Its rows of each product plane.
    pub strip: Strip,
    /// Rows to compute, each after those that it reads.
    pub steps: Vec<Step>,
    /// For each node, how many of its latest rows must be kept.
    pub live_rows: Vec<usize>,
    pub cost: usize,
}

/// The rows of a node that are computed at once.
fn rows_per_step(node: &Node) -> usize {
    match &node.op {
        Op::Resample(Axis::X, _) | Op::Zoom(Axis::X, _) => MAX_LANES,
        Op::Remap(remap) if remap.transpose => MAX_LANES,
        _ => ROWS_PER_ROUND,
    }
}

/// Roughly the vector operations in one row of a node, times the lanes.
fn cost(node: &Node) -> usize {
    let per_sample = match &node.op {
        Op::Convolve(taps) => taps.down.len() + taps.across.len(),
        Op::Resample(Axis::X, table) => 2 * table.count,
        Op::Resample(Axis::Y, table) => table.count,
        Op::Zoom(Axis::X, _) => 3 * Window::TAPS,
        Op::Zoom(Axis::Y, _) => Window::TAPS,
        Op::Mix(_) | Op::FrameMix(_) | Op::Refine(_) => 3 * node.inputs.len(),
        Op::Smooth { .. } | Op::Change => 4,
        Op::Average(_) | Op::Shrink(..) | Op::Tone { .. } => 12,
        _ => 2,
    };
    node.size.width * per_sample
}

impl Share {
    fn new(plan: &Plan, strip: Strip) -> Self {
        let mut left = plan.rows_needed(&strip);
        let mut share = Self {
            strip: strip.clone(),
            steps: Vec::new(),
            live_rows: vec![0; plan.nodes.len()],
            cost: 0,
        };
        // Planes advance together, so that those with a common source read the same rows of it.
        let rounds = strip
            .iter()
            .map(|(_, rows)| rows.len())
            .max()
            .unwrap_or(0)
            .div_ceil(ROWS_PER_ROUND);
        for round in 1..=rounds {
            for (id, rows) in strip.iter().filter(|(_, rows)| !rows.is_empty()) {
                share.pull(
                    plan,
                    *id,
                    rows.start + rows.len() * round / rounds,
                    &mut left,
                );
            }
        }
        share
    }

    /// Adds the steps that compute node `id` up to row `end`. `left` has each node's rows still to do.
    fn pull(&mut self, plan: &Plan, id: NodeId, end: usize, left: &mut [Range<usize>]) {
        let node = &plan.nodes[id];
        while node.is_row_wise() && left[id].start < end {
            let rows = left[id].start..left[id].end.min(left[id].start + rows_per_step(node));
            let read = |input: NodeId| node.rows_read(rows.clone(), plan.nodes[input].size.height);
            for &input in &node.inputs {
                self.pull(plan, input, read(input).end, left);
            }
            for &input in &node.inputs {
                if plan.nodes[input].is_row_wise() {
                    // The ring must reach from the first row that is read to the last that has been computed.
                    let span = left[input].start - read(input).start;
                    self.live_rows[input] = self.live_rows[input].max(span);
                }
            }
            self.live_rows[id] = self.live_rows[id].max(rows.len());
            self.cost += cost(node) * rows_per_step(node);
            left[id].start = rows.end;
            self.steps.push(Step { id, rows });
        }
    }
}

/// Shares for up to `threads` threads: as many as make the frame quicker.
pub fn shares(plan: &Plan, planes: &[NodeId], threads: usize) -> Vec<Share> {
    let cut = |count: usize| -> Vec<Share> {
        (0..count)
            .map(|index| Share::new(plan, plan.strip(planes, index, count)))
            .collect()
    };
    let mut best = cut(1);
    let most_threads = threads.min(best[0].cost / COST_PER_THREAD);
    let mut count = 1;
    while count < most_threads {
        count = most_threads.min(2 * count);
        let candidate = cut(count);
        // Strips repeat their neighbours' edge rows, so under a wide blur more threads stop paying.
        let saves_a_tenth = time_of(candidate.iter()) * 10 < time_of(best.iter()) * 9;
        if saves_a_tenth {
            best = candidate;
        }
    }
    best
}

/// A phase takes as long as its slowest share, and then some to wake the other threads.
pub fn time_of<'a>(shares: impl ExactSizeIterator<Item = &'a Share>) -> usize {
    let waking = if shares.len() > 1 { COST_OF_WAKING } else { 0 };
    waking + shares.map(|share| share.cost).max().unwrap_or(0)
}
