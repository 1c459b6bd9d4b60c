//! Everything about a frame but its samples: size, format and colour.

use std::{fmt, str::FromStr};

use super::{Model, PixelFormat, PlaneShape};
use crate::error::{Error, Result};

/// Width and height in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// Which sample values stand for black and white.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        if size.height >= 720 {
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Siting {
    Centre,
    Left,
    TopLeft,
}

/// The order of an interlaced frame's fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fields {
    Progressive,
    TopFirst,
    BottomFirst,
}

/// How to read a frame's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
            self.format.planar_twin()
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
        let (y, u, v) = (
            luma / 255.0,
            chroma / 510.0 / (1.0 - blue),
            chroma / 510.0 / (1.0 - red),
        );
        [
            [y * red, y * green, y * blue, black],
            [-u * red, -u * green, u * (1.0 - blue), 128.0],
            [v * (1.0 - red), -v * green, -v * blue, 128.0],
        ]
    }

    /// One component of an opaque colour whose red, green and blue run from 0 to 255.
    pub fn sample(self, component: usize, [r, g, b]: [f64; 3]) -> u8 {
        self.levels_from_rgb().get(component).map_or(255, |w| {
            (w[0] * r + w[1] * g + w[2] * b + w[3]).round() as u8
        })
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
                stride_bytes: row_bytes.next_multiple_of(4),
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
