//! Borrowed planes: whole ones to read, and bands of rows to write.

use std::ops::Range;

use bytemuck::Pod;

use crate::frame::{CACHE_LINE_BYTES, PlaneRef, PlaneShape, SLACK_BYTES, Size};
use crate::plan::{Depth, Node};

/// Where the rows of a plane lie in some memory.
#[derive(Clone, Copy)]
pub struct Rows {
    top: usize,
    mask: usize,
    stride_bytes: usize,
}

impl Rows {
    /// The rows lie one after another, starting with row `top`.
    pub fn from_top(top: usize, stride_bytes: usize) -> Self {
        Self {
            top,
            mask: usize::MAX,
            stride_bytes,
        }
    }

    /// Each row takes the place of the one `count` rows before it. `count` is a power of two.
    pub fn ring(count: usize, stride_bytes: usize) -> Self {
        Self {
            top: 0,
            mask: count - 1,
            stride_bytes,
        }
    }

    #[inline(always)]
    pub fn offset(self, y: usize) -> usize {
        ((y - self.top) & self.mask) * self.stride_bytes
    }
}

/// A plane to read. At least `SLACK_BYTES` follow the end of every row.
#[derive(Clone, Copy)]
pub struct View<'a> {
    bytes: &'a [u8],
    rows: Rows,
    /// The rows from this one on are read from `tail`, as in `PlaneRef`.
    tail_from_row: usize,
    tail: &'a [u8],
    pub size: Size,
    pub depth: Depth,
}

impl<'a> View<'a> {
    pub fn new(bytes: &'a [u8], rows: Rows, size: Size, depth: Depth) -> Self {
        let furthest = rows.offset((size.height - 1).min(rows.mask));
        assert!(
            rows.top == 0 && bytes.len() >= furthest + size.width * depth.bytes() + SLACK_BYTES
        );
        Self {
            bytes,
            rows,
            tail_from_row: size.height,
            tail: &[],
            size,
            depth,
        }
    }

    /// For the plane of `node`, which exists whole.
    pub fn whole(plane: PlaneRef<'a>, node: &Node) -> Self {
        let PlaneRef {
            shape,
            bytes,
            tail_from_row,
            tail,
        } = plane;
        let has_slack = |bytes: &[u8], rows: usize| {
            rows == 0 || bytes.len() >= (PlaneShape { rows, ..shape }).span_bytes() + SLACK_BYTES
        };
        assert!(has_slack(bytes, tail_from_row) && has_slack(tail, shape.rows - tail_from_row));
        assert!(
            shape.rows == node.size.height
                && shape.row_bytes >= node.size.width * node.depth.bytes()
        );
        Self {
            bytes,
            rows: Rows::from_top(0, shape.stride_bytes),
            tail_from_row,
            tail,
            size: node.size,
            depth: node.depth,
        }
    }

    /// Asks the cache for `count` bytes of row `y` from `at` on. They need not exist.
    #[inline(always)]
    pub fn prefetch(&self, y: usize, at: usize, count: usize) {
        for line in (0..count).step_by(CACHE_LINE_BYTES) {
            let _address = self
                .bytes
                .as_ptr()
                .wrapping_add(self.rows.offset(y) + at + line);
            #[cfg(target_arch = "x86_64")]
            // SAFETY: a prefetch is a hint, and does not fault on any address.
            unsafe {
                std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
                    _address.cast(),
                );
            }
        }
    }

    /// Row `y`, or the last row, and all that follows it.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &'a [u8] {
        let y = y.min(self.size.height - 1);
        match y.checked_sub(self.tail_from_row) {
            None => &self.bytes[self.rows.offset(y)..],
            Some(in_tail) => &self.tail[self.rows.offset(in_tail)..],
        }
    }

    /// Exactly the samples of row `y`, or of the last row. `T` has the size of a sample.
    #[inline(always)]
    pub fn samples<T: Pod>(&self, y: usize) -> &'a [T] {
        bytemuck::cast_slice(&self.row(y)[..self.size.width * size_of::<T>()])
    }
}

/// Rows of a plane to write.
pub struct Band<'a> {
    bytes: &'a mut [u8],
    rows: Rows,
    range: Range<usize>,
    pub width: usize,
    pub depth: Depth,
}

impl<'a> Band<'a> {
    pub fn new(bytes: &'a mut [u8], rows: Rows, range: Range<usize>, node: &Node) -> Self {
        Self {
            bytes,
            rows,
            range,
            width: node.size.width,
            depth: node.depth,
        }
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Exactly the samples of the plane's row `y`.
    #[inline(always)]
    pub fn row(&mut self, y: usize) -> &mut [u8] {
        &mut self.bytes[self.rows.offset(y)..][..self.width * self.depth.bytes()]
    }

    /// The same as `row`, where `T` has the size of a sample.
    #[inline(always)]
    pub fn samples<T: Pod>(&mut self, y: usize) -> &mut [T] {
        bytemuck::cast_slice_mut(self.row(y))
    }
}
