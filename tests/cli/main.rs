//! The real program, driven as its users drive it.

mod bad_input;
mod commands;
mod files;
mod live;
mod mjpeg;
#[path = "../support/mod.rs"]
mod support;
mod window;
