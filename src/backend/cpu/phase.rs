//! A pass of the threads over a frame. It makes the products, or the input of a node that needs it whole.

use rayon::prelude::*;

use super::compute::Inputs;
use super::schedule;
use super::worker::{Target, Worker};
use crate::backend::job::Destination;
use crate::frame::{Block, PlaneMut};
use crate::plan::{NodeId, Plan};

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
        Self {
            workers: shares
                .into_iter()
                .map(|share| Worker::new(plan, share, &planes))
                .collect(),
            planes,
        }
    }

    /// How long it takes, in the units of the schedule's costs.
    pub fn time(&self) -> usize {
        schedule::time_of(self.workers.iter().map(|worker| &worker.share))
    }

    /// What all its threads do together, in the same units.
    pub fn work(&self) -> usize {
        self.workers.iter().map(|worker| worker.share.cost).sum()
    }

    /// The memory that each of its threads needs.
    pub fn ring_bytes(&self) -> impl Iterator<Item = usize> {
        self.workers.iter().map(Worker::ring_bytes)
    }

    /// Writes a plane to each of `destinations`, with a block of `ring_memory` for each thread.
    pub fn run<'a>(
        &self,
        inputs: Inputs,
        ring_memory: &mut [Block],
        destinations: impl Iterator<Item = Destination<'a>>,
    ) {
        let mut targets: Vec<Vec<Target>> = self.workers.iter().map(|_| Vec::new()).collect();
        for (mut destination, &node) in destinations.zip(&self.planes) {
            inputs.given.copy_or_fill(node, &mut destination);
            self.share_out(node, destination.plane, &mut targets);
        }
        let ring_memory = &mut ring_memory[..self.workers.len()];
        if let [worker] = &self.workers[..] {
            worker.run(inputs, &mut ring_memory[0], &mut targets[0]);
        } else {
            (&self.workers, ring_memory, &mut targets)
                .into_par_iter()
                .for_each(|(worker, memory, targets)| worker.run(inputs, memory, targets));
        }
    }

    /// Gives each worker its rows of the plane that `node` is written to.
    fn share_out<'a>(&self, node: NodeId, plane: PlaneMut<'a>, targets: &mut [Vec<Target<'a>>]) {
        let stride_bytes = plane.shape.stride_bytes;
        let mut rest = plane.bytes;
        for (worker, targets) in self.workers.iter().zip(targets) {
            let Some((_, rows)) = worker.share.strip.iter().find(|(id, _)| *id == node) else {
                continue;
            };
            // A caller's plane may end with its last row.
            let (bytes, after) = rest.split_at_mut(rest.len().min(stride_bytes * rows.len()));
            rest = after;
            targets.push(Target {
                node,
                rows: rows.clone(),
                stride_bytes,
                bytes,
            });
        }
    }
}
