//! What `-i` names, and which reader serves it.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{fmt, fs};

use super::bytes::Bytes;
use super::camera::{self, Selector};
use super::{Source, Wanted, mjpeg, pattern, raw, y4m};
use crate::error::{Error, Result};
use crate::frame::Encoding;

/// The major number of V4L2's character devices.
const VIDEO_MAJOR: u32 = 81;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Camera(Selector),
    Pattern,
    Stdin,
    /// A file or a FIFO.
    Path(PathBuf),
}

impl Input {
    pub fn parse(text: &OsStr) -> Self {
        let word = text.to_string_lossy();
        let is_video_node = word.starts_with("/dev/video")
            || word.starts_with("/dev/v4l/")
            || fs::metadata(text).is_ok_and(|file| rustix::fs::major(file.rdev()) == VIDEO_MAJOR);
        match word.trim().to_lowercase().as_str() {
            "-" => Self::Stdin,
            "pattern" => Self::Pattern,
            "camera" => Self::Camera(Selector::First),
            _ if is_video_node => Self::Camera(Selector::Path(text.into())),
            lower => match lower.strip_prefix("camera:").map(str::trim) {
                Some(name) => Self::Camera(match name.parse::<u32>() {
                    Ok(number) => Selector::Path(format!("/dev/video{number}").into()),
                    Err(_) => Selector::Name(name.into()),
                }),
                None => Self::Path(text.into()),
            },
        }
    }

    /// The file or pipe that is read, if the input is one.
    pub fn metadata(&self) -> Option<fs::Metadata> {
        match self {
            Self::Stdin => fs::metadata("/dev/stdin").ok(),
            Self::Path(path) => fs::metadata(path).ok(),
            Self::Camera(_) | Self::Pattern => None,
        }
    }

    pub fn is_file(&self) -> bool {
        self.metadata().is_some_and(|metadata| metadata.is_file())
    }

    /// Blocks until a pipe has sent its header.
    pub fn open(&self, wanted: &Wanted) -> Result<Box<dyn Source>> {
        match self {
            Self::Camera(selector) => camera::open(selector, wanted),
            Self::Pattern => pattern::open(wanted),
            Self::Stdin if io::stdin().is_terminal() => {
                Err(Error::usage("standard input is a terminal")
                    .remedy("pipe video in, or name a file with -i"))
            }
            Self::Stdin => self.open_bytes(Bytes::stdin()?, wanted),
            Self::Path(path) => self.open_bytes(Bytes::open(path)?, wanted),
        }
    }

    fn extension(&self) -> String {
        let path = if let Self::Path(path) = self { path.extension() } else { None };
        path.unwrap_or_default().to_string_lossy().to_lowercase()
    }

    fn open_bytes(&self, mut bytes: Bytes, wanted: &Wanted) -> Result<Box<dyn Source>> {
        let start = bytes.peek(y4m::MAGIC.len())?;
        let extension = self.extension();
        match wanted.encoding {
            _ if start.starts_with(y4m::MAGIC) => y4m::open(bytes, wanted),
            _ if start.is_empty() => {
                Err(Error::new(format!("{self} is empty")).remedy("check the program that made it"))
            }
            _ if extension == "y4m" => y4m::open(bytes, wanted),
            Some(Encoding::Mjpeg) => Ok(mjpeg::open(bytes, wanted)),
            _ if ["mjpeg", "mjpg", "jpg", "jpeg"].contains(&&*extension) => Ok(mjpeg::open(bytes, wanted)),
            None if start.starts_with(&mjpeg::START) => Ok(mjpeg::open(bytes, wanted)),
            _ => raw::open(bytes, wanted),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Camera(Selector::Path(path)) | Self::Path(path) => path.display().fmt(f),
            Self::Camera(_) => f.write_str("the camera"),
            Self::Pattern => f.write_str("pattern"),
            Self::Stdin => f.write_str("standard input"),
        }
    }
}
