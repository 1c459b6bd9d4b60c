//! How a caller describes its frames, and lends them.

use crate::error::{Error, Result};
use crate::frame::{Layout, Matrix, Model, PixelFormat, PlaneShape, Range, Size};

/// The size, pixel format and colour tags of frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VideoFormat(pub(super) Layout);

impl VideoFormat {
    /// Frames with the usual tags: YUV is limited range, and BT.709 from 720 rows up. Gray and RGB are full range.
    ///
    /// It fails if a side is not from 1 to 8192.
    pub fn new((width, height): (usize, usize), pixel_format: PixelFormat) -> Result<Self> {
        Ok(Self(Layout::untagged(
            Size::new(width, height)?,
            pixel_format,
        )))
    }

    /// The same with another range. RGB is always full range, and stays so.
    pub fn with_range(mut self, range: Range) -> Self {
        if self.0.format.model() != Model::Rgb {
            self.0.range = range;
        }
        self
    }

    /// The same with another matrix. It matters only for YUV.
    pub fn with_matrix(mut self, matrix: Matrix) -> Self {
        self.0.matrix = matrix;
        self
    }

    /// The width and the height.
    pub fn size(&self) -> (usize, usize) {
        (self.0.size.width, self.0.size.height)
    }

    /// How the samples lie in the planes.
    pub fn pixel_format(&self) -> PixelFormat {
        self.0.format
    }

    /// Which sample values stand for black and white.
    pub fn range(&self) -> Range {
        self.0.range
    }

    /// The weights that relate YUV to RGB.
    pub fn matrix(&self) -> Matrix {
        self.0.matrix
    }

    /// For each plane, the bytes in a row and the number of rows.
    pub fn plane_sizes(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        self.0.planes().map(|shape| (shape.row_bytes, shape.rows))
    }

    /// The shapes of a caller's planes, each given by its length and its stride. `role` names the frame in errors.
    pub(super) fn check_planes(
        &self,
        role: &str,
        planes: impl ExactSizeIterator<Item = (usize, usize)>,
    ) -> Result<Vec<PlaneShape>> {
        let layout = self.0;
        let plane_count = layout.planes().count();
        if planes.len() != plane_count {
            let cause = format!(
                "the {role} has {} planes, but {} has {plane_count}",
                planes.len(),
                layout.format
            );
            return Err(Error::usage(cause));
        }
        let mut shapes = Vec::new();
        for (
            index,
            (
                PlaneShape {
                    row_bytes, rows, ..
                },
                (length, stride_bytes),
            ),
        ) in layout.planes().zip(planes).enumerate()
        {
            let refuse =
                |fault: String| Error::usage(format!("plane {index} of the {role} has {fault}"));
            if stride_bytes < row_bytes {
                return Err(refuse(format!(
                    "a stride of {stride_bytes} bytes, but its rows have {row_bytes}"
                )));
            }
            let needed = stride_bytes
                .saturating_mul(rows - 1)
                .saturating_add(row_bytes);
            if length < needed {
                return Err(refuse(format!(
                    "{length} bytes, but needs {needed} at its stride"
                )));
            }
            // The stride of a single row means nothing, and may be any number.
            let stride_bytes = if rows == 1 { row_bytes } else { stride_bytes };
            shapes.push(PlaneShape {
                row_bytes,
                rows,
                stride_bytes,
            });
        }
        Ok(shapes)
    }
}

/// One plane of a frame to read.
#[derive(Clone, Copy, Debug)]
pub struct Plane<'a> {
    /// From the first sample on. It may end with the last sample.
    pub bytes: &'a [u8],
    /// From the start of one row to the start of the next.
    pub stride_bytes: usize,
}

/// One plane of a frame to write. The bytes between its rows are left as they are.
#[derive(Debug)]
pub struct PlaneMut<'a> {
    /// From the first sample on. It may end with the last sample.
    pub bytes: &'a mut [u8],
    /// From the start of one row to the start of the next.
    pub stride_bytes: usize,
}
