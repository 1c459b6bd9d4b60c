//! The sizes that the host's code and the built-in kernels must agree on.

/// A plane's image is RGBA, so one texel holds this many neighbouring samples of a row.
pub const TEXEL_SAMPLES: usize = 4;

/// The size of a texel whose samples are bytes.
pub const TEXEL_BYTES: usize = 4;

/// The work-group that kernels are launched in, where the device allows it.
pub const GROUP: [usize; 2] = [64, 4];

/// The local memory between two passes when the second runs along a row, in texels of that row.
pub const SHARED_TEXELS: usize = 256;

/// The local memory between two passes when the second runs down the columns, in rows of a work-group's width.
pub const SHARED_ROWS: usize = 16;
