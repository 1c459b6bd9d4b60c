//! The sizes that the host's code and the built-in kernels must agree on.

pub use crate::frame::{TEXEL_BYTES, TEXEL_SAMPLES};

/// The work-group that kernels are launched in, where the device allows it.
pub const GROUP: [usize; 2] = [64, 4];

/// The local memory between two passes when the second runs along a row, in texels of that row.
pub const SHARED_TEXELS: usize = 256;

/// The local memory between two passes when the second runs down the columns, in rows of a work-group's width.
pub const SHARED_ROWS: usize = 16;
