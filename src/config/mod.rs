//! From flags and the config file to checked settings.

mod chains;
mod file;
mod options;
mod settings;

#[cfg(test)]
pub use chains::Named;
pub use chains::{Audience, ChainSettings};
#[cfg(any(test, fuzzing))]
pub use file::Config;
pub use options::{BackendOptions, Options};
pub use settings::{Settings, default_socket};
