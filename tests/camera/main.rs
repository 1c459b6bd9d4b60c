//! Real kernel drivers, inside camera-vm: vivid at /dev/video0, v4l2loopback at /dev/video10 and 11.

mod capture;
mod recovery;
#[path = "../support/mod.rs"]
mod support;
mod virtual_camera;
