//! One thread's share of a frame, with the rings that it works in.

use std::ops::Range;

use super::compute::{Inputs, compute};
use super::rings::{OtherRings, Rings};
use super::schedule::{Share, Step};
use super::view::{Band, Rows, View};
use crate::plan::{Node, NodeId, Plan};

/// The most inputs that any op has.
const MAX_INPUTS: usize = 4;

/// A worker's rows of one plane of a product.
pub struct Target<'a> {
    pub node: NodeId,
    pub rows: Range<usize>,
    pub stride_bytes: usize,
    pub bytes: &'a mut [u8],
}

impl Target<'_> {
    fn placement(&self) -> Rows {
        Rows::from_top(self.rows.start, self.stride_bytes)
    }

    /// Copies those of the `computed` rows that belong to this target out of a ring.
    fn copy_from_ring(
        &mut self,
        ring: &[u8],
        ring_rows: Rows,
        computed: &Range<usize>,
        row_bytes: usize,
    ) {
        for y in computed.start.max(self.rows.start)..computed.end.min(self.rows.end) {
            let row = &ring[ring_rows.offset(y)..][..row_bytes];
            let at = self.placement().offset(y);
            self.bytes[at..][..row_bytes].copy_from_slice(row);
        }
    }
}

pub struct Worker {
    pub share: Share,
    rings: Rings,
}

impl Worker {
    /// `written` has the node of each plane that the phase writes.
    pub fn new(plan: &Plan, share: Share, written: &[NodeId]) -> Self {
        Self {
            rings: Rings::new(plan, &share, written),
            share,
        }
    }

    pub fn ring_bytes(&self) -> usize {
        self.rings.bytes
    }

    /// `memory` has at least `ring_bytes`, and may hold anything.
    pub fn run(&self, inputs: Inputs, memory: &mut [u8], targets: &mut [Target]) {
        let given = inputs.given;
        let plan = &given.job.plan;
        let whole_views: Vec<_> = (0..plan.nodes.len())
            .map(|id| Some(View::whole(given.plane(id)?, &plan.nodes[id])))
            .collect();
        self.rings.fill_flats(memory);
        for Step { id, rows } in &self.share.steps {
            let node = &plan.nodes[*id];
            let ring = self.rings.get(*id);
            let (own, others) =
                OtherRings::split(memory, ring.map_or(0..0, |ring| ring.place.clone()));
            let view = |source: NodeId| {
                let Node { size, depth, .. } = &plan.nodes[source];
                match (whole_views[source], self.rings.get(source)) {
                    (Some(view), _) => view,
                    (_, Some(ring)) => View::new(others.bytes(ring), ring.rows, *size, *depth),
                    (_, None) => unreachable!("a node that is read has a ring"),
                }
            };
            // An array needs no allocation. Its spare places are cut off.
            let mut sources = [view(node.inputs[0]); MAX_INPUTS];
            for (source, &input) in sources.iter_mut().zip(&node.inputs).skip(1) {
                *source = view(input);
            }
            let sources = &sources[..node.inputs.len()];

            let mut targets = targets.iter_mut().filter(|target| target.node == *id);
            if let Some(ring) = ring {
                let band = Band::new(own, ring.rows, rows.clone(), node);
                compute(inputs, node, sources, band);
                for target in targets {
                    target.copy_from_ring(
                        own,
                        ring.rows,
                        rows,
                        node.size.width * node.depth.bytes(),
                    );
                }
            } else {
                let target = targets.next().expect("a node with no ring has a product");
                let placement = target.placement();
                let band = Band::new(target.bytes, placement, rows.clone(), node);
                compute(inputs, node, sources, band);
            }
        }
    }
}
