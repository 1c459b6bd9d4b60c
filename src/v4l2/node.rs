//! An open /dev/video node: what it is, and its ioctls.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use crate::error::{Error, Result};

/// What a node is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Camera,
    /// A v4l2loopback device. With `exclusive_caps` it is readable while a program writes to it, and
    /// writable while none does. Without that option it is always both.
    Loopback {
        readable: bool,
        writable: bool,
    },
    /// Metadata, a codec, an output and so on.
    Other,
}

/// What stays the same when a camera is plugged in again under another number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub bus: String,
}

pub struct Node {
    pub path: PathBuf,
    pub role: Role,
    pub identity: Identity,
    pub(super) file: File,
}

/// A struct that an ioctl takes. It holds only numbers and pointers, so all zeros is a valid value.
pub(super) trait Plain: Sized {
    fn zeroed() -> Self {
        // SAFETY: see the trait.
        unsafe { std::mem::zeroed() }
    }
}

impl Plain for i32 {}
impl Plain for v4l2_buffer {}
impl Plain for v4l2_capability {}
impl Plain for v4l2_event {}
impl Plain for v4l2_event_subscription {}
impl Plain for v4l2_fmtdesc {}
impl Plain for v4l2_format {}
impl Plain for v4l2_frmivalenum {}
impl Plain for v4l2_frmsizeenum {}
impl Plain for v4l2_pix_format {}
impl Plain for v4l2_requestbuffers {}
impl Plain for v4l2_streamparm {}

/// Passes `value` to the driver, and gives it back as the driver left it.
pub(super) fn ioctl<T: Plain>(file: &File, request: _IOC_TYPE, mut value: T) -> io::Result<T> {
    assert_eq!((request >> 16) as usize & 0x1fff, size_of::<T>(), "a request encodes its struct's size");
    loop {
        // SAFETY: the kernel touches as many bytes as the request encodes, and no request used here
        // follows a pointer in its struct.
        match unsafe { v4l::v4l2::ioctl(file.as_raw_fd(), request, (&raw mut value).cast()) } {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|()| value),
        }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

fn number(path: &Path) -> Option<u32> {
    path.to_str()?.strip_prefix("/dev/video")?.parse().ok()
}

/// Whether `path` is a video node, or would be if the device were there.
pub fn names_a_node(path: &Path) -> bool {
    const VIDEO_MAJOR: u32 = 81;
    ["/dev/video", "/dev/v4l/"].iter().any(|start| path.to_string_lossy().starts_with(start))
        || fs::metadata(path).is_ok_and(|file| rustix::fs::major(file.rdev()) == VIDEO_MAJOR)
}

/// Every /dev/videoN, in the order of N.
pub fn node_paths() -> Vec<PathBuf> {
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|path| number(path).is_some()).collect();
    paths.sort_by_key(|path| number(path));
    paths
}

/// Whether a /dev/videoN belongs to v4l2loopback. This does not open it, so its writer is not disturbed.
pub fn is_loopback(path: &Path) -> bool {
    attribute(path, "max_openers").is_some()
}

/// What sysfs says of a /dev/videoN.
pub(super) fn attribute(path: &Path, name: &str) -> Option<String> {
    fs::read_to_string(format!("/sys/class/video4linux/video{}/{name}", number(path)?)).ok()
}

impl Node {
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        let options = OpenOptions::new().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path);
        let file = options.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::new(format!("there is no {shown}"))
                .remedy("plug it in, or choose another: softlens devices"),
            io::ErrorKind::PermissionDenied => Error::new(format!("no permission to open {shown}"))
                .remedy("join the video group, then log in again: sudo usermod -aG video $USER"),
            _ => Error::io(format_args!("open {shown}"), error),
        })?;
        let about = ioctl(&file, VIDIOC_QUERYCAP, v4l2_capability::zeroed()).map_err(|_| {
            Error::new(format!("{shown} is not a video device")).remedy("list them with: softlens devices")
        })?;
        let abilities = if about.capabilities & V4L2_CAP_DEVICE_CAPS != 0 {
            about.device_caps
        } else {
            about.capabilities
        };
        let readable = abilities & V4L2_CAP_VIDEO_CAPTURE != 0;
        let role = match text(&about.driver).as_str() {
            "v4l2 loopback" => Role::Loopback { readable, writable: abilities & V4L2_CAP_VIDEO_OUTPUT != 0 },
            _ if readable && abilities & (V4L2_CAP_VIDEO_OUTPUT | V4L2_CAP_VIDEO_M2M) == 0 => Role::Camera,
            _ => Role::Other,
        };
        let identity = Identity { name: text(&about.card), bus: text(&about.bus_info) };
        Ok(Self { path: fs::canonicalize(path).unwrap_or(path.into()), role, identity, file })
    }

    pub fn captures(&self) -> bool {
        matches!(self.role, Role::Camera | Role::Loopback { readable: true, .. })
    }

    /// The N of /dev/videoN.
    pub fn number(&self) -> Option<u32> {
        number(&self.path)
    }

    /// The other processes that have this node open, as far as this user may see, as "name (pid N)".
    pub fn holders(&self) -> Vec<String> {
        let holder = |process: fs::DirEntry| {
            let pid =
                process.file_name().to_str()?.parse::<u32>().ok().filter(|&pid| pid != std::process::id())?;
            let mut descriptors = fs::read_dir(process.path().join("fd")).ok()?.flatten();
            descriptors.find(|descriptor| {
                fs::read_link(descriptor.path()).is_ok_and(|target| target == self.path)
            })?;
            Some(format!("{} (pid {pid})", fs::read_to_string(process.path().join("comm")).ok()?.trim()))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(holder).collect()
    }

    pub fn busy(&self) -> Error {
        let holders = self.holders();
        let by = if holders.is_empty() { "another program".into() } else { holders.join(", ") };
        Error::new(format!("{} is in use by {by}", self.path.display()))
            .remedy("close it there, or choose another camera: softlens devices")
    }

    /// `action` completes "cannot ...", and is followed by the node's path.
    pub(super) fn failure(&self, action: &str, error: io::Error) -> Error {
        match error.raw_os_error() {
            Some(libc::EBUSY) => self.busy(),
            Some(libc::ENODEV) => {
                Error::new(format!("{} was unplugged", self.path.display())).remedy("plug it in again")
            }
            _ => Error::io(format_args!("{action} {}", self.path.display()), error),
        }
    }
}
