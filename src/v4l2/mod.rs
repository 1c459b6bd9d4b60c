//! The kernel's video interface, once, for both directions.

mod capture;
mod colour;
mod controls;
mod description;
pub mod failure;
mod format;
mod holders;
mod ioctl;
mod loopback;
mod loopback_module;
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
pub use holders::names as holder_names;
pub use loopback::{Loopback, is_our_output};
pub use loopback_module::{
    LOAD_MODULE, MODULE_OPTIONS, is_module_installed, is_module_loaded, module_version,
    reload_module,
};
pub use node::{Node, Role};
pub use storage::Storage;
pub use sysfs::{is_loopback, names_a_node, node_path, node_paths};
