//! Changing a run while it goes on: the socket, `softlens ctl`, and reloads.

mod choice;
pub mod client;
mod controller;
pub mod protocol;
mod rehearsal;
mod reloader;
mod server;
mod snapshot;
mod socket;
mod start;
mod state_file;
mod switcher;
mod watcher;

pub use controller::Controller;
pub use socket::Listener;
pub use start::Start;
