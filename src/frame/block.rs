//! Blocks of ordinary memory, for frames and for working space.

use std::ops::{Deref, DerefMut};

use crate::error::{Error, Result};
use crate::os::memory::Pages;

/// Larger blocks are mapped, so that they go back to the system when they are dropped.
const MAPPED_FROM_BYTES: usize = 128 << 10;
pub const CACHE_LINE_BYTES: usize = 64;
const MEGABYTE: usize = 1_000_000;

/// Owned, initialised bytes that start on a cache line and never move.
pub type Block = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; CACHE_LINE_BYTES]);

/// Memory from the allocator, whose end a memory checker can guard.
struct Allocated {
    lines: Vec<CacheLine>,
    bytes: usize,
}

impl Deref for Allocated {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.lines)[..self.bytes]
    }
}

impl DerefMut for Allocated {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.bytes]
    }
}

fn allocate(bytes: usize) -> Block {
    let lines = vec![CacheLine([0; CACHE_LINE_BYTES]); bytes.div_ceil(CACHE_LINE_BYTES)];
    Box::new(Allocated { lines, bytes })
}

/// Zeroed ordinary memory, or an error if a large block is refused.
pub fn try_heap_block(bytes: usize) -> Result<Block> {
    if bytes < MAPPED_FROM_BYTES {
        return Ok(allocate(bytes));
    }
    let pages = Pages::allocate(bytes).map_err(|_| {
        Error::new(format!(
            "out of memory: the system refused another {} MB",
            bytes.div_ceil(MEGABYTE)
        ))
        .remedy("use a smaller frame or a shorter chain, or raise the limit on memory (ulimit -v)")
    })?;
    // Filters walk many rows at once, which large pages make cheaper.
    pages.prefer_large_pages();
    Ok(Box::new(pages))
}

/// Zeroed ordinary memory. If there is none, the program's allocator decides what happens, as for a `Vec`.
pub fn heap_block(bytes: usize) -> Block {
    try_heap_block(bytes).unwrap_or_else(|_| allocate(bytes))
}
