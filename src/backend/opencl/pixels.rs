//! Images as users' kernels expect them, with one pixel in a texel.

use opencl3::memory::{CL_R, CL_RG, CL_RGBA, CL_UNORM_INT8, CL_UNSIGNED_INT8, Image};
use opencl3::types::cl_image_format;

use super::context::Context;
use super::geometry::TEXEL_BYTES;
use crate::error::Result;
use crate::frame::{Size, try_heap_block};

/// An image with one pixel in a texel.
pub struct Pixels {
    pub image: Image,
    pub size: Size,
    pub channels: usize,
    /// Whether a kernel sees samples as 0 to 255, and not as 0.0 to 1.0.
    pub integers: bool,
    /// Whether its bytes are the plane's, so that transfers can use it. Only RGBA images are on every
    /// device, so one of those stands in for a format that is missing.
    pub is_exact: bool,
}

impl Pixels {
    /// For a plane of `bytes` whose pixels have one, two or four channels.
    pub fn new(context: &Context, bytes: Size, channels: usize, integers: bool) -> Result<Self> {
        let mut format = cl_image_format {
            image_channel_order: match channels {
                1 => CL_R,
                2 => CL_RG,
                _ => CL_RGBA,
            },
            image_channel_data_type: if integers {
                CL_UNSIGNED_INT8
            } else {
                CL_UNORM_INT8
            },
        };
        let is_exact = context.supports(format)?;
        if !is_exact {
            format.image_channel_order = CL_RGBA;
        }
        let size = Size {
            width: bytes.width / channels,
            ..bytes
        };

        // Where a kernel writes nothing, the driver's old memory would show, and that may hold the room.
        let zeros = try_heap_block(TEXEL_BYTES * size.pixels())?;
        // SAFETY: the format has at most four channels, of one byte each.
        let image = unsafe { context.image(size, format, Some(&zeros)) }?;
        Ok(Self {
            image,
            size,
            channels,
            integers,
            is_exact,
        })
    }
}
