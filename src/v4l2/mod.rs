//! The kernel's video interface, once, for both directions.

mod capture;
mod format;
mod loopback;
mod node;
mod readers;

pub use capture::{Capture, Dequeued};
pub use format::{Format, Mode};
pub use loopback::{LOAD_MODULE, Loopback, is_our_output, reload_module};
pub use node::{Identity, Node, Role, is_loopback, names_a_node, node_paths};
