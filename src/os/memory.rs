//! Memory that comes straight from the system, past the allocator.

use std::io;
use std::ops::{Deref, DerefMut};

use memmap2::{Advice, MmapMut};

/// Zeroed bytes that start on a page, and go back to the system when they are dropped.
pub struct Pages(MmapMut);

impl Pages {
    pub fn allocate(bytes: usize) -> io::Result<Self> {
        MmapMut::map_anon(bytes).map(Self)
    }

    /// Asks for the largest pages that the system has. It may decline, which only costs speed.
    pub fn prefer_large_pages(&self) {
        let _ = self.0.advise(Advice::HugePage);
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
