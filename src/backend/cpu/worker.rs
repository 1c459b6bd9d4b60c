//! One thread's share of a frame, with the rings that it works in.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::phase::Given;
use super::schedule::Share;
use super::view::{Band, Rows, View};
use super::{convolve, matte, pixels, resample, transpose};
use crate::frame::{Block, SLACK_BYTES, heap_block};
use crate::plan::{Node, NodeId, Op, Plan};

/// A worker's rows of one plane of a product.
pub struct Target<'a> {
    pub node: NodeId,
    pub rows: Range<usize>,
    pub stride_bytes: usize,
    pub bytes: &'a mut [u8],
}

impl Target<'_> {
    fn rows(&self) -> Rows {
        Rows::from_top(self.rows.start, self.stride_bytes)
    }
}

pub struct Worker {
    pub share: Share,
    /// For each node, where its ring lies in `memory`. Given planes have none, nor have nodes that are written
    /// straight to a product.
    rings: Vec<Option<(Range<usize>, Rows)>>,
    memory: Block,
}

impl Worker {
    /// `written` has the node of each plane that the phase writes.
    pub fn new(plan: &Plan, share: Share, written: &[NodeId]) -> Self {
        let mut is_read = vec![false; plan.nodes.len()];
        share
            .steps
            .iter()
            .flat_map(|(id, _)| &plan.nodes[*id].inputs)
            .for_each(|&input| is_read[input] = true);
        let mut end = 0;
        let ring = |(id, node): (NodeId, &Node)| {
            let is_given = !node.is_row_wise() && !matches!(node.op, Op::Flat(_));
            if is_given || (!is_read[id] && written.iter().filter(|&&plane| plane == id).count() <= 1) {
                return None;
            }
            // A flat plane's ring has one row. An odd number of cache lines spreads rows over the cache.
            let count = share.live_rows[id].next_power_of_two();
            let stride_bytes = ((node.size.width * node.depth.bytes()).div_ceil(64) | 1) * 64;
            let place = end..end + stride_bytes * count.min(node.size.height) + SLACK_BYTES;
            end = place.end;
            Some((place, Rows::ring(count, stride_bytes)))
        };
        let rings: Vec<_> = plan.nodes.iter().enumerate().map(ring).collect();
        let mut memory = heap_block(end.max(1));
        for (node, ring) in plan.nodes.iter().zip(&rings) {
            if let (Op::Flat(value), Some((place, _))) = (&node.op, ring) {
                memory[place.clone()].fill(*value);
            }
        }
        Self { share, rings, memory }
    }

    pub fn run(&mut self, level: Level, given: &Given, targets: &mut [Target]) {
        let plan = given.plan;
        let planes: Vec<_> = (0..plan.nodes.len()).map(|id| given.plane(id)).collect();
        for (id, range) in &self.share.steps {
            let node = &plan.nodes[*id];
            // Rings lie in the order of their nodes, so a node's sources all lie before its own.
            let start = self.rings[*id].as_ref().map_or(self.memory.len(), |(place, _)| place.start);
            let (earlier, own) = self.memory.split_at_mut(start);
            let view = |source: NodeId| {
                let Node { size, depth, .. } = &plan.nodes[source];
                match (planes[source], &self.rings[source]) {
                    (Some((shape, bytes)), _) => {
                        View::new(bytes, Rows::from_top(0, shape.stride_bytes), *size, *depth)
                    }
                    (_, Some((place, rows))) => View::new(&earlier[place.clone()], *rows, *size, *depth),
                    (_, None) => unreachable!("a node that is read has a ring"),
                }
            };
            let sources = [0, 1, 2, 3].map(|i| view(node.inputs[i.min(node.inputs.len() - 1)]));
            let sources = &sources[..node.inputs.len()];
            let mut targets = targets.iter_mut().filter(|target| target.node == *id);
            let Some((_, rows)) = self.rings[*id] else {
                let target = targets.next().expect("a node with no ring has a product");
                let rows = target.rows();
                compute(level, node, sources, Band::new(target.bytes, rows, range.clone(), node));
                continue;
            };
            compute(level, node, sources, Band::new(own, rows, range.clone(), node));
            for target in targets {
                for y in range.start.max(target.rows.start)..range.end.min(target.rows.end) {
                    let at = target.rows().offset(y);
                    target.bytes[at..][..node.size.width]
                        .copy_from_slice(&own[rows.offset(y)..][..node.size.width]);
                }
            }
        }
    }
}

fn compute(level: Level, node: &Node, sources: &[View], band: Band) {
    match &node.op {
        Op::Input(_) | Op::Constant(..) | Op::Flat(_) | Op::Kernel { .. } | Op::Segment { .. } => {
            unreachable!("these are not computed by rows")
        }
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
        Op::Refine(refine) => dispatch!(level, s => matte::refine(s, *refine, sources, band)),
        Op::Weigh => dispatch!(level, s => matte::weigh(s, sources, band)),
        Op::Normalise => dispatch!(level, s => matte::normalise(s, sources, band)),
        Op::Blend { rows_apart } => dispatch!(level, s => matte::blend(s, *rows_apart, sources, band)),
        Op::Interleave => dispatch!(level, s => pixels::interleave(s, sources, band)),
        Op::Mix(mix) => dispatch!(level, s => pixels::mix(s, *mix, sources, band)),
    }
}
