//! Building a command line for ffmpeg or ffprobe.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// A command line. No shell sees it.
#[derive(Clone, Debug, Default)]
pub struct Arguments(Vec<OsString>);

impl Arguments {
    pub fn as_slice(&self) -> &[OsString] {
        &self.0
    }

    /// Adds words of our own, which are separated by spaces.
    pub fn words(&mut self, words: &str) -> &mut Self {
        self.0.extend(words.split_whitespace().map(OsString::from));
        self
    }

    /// Adds one argument, whatever it holds.
    pub fn one(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.0.push(argument.as_ref().to_owned());
        self
    }

    /// Adds a path in the form that ffmpeg takes for neither an option nor a protocol.
    pub fn file(&mut self, path: &Path) -> &mut Self {
        let mut argument = OsString::from("file:");
        argument.push(path);
        self.one(argument)
    }

    /// Adds an input. No path means standard input.
    pub fn input(&mut self, path: Option<&Path>) -> &mut Self {
        match path {
            Some(path) => self.words("-i").file(path),
            None => self.words("-i pipe:0"),
        }
    }
}

/// The option with which ffmpeg neither repeats nor drops frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passthrough {
    /// Versions 4.4 to 8 have it, though it is deprecated since 5.1.
    Vsync,
    /// Since 5.1.
    FpsMode,
}

impl Passthrough {
    pub fn words(self) -> &'static str {
        match self {
            Self::Vsync => "-vsync passthrough",
            Self::FpsMode => "-fps_mode passthrough",
        }
    }
}
