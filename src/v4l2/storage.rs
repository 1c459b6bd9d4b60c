//! V4L2's pixel formats that softlens reads, and where their planes lie in a driver's buffers.

use crate::frame::{Encoding, Layout, PixelFormat};
use crate::source::camera::described::StoredPlane;

/// For each plane, the components of the group of bytes that repeats along a row.
type Planes = &'static [&'static [usize]];

const Y_U_V: Planes = &[&[0], &[1], &[2]];
const Y_V_U: Planes = &[&[0], &[2], &[1]];
const Y_UV: Planes = &[&[0], &[1, 2]];
const Y_VU: Planes = &[&[0], &[2, 1]];

/// One of V4L2's pixel formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage {
    /// The four-character code.
    pub code: u32,
    /// What its frames are once they have been copied out.
    pub encoding: Encoding,
    planes: Planes,
}

const fn raw(code: &[u8; 4], format: PixelFormat, planes: Planes) -> Storage {
    Storage {
        code: u32::from_le_bytes(*code),
        encoding: Encoding::Raw(format),
        planes,
    }
}

/// Our own formats with a buffer for each plane. They are preferred, because the driver then states every
/// plane's place and stride, and nothing has to be inferred.
const IN_SEPARATE_BUFFERS: [Storage; 4] = [
    raw(b"NM12", PixelFormat::Nv12, Y_UV),
    raw(b"YM12", PixelFormat::Yuv420p, Y_U_V),
    raw(b"YM16", PixelFormat::Yuv422p, Y_U_V),
    raw(b"YM24", PixelFormat::Yuv444p, Y_U_V),
];

/// Formats that hold the samples of one of ours in another order, or under another name.
const EQUIVALENTS: [Storage; 13] = [
    raw(b"YV12", PixelFormat::Yuv420p, Y_V_U),
    raw(b"YM21", PixelFormat::Yuv420p, Y_V_U),
    raw(b"NV21", PixelFormat::Yuv420p, Y_VU),
    raw(b"NM21", PixelFormat::Yuv420p, Y_VU),
    raw(b"YM61", PixelFormat::Yuv422p, Y_V_U),
    raw(b"NV16", PixelFormat::Yuv422p, Y_UV),
    raw(b"NM16", PixelFormat::Yuv422p, Y_UV),
    raw(b"NV61", PixelFormat::Yuv422p, Y_VU),
    raw(b"NM61", PixelFormat::Yuv422p, Y_VU),
    raw(b"YM42", PixelFormat::Yuv444p, Y_V_U),
    raw(b"NV24", PixelFormat::Yuv444p, Y_UV),
    raw(b"NV42", PixelFormat::Yuv444p, Y_VU),
    Storage {
        code: u32::from_le_bytes(*b"JPEG"),
        encoding: Encoding::Mjpeg,
        planes: &[],
    },
];

impl Storage {
    /// The format that holds an encoding exactly as softlens does.
    pub fn native(encoding: Encoding) -> Self {
        let planes = match encoding {
            Encoding::Raw(format) => format.planes(),
            Encoding::Mjpeg => &[],
        };
        Self {
            code: encoding.fourcc(),
            encoding,
            planes,
        }
    }

    /// Of those that give one encoding, the best comes first.
    pub fn all() -> impl Iterator<Item = Self> {
        let native = PixelFormat::all()
            .map(Encoding::Raw)
            .chain([Encoding::Mjpeg])
            .map(Self::native);
        IN_SEPARATE_BUFFERS
            .into_iter()
            .chain(native)
            .chain(EQUIVALENTS)
    }

    pub fn from_code(code: u32) -> Option<Self> {
        let mut others = IN_SEPARATE_BUFFERS.into_iter().chain(EQUIVALENTS);
        Encoding::from_fourcc(code)
            .map(Self::native)
            .or_else(|| others.find(|storage| storage.code == code))
    }

    /// The planes of a picture of `layout`, given the stride that the driver states for each buffer.
    /// `None` if the planes cannot be shared out among that many buffers.
    pub fn planes(self, layout: Layout, strides_bytes: &[usize]) -> Option<Vec<StoredPlane>> {
        let shares_one_buffer = strides_bytes.len() == 1;
        if !shares_one_buffer && strides_bytes.len() != self.planes.len() {
            return None;
        }
        let mut planes: Vec<StoredPlane> = Vec::new();
        let mut end_bytes = 0;
        for (index, &components) in self.planes.iter().enumerate() {
            // A group holds one sample of its highest component, which is its most subsampled.
            let highest = components.iter().copied().max()?;
            let groups = layout.component_size(highest);
            let row_bytes = groups.width * components.len();
            let stated_bytes = match planes.first() {
                // Only the first plane's stride is stated then. The others' are in proportion.
                Some(first) if shares_one_buffer => {
                    let (across, _) = layout.format.subsampling(highest);
                    first.stride_bytes * components.len() / across
                }
                _ => strides_bytes[index],
            };
            let stride_bytes = stated_bytes.max(row_bytes);
            let buffer = if shares_one_buffer { 0 } else { index };
            let start_bytes = if shares_one_buffer { end_bytes } else { 0 };
            planes.push(StoredPlane {
                components,
                buffer,
                start_bytes,
                row_bytes,
                stride_bytes,
            });
            end_bytes += stride_bytes * groups.height;
        }
        Some(planes)
    }
}
