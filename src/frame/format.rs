//! Pixel formats, described by one table.

use std::{fmt, str::FromStr};

use crate::error::{Error, Result};

/// What a format's components mean. Component 3, where there is one, is alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Gray,
    Yuv,
    Rgb,
}

/// How 8-bit samples lie in memory. The names are ffmpeg's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum PixelFormat {
    /// One plane of brightness.
    Gray,
    /// Planes of Y, U and V; U and V have half the width and half the height.
    Yuv420p,
    /// Planes of Y, U and V; U and V have half the width.
    Yuv422p,
    /// Planes of Y, U and V, all of one size.
    Yuv444p,
    /// As `Yuv420p`, with U and V in turn in one plane.
    Nv12,
    /// Y, U, Y, V for each two pixels.
    Yuyv422,
    /// U, Y, V, Y for each two pixels.
    Uyvy422,
    /// Red, green, blue.
    Rgb24,
    /// Blue, green, red.
    Bgr24,
    /// Red, green, blue, alpha.
    Rgba,
    /// Blue, green, red, alpha.
    Bgra,
}

struct Description {
    format: PixelFormat,
    /// ffmpeg's name, V4L2's code, then other names in use.
    names: &'static [&'static str],
    model: Model,
    subsampling: (usize, usize),
    planes: &'static [&'static [usize]],
}

const fn describe(
    format: PixelFormat,
    names: &'static [&'static str],
    model: Model,
    subsampling: (usize, usize),
    planes: &'static [&'static [usize]],
) -> Description {
    Description {
        format,
        names,
        model,
        subsampling,
        planes,
    }
}

const PLANAR: &[&[usize]] = &[&[0], &[1], &[2]];

/// In the order of the enum.
const FORMATS: [Description; 11] = [
    describe(
        PixelFormat::Gray,
        &["gray", "GREY", "gray8"],
        Model::Gray,
        (1, 1),
        &[&[0]],
    ),
    describe(
        PixelFormat::Yuv420p,
        &["yuv420p", "YU12", "i420"],
        Model::Yuv,
        (2, 2),
        PLANAR,
    ),
    describe(
        PixelFormat::Yuv422p,
        &["yuv422p", "422P"],
        Model::Yuv,
        (2, 1),
        PLANAR,
    ),
    describe(
        PixelFormat::Yuv444p,
        &["yuv444p", "444P"],
        Model::Yuv,
        (1, 1),
        PLANAR,
    ),
    describe(
        PixelFormat::Nv12,
        &["nv12", "NV12"],
        Model::Yuv,
        (2, 2),
        &[&[0], &[1, 2]],
    ),
    describe(
        PixelFormat::Yuyv422,
        &["yuyv422", "YUYV", "yuy2"],
        Model::Yuv,
        (2, 1),
        &[&[0, 1, 0, 2]],
    ),
    describe(
        PixelFormat::Uyvy422,
        &["uyvy422", "UYVY"],
        Model::Yuv,
        (2, 1),
        &[&[1, 0, 2, 0]],
    ),
    describe(
        PixelFormat::Rgb24,
        &["rgb24", "RGB3", "rgb"],
        Model::Rgb,
        (1, 1),
        &[&[0, 1, 2]],
    ),
    describe(
        PixelFormat::Bgr24,
        &["bgr24", "BGR3", "bgr"],
        Model::Rgb,
        (1, 1),
        &[&[2, 1, 0]],
    ),
    describe(
        PixelFormat::Rgba,
        &["rgba", "AB24"],
        Model::Rgb,
        (1, 1),
        &[&[0, 1, 2, 3]],
    ),
    describe(
        PixelFormat::Bgra,
        &["bgra", "AR24"],
        Model::Rgb,
        (1, 1),
        &[&[2, 1, 0, 3]],
    ),
];

impl PixelFormat {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().map(|description| description.format)
    }

    fn description(self) -> &'static Description {
        &FORMATS[self as usize]
    }

    pub(crate) fn name(self) -> &'static str {
        self.description().names[0]
    }

    pub(crate) fn model(self) -> Model {
        self.description().model
    }

    /// Luma pixels to one sample of `component`, across and down.
    pub(crate) fn subsampling(self, component: usize) -> (usize, usize) {
        if matches!(component, 1 | 2) {
            self.description().subsampling
        } else {
            (1, 1)
        }
    }

    /// For each plane, the components of the group of bytes that repeats along a row.
    pub(crate) fn planes(self) -> &'static [&'static [usize]] {
        self.description().planes
    }

    /// The number of the plane that holds `component`.
    pub(crate) fn plane_of(self, component: usize) -> usize {
        let holder = self
            .planes()
            .iter()
            .position(|group| group.contains(&component));
        holder.expect("the format has that component")
    }

    /// In its plane, the bytes from one sample of `component` to the next, and before the first.
    pub(crate) fn place_of(self, component: usize) -> (usize, usize) {
        let group = self.planes()[self.plane_of(component)];
        let count = group.iter().filter(|&&other| other == component).count();
        (
            group.len() / count,
            group
                .iter()
                .take_while(|&&other| other != component)
                .count(),
        )
    }

    pub(crate) fn components(self) -> usize {
        self.planes()
            .iter()
            .copied()
            .flatten()
            .max()
            .map_or(0, |last| last + 1)
    }

    pub(crate) fn has_alpha(self) -> bool {
        self.components() == 4
    }

    /// The planar format that holds the same samples; 4:4:4 for RGB.
    pub(crate) fn as_planar(self) -> Self {
        match (self.model(), self.subsampling(1)) {
            (Model::Gray, _) => Self::Gray,
            (_, (2, 2)) => Self::Yuv420p,
            (_, (2, 1)) => Self::Yuv422p,
            _ => Self::Yuv444p,
        }
    }
}

impl fmt::Display for PixelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for PixelFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        Self::all()
            .find(|format| {
                format
                    .description()
                    .names
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(text))
            })
            .ok_or_else(|| {
                Error::unknown("pixel format", text, &FORMATS.map(|format| format.names[0]))
            })
    }
}

/// What an input delivers: plain samples, or JPEG frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Raw(PixelFormat),
    Mjpeg,
}

impl Encoding {
    /// For MJPEG this is what webcams send; only each frame tells for sure.
    pub fn likely_format(self) -> PixelFormat {
        if let Self::Raw(format) = self {
            format
        } else {
            PixelFormat::Yuv422p
        }
    }

    /// V4L2's four-character code.
    pub fn fourcc(self) -> u32 {
        let code = match self {
            Self::Raw(format) => format.description().names[1],
            Self::Mjpeg => "MJPG",
        };
        u32::from_le_bytes(code.as_bytes().try_into().expect("codes have four letters"))
    }

    pub fn from_fourcc(code: u32) -> Option<Self> {
        PixelFormat::all()
            .map(Self::Raw)
            .chain([Self::Mjpeg])
            .find(|encoding| encoding.fourcc() == code)
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raw(format) => format.fmt(f),
            Self::Mjpeg => f.pad("mjpeg"),
        }
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "mjpeg" | "mjpg" | "jpeg" => Ok(Self::Mjpeg),
            _ => text.parse().map(Self::Raw),
        }
    }
}
