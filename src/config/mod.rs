//! From flags and the config file to checked settings.

mod chains;
mod file;
mod merge;
mod options;
mod save;
mod settings;

#[cfg(test)]
pub use chains::Named;
pub use chains::{Audience, ChainSettings};
#[cfg(any(test, fuzzing))]
pub use file::Config;
pub use file::FileSetting;
pub use merge::default_socket;
pub use options::{BackendOptions, Options};
pub use save::{TEMPLATE, save};
pub use settings::Settings;
