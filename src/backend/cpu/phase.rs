//! A pass of the threads over a frame. It makes the products, or the input of a node that needs it whole.

use fearless_simd::Level;
use rayon::prelude::*;

use super::given::Given;
use super::schedule;
use super::worker::{Target, Worker};
use crate::frame::{Block, Frame};
use crate::plan::{NodeId, Op, Plan};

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

    /// The memory that each of its threads needs.
    pub fn ring_bytes(&self) -> impl Iterator<Item = usize> {
        self.workers.iter().map(Worker::ring_bytes)
    }

    /// Writes the planes of `frames`, with a block of `ring_memory` for each thread. A frame that bears the
    /// plan's stamp still has its flat planes.
    pub fn run(&self, level: Level, given: &Given, ring_memory: &mut [Block], frames: &mut [Frame]) {
        let plan = given.plan;
        let mut nodes = self.planes.iter();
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

        let ring_memory = &mut ring_memory[..self.workers.len()];
        if let [worker] = &self.workers[..] {
            worker.run(level, given, &mut ring_memory[0], &mut targets[0]);
        } else {
            (&self.workers, ring_memory, &mut targets)
                .into_par_iter()
                .for_each(|(worker, memory, targets)| worker.run(level, given, memory, targets));
        }
    }
}
