//! Changing a run while it goes on: the socket, its clients, and reloads.

mod camera;
mod choice;
mod client;
mod controller;
mod deferred;
mod pause;
pub mod protocol;
mod rehearsal;
mod reloader;
mod saver;
mod server;
mod snapshot;
mod socket;
mod start;
mod status;
mod subscription;
mod switcher;
mod watcher;

pub use client::Client;
pub use controller::{Controlled, Controller};
pub use pause::Pause;
pub use socket::Listener;
pub use start::Start;
pub use status::{Activity, CameraState, State};
