//! Requests to a driver.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::_IOC_TYPE;

/// A struct that an ioctl takes. It holds only numbers and pointers, so all zeros is a valid value.
pub trait Plain: Sized {
    fn zeroed() -> Self {
        // SAFETY: see the trait.
        unsafe { std::mem::zeroed() }
    }
}

impl Plain for i32 {}
impl Plain for v4l2_buffer {}
impl Plain for v4l2_capability {}
impl Plain for v4l2_cropcap {}
impl Plain for v4l2_event {}
impl Plain for v4l2_event_subscription {}
impl Plain for v4l2_fmtdesc {}
impl Plain for v4l2_format {}
impl Plain for v4l2_frmivalenum {}
impl Plain for v4l2_frmsizeenum {}
impl Plain for v4l2_input {}
impl Plain for v4l2_pix_format {}
impl Plain for v4l2_pix_format_mplane {}
impl Plain for v4l2_plane {}
impl Plain for v4l2_requestbuffers {}
impl Plain for v4l2_selection {}
impl Plain for v4l2_std_id {}
impl Plain for v4l2_streamparm {}

/// Passes `value` to the driver, and gives it back as the driver left it. Its pointers must be null.
pub fn ioctl<T: Plain>(file: &File, request: _IOC_TYPE, value: T) -> io::Result<T> {
    // SAFETY: callers in this module start from zeroed structs, and set no pointer in them.
    unsafe { ioctl_with_pointer(file, request, value) }
}

/// As `ioctl`, for a struct that points to more memory.
///
/// # Safety
///
/// Each pointer in `value` must be null, or valid for all that the request reads and writes through it.
pub unsafe fn ioctl_with_pointer<T: Plain>(
    file: &File,
    request: _IOC_TYPE,
    mut value: T,
) -> io::Result<T> {
    assert_eq!(
        (request >> 16) as usize & 0x1fff,
        size_of::<T>(),
        "a request encodes its struct's size"
    );
    loop {
        // SAFETY: the kernel touches as many bytes as the request encodes, and the caller answers for
        // the pointers among them.
        match unsafe { v4l::v4l2::ioctl(file.as_raw_fd(), request, (&raw mut value).cast()) } {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|()| value),
        }
    }
}
