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
mod pipeline;
mod plan;
mod ruler;
mod sink;
mod source;
mod user_files;
mod v4l2;

pub use api::Filter;
#[doc(hidden)]
pub use app::main;
pub use backend::Backend;
pub use error::{Error, Result};
pub use frame::PixelFormat;
