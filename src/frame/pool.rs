//! Reuse of frame memory, which the back end in use may lend.

use std::convert::Infallible;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::block::{Block, heap_block, try_heap_block};
use super::{Frame, Layout, PlaneShape, Size};
use crate::error::Result;

/// A maker of memory that suits a back end, such as pinned memory for a GPU.
pub trait Lender: Send + Sync {
    /// Ordinary memory serves if it refuses.
    fn lend(&self, bytes: usize) -> Result<Block, Refusal>;
}

/// Why a lender gave no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It has run out.
    Exhausted,
    /// It cannot answer now, so it should be asked again for the next frame.
    Busy,
}

#[derive(Clone, Default)]
struct Supply {
    lender: Option<Arc<dyn Lender>>,
    /// Counts the changes of lender. A buffer of an earlier generation is not used again.
    generation: u64,
}

/// Where pools get their memory. Clones share one lender, which can change while frames are out.
#[derive(Clone, Default)]
pub struct Memory {
    supply: Arc<Mutex<Supply>>,
    /// Of each pool.
    free_lists: Arc<Mutex<Vec<Weak<FreeList>>>>,
}

impl Memory {
    pub fn set_lender(&self, lender: Option<Arc<dyn Lender>>) {
        let mut supply = self.supply.lock();
        supply.generation += 1;
        let old_lender = std::mem::replace(&mut supply.lender, lender);
        // Dropping a lender may call a driver, and every frame needs the lock.
        drop(supply);
        drop(old_lender);
    }

    /// Frees what the pools have of an earlier lender. Frames that are out are freed when they come back.
    pub fn free_spare_frames(&self) {
        let least_generation = self.supply.lock().generation;
        let lists: Vec<_> = self
            .free_lists
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        for list in lists {
            // Freeing may call a driver, so the list is not locked meanwhile.
            let empty = Spare {
                buffers: Vec::new(),
                least_generation,
            };
            let spare = std::mem::replace(&mut *list.lock(), empty);
            drop(spare);
        }
    }
}

#[derive(Default)]
struct Spare {
    buffers: Vec<Buffer>,
    /// A buffer of an earlier generation is freed when it comes back.
    least_generation: u64,
}

type FreeList = Mutex<Spare>;

pub(super) struct Buffer {
    /// `None` only while it is being dropped.
    block: Option<Block>,
    pub stamp: Option<u64>,
    generation: u64,
    /// The list that it returns to. This is empty while it is in that list, so that dropping it there frees it.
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
            let returned = Self {
                block: self.block.take(),
                home: Weak::new(),
                ..*self
            };
            let mut free = home.lock();
            if returned.generation >= free.least_generation {
                free.buffers.push(returned);
            }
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
        let free = Arc::default();
        let mut lists = memory.free_lists.lock();
        lists.retain(|list| list.strong_count() > 0);
        lists.push(Arc::downgrade(&free));
        Self {
            memory: memory.clone(),
            free,
        }
    }

    /// A frame that may still hold an earlier picture. Running out of memory ends the program.
    pub fn take(&self, layout: Layout) -> Frame {
        let Ok(frame) = self.take_with(layout, |bytes| Ok::<_, Infallible>(heap_block(bytes)));
        frame
    }

    /// As `take`, but running out of memory is an error.
    pub fn try_take(&self, layout: Layout) -> Result<Frame> {
        self.take_with(layout, try_heap_block)
    }

    fn take_with<E>(
        &self,
        layout: Layout,
        allocate: fn(usize) -> Result<Block, E>,
    ) -> Result<Frame, E> {
        let bytes = layout.planes().map(PlaneShape::allocated_bytes).sum();
        let Supply { lender, generation } = self.memory.supply.lock().clone();
        let mut home = Arc::downgrade(&self.free);
        if let Some(mut buffer) = self.reuse(bytes, generation) {
            buffer.home = home;
            return Ok(Frame { layout, buffer });
        }
        let block = match lender.map(|lender| lender.lend(bytes)) {
            Some(Ok(block)) => block,
            None | Some(Err(Refusal::Exhausted)) => allocate(bytes)?,
            Some(Err(Refusal::Busy)) => {
                // This buffer does not return to the pool, so that lent memory can take its place.
                home = Weak::new();
                allocate(bytes)?
            }
        };
        let buffer = Buffer {
            block: Some(block),
            stamp: None,
            generation,
            home,
        };
        Ok(Frame { layout, buffer })
    }

    /// The fitting buffer that came back last, which is the likeliest to be in cache. Others on the way are freed.
    fn reuse(&self, bytes: usize, generation: u64) -> Option<Buffer> {
        loop {
            let buffer = self.free.lock().buffers.pop()?;
            if buffer.generation == generation && buffer.bytes().len() == bytes {
                return Some(buffer);
            }
        }
    }
}

/// Single planes in ordinary memory, with a pool for each size.
#[derive(Default)]
pub struct PlanePools {
    by_size: Vec<(Size, Pool)>,
}

impl PlanePools {
    pub fn try_take(&mut self, size: Size) -> Result<Frame> {
        let layout = Layout::plane(size);
        if let Some((_, pool)) = self.by_size.iter().find(|(known, _)| *known == size) {
            return pool.try_take(layout);
        }
        let pool = Pool::new(&Memory::default());
        let frame = pool.try_take(layout);
        self.by_size.push((size, pool));
        frame
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::frame::PixelFormat;

    #[derive(Default)]
    struct Counting(AtomicUsize);

    impl Lender for Counting {
        fn lend(&self, bytes: usize) -> Result<Block, Refusal> {
            self.0.fetch_add(1, Relaxed);
            Ok(heap_block(bytes))
        }
    }

    /// Refuses the first request, and counts them all.
    struct RefusingOnce(Refusal, AtomicUsize);

    impl Lender for RefusingOnce {
        fn lend(&self, bytes: usize) -> Result<Block, Refusal> {
            if self.1.fetch_add(1, Relaxed) == 0 {
                Err(self.0)
            } else {
                Ok(heap_block(bytes))
            }
        }
    }

    #[test]
    fn only_a_busy_lender_is_asked_again() {
        for (refusal, requests) in [(Refusal::Busy, 2), (Refusal::Exhausted, 1)] {
            let lender = Arc::new(RefusingOnce(refusal, AtomicUsize::new(0)));
            let memory = Memory::default();
            memory.set_lender(Some(lender.clone()));
            let pool = Pool::new(&memory);
            for _ in 0..10 {
                pool.take(Layout::plane(Size {
                    width: 33,
                    height: 7,
                }));
            }
            assert_eq!(lender.1.load(Relaxed), requests);
        }
    }

    #[test]
    fn memory_is_reused_until_the_lender_changes() {
        let layout = Layout::untagged(
            Size {
                width: 33,
                height: 7,
            },
            PixelFormat::Yuv420p,
        );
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
