//! How a driver lays out the frames that it delivers.

use std::time::Instant;

use crate::frame::{Encoding, Fields, Layout, Size};

/// The frames that a driver will deliver.
#[derive(Clone, Debug)]
pub struct Format {
    pub encoding: Encoding,
    /// Of a whole frame. For MJPEG each frame tells its own pixel format and colours.
    pub layout: Layout,
    pub scan: Scan,
    /// Empty for MJPEG.
    pub planes: Vec<StoredPlane>,
}

/// Where one plane lies in a driver's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredPlane {
    /// The components of the group of bytes that repeats along a row.
    pub components: &'static [usize],
    /// Which of the frame's buffers holds it.
    pub buffer: usize,
    pub start_bytes: usize,
    pub row_bytes: usize,
    pub stride_bytes: usize,
}

/// A frame, or one field of it, as the driver filled it.
pub struct Delivery<'a> {
    /// One buffer, or one for each plane.
    pub buffers: &'a [&'a [u8]],
    /// Where the planes lie, if each delivery states that and the format does not.
    pub planes: Option<&'a [StoredPlane]>,
    /// Which field it is, if it is only one.
    pub field: Option<Field>,
    /// The driver knows that the data is damaged.
    pub flagged: bool,
    /// Frames that the driver numbered but did not deliver, since the one before.
    pub missed: u32,
    pub captured_at: Option<Instant>,
}

/// Every other row of a frame, taken at one moment. The top field has the frame's first row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Top,
    Bottom,
}

/// How the rows of a frame come from the driver. Each `Field` is the older of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// All rows are from one moment. So they are if a card gives only one of the fields.
    Progressive,
    /// Both fields, with each row in its place.
    Interleaved(Field),
    /// All of the older field, then all of the newer.
    Sequential(Field),
    /// Each field in a buffer of its own.
    Alternate(Field),
}

impl Scan {
    pub fn fields(self) -> Fields {
        match self {
            Self::Progressive => Fields::Progressive,
            Self::Interleaved(older) | Self::Sequential(older) | Self::Alternate(older) => {
                match older {
                    Field::Top => Fields::TopFirst,
                    Field::Bottom => Fields::BottomFirst,
                }
            }
        }
    }

    /// The size of the frames that buffers of `size` make up.
    pub fn frame_size(self, size: Size) -> Size {
        match self {
            Self::Alternate(_) => Size {
                height: 2 * size.height,
                ..size
            },
            _ => size,
        }
    }
}
