//! How precise the samples of a plane are.

/// The precision of a plane's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Byte,
    /// Sixteen bits, six of them fractional. Only resampling, weighing and normalising take or give these.
    Wide,
}

impl Depth {
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::Byte => 0,
            Self::Wide => 6,
        }
    }

    pub const fn max(self) -> i32 {
        255 << self.fraction_bits()
    }

    pub const fn bytes(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Wide => 2,
        }
    }
}
