//! Reuse of frame memory, which the back end in use may lend.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};

use memmap2::{Advice, MmapMut};
use parking_lot::Mutex;

use super::{Frame, Layout, PlaneShape};

/// Larger blocks are mapped, so that they go back to the system when they are dropped.
const MAPPED_FROM_BYTES: usize = 128 << 10;

/// Owned, initialised bytes that start on a cache line and never move.
pub type Block = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// A maker of memory that suits a back end, such as pinned memory for a GPU.
pub trait Lender: Send + Sync {
    /// `None` when it has run out; ordinary memory serves then.
    fn lend(&self, bytes: usize) -> Option<Block>;
}

/// Memory from the allocator, whose end a memory checker can guard.
struct Lines(Vec<Line>, usize);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

impl Deref for Lines {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.0)[..self.1]
    }
}

impl DerefMut for Lines {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[..self.1]
    }
}

/// Zeroed ordinary memory.
pub fn heap_block(bytes: usize) -> Block {
    if bytes < MAPPED_FROM_BYTES {
        return Box::new(Lines(vec![Line([0; 64]); bytes.div_ceil(64)], bytes));
    }
    let map = MmapMut::map_anon(bytes).unwrap_or_else(|_| {
        std::alloc::handle_alloc_error(std::alloc::Layout::array::<u8>(bytes).expect("frames are limited"))
    });
    // Filters walk many rows at once, which huge pages make cheaper. The advice may be declined.
    let _ = map.advise(Advice::HugePage);
    Box::new(map)
}

#[derive(Clone, Default)]
struct Supply {
    lender: Option<Arc<dyn Lender>>,
    generation: u64,
}

/// Where pools get their memory. Clones share one lender, which can change while frames are out.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Supply>>);

impl Memory {
    pub fn set_lender(&self, lender: Option<Arc<dyn Lender>>) {
        let mut supply = self.0.lock();
        *supply = Supply { lender, generation: supply.generation + 1 };
    }
}

type FreeList = Mutex<Vec<Buffer>>;

pub(super) struct Buffer {
    /// `None` only while it is being dropped.
    block: Option<Block>,
    pub stamp: Option<u64>,
    generation: u64,
    /// Empty while the buffer is in the free list.
    home: Weak<FreeList>,
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        self.block.as_ref().map_or(&[], |block| block)
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.block.as_mut().map_or(&mut [], |block| block)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            home.lock().push(Self { block: self.block.take(), home: Weak::new(), ..*self });
        }
    }
}

/// Frames for one user. The queues bound how many are out, so the pool needs no limit of its own.
#[derive(Clone)]
pub struct Pool {
    memory: Memory,
    free: Arc<FreeList>,
}

impl Pool {
    pub fn new(memory: &Memory) -> Self {
        Self { memory: memory.clone(), free: Arc::default() }
    }

    /// A frame that may still hold an earlier picture.
    pub fn take(&self, layout: Layout) -> Frame {
        let bytes = layout.planes().map(PlaneShape::allocated_bytes).sum();
        let Supply { lender, generation } = self.memory.0.lock().clone();
        // The buffer returned last is the likeliest to be in cache.
        let mut buffer = std::iter::from_fn(|| self.free.lock().pop())
            .find(|buffer| buffer.generation == generation && buffer.bytes().len() == bytes)
            .unwrap_or_else(|| {
                let block = lender.and_then(|lender| lender.lend(bytes)).unwrap_or_else(|| heap_block(bytes));
                Buffer { block: Some(block), stamp: None, generation, home: Weak::new() }
            });
        buffer.home = Arc::downgrade(&self.free);
        Frame { layout, buffer }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::frame::{PixelFormat, Size};

    #[derive(Default)]
    struct Counting(AtomicUsize);

    impl Lender for Counting {
        fn lend(&self, bytes: usize) -> Option<Block> {
            self.0.fetch_add(1, Relaxed);
            Some(heap_block(bytes))
        }
    }

    #[test]
    fn memory_is_reused_until_the_lender_changes() {
        let layout = Layout::untagged(Size { width: 33, height: 7 }, PixelFormat::Yuv420p);
        let memory = Memory::default();
        let pool = Pool::new(&memory);
        let from_heap = pool.take(layout);
        let lender = Arc::new(Counting::default());
        memory.set_lender(Some(lender.clone()));
        drop(from_heap);
        for _ in 0..10 {
            let _two_out = (pool.take(layout), pool.take(layout));
        }
        assert_eq!(lender.0.load(Relaxed), 2);
    }
}
