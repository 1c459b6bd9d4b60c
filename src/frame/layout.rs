//! Everything about a frame but its samples: size, format and colour.

use std::fmt;

use super::{Matrix, Model, PixelFormat, PlaneShape, Range, Siting, Size, TEXEL_BYTES};

const NEUTRAL_CHROMA: f64 = 128.0;
const OPAQUE: u8 = 255;

/// The order of an interlaced frame's fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Fields {
    Progressive,
    TopFirst,
    BottomFirst,
}

/// How to read a frame's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Layout {
    pub size: Size,
    pub format: PixelFormat,
    pub range: Range,
    pub matrix: Matrix,
    pub siting: Siting,
    pub fields: Fields,
    /// A pixel's width to its height; 0:0 when unknown.
    pub pixel_aspect: (u32, u32),
}

impl Layout {
    /// The layout of frames that carry no tags: limited-range YUV, full-range RGB and gray.
    pub fn untagged(size: Size, format: PixelFormat) -> Self {
        Self {
            size,
            format,
            range: if format.model() == Model::Yuv {
                Range::Limited
            } else {
                Range::Full
            },
            matrix: Matrix::untagged(size),
            siting: if format.subsampling(1) == (2, 1) {
                Siting::Left
            } else {
                Siting::Centre
            },
            fields: Fields::Progressive,
            pixel_aspect: (1, 1),
        }
    }

    /// A frame that is just one plane of bytes.
    pub fn plane(size: Size) -> Self {
        Self::untagged(size, PixelFormat::Gray)
    }

    /// The same picture in another format. RGB is full range, and YUV made from RGB is limited.
    pub fn with_format(self, format: PixelFormat) -> Self {
        let plain = Self::untagged(self.size, format);
        if (self.format.model() == Model::Rgb) != (format.model() == Model::Rgb) {
            return Self {
                fields: self.fields,
                pixel_aspect: self.pixel_aspect,
                ..plain
            };
        }
        Self { format, ..self }
    }

    /// The same picture with YUV in planes. RGB has no planar format, and stays as it is.
    pub fn planar(self) -> Self {
        let format = if self.format.model() == Model::Rgb {
            self.format
        } else {
            self.format.as_planar()
        };
        Self { format, ..self }
    }

    /// For each of the three components, its weights of the red, green and blue levels, and what is added.
    pub fn levels_from_rgb(self) -> [[f64; 4]; 3] {
        if self.format.model() == Model::Rgb {
            return [
                [1.0, 0.0, 0.0, 0.0],
                [0.0, 1.0, 0.0, 0.0],
                [0.0, 0.0, 1.0, 0.0],
            ];
        }
        let (black, luma, chroma) = self.range.levels();
        let (red, blue) = self.matrix.red_and_blue();
        let green = 1.0 - red - blue;
        let y = luma / 255.0;
        // U is blue minus luma and V is red minus luma, each scaled so that its extremes fill the span of chroma.
        let u = chroma / (2.0 * 255.0) / (1.0 - blue);
        let v = chroma / (2.0 * 255.0) / (1.0 - red);
        [
            [y * red, y * green, y * blue, black],
            [-u * red, -u * green, u * (1.0 - blue), NEUTRAL_CHROMA],
            [v * (1.0 - red), -v * green, -v * blue, NEUTRAL_CHROMA],
        ]
    }

    /// One component of an opaque colour whose red, green and blue run from 0 to 255.
    pub fn sample(self, component: usize, [r, g, b]: [f64; 3]) -> u8 {
        let levels = self.levels_from_rgb();
        let Some([from_red, from_green, from_blue, offset]) = levels.get(component) else {
            return OPAQUE;
        };
        (from_red * r + from_green * g + from_blue * b + offset).round() as u8
    }

    /// The picture's width to its height, as it is meant to be shown.
    pub fn display_aspect(self) -> f64 {
        let (across, down) = self.pixel_aspect;
        self.size.width as f64 / self.size.height as f64 * f64::from(across.max(1))
            / f64::from(down.max(1))
    }

    /// The width at which square pixels show the picture undistorted.
    pub fn display_width(self) -> usize {
        (self.display_aspect() * self.size.height as f64)
            .round()
            .max(1.0) as usize
    }

    /// The largest part of a frame of `outer` that shows this picture undistorted.
    pub fn fitted_into(self, outer: Self) -> Size {
        let wider = self.display_aspect() / outer.display_aspect();
        let side =
            |pixels: usize, share: f64| ((pixels as f64 * share.min(1.0)).round() as usize).max(1);
        Size {
            width: side(outer.size.width, wider),
            height: side(outer.size.height, 1.0 / wider),
        }
    }

    pub fn component_size(self, component: usize) -> Size {
        let (across, down) = self.format.subsampling(component);
        Size {
            width: self.size.width.div_ceil(across),
            height: self.size.height.div_ceil(down),
        }
    }

    pub fn planes(self) -> impl Iterator<Item = PlaneShape> {
        self.format.planes().iter().map(move |group| {
            // A group holds one sample of its highest component, which is its most subsampled.
            let groups = self.component_size(group.iter().copied().max().unwrap_or(0));
            let row_bytes = groups.width * group.len();
            PlaneShape {
                row_bytes,
                rows: groups.height,
                stride_bytes: row_bytes.next_multiple_of(TEXEL_BYTES),
            }
        })
    }

    /// The length of one unpadded frame.
    pub fn frame_bytes(self) -> usize {
        self.planes()
            .map(|plane| plane.row_bytes * plane.rows)
            .sum()
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.size, self.format)
    }
}
