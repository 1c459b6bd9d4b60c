//! Changing a run while it goes on: the socket, `softlens ctl`, and reloads.

pub mod client;
mod controller;
pub mod protocol;
mod remembered;
mod socket;
mod start;
mod watcher;

pub use controller::Controller;
pub use socket::Listener;
pub use start::Start;
