//! Changing a run while it goes on: the socket, `softlens ctl`, and reloads.

pub mod client;
mod controller;
pub mod protocol;
mod remembered;
mod socket;
mod watcher;

pub use controller::{Controller, Start};
pub use socket::Listener;
