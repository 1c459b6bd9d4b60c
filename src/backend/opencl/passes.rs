//! Resampling tables as the kernels take them, and which two passes can share a launch.

use super::geometry::{SHARED_ROWS, SHARED_TEXELS, TEXEL_SAMPLES};
use crate::plan::{Axis, NodeId, Op, Plan};

/// The most rows that one work-group makes.
const MAX_TILE_ROWS: usize = 16;

/// The kernels take taps, and results, this many at a time.
const QUAD: usize = 4;

/// A resampling node's table, padded with zeros to fours of results and of taps.
pub struct Pass {
    pub axis: Axis,
    pub source: NodeId,
    /// For each result, the source position of its first tap.
    pub first: Vec<i32>,
    pub taps: Vec<i16>,
    /// Fours of taps for each result.
    pub quads: usize,
    pub shift: u32,
    /// The largest sample of the result.
    pub max: i32,
}

impl Pass {
    /// `None` if the node does not resample.
    pub fn of(plan: &Plan, id: NodeId) -> Option<Self> {
        let node = &plan.nodes[id];
        let Op::Resample(axis, table) = &node.op else {
            return None;
        };
        let source = node.inputs[0];
        // Along a row the taps of a result start on a texel.
        let table = table.aligned(if *axis == Axis::X { TEXEL_SAMPLES } else { 1 });
        let result_count = table.results().next_multiple_of(QUAD);
        let tap_count = table.count.next_multiple_of(QUAD);

        let mut first = table.first.clone();
        first.resize(result_count, table.first[table.results() - 1]);
        let mut taps = vec![0; result_count * tap_count];
        for (padded, row) in taps
            .chunks_mut(tap_count)
            .zip(table.taps.chunks(table.count))
        {
            padded[..row.len()].copy_from_slice(row);
        }
        Some(Self {
            axis: *axis,
            source,
            first,
            taps,
            quads: tap_count / QUAD,
            shift: table.shift(plan.nodes[source].depth, node.depth),
            max: node.depth.max(),
        })
    }

    /// The most texels, or rows, that a work-group can make from local memory, if this pass comes second.
    pub fn tile(&self) -> Option<usize> {
        let max_tile = match self.axis {
            Axis::X => SHARED_TEXELS,
            Axis::Y => MAX_TILE_ROWS,
        };
        // If a tile fits, so do all smaller ones. So the number of those that fit is the largest of them.
        let tiles: Vec<usize> = (1..=max_tile).collect();
        let largest = tiles.partition_point(|&tile| self.fits_local_memory(tile));
        (largest > 0).then_some(largest)
    }

    /// Whether local memory holds all that a tile of so many texels, or rows, reads, wherever the tile lies.
    fn fits_local_memory(&self, tile: usize) -> bool {
        let results = match self.axis {
            Axis::X => tile * TEXEL_SAMPLES,
            Axis::Y => tile,
        };
        let room = match self.axis {
            Axis::X => SHARED_TEXELS * TEXEL_SAMPLES,
            Axis::Y => SHARED_ROWS,
        };
        self.first
            .windows(results.min(self.first.len()))
            .all(|firsts| {
                let spread = (firsts[firsts.len() - 1] - firsts[0]) as usize;
                spread + QUAD * self.quads <= room
            })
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
        let crosses_axis = matches!(first.op, Op::Resample(axis, _) if axis != second.axis);
        if !crosses_axis {
            continue;
        }
        let has_absorbed_another = absorbed[first.inputs[0]];
        let uses = plan.readers(second.source).count() + plan.destinations(second.source).count();
        absorbed[second.source] = !has_absorbed_another && uses == 1 && second.tile().is_some();
    }
    absorbed
}
