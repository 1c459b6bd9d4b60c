//! A command queue that makes events only when times are wanted: each costs microseconds of a frame.
//!
//! opencl3 makes an event for every command, so commands go to the driver through cl3's raw calls.

use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cl3::OpenClRuntime;
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_INVALID_OPERATION, CL_SUCCESS, ClError};
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::types::{CL_NON_BLOCKING, cl_command_queue, cl_event, cl_int};

use super::transfer::Transfer;
use crate::error::Result;
use crate::frame::{DeviceSpan, DeviceWork};

/// A command whose times are wanted.
struct TimedCommand {
    work: DeviceWork,
    enqueued_at: Instant,
    event: Event,
}

impl TimedCommand {
    /// When it ran, on the host's clock. It must have finished.
    fn span(&self, queue_number: usize) -> Result<DeviceSpan> {
        // The device has its own clock. The moment of enqueuing is known on both.
        let queued_ns = self.event.profiling_command_queued()?;
        let on_host = |device_ns: u64| {
            self.enqueued_at + Duration::from_nanos(device_ns.saturating_sub(queued_ns))
        };
        Ok(DeviceSpan {
            work: self.work,
            queue: queue_number,
            start: on_host(self.event.profiling_command_start()?),
            end: on_host(self.event.profiling_command_end()?),
        })
    }
}

pub struct Queue {
    handle: Arc<CommandQueue>,
    profile: bool,
    /// The commands since the last `finish`. It stays empty without `profile`.
    timed: Vec<TimedCommand>,
}

impl Queue {
    /// With `profile`, `handle` must have been made for profiling.
    pub fn new(handle: Arc<CommandQueue>, profile: bool) -> Self {
        Self {
            handle,
            profile,
            timed: Vec::new(),
        }
    }

    /// `call` is given the place for the command's event, which is null if none is wanted. It returns the
    /// driver's status, or `None` if the library lacks the function.
    fn enqueue(
        &mut self,
        work: DeviceWork,
        call: impl FnOnce(&OpenClRuntime, cl_command_queue, *mut cl_event) -> Option<cl_int>,
    ) -> Result<()> {
        let mut event: cl_event = ptr::null_mut();
        let event_place = if self.profile {
            &raw mut event
        } else {
            ptr::null_mut()
        };
        let enqueued_at = self.profile.then(Instant::now);

        let status = match cl3::load_library() {
            Ok(runtime) => call(runtime, self.handle.get(), event_place),
            Err(_) => None,
        };
        let status = status.unwrap_or(CL_INVALID_OPERATION);
        if status != CL_SUCCESS {
            return Err(ClError(status).into());
        }
        if let Some(enqueued_at) = enqueued_at {
            self.timed.push(TimedCommand {
                work,
                enqueued_at,
                event: Event::new(event),
            });
        }
        Ok(())
    }

    /// Starts copying rows from the host to the device.
    ///
    /// # Safety
    /// The transfer's image must be alive. `plane` must point to a plane that has the transfer's stride and rows.
    /// Those rows must stay valid and unwritten until the queue has finished.
    pub unsafe fn upload(&mut self, transfer: &Transfer, plane: *const u8) -> Result<()> {
        let first_row = plane.wrapping_add(transfer.offset_bytes());
        self.enqueue(DeviceWork::Upload, |api, queue, event| {
            api.clEnqueueWriteImage(
                queue,
                transfer.image,
                CL_NON_BLOCKING,
                transfer.origin.as_ptr(),
                transfer.region.as_ptr(),
                transfer.stride_bytes,
                0,
                first_row.cast_mut().cast(),
                0,
                ptr::null(),
                event,
            )
        })
    }

    /// Starts copying rows from the device to the host.
    ///
    /// # Safety
    /// The transfer's image must be alive. `plane` must point to a plane that has the transfer's stride and rows.
    /// Those rows must stay valid, and nothing else may read or write them, until the queue has finished.
    pub unsafe fn download(&mut self, transfer: &Transfer, plane: *mut u8) -> Result<()> {
        let first_row = plane.wrapping_add(transfer.offset_bytes());
        self.enqueue(DeviceWork::Download, |api, queue, event| {
            api.clEnqueueReadImage(
                queue,
                transfer.image,
                CL_NON_BLOCKING,
                transfer.origin.as_ptr(),
                transfer.region.as_ptr(),
                transfer.stride_bytes,
                0,
                first_row.cast(),
                0,
                ptr::null(),
                event,
            )
        })
    }

    /// Starts a kernel. Without `local` the driver chooses the work-group size.
    ///
    /// # Safety
    /// A kernel does not keep its arguments alive. Every image, buffer and sampler among them must still exist.
    pub unsafe fn launch(
        &mut self,
        kernel: &Kernel,
        offset: [usize; 2],
        global: [usize; 2],
        local: Option<[usize; 2]>,
    ) -> Result<()> {
        const DIMENSIONS: u32 = 2;
        let local = local.as_ref().map_or(ptr::null(), |local| local.as_ptr());
        self.enqueue(DeviceWork::Kernel, |api, queue, event| {
            api.clEnqueueNDRangeKernel(
                queue,
                kernel.get(),
                DIMENSIONS,
                offset.as_ptr(),
                global.as_ptr(),
                local,
                0,
                ptr::null(),
                event,
            )
        })
    }

    /// Has the device start on the commands so far.
    pub fn flush(&self) -> Result<()> {
        Ok(self.handle.flush()?)
    }

    /// Waits for every command.
    pub fn wait(&self) -> Result<()> {
        Ok(self.handle.finish()?)
    }

    /// Waits for every command, and adds their times to `spans` as those of queue `number`.
    pub fn finish(&mut self, number: usize, spans: &mut Vec<DeviceSpan>) -> Result<()> {
        self.wait()?;
        for command in self.timed.drain(..) {
            spans.push(command.span(number)?);
        }
        Ok(())
    }
}
