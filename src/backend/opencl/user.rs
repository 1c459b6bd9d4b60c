//! A user's kernel on the device: the images that it expects, and its arguments.

use opencl3::kernel::Kernel;
use opencl3::memory::{CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, ClMem, Sampler};
use opencl3::types::CL_FALSE;

use super::context::Context;
use super::pixels::Pixels;
use super::queue::Queue;
use crate::error::Result;
use crate::frame::Size;
use crate::plan::{Argument, UserKernel};

pub struct UserLaunch {
    kernel: Kernel,
    /// The parameters that take the frame's index.
    frame_index_arguments: Vec<u32>,
    group: Option<[usize; 2]>,
    pub source: Pixels,
    pub result: Pixels,
    _sampler: Sampler,
}

impl UserLaunch {
    pub fn new(context: &Context, user: &UserKernel, bytes: Size, channels: usize) -> Result<Self> {
        let kernel = Kernel::create(&*context.users_program(&user.source)?, &user.name)?;
        let source = Pixels::new(context, bytes, channels, user.reads_integers)?;
        let result = Pixels::new(context, bytes, channels, user.writes_integers)?;
        // The call that replaces this one needs OpenCL 2.0.
        #[allow(deprecated)]
        let sampler = Sampler::create(
            &context.handle,
            CL_FALSE,
            CL_ADDRESS_CLAMP_TO_EDGE,
            CL_FILTER_NEAREST,
        )?;
        let mut frame_index_arguments = Vec::new();
        for (index, argument) in (0..).zip(&user.arguments) {
            // SAFETY: each argument was matched to its parameter's type, the driver copies it, and the
            // images and the sampler live as long as the kernel.
            unsafe {
                match argument {
                    Argument::Source => kernel.set_arg(index, &source.image.get())?,
                    Argument::Result => kernel.set_arg(index, &result.image.get())?,
                    Argument::Width => kernel.set_arg(index, &(source.size.width as u32))?,
                    Argument::Height => kernel.set_arg(index, &(source.size.height as u32))?,
                    Argument::Sampler => kernel.set_arg(index, &sampler.get())?,
                    Argument::Value(bytes) => kernel.set_arg(index, bytes)?,
                    Argument::FrameIndex => frame_index_arguments.push(index),
                }
            }
        }
        Ok(Self {
            kernel,
            frame_index_arguments,
            group: user.group,
            source,
            result,
            _sampler: sampler,
        })
    }

    /// The work size is exactly the image's, because users' kernels may lack bounds checks.
    pub fn enqueue(&self, queue: &mut Queue, frame_index: u32) -> Result<()> {
        for &index in &self.frame_index_arguments {
            // SAFETY: the parameter is a 32-bit integer, and the driver copies the value.
            unsafe { self.kernel.set_arg(index, &frame_index) }?;
        }
        let global = [self.source.size.width, self.source.size.height];
        // SAFETY: `self` owns the two images and the sampler that the kernel was given.
        unsafe { queue.launch(&self.kernel, [0; 2], global, self.group) }
    }
}
