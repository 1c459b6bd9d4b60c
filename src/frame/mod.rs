//! Pictures in memory: formats, colour, planes, the pool and timestamps.

mod arena;
mod block;
mod colour;
mod format;
mod layout;
mod plane;
mod pool;
mod rate;
mod size;
mod times;

use std::io::{self, IoSlice, Read};

pub use arena::{Reservation, place_in_arena};
pub use block::{Block, CACHE_LINE_BYTES, heap_block, try_heap_block};
pub use colour::{Matrix, Range, Siting};
pub use format::{Encoding, Model, PixelFormat};
pub use layout::{Fields, Layout};
pub use plane::{PlaneMut, PlaneRef, copy_planes};
pub use pool::{Lender, Memory, PlanePools, Pool, Refusal};
pub use rate::Rate;
pub use size::Size;
pub use times::{DeviceSpan, DeviceWork, Times};

/// Readable bytes after every plane's last row, so that a vector load may start at any sample.
pub const SLACK_BYTES: usize = 256;

/// The size that pipes of frames are given: the most that Linux allows any user by default.
pub const PIPE_BYTES: usize = 1 << 20;

/// An OpenCL image of ours has four samples in a texel, and its rows are whole texels.
pub const TEXEL_SAMPLES: usize = 4;
/// The size of a texel whose samples are bytes.
pub const TEXEL_BYTES: usize = TEXEL_SAMPLES;

/// Where one plane lies in a frame's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlaneShape {
    pub row_bytes: usize,
    pub rows: usize,
    /// In a frame of ours, `row_bytes` rounded up to a whole OpenCL texel of four bytes.
    pub stride_bytes: usize,
}

impl PlaneShape {
    /// From the start of the first row to the end of the last.
    pub fn span_bytes(self) -> usize {
        (self.rows - 1) * self.stride_bytes + self.row_bytes
    }

    /// Moves rows that lie end to end in `bytes` to their strides.
    pub fn spread_rows(self, bytes: &mut [u8]) {
        let Self {
            row_bytes,
            rows,
            stride_bytes,
        } = self;
        if stride_bytes != row_bytes {
            // The last row moves first, so that none is overwritten before it has moved.
            for y in (1..rows).rev() {
                bytes.copy_within(y * row_bytes..(y + 1) * row_bytes, y * stride_bytes);
            }
        }
    }

    /// With its slack, and rounded up so that the next plane starts on a cache line.
    fn allocated_bytes(self) -> usize {
        (self.stride_bytes * self.rows + SLACK_BYTES).next_multiple_of(CACHE_LINE_BYTES)
    }
}

/// One picture. It has one owner at a time, and its memory returns to its pool when it is dropped.
pub struct Frame {
    layout: Layout,
    buffer: pool::Buffer,
}

impl Frame {
    /// A frame outside any pool, with every byte zero.
    pub fn new(layout: Layout) -> Self {
        Pool::new(&Memory::default()).take(layout)
    }

    /// As `new`, but running out of memory is an error.
    pub fn try_new(layout: Layout) -> crate::error::Result<Self> {
        Pool::new(&Memory::default()).try_take(layout)
    }

    /// A frame of one colour, whose red, green and blue run from 0 to 255.
    pub fn filled(layout: Layout, colour: [f64; 3]) -> Self {
        let mut frame = Self::new(layout);
        for ((shape, bytes), group) in frame.planes_mut().zip(layout.format.planes()) {
            let pixel: Vec<u8> = group
                .iter()
                .map(|&component| layout.sample(component, colour))
                .collect();
            let row = pixel.repeat(shape.row_bytes / pixel.len());
            for target in bytes.chunks_mut(shape.stride_bytes).take(shape.rows) {
                target[..row.len()].copy_from_slice(&row);
            }
        }
        frame
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Each plane with its slack.
    pub fn planes(&self) -> impl Iterator<Item = (PlaneShape, &[u8])> {
        let mut rest = self.buffer.bytes();
        self.layout.planes().map(move |shape| {
            let bytes = rest.split_off(..shape.allocated_bytes());
            (shape, bytes.expect("the pool sized it by the layout"))
        })
    }

    pub fn planes_mut(&mut self) -> impl Iterator<Item = (PlaneShape, &mut [u8])> {
        self.buffer.stamp = None;
        let mut rest = self.buffer.bytes_mut();
        self.layout.planes().map(move |shape| {
            let bytes = rest.split_off_mut(..shape.allocated_bytes());
            (shape, bytes.expect("the pool sized it by the layout"))
        })
    }

    pub fn plane(&self, index: usize) -> (PlaneShape, &[u8]) {
        self.planes().nth(index).expect("the layout has that plane")
    }

    pub fn plane_refs(&self) -> impl Iterator<Item = PlaneRef<'_>> {
        self.planes().map(|(shape, bytes)| PlaneRef {
            shape,
            bytes,
            tail_from_row: shape.rows,
            tail: &[],
        })
    }

    pub fn plane_ref(&self, index: usize) -> PlaneRef<'_> {
        self.plane_refs()
            .nth(index)
            .expect("the layout has that plane")
    }

    pub fn plane_muts(&mut self) -> impl Iterator<Item = PlaneMut<'_>> {
        self.planes_mut()
            .map(|(shape, bytes)| PlaneMut { shape, bytes })
    }

    /// `source` has the same layout.
    pub fn copy_from(&mut self, source: &Self) {
        copy_planes(source.plane_refs(), self.plane_muts());
    }

    /// The mark that the last writer left. It survives the pool, and any write clears it.
    pub fn stamp(&self) -> Option<u64> {
        self.buffer.stamp
    }

    pub fn set_stamp(&mut self, stamp: u64) {
        self.buffer.stamp = Some(stamp);
    }

    /// The samples as a raw file holds them, in as few pieces as the strides allow.
    pub fn pieces(&self) -> impl Iterator<Item = IoSlice<'_>> {
        self.planes().flat_map(|(shape, bytes)| {
            let rows_per_piece = if shape.stride_bytes == shape.row_bytes {
                shape.rows
            } else {
                1
            };
            bytes[..shape.stride_bytes * shape.rows]
                .chunks(shape.stride_bytes * rows_per_piece)
                .map(move |piece| IoSlice::new(&piece[..shape.row_bytes * rows_per_piece]))
        })
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.layout.frame_bytes());
        for piece in self.pieces() {
            bytes.extend_from_slice(&piece);
        }
        bytes
    }

    /// Reads unpadded planes straight into the frame.
    pub fn read_from(&mut self, reader: &mut impl Read) -> io::Result<()> {
        for (shape, bytes) in self.planes_mut() {
            reader.read_exact(&mut bytes[..shape.row_bytes * shape.rows])?;
            shape.spread_rows(bytes);
        }
        Ok(())
    }
}
