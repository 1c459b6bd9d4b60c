//! A fast, exact webcam and video filter for any GPU or none.
//!
//! [`Filter`] runs the `softlens` program's filters on your own frames, with the same bytes on every back end.
//!
//! ```
//! use softlens::{Backend, Filter, PixelFormat};
//!
//! let mut filter = Filter::new("gray,blur=2", (640, 360), PixelFormat::Rgb24, Backend::Auto)?;
//! let red = [255, 0, 0].repeat(640 * 360);
//! let mut result = vec![0; filter.output_bytes()];
//! filter.apply(&red, &mut result)?;
//! assert_eq!(result[..3], [76, 76, 76]);
//! # Ok::<(), softlens::Error>(())
//! ```
//!
//! Frames from a decoder or a camera have strides and colour tags, and the chain can change between them.
//!
//! ```
//! use softlens::{Backend, Filter, PixelFormat, Plane, PlaneMut, Range, VideoFormat};
//!
//! let format = VideoFormat::new((600, 400), PixelFormat::Nv12)?.with_range(Range::Full);
//! let mut filter = Filter::with_format("adjust,zoom=1.2", format, Backend::Auto)?;
//! filter.set_value("adjust.exposure", 1.0)?;
//!
//! let stride_bytes = 640;
//! let luma = vec![100; stride_bytes * 400];
//! let chroma = vec![128; stride_bytes * 200];
//! let mut new_luma = vec![0; luma.len()];
//! let mut new_chroma = vec![0; chroma.len()];
//! filter.apply_planes(
//!     &[&luma, &chroma].map(|bytes| Plane { bytes, stride_bytes }),
//!     &mut [&mut new_luma, &mut new_chroma].map(|bytes| PlaneMut { bytes, stride_bytes }),
//! )?;
//! assert_eq!(new_luma[0], 137);
//!
//! filter.set_chain("mirror,blur=3")?;
//! # Ok::<(), softlens::Error>(())
//! ```

#![warn(missing_docs)]

mod api;

mod app;
mod backend;
mod bench;
mod config;
mod control;
mod error;
#[cfg(test)]
mod exact;
mod ffmpeg;
mod filter;
mod frame;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod latency;
mod model;
mod os;
mod panel;
mod pipeline;
mod pipewire;
mod plan;
mod probe;
mod scene;
mod setup;
mod sink;
mod source;
mod state_file;
mod user_files;
mod v4l2;

pub use api::{Filter, Plane, PlaneMut, VideoFormat};
#[doc(hidden)]
pub use app::main;
pub use backend::Backend;
pub use error::{Error, Result};
pub use frame::{Matrix, PixelFormat, Range};
