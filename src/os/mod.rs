//! Every call to the operating system that the standard library has no portable form of, but for V4L2's.
//!
//! Each file holds one topic, in words that would fit any system. The code behind them is Linux's.
//! `abort.rs` is not listed here, because only the binary's `out_of_memory` includes it.

pub mod clock;
pub mod files;
pub mod gpu;
pub mod memory;
pub mod pipes;
pub mod process;
pub mod service;
pub mod signals;
pub mod sockets;
pub mod streams;
