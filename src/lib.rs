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
mod model;
mod pipeline;
mod plan;
mod ruler;
mod sink;
mod source;
mod user_files;
mod v4l2;

pub use app::main;
