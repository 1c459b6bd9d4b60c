//! Bare transfers with no kernel: the floor that the benchmark holds the back end against.

use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::types::CL_NON_BLOCKING;

use super::OpenCl;
use crate::error::{Error, Result};
use crate::frame::Block;

/// An upload and then a download, between pinned memory and a plain buffer, on a queue of their own.
pub struct RoundTrip {
    queue: CommandQueue,
    on_device: Buffer<u8>,
    /// What is uploaded, and where the download goes.
    up: Block,
    down: Block,
}

impl RoundTrip {
    pub fn new(gpu: &OpenCl, up_bytes: usize, down_bytes: usize) -> Result<Self> {
        let pinned = |bytes| {
            gpu.lender()
                .lend(bytes)
                .map_err(|_| Error::new("the device has no pinned memory left"))
        };
        // SAFETY: no host pointer is passed.
        let on_device = unsafe {
            Buffer::create(
                &gpu.context.handle,
                CL_MEM_READ_WRITE,
                up_bytes.max(down_bytes),
                ptr::null_mut(),
            )
        }?;
        Ok(Self {
            queue: gpu.context.queue(false)?,
            on_device,
            up: pinned(up_bytes)?,
            down: pinned(down_bytes)?,
        })
    }

    pub fn start(&mut self) -> Result<()> {
        // SAFETY: the transfers outlive this call, but `self` owns both blocks, lends them to nobody, and waits
        // for the queue in `drop`.
        unsafe {
            self.queue.enqueue_write_buffer(
                &mut self.on_device,
                CL_NON_BLOCKING,
                0,
                &self.up,
                &[],
            )?;
            self.queue.enqueue_read_buffer(
                &self.on_device,
                CL_NON_BLOCKING,
                0,
                &mut self.down,
                &[],
            )?;
        }
        Ok(self.queue.flush()?)
    }

    pub fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}

impl Drop for RoundTrip {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
