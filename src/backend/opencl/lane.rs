//! One piece of a plan, ready to enqueue: its uploads, kernels and downloads.

use std::ops::Range;

use opencl3::memory::{ClMem, Image};

use super::launch::Launch;
use super::queue::{Queue, Rows};
use super::{Context, passes, schedule};
use crate::error::Result;
use crate::frame::Frame;
use crate::plan::{NodeId, Op, Plan, Strip};

/// Rows that move between a node's image and a plane of a frame.
struct Transfer {
    node: NodeId,
    rows: Range<usize>,
    texels: usize,
}

impl Transfer {
    /// `plane` is the start of the frame's plane.
    fn rows(&self, images: &[Option<Image>], plane: *mut u8) -> Rows {
        let stride_bytes = self.texels * 4;
        Rows {
            image: images[self.node].as_ref().expect("a node with rows has an image").get(),
            origin: [0, self.rows.start, 0],
            region: [self.texels, self.rows.len(), 1],
            stride_bytes,
            host: plane.wrapping_add(self.rows.start * stride_bytes).cast(),
        }
    }
}

/// A lane has images of its own, because OpenCL leaves writes to one image from two queues undefined.
pub struct Lane {
    /// With the input frame's plane.
    uploads: Vec<(Transfer, usize)>,
    launches: Vec<Launch>,
    /// With the product and its plane.
    downloads: Vec<(Transfer, (usize, usize))>,
    images: Vec<Option<Image>>,
}

impl Lane {
    pub fn for_plan(context: &Context, plan: &Plan) -> Result<Vec<Self>> {
        let absorbed = passes::absorbed(plan);
        schedule::pieces(plan, &absorbed)
            .iter()
            .map(|piece| Self::new(context, plan, piece, &absorbed))
            .collect()
    }

    fn new(context: &Context, plan: &Plan, piece: &Strip, absorbed: &[bool]) -> Result<Self> {
        let transfer =
            |node: NodeId, rows| Transfer { node, rows, texels: plan.nodes[node].size.width.div_ceil(4) };
        let mut lane =
            Self { uploads: Vec::new(), launches: Vec::new(), downloads: Vec::new(), images: Vec::new() };
        for ((id, node), rows) in plan.nodes.iter().enumerate().zip(plan.rows_needed(piece)) {
            lane.images.push(match node.op {
                _ if rows.is_empty() || absorbed[id] => None,
                Op::Flat(value) => Some(context.flat_plane(value)?),
                _ => Some(context.plane(node.size, node.depth)?),
            });
            match node.op {
                _ if rows.is_empty() || absorbed[id] => {}
                Op::Flat(_) => {}
                Op::Input(plane) => lane.uploads.push((transfer(id, rows), plane)),
                _ => lane.launches.push(Launch::new(context, plan, id, rows, &lane.images)?),
            }
        }
        for (node, rows) in piece.iter().filter(|(_, rows)| !rows.is_empty()) {
            lane.downloads
                .extend(plan.destinations(*node).map(|place| (transfer(*node, rows.clone()), place)));
        }
        Ok(lane)
    }

    /// # Safety
    /// `input`, and the product planes that `targets` points to, must have the plan's layouts, and stay
    /// alive and untouched until `queue` has finished.
    pub unsafe fn enqueue(&self, queue: &mut Queue, input: &Frame, targets: &[Vec<*mut u8>]) -> Result<()> {
        for (transfer, plane) in &self.uploads {
            // SAFETY: the rows lie inside the plane, which the caller keeps; the call only reads them.
            unsafe { queue.upload(transfer.rows(&self.images, input.plane(*plane).1.as_ptr().cast_mut())) }?;
        }
        self.launches.iter().try_for_each(|launch| launch.enqueue(queue))?;
        for (transfer, (product, plane)) in &self.downloads {
            // SAFETY: the rows lie inside the plane, which the caller keeps, and no other lane writes them.
            unsafe { queue.download(transfer.rows(&self.images, targets[*product][*plane])) }?;
        }
        queue.flush()
    }
}
