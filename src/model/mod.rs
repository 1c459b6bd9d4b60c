//! The person segmentation model: its file, and running it on the CPU.

mod builder;
mod download;
mod file;
mod flatbuffer;
mod graph;
mod layers;
mod network;
mod store;
mod tensor;
mod tflite;

pub use network::{Network, Workspace};
pub use store::{ModelRequest, Store};

#[cfg(test)]
mod tests;
