//! Resampling tables as the kernels take them, and which two passes can share a launch.

use super::geometry::{SHARED_ROWS, SHARED_TEXELS, TEXEL_SAMPLES};
use crate::plan::{Axis, NodeId, Op, Plan};

const MAX_TILE_ROWS: usize = 16;

/// A resampling node's table, padded with zeros to fours of results and of taps.
pub struct Pass {
    pub axis: Axis,
    pub source: NodeId,
    pub first: Vec<i32>,
    pub taps: Vec<i16>,
    /// Fours of taps for each result.
    pub quads: usize,
    pub shift: u32,
    pub max: i32,
}

impl Pass {
    pub fn of(plan: &Plan, id: NodeId) -> Option<Self> {
        let node = &plan.nodes[id];
        let Op::Resample(axis, table) = &node.op else {
            return None;
        };
        let table = table.aligned(if *axis == Axis::X { 4 } else { 1 });
        let (results, count) = (
            table.results().next_multiple_of(4),
            table.count.next_multiple_of(4),
        );
        let (mut first, mut taps) = (table.first.clone(), vec![0; results * count]);
        first.resize(results, table.first[table.results() - 1]);
        for (padded, row) in taps.chunks_mut(count).zip(table.taps.chunks(table.count)) {
            padded[..row.len()].copy_from_slice(row);
        }
        let (source, max) = (node.inputs[0], node.depth.max());
        Some(Self {
            axis: *axis,
            source,
            first,
            taps,
            quads: count / 4,
            shift: table.shift(plan.nodes[source].depth, node.depth),
            max,
        })
    }

    /// The most texels, or rows, that a work-group can make from local memory, if this pass comes second.
    pub fn tile(&self) -> Option<usize> {
        let (unit, most, room) = match self.axis {
            Axis::X => (TEXEL_SAMPLES, SHARED_TEXELS, TEXEL_SAMPLES * SHARED_TEXELS),
            Axis::Y => (1, MAX_TILE_ROWS, SHARED_ROWS),
        };
        let fits = |tile: &usize| {
            let run = (tile * unit).min(self.first.len());
            self.first
                .windows(run)
                .all(|run| (run[run.len() - 1] - run[0]) as usize + 4 * self.quads <= room)
        };
        let tiles: Vec<usize> = (1..=most).collect();
        Some(tiles.partition_point(fits)).filter(|&tile| tile > 0)
    }
}

/// For each node, whether it is computed inside the launch of the one pass that reads it.
pub fn absorbed(plan: &Plan) -> Vec<bool> {
    let mut absorbed = vec![false; plan.nodes.len()];
    for id in 0..plan.nodes.len() {
        let Some(second) = Pass::of(plan, id) else {
            continue;
        };
        let first = &plan.nodes[second.source];
        let readers = plan.readers(second.source).count();
        absorbed[second.source] = matches!(first.op, Op::Resample(axis, _) if axis != second.axis)
            && !absorbed[first.inputs[0]]
            && readers + plan.destinations(second.source).count() == 1
            && second.tile().is_some();
    }
    absorbed
}
