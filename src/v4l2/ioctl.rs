//! Requests to a driver.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::_IOC_TYPE;

/// Where a request's number holds the size of its argument. The mask fits every architecture.
const SIZE_SHIFT: u32 = 16;
const SIZE_MASK: usize = 0x1fff;

/// A type that an ioctl takes.
///
/// # Safety
///
/// It must hold only numbers and raw pointers, so that any bytes are a valid value.
pub unsafe trait Plain: Sized {
    fn zeroed() -> Self {
        // SAFETY: any bytes are a valid value, as the trait demands.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! declare_plain {
    ($($name:ty,)*) => {$(
        // SAFETY: these are numbers, and the kernel's structs and unions of numbers and pointers.
        unsafe impl Plain for $name {}
    )*};
}

declare_plain! {
    i32,
    v4l2_buffer,
    v4l2_capability,
    v4l2_control,
    v4l2_cropcap,
    v4l2_event,
    v4l2_event_subscription,
    v4l2_fmtdesc,
    v4l2_format,
    v4l2_frmivalenum,
    v4l2_frmsizeenum,
    v4l2_input,
    v4l2_pix_format,
    v4l2_pix_format_mplane,
    v4l2_plane,
    v4l2_queryctrl,
    v4l2_querymenu,
    v4l2_requestbuffers,
    v4l2_selection,
    v4l2_std_id,
    v4l2_streamparm,
}

/// Passes `value` to the driver, and gives it back as the driver left it.
///
/// # Safety
///
/// `request` must be a V4L2 request that takes a `T`. Each pointer that the request follows in `value` must be
/// null, or valid for all that is read and written through it. The request must not let the driver write to a
/// mapped buffer that is borrowed.
pub unsafe fn ioctl<T: Plain>(file: &File, request: _IOC_TYPE, mut value: T) -> io::Result<T> {
    let encoded_bytes = (request >> SIZE_SHIFT) as usize & SIZE_MASK;
    assert_eq!(
        encoded_bytes,
        size_of::<T>(),
        "a request encodes its struct's size"
    );
    loop {
        // SAFETY: the kernel touches as many bytes as the request encodes, and the caller answers for
        // the pointers among them.
        match unsafe { v4l::v4l2::ioctl(file.as_raw_fd(), request, (&raw mut value).cast()) } {
            Ok(()) => return Ok(value),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
