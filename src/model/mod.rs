//! The person segmentation model: its file, and running it on the CPU.

mod download;
mod layers;
mod network;
mod store;
mod tensor;
mod tflite;

pub use network::{Network, Workspace};
pub use store::{ModelRequest, Store};

#[cfg(test)]
mod tests;
