//! The models that find people and faces: their files, and running them on the CPU.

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
pub use store::{ModelRequest, Need, Store, cache_paths, face_model_beside};

#[cfg(test)]
mod tests;
