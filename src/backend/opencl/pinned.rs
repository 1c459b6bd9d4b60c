//! Host memory that the device transfers to and from directly.
//!
//! Any thread that takes or drops a frame may get here, and most of them have no watchdog. So each call to the
//! driver has a timeout. Pools keep their memory, so a run that has settled makes no such calls.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;
use std::{ptr, slice};

use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, ClMem};
use opencl3::types::CL_BLOCKING;

use super::Context;
use super::timeout::{CALL_TIMEOUT, Unfinished, call_with_timeout};
use crate::error::Result;
use crate::frame::{Block, Lender, Refusal};

/// Lends buffers that the driver allocates in host memory, mapped for their whole life.
pub struct Pinned(pub Arc<Context>);

impl Lender for Pinned {
    fn lend(&self, bytes: usize) -> Result<Block, Refusal> {
        if self.0.is_lost() {
            return Err(Refusal::Exhausted);
        }
        if self.0.has_overdue_call() {
            return Err(Refusal::Busy);
        }
        let context = self.0.clone();
        match call_with_timeout(CALL_TIMEOUT, move || Mapping::new(context, bytes)) {
            Ok(Ok(mapping)) => Ok(Box::new(PinnedBlock::zeroed(mapping))),
            Ok(Err(_)) | Err(Unfinished::Failed(_)) => Err(Refusal::Exhausted),
            Err(Unfinished::Overdue(thread)) => {
                self.0.note_overdue_call(thread);
                Err(Refusal::Busy)
            }
        }
    }
}

/// A mapped buffer. Making and dropping one calls the driver, with no timeout.
struct Mapping {
    start: *mut u8,
    bytes: usize,
    /// A device that has failed keeps it, because opencl3 panics when a release fails.
    buffer: ManuallyDrop<Buffer<u8>>,
    context: Arc<Context>,
}

// SAFETY: the mapping is plain memory that only this value reaches, and OpenCL calls are thread-safe.
unsafe impl Send for Mapping {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn new(context: Arc<Context>, bytes: usize) -> Result<Self> {
        // SAFETY: no host pointer is passed.
        let buffer = unsafe {
            Buffer::create(
                &context.handle,
                CL_MEM_ALLOC_HOST_PTR,
                bytes,
                ptr::null_mut(),
            )
        }?;
        let access = CL_MAP_READ | CL_MAP_WRITE;
        let mut start = ptr::null_mut();
        // SAFETY: the range is the whole buffer, and the call blocks until `start` is set.
        unsafe {
            context.mapping_queue.enqueue_map_buffer(
                &buffer,
                CL_BLOCKING,
                access,
                0,
                bytes,
                &mut start,
                &[],
            )
        }?;
        Ok(Self {
            start: start.cast(),
            bytes,
            buffer: ManuallyDrop::new(buffer),
            context,
        })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.context.is_lost() {
            return;
        }
        let queue = &self.context.mapping_queue;
        // SAFETY: the pointer came from mapping this buffer, and is not used again.
        let unmapped =
            unsafe { queue.enqueue_unmap_mem_object(self.buffer.get(), self.start.cast(), &[]) };
        if unmapped.is_ok() && queue.flush().is_ok() {
            // SAFETY: the buffer is not used again.
            unsafe { ManuallyDrop::drop(&mut self.buffer) };
        }
    }
}

/// A mapping whose bytes are initialised, and which any thread may drop.
struct PinnedBlock(ManuallyDrop<Mapping>);

impl PinnedBlock {
    fn zeroed(mapping: Mapping) -> Self {
        // SAFETY: that many bytes were mapped for writing.
        unsafe { mapping.start.write_bytes(0, mapping.bytes) };
        Self(ManuallyDrop::new(mapping))
    }
}

impl Deref for PinnedBlock {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, and stay mapped until `drop`.
        unsafe { slice::from_raw_parts(self.0.start, self.0.bytes) }
    }
}

impl DerefMut for PinnedBlock {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are initialised and stay mapped until `drop`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.0.start, self.0.bytes) }
    }
}

impl Drop for PinnedBlock {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mapping = unsafe { ManuallyDrop::take(&mut self.0) };
        let context = mapping.context.clone();
        if context.is_lost() {
            return;
        }
        // A driver that has hung is waited for once, and not again for each frame.
        let timeout = if context.has_overdue_call() {
            Duration::ZERO
        } else {
            CALL_TIMEOUT
        };
        let outcome = call_with_timeout(timeout, move || drop(mapping));
        if let Err(Unfinished::Overdue(thread)) = outcome {
            context.note_overdue_call(thread);
        }
    }
}
