//! Back ends: each schedules a plan on its own hardware, and all give the same bytes.

pub mod cpu;
mod engine;
pub mod opencl;
#[cfg(test)]
mod tests;

pub use engine::{Choice, Engine, Finished, Kind};
