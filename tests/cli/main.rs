//! The real program, driven as its users drive it.

mod auto_back_end;
mod automatic;
mod background;
mod background_video;
mod bad_input;
mod colours;
mod commands;
mod compare;
mod containers;
mod control;
mod daemon;
mod device_faults;
mod files;
mod geometry;
mod hotkeys;
mod interruptions;
mod kept_files;
mod kernels;
mod latency;
mod limits;
mod live;
mod manual;
mod matte;
mod mjpeg;
mod model;
mod panel;
mod photos;
mod pictures;
mod pipewire;
mod room;
#[path = "../support/mod.rs"]
mod support;
mod weston;
mod window;
