//! PipeWire, once, for both directions. Its library is loaded when it is first needed.

mod buffer;
mod cameras;
mod connection;
mod library;
mod params;
mod provider;
mod reader;

pub use cameras::{CameraNode, cameras};
pub use provider::{Provider, Showing};
pub use reader::Reader;

use crate::error::Result;

/// What starts the name of a camera on the command line, and its path in messages.
pub const PREFIX: &str = "pipewire:";
/// The name and the description of the camera that softlens offers.
pub const OUR_NODE: &str = "softlens";

/// Whether there is a library, and a server that answers. Gives the server's version.
pub fn check() -> Result<String> {
    let connection = connection::Connection::open(&connection::new_loop()?)?;
    Ok(connection.server_version())
}
