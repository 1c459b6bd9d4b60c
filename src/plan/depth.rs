//! How precise the samples of a plane are.

use crate::frame::{Size, TEXEL_SAMPLES};

/// The precision of a plane's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Byte,
    /// Sixteen bits, six of them fractional. Only resampling, weighing and normalising take or give these.
    Wide,
    /// Sixteen bits: twelve of level, four of them fractional, above a tag of four. See `fine`.
    Fine,
}

impl Depth {
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::Byte => 0,
            Self::Wide => 6,
            Self::Fine => 8,
        }
    }

    pub const fn max(self) -> i32 {
        255 << self.fraction_bits()
    }

    /// The size in bytes of a frame that holds a plane of `samples`. Its rows are whole OpenCL texels.
    pub fn frame_size(self, samples: Size) -> Size {
        let width = match self {
            Self::Byte => samples.width,
            Self::Wide | Self::Fine => self.bytes() * samples.width.next_multiple_of(TEXEL_SAMPLES),
        };
        Size { width, ..samples }
    }

    pub const fn bytes(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Wide | Self::Fine => 2,
        }
    }
}
