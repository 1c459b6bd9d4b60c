//! The kernel's video interface, once, for both directions.

mod capture;
mod colour;
mod description;
pub mod failure;
mod format;
mod holders;
mod ioctl;
mod loopback;
mod modes;
mod node;
mod readers;
mod signal;
mod storage;
mod sysfs;

pub use capture::Capture;
pub use description::NodeDescription;
#[cfg(test)]
pub use description::{NodeDetails, Sysfs};
pub use loopback::{LOAD_MODULE, Loopback, is_our_output, reload_module};
pub use node::{Node, Role};
pub use sysfs::{is_loopback, names_a_node, node_paths};
