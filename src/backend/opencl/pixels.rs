//! Images as users' kernels expect them, with one pixel in a texel.

use opencl3::memory::{CL_R, CL_RG, CL_RGBA, CL_UNORM_INT8, CL_UNSIGNED_INT8, Image};
use opencl3::types::cl_image_format;

use super::context::Context;
use crate::error::Result;
use crate::frame::{Size, try_heap_block};

/// An image with one pixel in a texel.
pub struct Pixels {
    pub image: Image,
    pub size: Size,
    pub channels: usize,
    pub integers: bool,
    /// Whether its bytes are the plane's, so that transfers can use it. Only RGBA images are on every
    /// device, so one of those stands in for a format that is missing.
    pub is_exact: bool,
}

impl Pixels {
    /// For a plane of `bytes`.
    pub fn new(context: &Context, bytes: Size, channels: usize, integers: bool) -> Result<Self> {
        let format = |image_channel_order| cl_image_format {
            image_channel_order,
            image_channel_data_type: if integers {
                CL_UNSIGNED_INT8
            } else {
                CL_UNORM_INT8
            },
        };
        let order = [CL_R, CL_RG, CL_RGBA][channels / 2];
        let (size, is_exact) = (
            Size {
                width: bytes.width / channels,
                ..bytes
            },
            context.supports(format(order))?,
        );
        // Where a kernel writes nothing, the driver's old memory would show, and that may hold the room.
        let zeros = try_heap_block(4 * size.pixels())?;
        let image = context.image(
            size,
            format(if is_exact { order } else { CL_RGBA }),
            Some(&zeros),
        )?;
        Ok(Self {
            image,
            size,
            channels,
            integers,
            is_exact,
        })
    }
}
