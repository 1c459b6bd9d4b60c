//! The tags that say which colours the samples of a frame stand for.

use std::str::FromStr;

use super::Size;
use crate::error::{Error, Result};

/// Players take video of this height or more for high definition.
const HIGH_DEFINITION_ROWS: usize = 720;

/// Which sample values stand for black and white.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Range {
    /// Luma 16 to 235, chroma 16 to 240.
    Limited,
    /// 0 to 255.
    Full,
}

impl Range {
    /// The level of black, and the spans of luma and of chroma.
    pub(crate) fn levels(self) -> (f64, f64, f64) {
        match self {
            Self::Limited => (16.0, 219.0, 224.0),
            Self::Full => (0.0, 255.0, 255.0),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        if self == Self::Full {
            "full"
        } else {
            "limited"
        }
    }
}

impl FromStr for Range {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "limited" | "tv" | "mpeg" => Ok(Self::Limited),
            "full" | "pc" | "jpeg" => Ok(Self::Full),
            _ => Err(Error::unknown("range", text, &["limited", "full"])),
        }
    }
}

/// The weights that relate YUV to RGB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Matrix {
    /// For standard definition, and most webcams.
    Bt601,
    /// For high definition.
    Bt709,
    /// For ultra high definition with a wide gamut.
    Bt2020,
}

impl Matrix {
    /// Starts our Y4M tag for a matrix that is not the usual one. Its number follows. It is short because
    /// GStreamer limits the header's length.
    pub(crate) const Y4M_TAG: &str = "XYUV=";

    /// The number of the ITU-R recommendation that defines it.
    pub(crate) fn number(self) -> &'static str {
        match self {
            Self::Bt601 => "601",
            Self::Bt709 => "709",
            Self::Bt2020 => "2020",
        }
    }

    pub(crate) fn from_number(number: &str) -> Option<Self> {
        [Self::Bt601, Self::Bt709, Self::Bt2020]
            .into_iter()
            .find(|matrix| matrix.number() == number)
    }

    /// What players assume of video that does not say.
    pub(crate) fn untagged(size: Size) -> Self {
        if size.height >= HIGH_DEFINITION_ROWS {
            Self::Bt709
        } else {
            Self::Bt601
        }
    }

    /// The shares of red and of blue in luma.
    pub(crate) fn red_and_blue(self) -> (f64, f64) {
        match self {
            Self::Bt601 => (0.299, 0.114),
            Self::Bt709 => (0.2126, 0.0722),
            Self::Bt2020 => (0.2627, 0.0593),
        }
    }
}

/// Where a subsampled chroma sample lies among its luma pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Siting {
    Centre,
    Left,
    TopLeft,
}
