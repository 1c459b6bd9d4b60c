//! One thread's share of a frame, with the rings that it works in.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::rings::{OtherRings, Rings};
use super::schedule::Share;
use super::view::{Band, Rows, View};
use super::zoom_tables::ZoomTables;
use super::{convolve, matte, pixels, resample, transpose};
use crate::backend::job::Given;
use crate::plan::{Node, NodeId, Op, Plan};

/// What the ops of one frame read, beside one another's rows.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The instruction set.
    pub level: Level,
    pub given: &'a Given<'a>,
    pub zoom_tables: &'a ZoomTables,
}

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
        let planes: Vec<_> = (0..plan.nodes.len()).map(|id| given.plane(id)).collect();
        self.rings.fill_flats(memory);
        for (id, range) in &self.share.steps {
            let node = &plan.nodes[*id];
            let ring = self.rings.get(*id);
            let (own, others) =
                OtherRings::split(memory, ring.map_or(0..0, |ring| ring.place.clone()));
            let view = |source: NodeId| {
                let Node { size, depth, .. } = &plan.nodes[source];
                match (planes[source], self.rings.get(source)) {
                    (Some(plane), _) => View::whole(plane),
                    (_, Some(ring)) => View::new(others.bytes(ring), ring.rows, *size, *depth),
                    (_, None) => unreachable!("a node that is read has a ring"),
                }
            };
            let sources = [0, 1, 2, 3].map(|i| view(node.inputs[i.min(node.inputs.len() - 1)]));
            let sources = &sources[..node.inputs.len()];
            let mut targets = targets.iter_mut().filter(|target| target.node == *id);
            let Some(ring) = ring else {
                let target = targets.next().expect("a node with no ring has a product");
                let rows = target.rows();
                compute(
                    inputs,
                    node,
                    sources,
                    Band::new(target.bytes, rows, range.clone(), node),
                );
                continue;
            };
            compute(
                inputs,
                node,
                sources,
                Band::new(own, ring.rows, range.clone(), node),
            );
            for target in targets {
                for y in range.start.max(target.rows.start)..range.end.min(target.rows.end) {
                    let at = target.rows().offset(y);
                    target.bytes[at..][..node.size.width]
                        .copy_from_slice(&own[ring.rows.offset(y)..][..node.size.width]);
                }
            }
        }
    }
}

fn compute(inputs: Inputs, node: &Node, sources: &[View], band: Band) {
    let level = inputs.level;
    match &node.op {
        Op::Input(_)
        | Op::Constant(..)
        | Op::Stored(_)
        | Op::Flat(_)
        | Op::Kernel { .. }
        | Op::Scene { .. } => {
            unreachable!("these are not computed by rows")
        }
        Op::Convolve(taps) => convolve::run(level, taps, sources[0], band),
        Op::Resample(axis, table) => resample::run(level, *axis, table, sources[0], band),
        Op::Zoom(axis, slot) => resample::run(
            level,
            *axis,
            inputs.zoom_tables.get(*slot),
            sources[0],
            band,
        ),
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
        Op::Blend { rows_apart } => {
            dispatch!(level, s => matte::blend(s, *rows_apart, sources, band))
        }
        Op::Interleave => dispatch!(level, s => pixels::interleave(s, sources, band)),
        Op::FrameMix(slot) => {
            let mix = inputs.given.job.values.mix(*slot);
            dispatch!(level, s => pixels::mix(s, mix, sources, band))
        }
        Op::Mix(mix) => dispatch!(level, s => pixels::mix(s, *mix, sources, band)),
    }
}
