//! Back ends: each schedules a plan on its own hardware, and all give the same bytes.
//!
//! Start with `engine`. For each frame it makes a `job` from the lasting `state`, and hands that to `cpu` or `opencl`.

mod accelerator;
mod automatic;
mod choice;
pub mod cpu;
mod engine;
mod job;
mod kernel_runner;
pub mod opencl;
mod state;
#[cfg(test)]
pub mod tests;
mod trial;

pub use accelerator::Accelerator;
pub use choice::{Backend, Choice};
pub use engine::Engine;
pub use kernel_runner::KernelRunner as Guest;
