//! A fast, exact webcam and video filter for any GPU or none.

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
mod latency;
mod pipeline;
mod plan;
mod ruler;
mod sink;
mod source;
mod text_file;
mod v4l2;

pub use app::main;
