//! From flags and the config file to checked settings.

mod file;
mod options;
pub mod places;
mod settings;

pub use options::{BackendOptions, Options};
pub use settings::{Settings, default_socket, preset};
