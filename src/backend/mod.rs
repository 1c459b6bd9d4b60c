//! Back ends: each schedules a plan on its own hardware, and all give the same bytes.

mod accelerator;
pub mod cpu;
mod engine;
mod guest;
mod job;
pub mod opencl;
mod state;
#[cfg(test)]
mod tests;

pub use accelerator::Accelerator;
pub use engine::{Backend, Choice, Engine, Finished};
pub use guest::Guest;
