//! The images of one lane. An image whose last reader has been enqueued serves a later node.
//!
//! A lane's commands run in order on one queue, so the later node cannot write it too soon.

use opencl3::memory::Image;

use super::Context;
use crate::error::Result;
use crate::frame::Size;
use crate::plan::{Depth, NodeId, Op, Plan};

/// An image that may be used again, once a node has been enqueued.
struct Reusable {
    index: usize,
    /// Kernels rely on the sampler to clamp at the edges, so only a plane of this very size fits.
    size: Size,
    depth: Depth,
    last_reader: NodeId,
}

pub struct Images {
    images: Vec<Image>,
    /// For each node that has an image, its index.
    by_node: Vec<Option<usize>>,
    /// For each node, the last one whose commands read its image.
    last_readers: Vec<NodeId>,
    reusable: Vec<Reusable>,
}

impl Images {
    /// `absorbed` tells which nodes are computed inside the launch of their reader.
    pub fn new(plan: &Plan, absorbed: &[bool]) -> Self {
        let mut last_readers: Vec<NodeId> = (0..plan.nodes.len()).collect();
        for (id, node) in plan.nodes.iter().enumerate() {
            for &input in &node.inputs {
                last_readers[input] = id;
                if absorbed[input] {
                    last_readers[plan.nodes[input].inputs[0]] = id;
                }
            }
        }
        Self {
            images: Vec::new(),
            by_node: vec![None; plan.nodes.len()],
            last_readers,
            reusable: Vec::new(),
        }
    }

    pub fn get(&self, id: NodeId) -> Option<&Image> {
        self.by_node[id].map(|index| &self.images[index])
    }

    /// Gives node `id` its image, with its content if that never changes. The commands of every node before
    /// `id` must already be in the lane.
    pub fn add(&mut self, context: &Context, plan: &Plan, id: NodeId) -> Result<&Image> {
        let index = match &plan.nodes[id].op {
            Op::Flat(value) => self.store(context.flat_plane(*value)?),
            Op::Constant(frame, plane) => {
                let (shape, bytes) = frame.0.plane(*plane);
                self.store(context.constant_plane(shape, bytes)?)
            }
            _ => self.reuse_or_create(context, plan, id)?,
        };
        self.by_node[id] = Some(index);
        Ok(&self.images[index])
    }

    fn store(&mut self, image: Image) -> usize {
        self.images.push(image);
        self.images.len() - 1
    }

    fn reuse_or_create(&mut self, context: &Context, plan: &Plan, id: NodeId) -> Result<usize> {
        let size = plan.nodes[id].size;
        let depth = plan.nodes[id].depth;
        let fits = |old: &Reusable| old.last_reader < id && old.size == size && old.depth == depth;
        let index = match self.reusable.iter().position(fits) {
            Some(position) => self.reusable.swap_remove(position).index,
            None => self.store(context.plane(size, depth)?),
        };
        // Products are downloaded after all else, so their images are needed to the end.
        if plan.destinations(id).next().is_none() {
            let last_reader = self.last_readers[id];
            self.reusable.push(Reusable {
                index,
                size,
                depth,
                last_reader,
            });
        }
        Ok(index)
    }
}
