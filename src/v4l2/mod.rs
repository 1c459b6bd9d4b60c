//! The kernel's video interface, once, for both directions.

mod capture;
mod colour;
mod device;
mod failure;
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

pub use capture::{Capture, Dequeued};
#[cfg(test)]
pub use device::Sysfs;
pub use device::{Details, Device};
pub use failure::{Cause, Failure};
pub use format::Format;
pub use loopback::{LOAD_MODULE, Loopback, is_our_output, reload_module};
pub use modes::Mode;
pub use node::{Identity, Node, Role};
pub use signal::{Field, Scan};
pub use storage::StoredPlane;
pub use sysfs::{is_loopback, names_a_node, node_paths};
