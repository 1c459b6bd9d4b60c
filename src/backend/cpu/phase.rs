//! A pass of the threads over a frame. It makes the products, or the input of a node that needs it whole.

use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;

use super::schedule;
use super::worker::{Target, Worker};
use crate::frame::{Frame, PlaneShape};
use crate::plan::{NodeId, Op, Plan};

/// The planes that exist whole while a phase runs.
pub struct Given<'a> {
    pub plan: &'a Plan,
    pub input: &'a Frame,
    pub made: Vec<(NodeId, Frame)>,
}

impl Given<'_> {
    pub fn plane(&self, id: NodeId) -> Option<(PlaneShape, &[u8])> {
        match &self.plan.nodes[id].op {
            Op::Input(plane) => Some(self.input.plane(*plane)),
            Op::Constant(frame, plane) => Some(frame.0.plane(*plane)),
            _ => self.made.iter().find(|made| made.0 == id).map(|made| made.1.plane(0)),
        }
    }
}

pub struct Phase {
    /// The node of each plane that it writes.
    planes: Vec<NodeId>,
    workers: Vec<Worker>,
}

impl Phase {
    pub fn new(plan: &Plan, planes: Vec<NodeId>, threads: usize) -> Self {
        let wanted = |id: &NodeId| plan.nodes[*id].is_row_wise() && planes.contains(id);
        let computed: Vec<NodeId> = (0..plan.nodes.len()).filter(wanted).collect();
        let shares = schedule::shares(plan, &computed, threads);
        Self { workers: shares.into_iter().map(|share| Worker::new(plan, share, &planes)).collect(), planes }
    }

    pub fn for_products(plan: &Plan, threads: usize) -> Self {
        Self::new(plan, plan.products.iter().flat_map(|product| product.planes.clone()).collect(), threads)
    }

    /// Writes the planes of `frames`. A frame that this plan filled before still has its flat ones.
    pub fn run(&mut self, level: Level, given: &Given, frames: &mut [Frame]) {
        let (plan, mut nodes) = (given.plan, self.planes.iter());
        let mut targets: Vec<Vec<Target>> = self.workers.iter().map(|_| Vec::new()).collect();
        for frame in frames.iter_mut() {
            let is_filled = frame.stamp() == Some(plan.id);
            for ((shape, mut rest), &node) in frame.planes_mut().zip(&mut nodes) {
                let length = shape.stride_bytes * shape.rows;
                match (&plan.nodes[node].op, given.plane(node)) {
                    (_, Some((_, bytes))) => rest[..length].copy_from_slice(&bytes[..length]),
                    (Op::Flat(value), _) if !is_filled => rest[..length].fill(*value),
                    _ => {}
                }
                for (worker, targets) in self.workers.iter().zip(&mut targets) {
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
        let work = |(worker, mut targets): (&mut Worker, Vec<Target>)| worker.run(level, given, &mut targets);
        if self.workers.len() == 1 {
            self.workers.iter_mut().zip(targets).for_each(work);
        } else {
            self.workers.par_iter_mut().zip(targets).for_each(work);
        }
        frames.iter_mut().for_each(|frame| frame.set_stamp(plan.id));
    }
}

/// Runs a user's kernel, a node of the plan, on its input.
pub type RunKernel<'a> = &'a mut (dyn FnMut(NodeId, Arc<Frame>) -> crate::error::Result<Frame> + Send);
