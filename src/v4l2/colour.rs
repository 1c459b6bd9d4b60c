//! The matrix and the range that a driver's colour tags stand for.
#![allow(
    non_upper_case_globals,
    reason = "the constants have the names that bindgen gave them"
)]

use v4l::v4l_sys::*;

use crate::frame::{Layout, Matrix, Model, PixelFormat, Range};

const DEFAULT: u32 = 0;

/// `DEFAULT` in `weights` or `quantization` means the colour space's default, as videodev2.h's `V4L2_MAP_*`
/// macros define it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColourTags {
    pub space: u32,
    pub weights: u32,
    pub quantization: u32,
}

impl ColourTags {
    pub fn apply_to(self, layout: Layout) -> Layout {
        if self.space == v4l2_colorspace_V4L2_COLORSPACE_DEFAULT
            || layout.format.model() == Model::Rgb
        {
            return layout;
        }
        Layout {
            matrix: self.matrix(),
            range: self.range(layout.format),
            ..layout
        }
    }

    fn matrix(self) -> Matrix {
        match (self.weights, self.space) {
            (
                v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_709 | v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_XV709,
                _,
            )
            | (
                DEFAULT,
                v4l2_colorspace_V4L2_COLORSPACE_REC709 | v4l2_colorspace_V4L2_COLORSPACE_DCI_P3,
            ) => Matrix::Bt709,
            (v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_BT2020, _)
            | (DEFAULT, v4l2_colorspace_V4L2_COLORSPACE_BT2020) => Matrix::Bt2020,
            _ => Matrix::Bt601,
        }
    }

    fn range(self, format: PixelFormat) -> Range {
        match (self.quantization, self.space) {
            (v4l2_quantization_V4L2_QUANTIZATION_FULL_RANGE, _)
            | (DEFAULT, v4l2_colorspace_V4L2_COLORSPACE_JPEG) => Range::Full,
            // The kernel's own pattern generator maps gray as it does RGB.
            (DEFAULT, _) if format == PixelFormat::Gray => Range::Full,
            _ => Range::Limited,
        }
    }
}
