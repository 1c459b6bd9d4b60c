//! The modes that a node offers, and setting one.

use std::{fmt, io};

use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::node::{Node, Plain, ioctl};
use crate::error::{Error, Result};
use crate::frame::{Encoding, Layout, Matrix, Model, PixelFormat, Range, Rate, Size};

pub(super) const CAPTURE: u32 = v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE;

/// One way that a camera can deliver frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub encoding: Encoding,
    pub size: Size,
    pub rate: Rate,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} at {} fps", self.size, self.encoding, self.rate)
    }
}

/// The format that a driver answered with.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub encoding: Encoding,
    /// For MJPEG only the size counts; each frame tells the rest.
    pub layout: Layout,
    /// Of the first plane. The others' are in proportion.
    pub stride_bytes: usize,
}

impl Format {
    fn read(pix: &v4l2_pix_format) -> Option<Self> {
        let encoding = Encoding::from_fourcc(pix.pixelformat)?;
        let format = encoding.likely_format();
        let mut layout = Layout::untagged(Size::new(pix.width as usize, pix.height as usize).ok()?, format);
        if pix.colorspace != v4l2_colorspace_V4L2_COLORSPACE_DEFAULT && format.model() != Model::Rgb {
            // SAFETY: both members of the union are plain numbers.
            let weights = unsafe { pix.__bindgen_anon_1.ycbcr_enc };
            // A zero means the colour space's default, as videodev2.h's V4L2_MAP_* macros define it.
            #[allow(non_upper_case_globals)]
            {
                layout.matrix = match (weights, pix.colorspace) {
                    (
                        v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_709 | v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_XV709,
                        _,
                    )
                    | (0, v4l2_colorspace_V4L2_COLORSPACE_REC709 | v4l2_colorspace_V4L2_COLORSPACE_DCI_P3) => {
                        Matrix::Bt709
                    }
                    (v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_BT2020, _)
                    | (0, v4l2_colorspace_V4L2_COLORSPACE_BT2020) => Matrix::Bt2020,
                    _ => Matrix::Bt601,
                };
                layout.range = match (pix.quantization, pix.colorspace) {
                    (v4l2_quantization_V4L2_QUANTIZATION_FULL_RANGE, _)
                    | (0, v4l2_colorspace_V4L2_COLORSPACE_JPEG) => Range::Full,
                    // The kernel's own pattern generator maps gray as it does RGB.
                    (0, _) if format == PixelFormat::Gray => Range::Full,
                    _ => Range::Limited,
                };
            }
        }
        let row_bytes = layout.planes().next()?.row_bytes;
        Some(Self { encoding, layout, stride_bytes: row_bytes.max(pix.bytesperline as usize) })
    }
}

/// What a numbered ioctl lists, until it fails.
fn enumerate<T: Plain>(node: &Node, request: _IOC_TYPE, query: impl Fn(u32) -> T) -> Vec<T> {
    (0..1024).map_while(|index| ioctl(&node.file, request, query(index)).ok()).collect()
}

impl Node {
    /// Every mode in a format that softlens reads. Of a range of sizes or rates, the one nearest to
    /// `size` and `rate` is listed.
    pub fn modes(&self, size: Size, rate: Rate) -> Vec<Mode> {
        let formats = enumerate(self, VIDIOC_ENUM_FMT, |index| v4l2_fmtdesc {
            index,
            type_: CAPTURE,
            ..Plain::zeroed()
        });
        let mut modes = Vec::new();
        for encoding in formats.iter().filter_map(|format| Encoding::from_fourcc(format.pixelformat)) {
            for size in self.sizes(encoding, size) {
                modes.extend(self.rates(encoding, size, rate).into_iter().map(|rate| Mode {
                    encoding,
                    size,
                    rate,
                }));
            }
        }
        modes
    }

    fn sizes(&self, encoding: Encoding, near: Size) -> Vec<Size> {
        let query = |index| v4l2_frmsizeenum { index, pixel_format: encoding.fourcc(), ..Plain::zeroed() };
        let size = |entry: &v4l2_frmsizeenum| {
            // SAFETY: both members of the union are plain numbers; `type_` says which one counts.
            let (one, range) = unsafe { (entry.__bindgen_anon_1.discrete, entry.__bindgen_anon_1.stepwise) };
            let nearest = |side: usize, min: u32, max: u32, step: u32| {
                min + ((side as u32).min(max).max(min) - min) / step.max(1) * step.max(1)
            };
            let (width, height) = if entry.type_ == v4l2_frmsizetypes_V4L2_FRMSIZE_TYPE_DISCRETE {
                (one.width, one.height)
            } else {
                (
                    nearest(near.width, range.min_width, range.max_width, range.step_width),
                    nearest(near.height, range.min_height, range.max_height, range.step_height),
                )
            };
            Size::new(width as usize, height as usize).ok()
        };
        let listed = enumerate(self, VIDIOC_ENUM_FRAMESIZES, query);
        // Listing is optional for drivers; setting a format then finds the nearest size.
        if listed.is_empty() { vec![near] } else { listed.iter().filter_map(size).collect() }
    }

    fn rates(&self, encoding: Encoding, size: Size, near: Rate) -> Vec<Rate> {
        let (width, height) = (size.width as u32, size.height as u32);
        let query = |index| v4l2_frmivalenum {
            index,
            pixel_format: encoding.fourcc(),
            width,
            height,
            ..Plain::zeroed()
        };
        let rate = |entry: &v4l2_frmivalenum| {
            // SAFETY: as in `sizes`.
            let (one, range) = unsafe { (entry.__bindgen_anon_1.discrete, entry.__bindgen_anon_1.stepwise) };
            if entry.type_ == v4l2_frmivaltypes_V4L2_FRMIVAL_TYPE_DISCRETE {
                return rate_of(one);
            }
            Some(near.min(rate_of(range.min)?).max(rate_of(range.max)?))
        };
        let rates: Vec<Rate> =
            enumerate(self, VIDIOC_ENUM_FRAMEINTERVALS, query).iter().filter_map(rate).collect();
        if rates.is_empty() { vec![near] } else { rates }
    }

    /// Asks for a capture mode, and gives what the driver made of it.
    pub fn set_mode(&self, mode: Mode) -> Result<(Format, Rate)> {
        let (width, height) = (mode.size.width as u32, mode.size.height as u32);
        let format = self.set_format(
            CAPTURE,
            v4l2_pix_format { width, height, pixelformat: mode.encoding.fourcc(), ..Plain::zeroed() },
        )?;
        Ok((format, self.set_rate(CAPTURE, mode.rate)))
    }

    pub(super) fn set_format(&self, direction: u32, pix: v4l2_pix_format) -> Result<Format> {
        let mut format = v4l2_format { type_: direction, ..Plain::zeroed() };
        // The magic number says that the colour fields are in use.
        format.fmt.pix =
            v4l2_pix_format { field: v4l2_field_V4L2_FIELD_NONE, priv_: V4L2_PIX_FMT_PRIV_MAGIC, ..pix };
        // A loopback that is fixed at another format may refuse, and not answer with that one.
        let fixed = |error: io::Error| match error.raw_os_error() {
            Some(libc::EBUSY) if direction != CAPTURE => {
                ioctl(&self.file, VIDIOC_G_FMT, format).or(Err(error))
            }
            _ => Err(error),
        };
        let answer = ioctl(&self.file, VIDIOC_S_FMT, format)
            .or_else(fixed)
            .map_err(|error| self.failure("set the format of", error))?;
        // SAFETY: `pix` is the member for single-plane video, and holds plain numbers.
        let pix = unsafe { answer.fmt.pix };
        Format::read(&pix).ok_or_else(|| {
            let code = String::from_utf8_lossy(&pix.pixelformat.to_le_bytes()).into_owned();
            Error::new(format!(
                "{} is fixed at {}x{} {code}, which softlens cannot use",
                self.path.display(),
                pix.width,
                pix.height
            ))
        })
    }

    /// The rate that the driver answers; the one asked for if it has no say.
    pub(super) fn set_rate(&self, direction: u32, rate: Rate) -> Rate {
        let (denominator, numerator) = rate.fraction();
        let mut parameters = v4l2_streamparm { type_: direction, ..Plain::zeroed() };
        // The interval lies at the same place for capture and for output.
        parameters.parm.capture.timeperframe = v4l2_fract { numerator, denominator };
        let answer = ioctl(&self.file, VIDIOC_S_PARM, parameters)
            .or_else(|_| ioctl(&self.file, VIDIOC_G_PARM, parameters));
        // SAFETY: the members of the union hold plain numbers.
        answer.ok().and_then(|answer| rate_of(unsafe { answer.parm.capture.timeperframe })).unwrap_or(rate)
    }
}

fn rate_of(interval: v4l2_fract) -> Option<Rate> {
    Rate::new(interval.denominator, interval.numerator)
}
