//! Host memory that the device transfers to and from directly.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::SeqCst;
use std::{ptr, slice, sync::Arc};

use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, ClMem};
use opencl3::types::CL_BLOCKING;

use super::Context;
use crate::frame::{Block, Lender};

/// Lends buffers that the driver allocates in host memory, mapped for their whole life.
pub struct Pinned(pub Arc<Context>);

struct Mapping {
    start: *mut u8,
    len: usize,
    owner: ManuallyDrop<(Buffer<u8>, Arc<Context>)>,
}

// SAFETY: the mapping is plain memory that only this value reaches, and OpenCL calls are thread-safe.
unsafe impl Send for Mapping {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for Mapping {}

impl Lender for Pinned {
    fn lend(&self, len: usize) -> Option<Block> {
        let mut start = ptr::null_mut();
        // SAFETY: no host pointer is passed, the map blocks, and on success `len` bytes are writable.
        let buffer = unsafe {
            let buffer = Buffer::create(&self.0.handle, CL_MEM_ALLOC_HOST_PTR, len, ptr::null_mut()).ok()?;
            let access = CL_MAP_READ | CL_MAP_WRITE;
            self.0
                .mapping_queue
                .enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, len, &mut start, &[])
                .ok()?;
            start.cast::<u8>().write_bytes(0, len);
            buffer
        };
        Some(Box::new(Mapping {
            start: start.cast(),
            len,
            owner: ManuallyDrop::new((buffer, self.0.clone())),
        }))
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, and stay mapped until `drop`.
        unsafe { slice::from_raw_parts(self.start, self.len) }
    }
}

impl DerefMut for Mapping {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let (buffer, context) = &*self.owner;
        if context.is_lost.load(SeqCst) {
            return;
        }
        let queue = &context.mapping_queue;
        // SAFETY: the pointer came from mapping this buffer, and neither is used again. A lost device
        // keeps the buffer, because opencl3 panics when a release fails.
        unsafe {
            if queue
                .enqueue_unmap_mem_object(buffer.get(), self.start.cast(), &[])
                .and_then(|_| queue.flush())
                .is_ok()
            {
                ManuallyDrop::drop(&mut self.owner);
            }
        }
    }
}
