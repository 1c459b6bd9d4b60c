//! The kernel's video interface, once, for both directions.

mod capture;
mod format;
mod node;

pub use capture::{Capture, Dequeued};
pub use format::{Format, Mode};
pub use node::{Node, Role, is_loopback, node_paths};
