//! The memory that an op works in, one block for each thread.

use std::cell::RefCell;

use crate::frame::{Block, heap_block};

/// Lends this thread's working memory, which is aligned for any vector and holds old data.
pub fn with_workspace(bytes: usize, work: impl FnOnce(&mut [u8])) {
    thread_local!(static WORKSPACE: RefCell<Option<Block>> = const { RefCell::new(None) });
    WORKSPACE.with_borrow_mut(|block| {
        block.take_if(|block| block.len() < bytes);
        work(&mut block.get_or_insert_with(|| heap_block(bytes.next_power_of_two()))[..bytes]);
    });
}
