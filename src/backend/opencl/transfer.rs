//! Which rows move between an image on the device and a plane of a frame.

use std::ops::Range;

use opencl3::memory::{ClMem, Image};
use opencl3::types::cl_mem;

use super::geometry::{TEXEL_BYTES, TEXEL_SAMPLES};
use super::pixels::Pixels;
use crate::frame::SLACK_BYTES;
use crate::plan::Node;

/// A transfer moves whole texels, so it may reach this far past a row's last sample.
const MAX_OVERREACH_BYTES: usize = TEXEL_BYTES - 1;
const _: () = assert!(MAX_OVERREACH_BYTES <= SLACK_BYTES);

/// It only names its image, and does not keep it alive.
pub struct Transfer {
    pub image: cl_mem,
    /// In texels, as is `region`.
    pub origin: [usize; 3],
    pub region: [usize; 3],
    /// Of the plane on the host.
    pub stride_bytes: usize,
}

// SAFETY: the pointer is an OpenCL handle, which any thread may use.
unsafe impl Send for Transfer {}

impl Transfer {
    /// For `rows` of the plane of `node`, in a frame of the node's `frame_size`.
    pub fn of_plane(image: &Image, node: &Node, rows: Range<usize>) -> Self {
        let texels = node.size.width.div_ceil(TEXEL_SAMPLES);
        Self {
            image: image.get(),
            origin: [0, rows.start, 0],
            region: [texels, rows.len(), 1],
            stride_bytes: TEXEL_BYTES * node.depth.bytes() * texels,
        }
    }

    /// For the whole of an image that has the plane's own bytes.
    pub fn of_pixels(pixels: &Pixels) -> Self {
        let row_bytes = pixels.size.width * pixels.channels;
        Self {
            image: pixels.image.get(),
            origin: [0; 3],
            region: [pixels.size.width, pixels.size.height, 1],
            stride_bytes: row_bytes.next_multiple_of(TEXEL_BYTES),
        }
    }

    /// From the start of the host's plane to the first row that moves.
    pub fn offset_bytes(&self) -> usize {
        self.origin[1] * self.stride_bytes
    }
}
