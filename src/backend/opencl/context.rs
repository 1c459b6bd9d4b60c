//! One device made ready: its context, its limits and its programs.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;
use std::{ptr, sync::Arc};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};

use opencl3::memory::*;
use opencl3::program::Program;
use opencl3::types::{cl_image_desc, cl_image_format};
use parking_lot::Mutex;

use super::device::Device;
use super::geometry::{TEXEL_BYTES, TEXEL_SAMPLES};
use super::programs::Programs;
use crate::error::{Error, Result};
use crate::frame::{PlaneShape, Size};
use crate::plan::{Depth, KernelSource};

pub struct Context {
    pub device: Device,
    is_lost: AtomicBool,
    /// The threads of calls that nobody waits for any more.
    overdue_calls: Mutex<Vec<JoinHandle<()>>>,
    programs: Programs,
    /// Maps and unmaps pinned memory.
    pub mapping_queue: CommandQueue,
    pub handle: opencl3::context::Context,
    max_image: Size,
}

fn plane_format(depth: Depth) -> cl_image_format {
    let image_channel_data_type = if depth == Depth::Byte {
        CL_UNSIGNED_INT8
    } else {
        CL_UNSIGNED_INT16
    };
    cl_image_format {
        image_channel_order: CL_RGBA,
        image_channel_data_type,
    }
}

pub fn new_queue(context: &opencl3::context::Context, profile: bool) -> Result<CommandQueue> {
    // The call that replaces this one needs OpenCL 2.0.
    #[allow(deprecated)]
    Ok(CommandQueue::create_default(
        context,
        if profile {
            CL_QUEUE_PROFILING_ENABLE
        } else {
            0
        },
    )?)
}

/// A read-only copy of `values` on the device.
pub fn constants<T: bytemuck::Pod>(
    context: &opencl3::context::Context,
    values: &[T],
) -> Result<Buffer<T>> {
    let flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
    // SAFETY: the call reads `values.len()` items, and has copied them when it returns.
    Ok(unsafe {
        Buffer::create(
            context,
            flags,
            values.len(),
            values.as_ptr().cast_mut().cast(),
        )
    }?)
}

impl Context {
    pub fn new(device: &Device) -> Result<Self> {
        let unfit = |lack: &str| {
            Error::new(format!("{} has no {lack}", device.name))
                .remedy("choose another device, or --backend cpu")
        };
        if !device.image_support {
            return Err(unfit("image support"));
        }
        let handle = opencl3::context::Context::from_device(&device.handle)?;
        let context = Self {
            device: device.clone(),
            is_lost: AtomicBool::new(false),
            overdue_calls: Mutex::default(),
            programs: Programs::default(),
            mapping_queue: new_queue(&handle, false)?,
            max_image: Size {
                width: device.handle.image2d_max_width()?,
                height: device.handle.image2d_max_height()?,
            },
            handle,
        };
        if !context.supports(plane_format(Depth::Byte))?
            || !context.supports(plane_format(Depth::Wide))?
        {
            return Err(unfit("8-bit and 16-bit integer RGBA images"));
        }
        Ok(context)
    }

    /// Whether the device has failed or hung, so that no call may be made on it any more.
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    /// A lost context is never released, because that could hang or fail too.
    pub fn mark_lost(self: &Arc<Self>) {
        self.is_lost.store(true, SeqCst);
        std::mem::forget(self.clone());
    }

    pub fn note_overdue_call(&self, thread: JoinHandle<()>) {
        let mut threads = self.overdue_calls.lock();
        threads.push(thread);
    }

    /// Whether a call that outlasted its timeout has still not returned.
    pub fn has_overdue_call(&self) -> bool {
        let mut threads = self.overdue_calls.lock();
        threads.retain(|thread| !thread.is_finished());
        !threads.is_empty()
    }

    /// The program of the built-in kernels, which is built on the first call.
    pub fn built_in(&self) -> Result<&Program> {
        self.programs.built_in(&self.handle)
    }

    pub fn users_program(&self, source: &Arc<KernelSource>) -> Result<Arc<Program>> {
        self.programs.users(&self.handle, source)
    }

    pub fn supports(&self, format: cl_image_format) -> Result<bool> {
        let formats = self
            .handle
            .get_supported_image_formats(CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D)?;
        Ok(formats.iter().any(|supported| {
            supported.image_channel_order == format.image_channel_order
                && supported.image_channel_data_type == format.image_channel_data_type
        }))
    }

    pub fn queue(&self, profile: bool) -> Result<CommandQueue> {
        new_queue(&self.handle, profile)
    }

    /// The image for a plane of `size` samples. It holds whatever was in the device's memory.
    pub fn plane(&self, size: Size, depth: Depth) -> Result<Image> {
        let texels = Size {
            width: size.width.div_ceil(TEXEL_SAMPLES),
            ..size
        };
        // SAFETY: there is no content.
        unsafe { self.image(texels, plane_format(depth), None) }
    }

    /// The image for a plane that never changes.
    pub fn constant_plane(&self, shape: PlaneShape, bytes: &[u8]) -> Result<Image> {
        let texels = Size {
            width: shape.stride_bytes / TEXEL_BYTES,
            height: shape.rows,
        };
        // SAFETY: a texel of this format has `TEXEL_BYTES`.
        unsafe { self.image(texels, plane_format(Depth::Byte), Some(bytes)) }
    }

    /// One texel, which the clamping sampler repeats everywhere.
    pub fn flat_plane(&self, value: u8) -> Result<Image> {
        let shape = PlaneShape {
            row_bytes: 1,
            rows: 1,
            stride_bytes: TEXEL_BYTES,
        };
        self.constant_plane(shape, &[value; TEXEL_BYTES])
    }

    /// An image of `size` texels. It panics unless `content` has at least `TEXEL_BYTES` for each of them.
    ///
    /// # Safety
    /// With `content`, a texel of `format` must not be larger than `TEXEL_BYTES`, or the driver reads past its end.
    pub unsafe fn image(
        &self,
        size: Size,
        format: cl_image_format,
        content: Option<&[u8]>,
    ) -> Result<Image> {
        if size.width > self.max_image.width || size.height > self.max_image.height {
            let cause = format!(
                "{} takes images up to {}, not {size}",
                self.device.name, self.max_image
            );
            return Err(Error::new(cause).remedy("use a smaller frame, or --backend cpu"));
        }
        // SAFETY: the struct holds numbers and a pointer, and zero is the "unused" value of each.
        let unused: cl_image_desc = unsafe { std::mem::zeroed() };
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: size.width,
            image_height: size.height,
            ..unused
        };
        let mut flags = CL_MEM_READ_WRITE;
        let mut host_pointer = ptr::null_mut();
        if let Some(bytes) = content {
            flags |= CL_MEM_COPY_HOST_PTR;
            host_pointer = bytes[..TEXEL_BYTES * size.pixels()].as_ptr().cast_mut();
        }
        // SAFETY: by the caller's promise the slice above covers every texel. The driver only reads it, and has
        // copied it when the call returns.
        let image = unsafe {
            Image::create(
                &self.handle,
                flags,
                &format,
                &description,
                host_pointer.cast(),
            )
        }?;
        Ok(image)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::opencl::programs::build;
    use crate::backend::opencl::{find, platforms};

    #[test]
    fn a_kernel_that_does_not_compile_shows_the_log() {
        let context = Context::new(&find(&platforms(), None).unwrap()).unwrap();
        let error = build(
            &context.handle,
            "__kernel void k() { no_such_name = 1; }",
            "",
        )
        .unwrap_err();
        assert!(error.to_string().contains("no_such_name"), "{error}");
    }
}
