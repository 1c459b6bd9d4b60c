//! A command queue that makes events only when times are wanted: each costs microseconds of a frame.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cl3::OpenClRuntime;
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_INVALID_OPERATION, CL_SUCCESS, ClError};
use opencl3::event::Event;
use opencl3::memory::{ClMem, Image};
use opencl3::types::{CL_NON_BLOCKING, cl_command_queue, cl_event, cl_int, cl_kernel, cl_mem};

use super::pixels::Pixels;
use crate::error::Result;
use crate::frame::{DeviceSpan, DeviceWork, Size};

/// Rows that move between an image and a plane of a frame. The image's owner must outlive it.
pub struct Transfer {
    image: cl_mem,
    origin: [usize; 3],
    region: [usize; 3],
    stride_bytes: usize,
}

// SAFETY: the pointer is an OpenCL handle, which any thread may use.
unsafe impl Send for Transfer {}

impl Transfer {
    /// For a plane of `size` samples.
    pub fn of_plane(image: &Image, size: Size, rows: Range<usize>) -> Self {
        let texels = size.width.div_ceil(4);
        Self {
            image: image.get(),
            origin: [0, rows.start, 0],
            region: [texels, rows.len(), 1],
            stride_bytes: 4 * texels,
        }
    }

    pub fn of_pixels(
        Pixels {
            image,
            size,
            channels,
            ..
        }: &Pixels,
    ) -> Self {
        let stride_bytes = (size.width * channels).next_multiple_of(4);
        Self {
            image: image.get(),
            origin: [0; 3],
            region: [size.width, size.height, 1],
            stride_bytes,
        }
    }

    fn first_row(&self, plane: *const u8) -> *mut c_void {
        plane
            .wrapping_add(self.origin[1] * self.stride_bytes)
            .cast_mut()
            .cast()
    }
}

pub struct Queue {
    handle: Arc<CommandQueue>,
    /// With profiling: each command since the last `finish`, and when it was enqueued.
    events: Option<Vec<(DeviceWork, Instant, Event)>>,
}

impl Queue {
    /// With `profile`, `handle` must have been made for profiling.
    pub fn new(handle: Arc<CommandQueue>, profile: bool) -> Self {
        Self {
            handle,
            events: profile.then(Vec::new),
        }
    }

    fn enqueue(
        &mut self,
        work: DeviceWork,
        call: impl FnOnce(&OpenClRuntime, cl_command_queue, *mut cl_event) -> Option<cl_int>,
    ) -> Result<()> {
        let mut event: cl_event = ptr::null_mut();
        let wanted = self.events.as_mut().map(|events| (events, Instant::now()));
        let place = if wanted.is_some() {
            &raw mut event
        } else {
            ptr::null_mut()
        };
        match cl3::load_library()
            .as_ref()
            .ok()
            .and_then(|runtime| call(runtime, self.handle.get(), place))
        {
            Some(CL_SUCCESS) => wanted
                .into_iter()
                .for_each(|(events, now)| events.push((work, now, Event::new(event)))),
            failure => Err(ClError(failure.unwrap_or(CL_INVALID_OPERATION)))?,
        }
        Ok(())
    }

    /// # Safety
    /// The host's rows must stay valid, and otherwise unwritten, until the queue has finished.
    pub unsafe fn upload(&mut self, transfer: &Transfer, plane: *const u8) -> Result<()> {
        let (
            &Transfer {
                image,
                origin,
                region,
                stride_bytes,
            },
            host,
        ) = (transfer, transfer.first_row(plane));
        self.enqueue(DeviceWork::Upload, |api, queue, event| {
            api.clEnqueueWriteImage(
                queue,
                image,
                CL_NON_BLOCKING,
                origin.as_ptr(),
                region.as_ptr(),
                stride_bytes,
                0,
                host,
                0,
                ptr::null(),
                event,
            )
        })
    }

    /// # Safety
    /// The host's rows must stay valid, and otherwise untouched, until the queue has finished.
    pub unsafe fn download(&mut self, transfer: &Transfer, plane: *mut u8) -> Result<()> {
        let (
            &Transfer {
                image,
                origin,
                region,
                stride_bytes,
            },
            host,
        ) = (transfer, transfer.first_row(plane));
        self.enqueue(DeviceWork::Download, |api, queue, event| {
            api.clEnqueueReadImage(
                queue,
                image,
                CL_NON_BLOCKING,
                origin.as_ptr(),
                region.as_ptr(),
                stride_bytes,
                0,
                host,
                0,
                ptr::null(),
                event,
            )
        })
    }

    /// Without `local` the driver chooses the work-group size.
    pub fn launch(
        &mut self,
        kernel: cl_kernel,
        offset: [usize; 2],
        global: [usize; 2],
        local: Option<[usize; 2]>,
    ) -> Result<()> {
        let local = local.as_ref().map_or(ptr::null(), |local| local.as_ptr());
        self.enqueue(DeviceWork::Kernel, |api, queue, event| {
            api.clEnqueueNDRangeKernel(
                queue,
                kernel,
                2,
                offset.as_ptr(),
                global.as_ptr(),
                local,
                0,
                ptr::null(),
                event,
            )
        })
    }

    pub fn flush(&self) -> Result<()> {
        Ok(self.handle.flush()?)
    }

    pub fn wait(&self) -> Result<()> {
        Ok(self.handle.finish()?)
    }

    /// Waits for every command, and adds their times to `spans` as those of queue `number`.
    pub fn finish(&mut self, number: usize, spans: &mut Vec<DeviceSpan>) -> Result<()> {
        self.wait()?;
        for (work, enqueued_at, event) in self.events.iter_mut().flat_map(|events| events.drain(..))
        {
            // The device has its own clock. The moment of enqueuing is known on both.
            let queued = event.profiling_command_queued()?;
            let on_host = |nanoseconds: u64| {
                enqueued_at + Duration::from_nanos(nanoseconds.saturating_sub(queued))
            };
            let (start, end) = (
                on_host(event.profiling_command_start()?),
                on_host(event.profiling_command_end()?),
            );
            spans.push(DeviceSpan {
                work,
                queue: number,
                start,
                end,
            });
        }
        Ok(())
    }
}
