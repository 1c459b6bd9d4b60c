//! Setting a node's format, and reading what the driver made of it.

use std::io;

use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::Node;
use super::colour::ColourTags;
use super::ioctl::{Plain, ioctl};
use super::modes::rate_of;
use super::node::CAPTURE_MULTI_PLANAR;
use super::signal::scan_of;
use super::storage::Storage;
use crate::error::Error;
use crate::frame::{Layout, Rate, Size};
use crate::source::camera::described::{Failure, Format, Mode, Scan};

/// A format in V4L2's terms, the same for the single-planar and the multi-planar interface.
#[derive(Clone, Debug, Default)]
pub(super) struct DriverFormat {
    pub code: u32,
    pub width: u32,
    /// Of one field, where a buffer holds just one.
    pub height: u32,
    pub field: v4l2_field,
    pub colour: ColourTags,
    /// One for each buffer of a frame. A request leaves them to the driver.
    pub strides_bytes: Vec<usize>,
}

impl DriverFormat {
    pub fn progressive(code: u32, size: Size) -> Self {
        Self {
            code,
            width: size.width as u32,
            height: size.height as u32,
            field: v4l2_field_V4L2_FIELD_NONE,
            ..Self::default()
        }
    }

    pub fn to_kernel(&self, buffer_type: u32) -> v4l2_format {
        let Self {
            code: pixelformat,
            width,
            height,
            field,
            colour,
            ..
        } = *self;
        let mut format = v4l2_format {
            type_: buffer_type,
            ..Plain::zeroed()
        };
        if buffer_type == CAPTURE_MULTI_PLANAR {
            format.fmt.pix_mp = v4l2_pix_format_mplane {
                width,
                height,
                pixelformat,
                field,
                ..Plain::zeroed()
            };
            return format;
        }
        let mut pix = v4l2_pix_format {
            width,
            height,
            pixelformat,
            field,
            ..Plain::zeroed()
        };
        // The magic number says that the colour fields are in use.
        pix.priv_ = V4L2_PIX_FMT_PRIV_MAGIC;
        pix.colorspace = colour.space;
        pix.quantization = colour.quantization;
        pix.__bindgen_anon_1.ycbcr_enc = colour.weights;
        format.fmt.pix = pix;
        format
    }

    pub fn from_kernel(format: v4l2_format) -> Self {
        if format.type_ == CAPTURE_MULTI_PLANAR {
            // SAFETY: `pix_mp` is the member for this buffer type, and holds plain numbers.
            let pix = unsafe { format.fmt.pix_mp };
            // SAFETY: both members of this union are plain numbers.
            let weights = unsafe { pix.__bindgen_anon_1.ycbcr_enc };
            let buffers = pix.plane_fmt.into_iter().take(pix.num_planes.into());
            return Self {
                code: pix.pixelformat,
                width: pix.width,
                height: pix.height,
                field: pix.field,
                colour: ColourTags {
                    space: pix.colorspace,
                    weights: weights.into(),
                    quantization: pix.quantization.into(),
                },
                strides_bytes: buffers.map(|buffer| buffer.bytesperline as usize).collect(),
            };
        }
        // SAFETY: `pix` is the member for single-planar video, and holds plain numbers.
        let pix = unsafe { format.fmt.pix };
        // SAFETY: both members of this union are plain numbers.
        let weights = unsafe { pix.__bindgen_anon_1.ycbcr_enc };
        Self {
            code: pix.pixelformat,
            width: pix.width,
            height: pix.height,
            field: pix.field,
            colour: ColourTags {
                space: pix.colorspace,
                weights,
                quantization: pix.quantization,
            },
            strides_bytes: vec![pix.bytesperline as usize],
        }
    }

    fn buffer_size(&self) -> Size {
        Size {
            width: self.width as usize,
            height: self.height as usize,
        }
    }

    /// `None` if softlens cannot read it.
    pub fn interpret(&self, scan: Scan) -> Option<Format> {
        let storage = Storage::from_code(self.code)?;
        let Size { width, height } = scan.frame_size(self.buffer_size());
        let untagged = Layout::untagged(
            Size::new(width, height).ok()?,
            storage.encoding.likely_format(),
        );
        let layout = Layout {
            fields: scan.fields(),
            ..self.colour.apply_to(untagged)
        };
        let planes = storage.planes(
            Layout {
                size: self.buffer_size(),
                ..layout
            },
            &self.strides_bytes,
        )?;
        Some(Format {
            encoding: storage.encoding,
            layout,
            scan,
            planes,
        })
    }
}

/// Progressive frames are best, and next are both fields with each row in its place. A driver that has
/// neither answers with what it has.
fn negotiate(
    code: u32,
    size: Size,
    ask: impl Fn(&DriverFormat) -> io::Result<DriverFormat>,
) -> io::Result<DriverFormat> {
    const WHOLE_FRAMES: [v4l2_field; 5] = [
        v4l2_field_V4L2_FIELD_ANY,
        v4l2_field_V4L2_FIELD_NONE,
        v4l2_field_V4L2_FIELD_INTERLACED,
        v4l2_field_V4L2_FIELD_INTERLACED_TB,
        v4l2_field_V4L2_FIELD_INTERLACED_BT,
    ];
    let mut request = DriverFormat::progressive(code, size);
    match ask(&request) {
        Ok(answer) if WHOLE_FRAMES.contains(&answer.field) => return Ok(answer),
        // Drivers should answer with a field order that they have, but some refuse.
        Err(error) if error.raw_os_error() != Some(libc::EINVAL) => return Err(error),
        _ => {}
    }
    request.field = v4l2_field_V4L2_FIELD_INTERLACED;
    let answer = ask(&request)?;
    if answer.field != v4l2_field_V4L2_FIELD_ALTERNATE {
        return Ok(answer);
    }
    // The driver took the height for that of one field.
    request.field = answer.field;
    request.height = request.height.div_ceil(2);
    ask(&request)
}

impl Node {
    /// Asks for a capture mode, and gives what the driver made of it.
    pub fn set_mode(&self, mode: Mode) -> Result<(Format, Rate), Failure> {
        let listed = self
            .storages()
            .into_iter()
            .find(|storage| storage.encoding == mode.encoding);
        let code = listed.unwrap_or(Storage::native(mode.encoding)).code;
        let answer = negotiate(code, mode.size, |request| self.request_format(request))
            .map_err(|error| self.failure("set the format of", error))?;
        let scan = scan_of(answer.field, self.standard());
        let mut format = answer
            .interpret(scan)
            .ok_or_else(|| self.unusable(&answer))?;
        self.use_whole_buffer(answer.buffer_size());
        if let Some(pixel_aspect) = self.pixel_aspect(answer.buffer_size(), scan) {
            format.layout.pixel_aspect = pixel_aspect;
        }
        let rate = self.set_rate(self.capture_type(), mode.rate);
        Ok((format, rate))
    }

    fn request_format(&self, request: &DriverFormat) -> io::Result<DriverFormat> {
        let request = request.to_kernel(self.capture_type());
        // SAFETY: S_FMT takes this struct, and follows no pointer in a capture format.
        let answer = unsafe { ioctl(&self.file, VIDIOC_S_FMT, request) }?;
        Ok(DriverFormat::from_kernel(answer))
    }

    pub(super) fn unusable(&self, format: &DriverFormat) -> Error {
        let code = String::from_utf8_lossy(&format.code.to_le_bytes()).into_owned();
        let path = self.path.display();
        let size = format.buffer_size();
        Error::new(format!(
            "{path} is fixed at {size} {code}, which softlens cannot use"
        ))
        .remedy("close the programs that use it, or choose another device: softlens devices")
    }

    /// The rate that the driver answers; the one asked for if it has no say.
    pub(super) fn set_rate(&self, buffer_type: u32, rate: Rate) -> Rate {
        let (frames, seconds) = rate.fraction();
        let mut parameters = v4l2_streamparm {
            type_: buffer_type,
            ..Plain::zeroed()
        };
        // The interval lies at the same place for capture and for output.
        parameters.parm.capture.timeperframe = v4l2_fract {
            numerator: seconds,
            denominator: frames,
        };
        // SAFETY: S_PARM takes this struct, which has no pointer.
        let mut answer = unsafe { ioctl(&self.file, VIDIOC_S_PARM, parameters) };
        if answer.is_err() {
            // SAFETY: G_PARM takes the same struct.
            answer = unsafe { ioctl(&self.file, VIDIOC_G_PARM, parameters) };
        }
        let Ok(answer) = answer else { return rate };
        // SAFETY: the members of the union hold plain numbers.
        let interval = unsafe { answer.parm.capture.timeperframe };
        rate_of(interval).unwrap_or(rate)
    }
}

#[cfg(test)]
impl Format {
    /// What a driver means that answers with this code, buffer size and strides.
    pub fn described(
        code: &[u8; 4],
        buffer_size: Size,
        strides_bytes: &[usize],
        scan: Scan,
    ) -> Self {
        let plain = DriverFormat::progressive(u32::from_le_bytes(*code), buffer_size);
        DriverFormat {
            strides_bytes: strides_bytes.to_vec(),
            ..plain
        }
        .interpret(scan)
        .unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The field order and the height that a card ends at, if it answers requests for others with the first
    /// of the `offered`.
    fn negotiated(offered: &[v4l2_field]) -> (v4l2_field, u32) {
        let card = |request: &DriverFormat| {
            let field = if offered.contains(&request.field) {
                request.field
            } else {
                offered[0]
            };
            Ok(DriverFormat {
                field,
                ..request.clone()
            })
        };
        let answer = negotiate(
            0,
            Size {
                width: 720,
                height: 576,
            },
            card,
        )
        .unwrap();
        (answer.field, answer.height)
    }

    #[test]
    fn whole_frames_are_taken_where_a_card_has_them() {
        let progressive = v4l2_field_V4L2_FIELD_NONE;
        let interlaced = v4l2_field_V4L2_FIELD_INTERLACED;
        let sequential = v4l2_field_V4L2_FIELD_SEQ_TB;
        let alternate = v4l2_field_V4L2_FIELD_ALTERNATE;
        assert_eq!(negotiated(&[interlaced, progressive]), (progressive, 576));
        for first in [
            sequential,
            alternate,
            v4l2_field_V4L2_FIELD_TOP,
            v4l2_field_V4L2_FIELD_BOTTOM,
        ] {
            assert_eq!(negotiated(&[first, interlaced]), (interlaced, 576));
        }
        assert_eq!(negotiated(&[sequential]), (sequential, 576));
        assert_eq!(negotiated(&[alternate]), (alternate, 288));
    }
}
