//! Borrowed planes: whole ones to read, and bands of rows to write.

use std::cell::RefCell;
use std::ops::Range;

use crate::frame::{Block, SLACK_BYTES, Size, heap_block};
use crate::plan::Depth;

/// A plane to read. At least `SLACK_BYTES` follow the end of every row.
#[derive(Clone, Copy)]
pub struct View<'a> {
    bytes: &'a [u8],
    stride_bytes: usize,
    pub size: Size,
    pub depth: Depth,
}

impl<'a> View<'a> {
    pub fn new(bytes: &'a [u8], stride_bytes: usize, size: Size, depth: Depth) -> Self {
        assert!(bytes.len() >= stride_bytes * (size.height - 1) + size.width * depth.bytes() + SLACK_BYTES);
        Self { bytes, stride_bytes, size, depth }
    }

    pub fn len_bytes(&self) -> usize {
        self.stride_bytes * self.size.height
    }

    /// Row `y`, or the last row, and all that follows it.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.bytes[y.min(self.size.height - 1) * self.stride_bytes..]
    }
}

/// The rows of a plane that one thread writes.
pub struct Band<'a> {
    pub bytes: &'a mut [u8],
    pub stride_bytes: usize,
    /// The plane's row at which `bytes` starts.
    pub top: usize,
    pub width: usize,
    pub depth: Depth,
}

impl Band<'_> {
    pub fn range(&self) -> Range<usize> {
        self.top..self.top + self.bytes.len() / self.stride_bytes
    }

    /// Exactly the samples of the plane's row `y`.
    #[inline(always)]
    pub fn row(&mut self, y: usize) -> &mut [u8] {
        &mut self.bytes[(y - self.top) * self.stride_bytes..][..self.width * self.depth.bytes()]
    }
}

/// Lends this thread's working memory, which is aligned for any vector and holds old data.
pub fn with_workspace(bytes: usize, work: impl FnOnce(&mut [u8])) {
    thread_local!(static WORKSPACE: RefCell<Option<Block>> = const { RefCell::new(None) });
    WORKSPACE.with_borrow_mut(|block| {
        block.take_if(|block| block.len() < bytes);
        work(&mut block.get_or_insert_with(|| heap_block(bytes))[..bytes]);
    });
}
