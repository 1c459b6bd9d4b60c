//! Writing to a v4l2loopback device, on versions 0.12, 0.13 and 0.15 of the module.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::colour::ColourTags;
use super::format::DriverFormat;
use super::ioctl::{Plain, ioctl};
use super::sysfs::attribute;
use super::{LOAD_MODULE, Node, Role, failure, holders, readers, reload_module};
use crate::error::{Error, Result};
use crate::frame::{Encoding, Layout, Model, PixelFormat, Rate, Size};
use crate::source::camera::described::Scan;

const OUTPUT: u32 = v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_OUTPUT;
/// A writer that sends no frame for this long goes unnoticed, where the driver does not tell of it.
const WRITER_DETECTION_TIME: Duration = Duration::from_millis(400);
/// The module's limit.
const MAX_BUFFERS: u32 = 32;

/// The devices that this process writes to.
static OUR_OUTPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Whether this process writes to that /dev/videoN.
pub fn is_our_output(path: &Path) -> bool {
    OUR_OUTPUTS.lock().iter().any(|ours| ours == path)
}

/// A device that no other program writes to.
pub struct Loopback {
    node: Arc<Node>,
    watch: Option<readers::Watch>,
}

impl Node {
    /// Whether applications see it as a camera and an output at once, which browsers refuse.
    pub fn lacks_exclusive_caps(&self) -> bool {
        let is_both = matches!(
            self.role,
            Role::Loopback {
                readable: true,
                writable: true
            }
        );
        // Old modules also say both while the reader of a writer that has gone is still there.
        is_both && !self.is_held_by_others()
    }

    fn is_held_by_others(&self) -> bool {
        !holders::names(&self.path).is_empty()
    }

    fn buffers(&self) -> u32 {
        let count = attribute(&self.path, "buffers").and_then(|count| count.parse().ok());
        count.filter(|&count| count > 0).unwrap_or(MAX_BUFFERS)
    }

    /// Modules before 0.15 let a second writer in, so the first has to be looked for.
    fn has_writer(&self) -> bool {
        let is_held = self.is_held_by_others();
        match self.role {
            Role::Loopback {
                readable: false, ..
            } => false,
            Role::Loopback { writable: true, .. } if !is_held => false,
            Role::Loopback {
                writable: false, ..
            } if is_held => true,
            _ => self.receives_frames(),
        }
    }

    /// Watches the buffers for a while, to see whether anything is written to them.
    fn receives_frames(&self) -> bool {
        let before = self.sequence_numbers();
        std::thread::sleep(WRITER_DETECTION_TIME);
        self.sequence_numbers() != before
    }

    /// The number of the frame in each buffer, where the driver tells it.
    fn sequence_numbers(&self) -> Vec<Option<u32>> {
        let mut numbers = Vec::new();
        for index in 0..self.buffers() {
            let query = v4l2_buffer {
                index,
                type_: OUTPUT,
                ..Plain::zeroed()
            };
            // SAFETY: QUERYBUF takes this struct, whose pointers are null.
            let answer = unsafe { ioctl(&self.file, VIDIOC_QUERYBUF, query) };
            numbers.push(answer.ok().map(|buffer| buffer.sequence));
        }
        numbers
    }

    fn has_output_format(&self) -> bool {
        let query = v4l2_format {
            type_: OUTPUT,
            ..Plain::zeroed()
        };
        // SAFETY: G_FMT takes this struct, whose pointers are null.
        unsafe { ioctl(&self.file, VIDIOC_G_FMT, query) }.is_ok()
    }

    fn second_writer_error(&self) -> Error {
        Error::from(failure::busy(&self.path)).remedy(
            "a virtual camera takes one writer: stop that one, or add a device to v4l2loopback",
        )
    }
}

impl Loopback {
    pub fn claim(path: &Path) -> Result<Self> {
        let node = Node::open(path)?;
        if !matches!(node.role, Role::Loopback { .. }) {
            return Err(
                Error::usage(format!("{} is not a virtual camera", path.display()))
                    .remedy(format!("make one with: {LOAD_MODULE}")),
            );
        }
        // The lock ends with the process, however that ends.
        let is_locked_by_us = node.file.try_lock().is_ok();
        if !is_locked_by_us || node.has_writer() {
            return Err(node.second_writer_error());
        }
        let is_writable = matches!(node.role, Role::Loopback { writable: true, .. });
        if !is_writable && !node.has_output_format() {
            return Err(Error::new(format!(
                "{} takes no writer: another user has it, or an earlier one left it stuck",
                path.display()
            ))
            .remedy(reload_module()));
        }
        OUR_OUTPUTS.lock().push(node.path.clone());
        Ok(Self {
            node: Arc::new(node),
            watch: None,
        })
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    /// How many frames the driver keeps, and could hand to a later reader.
    pub fn buffers(&self) -> u32 {
        self.node.buffers()
    }

    /// Asks for a format, and gives the layout that the driver answers.
    pub fn set_format(&self, size: Size, format: PixelFormat, rate: Rate) -> Result<Layout> {
        let mut request = DriverFormat::progressive(Encoding::Raw(format).fourcc(), size);
        request.colour = ColourTags {
            space: v4l2_colorspace_V4L2_COLORSPACE_SRGB,
            ..ColourTags::default()
        };
        if format.model() == Model::Yuv {
            // Browsers take all YUV for limited-range BT.601, and 0.12 announces that whatever it is told.
            request.colour.weights = v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_601;
            request.colour.quantization = v4l2_quantization_V4L2_QUANTIZATION_LIM_RANGE;
        }
        let stated = self
            .request_format(&request)
            .map_err(|error| self.node.failure("set the format of", error))?;
        // Frames are written as they are, so a format that orders its samples in another way will not do.
        let answer = stated
            .interpret(Scan::Progressive)
            .filter(|answer| answer.encoding.fourcc() == stated.code)
            .ok_or_else(|| self.node.unusable(&stated))?;
        // The module counts all of a planar format's bits in the length of a row.
        let is_padded = matches!(answer.planes[..], [only] if only.stride_bytes != only.row_bytes);
        if answer.encoding == Encoding::Mjpeg || is_padded {
            return Err(Error::new(format!(
                "{} is fixed at a compressed or padded format",
                self.node.path.display()
            ))
            .remedy("close the programs that use it, or reload v4l2loopback"));
        }
        self.node.set_rate(OUTPUT, rate);
        Ok(answer.layout)
    }

    fn request_format(&self, request: &DriverFormat) -> io::Result<DriverFormat> {
        let request = request.to_kernel(OUTPUT);
        // SAFETY: S_FMT takes this struct, and follows no pointer in an output format.
        let answer = match unsafe { ioctl(&self.node.file, VIDIOC_S_FMT, request) } {
            // A device that is fixed at another format may refuse, and not answer with that one.
            Err(error) if error.raw_os_error() == Some(libc::EBUSY) => {
                // SAFETY: G_FMT takes the same struct.
                let fixed = unsafe { ioctl(&self.node.file, VIDIOC_G_FMT, request) };
                fixed.or(Err(error))
            }
            answer => answer,
        };
        answer.map(DriverFormat::from_kernel)
    }

    /// Without this, 0.12 refuses every later writer. Newer modules start at the first write, and may refuse it.
    pub fn start(&self) -> Result<()> {
        // SAFETY: STREAMON takes a buffer type as an `int`, and none of this device's buffers is mapped.
        match unsafe { ioctl(&self.node.file, VIDIOC_STREAMON, OUTPUT as i32) } {
            Err(error) if error.raw_os_error() != Some(libc::EINVAL) => Err(self.failure(error)),
            _ => Ok(()),
        }
    }

    /// Whether any other program has the device open.
    pub fn is_held(&self) -> bool {
        self.node.is_held_by_others()
    }

    /// Closes the device and claims it again, which also ends `watch_readers`. Modules before 0.15 keep their format
    /// until the last file is closed.
    pub fn reopen(&mut self) -> Result<()> {
        self.watch = None;
        let node = Arc::get_mut(&mut self.node).expect("only the watch shares the node");
        // Putting another file in its place closes the device.
        node.file = File::open("/dev/null").map_err(|error| node.failure("close", error))?;
        OUR_OUTPUTS.lock().retain(|ours| *ours != node.path);
        *self = Self::claim(&node.path)?;
        Ok(())
    }

    /// The driver takes each call for a whole frame.
    pub fn write(&self, frame: &[u8]) -> Result<()> {
        let result = (&self.node.file).write(frame);
        let _written_bytes = result.map_err(|error| self.failure(error))?;
        Ok(())
    }

    fn failure(&self, error: io::Error) -> Error {
        match error.raw_os_error() {
            Some(libc::EBUSY | libc::EINVAL) => self.node.second_writer_error(),
            _ => self.node.failure("write to", error).into(),
        }
    }

    /// Calls `tell` on another thread whenever the device gains its first reader or loses its last.
    pub fn watch_readers(&mut self, tell: impl Fn(bool) + Send + 'static) -> Result<()> {
        let watch = readers::watch(self.node.clone(), tell);
        self.watch = Some(watch.map_err(|error| self.node.failure("watch for readers of", error))?);
        Ok(())
    }
}
