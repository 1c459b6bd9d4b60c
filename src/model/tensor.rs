//! Floats in memory: row by row, pixel by pixel, with a pixel's channels side by side.

use std::ops::{Deref, DerefMut};

use crate::frame::{Block, heap_block};

/// Channels are padded to a multiple of this, the most lanes that a vector has.
pub const LANES: usize = 16;
/// Pixels before and after each row, which are cleared for convolutions to read.
pub const MARGIN: usize = 2;

/// Zeroed floats that start on a cache line.
pub struct Floats(Block);

impl Floats {
    pub fn new(count: usize) -> Self {
        Self(heap_block(count * size_of::<f32>()))
    }
}

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Floats {
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub width: usize,
    pub height: usize,
    /// Floats from one pixel to the next.
    pub channels: usize,
}

impl Shape {
    /// Floats from one row to the next. The margin after a row is the one before the next.
    pub fn stride(self) -> usize {
        (self.width + MARGIN) * self.channels
    }

    /// Where row `y` starts.
    pub fn start(self, y: usize) -> usize {
        y * self.stride() + MARGIN * self.channels
    }

    pub fn floats(self) -> usize {
        self.start(self.height)
    }

    #[inline(always)]
    pub fn row(self, floats: &[f32], y: usize) -> &[f32] {
        &floats[self.start(y)..][..self.width * self.channels]
    }

    #[inline(always)]
    pub fn row_mut(self, floats: &mut [f32], y: usize) -> &mut [f32] {
        &mut floats[self.start(y)..][..self.width * self.channels]
    }

    pub fn clear_margins(self, floats: &mut [f32]) {
        for y in 0..=self.height {
            floats[y * self.stride()..self.start(y)].fill(0.0);
        }
    }
}

/// A tensor to read.
#[derive(Clone, Copy)]
pub struct TensorRef<'a> {
    /// Starts at the tensor's first margin, and may reach beyond its end.
    pub floats: &'a [f32],
    pub shape: Shape,
}

impl<'a> TensorRef<'a> {
    #[inline(always)]
    pub fn row(self, y: usize) -> &'a [f32] {
        self.shape.row(self.floats, y)
    }
}
