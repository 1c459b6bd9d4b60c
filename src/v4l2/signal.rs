//! What a capture card's signal means for its frames: the order of fields, and the shape of pixels.

use num_rational::Ratio;
use rustix::ioctl::opcode;
use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::Node;
use super::ioctl::{Plain, ioctl};
use crate::frame::Size;
use crate::source::camera::described::{Field, Scan};

const VIDIOC_G_SELECTION: _IOC_TYPE = opcode::read_write::<v4l2_selection>(b'V', 94) as _IOC_TYPE;
const VIDIOC_S_SELECTION: _IOC_TYPE = opcode::read_write::<v4l2_selection>(b'V', 95) as _IOC_TYPE;
/// `V4L2_STD_525_60`: every kind of NTSC, PAL-M and PAL-60.
const STANDARDS_OF_525_LINES: v4l2_std_id = 0xf900;

/// The scan that a field order of V4L2 stands for.
#[allow(
    non_upper_case_globals,
    reason = "the constants have the names that bindgen gave them"
)]
pub(super) fn scan_of(field: v4l2_field, standard: Option<Standard>) -> Scan {
    let older_by_standard = if standard == Some(Standard::Lines525) {
        Field::Bottom
    } else {
        Field::Top
    };
    match field {
        v4l2_field_V4L2_FIELD_INTERLACED => Scan::Interleaved(older_by_standard),
        v4l2_field_V4L2_FIELD_INTERLACED_TB => Scan::Interleaved(Field::Top),
        v4l2_field_V4L2_FIELD_INTERLACED_BT => Scan::Interleaved(Field::Bottom),
        v4l2_field_V4L2_FIELD_SEQ_TB => Scan::Sequential(Field::Top),
        v4l2_field_V4L2_FIELD_SEQ_BT => Scan::Sequential(Field::Bottom),
        v4l2_field_V4L2_FIELD_ALTERNATE => Scan::Alternate(older_by_standard),
        _ => Scan::Progressive,
    }
}

/// The two families of analogue television.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standard {
    /// NTSC and its kin.
    Lines525,
    /// Most PAL, and SECAM.
    Lines625,
}

/// A signal as the card samples it, before any scaling.
#[derive(Clone, Copy, Debug)]
struct Sampling {
    size: Size,
    /// A sample's height to its width. V4L2 states it this way round, and `Layout` the other.
    height_to_width: (u32, u32),
}

impl Sampling {
    /// As ITU-R BT.601 has it, which cards follow that say nothing of their own.
    fn usual_for(standard: Standard) -> Self {
        match standard {
            Standard::Lines525 => Self {
                size: Size {
                    width: 720,
                    height: 480,
                },
                height_to_width: (11, 10),
            },
            Standard::Lines625 => Self {
                size: Size {
                    width: 720,
                    height: 576,
                },
                height_to_width: (54, 59),
            },
        }
    }

    /// A pixel's width to its height, once the samples have been scaled to `scaled`.
    fn pixel_aspect(self, scaled: Size) -> Option<(u32, u32)> {
        let (sample_height, sample_width) = self.height_to_width;
        let width = u64::from(sample_width) * (self.size.width * scaled.height) as u64;
        let height = u64::from(sample_height) * (self.size.height * scaled.width) as u64;
        if width == 0 || height == 0 {
            return None;
        }
        let (width, height) = Ratio::new(width, height).into_raw();
        Some((width.try_into().ok()?, height.try_into().ok()?))
    }
}

fn size_of_rectangle(rectangle: v4l2_rect) -> Option<Size> {
    Size::new(rectangle.width as usize, rectangle.height as usize).ok()
}

impl Node {
    /// Whether its current input is a television or HDMI signal, and not a sensor.
    pub(super) fn is_capture_card(&self) -> bool {
        // SAFETY: G_INPUT takes an `int`.
        let current = unsafe { ioctl(&self.file, VIDIOC_G_INPUT, 0i32) };
        let Ok(index) = current else {
            return false;
        };
        let query = v4l2_input {
            index: index as u32,
            ..Plain::zeroed()
        };
        // SAFETY: ENUMINPUT takes this struct, which has no pointer.
        let input = unsafe { ioctl(&self.file, VIDIOC_ENUMINPUT, query) };
        input
            .is_ok_and(|input| input.capabilities & (V4L2_IN_CAP_STD | V4L2_IN_CAP_DV_TIMINGS) != 0)
    }

    pub(super) fn standard(&self) -> Option<Standard> {
        // SAFETY: G_STD takes this number.
        let standards = unsafe { ioctl(&self.file, VIDIOC_G_STD, v4l2_std_id::zeroed()) };
        match standards.ok()? {
            0 => None,
            set if set & !STANDARDS_OF_525_LINES == 0 => Some(Standard::Lines525),
            _ => Some(Standard::Lines625),
        }
    }

    /// `None` for a sensor. Its modes have square pixels, and each crops it in ways that drivers do not tell.
    fn sampling(&self) -> Option<Sampling> {
        if !self.is_capture_card() {
            return None;
        }
        let query = v4l2_cropcap {
            type_: self.capture_type(),
            ..Plain::zeroed()
        };
        // SAFETY: CROPCAP takes this struct, which has no pointer.
        let answer = unsafe { ioctl(&self.file, VIDIOC_CROPCAP, query) };
        let Ok(answer) = answer else {
            return self.standard().map(Sampling::usual_for);
        };
        let height_to_width = (answer.pixelaspect.numerator, answer.pixelaspect.denominator);
        Some(Sampling {
            size: size_of_rectangle(answer.defrect)?,
            height_to_width,
        })
    }

    /// The size at which a capture card need not scale.
    pub(super) fn signal_size(&self) -> Option<Size> {
        Some(self.sampling()?.size)
    }

    fn selection(&self, target: u32) -> Option<Size> {
        let query = v4l2_selection {
            type_: self.capture_type(),
            target,
            ..Plain::zeroed()
        };
        // SAFETY: G_SELECTION takes this struct, which has no pointer.
        let answer = unsafe { ioctl(&self.file, VIDIOC_G_SELECTION, query) };
        size_of_rectangle(answer.ok()?.r)
    }

    /// Cards that can place their picture within a buffer keep the place that an earlier format had. This
    /// asks for the whole buffer.
    pub(super) fn use_whole_buffer(&self, size: Size) {
        if self
            .selection(V4L2_SEL_TGT_COMPOSE)
            .is_none_or(|filled| filled == size)
        {
            return;
        }
        let request = v4l2_selection {
            type_: self.capture_type(),
            target: V4L2_SEL_TGT_COMPOSE,
            r: v4l2_rect {
                left: 0,
                top: 0,
                width: size.width as u32,
                height: size.height as u32,
            },
            ..Plain::zeroed()
        };
        // A card that refuses still captures, and `pixel_aspect` reads back what it does.
        // SAFETY: S_SELECTION takes this struct, which has no pointer.
        let _ = unsafe { ioctl(&self.file, VIDIOC_S_SELECTION, request) };
    }

    /// A pixel's width to its height in the format that is set. `None` where nothing says it is not square.
    pub(super) fn pixel_aspect(&self, buffer_size: Size, scan: Scan) -> Option<(u32, u32)> {
        let whole = self.sampling()?;
        let cropped = Sampling {
            size: self.selection(V4L2_SEL_TGT_CROP).unwrap_or(whole.size),
            ..whole
        };
        let scaled = self.selection(V4L2_SEL_TGT_COMPOSE).unwrap_or(buffer_size);
        cropped.pixel_aspect(scan.frame_size(scaled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Fields;

    #[test]
    fn the_standard_orders_the_fields_unless_the_driver_does() {
        let ntsc = Some(Standard::Lines525);
        let pal = Some(Standard::Lines625);
        for (field, standard, expected) in [
            (v4l2_field_V4L2_FIELD_INTERLACED, pal, Fields::TopFirst),
            (v4l2_field_V4L2_FIELD_INTERLACED, ntsc, Fields::BottomFirst),
            (v4l2_field_V4L2_FIELD_INTERLACED, None, Fields::TopFirst),
            (v4l2_field_V4L2_FIELD_INTERLACED_TB, ntsc, Fields::TopFirst),
            (
                v4l2_field_V4L2_FIELD_INTERLACED_BT,
                pal,
                Fields::BottomFirst,
            ),
            (v4l2_field_V4L2_FIELD_SEQ_TB, ntsc, Fields::TopFirst),
            (v4l2_field_V4L2_FIELD_SEQ_BT, pal, Fields::BottomFirst),
            (v4l2_field_V4L2_FIELD_ALTERNATE, ntsc, Fields::BottomFirst),
            (v4l2_field_V4L2_FIELD_TOP, pal, Fields::Progressive),
            (v4l2_field_V4L2_FIELD_BOTTOM, ntsc, Fields::Progressive),
            (v4l2_field_V4L2_FIELD_NONE, ntsc, Fields::Progressive),
            (v4l2_field_V4L2_FIELD_ANY, None, Fields::Progressive),
        ] {
            assert_eq!(
                scan_of(field, standard).fields(),
                expected,
                "field {field} in {standard:?}"
            );
        }
    }

    #[test]
    fn scaling_changes_the_shape_of_pixels() {
        for (standard, scaled, expected) in [
            (Standard::Lines625, "720x576", (59, 54)),
            (Standard::Lines525, "720x480", (10, 11)),
            (Standard::Lines625, "360x288", (59, 54)),
            (Standard::Lines625, "360x576", (59, 27)),
            (Standard::Lines625, "720x288", (59, 108)),
            (Standard::Lines525, "640x480", (45, 44)),
        ] {
            assert_eq!(
                Sampling::usual_for(standard).pixel_aspect(scaled.parse().unwrap()),
                Some(expected)
            );
        }
        let unstated = Sampling {
            size: Size::DEFAULT,
            height_to_width: (0, 0),
        };
        assert_eq!(unstated.pixel_aspect(Size::DEFAULT), None);
    }
}
