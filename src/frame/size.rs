//! The size of a picture.

use std::{fmt, str::FromStr};

use crate::error::{Error, Result};

/// Width and height in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub const MAX_SIDE: usize = 8192;
    /// For cameras and the pattern, when no size is asked for.
    pub const DEFAULT: Self = Self {
        width: 1280,
        height: 720,
    };

    pub fn new(width: usize, height: usize) -> Result<Self> {
        let max = Self::MAX_SIDE;
        if (1..=max).contains(&width) && (1..=max).contains(&height) {
            return Ok(Self { width, height });
        }
        Err(
            Error::new(format!("the size {width}x{height} is out of range"))
                .remedy(format!("frames may be from 1x1 to {max}x{max}")),
        )
    }

    pub fn pixels(self) -> usize {
        self.width * self.height
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}x{}", self.width, self.height))
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let sides = text.split_once(['x', 'X', '×']);
        match sides.map(|(width, height)| (width.trim().parse(), height.trim().parse())) {
            Some((Ok(width), Ok(height))) => Self::new(width, height).map_err(Error::into_usage),
            _ => {
                Err(Error::usage(format!("'{text}' is not a size"))
                    .remedy("write WxH, as in 1280x720"))
            }
        }
    }
}
