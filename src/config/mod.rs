//! From flags and the config file to checked settings.

mod file;
mod options;
mod settings;

#[cfg(any(test, fuzzing))]
pub use file::Config;
pub use options::{BackendOptions, Options};
pub use settings::{Settings, default_socket, preset};
