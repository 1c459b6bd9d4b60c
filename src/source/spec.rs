//! What `-i` names, and which reader serves it.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use super::bytes::Bytes;
use super::camera::{self, Selector};
use super::{Source, Wanted, container, mjpeg, pattern, png, raw, y4m};
use crate::error::{Error, Result};
use crate::ffmpeg::Muxer;
use crate::frame::Encoding;
use crate::os::streams;
use crate::{pipewire, v4l2};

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
        match word.trim().to_lowercase().as_str() {
            "-" => Self::Stdin,
            "pattern" => Self::Pattern,
            "camera" => Self::Camera(Selector::First),
            "pipewire" => Self::Camera(Selector::PipeWire(None)),
            lower if lower.starts_with(pipewire::PREFIX) => {
                let name = lower[pipewire::PREFIX.len()..].trim();
                Self::Camera(Selector::PipeWire(Some(name.into())))
            }
            _ if v4l2::names_a_node(text.as_ref()) => Self::Camera(Selector::Path(text.into())),
            lower => match lower.strip_prefix("camera:").map(str::trim) {
                Some(name) => Self::Camera(match name.parse::<u32>() {
                    Ok(number) => Selector::Path(v4l2::node_path(number)),
                    Err(_) => Selector::Name(name.into()),
                }),
                None => Self::Path(text.into()),
            },
        }
    }

    /// The file or pipe that is read, if the input is one.
    pub fn metadata(&self) -> Option<fs::Metadata> {
        match self {
            Self::Stdin => fs::metadata(streams::STDIN_PATH).ok(),
            Self::Path(path) => fs::metadata(path).ok(),
            Self::Camera(_) | Self::Pattern => None,
        }
    }

    pub fn is_file(&self) -> bool {
        self.metadata().is_some_and(|metadata| metadata.is_file())
    }

    /// Whether it is a file or a pipe.
    pub fn can_end(&self) -> bool {
        matches!(self, Self::Stdin | Self::Path(_))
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
        let Self::Path(path) = self else {
            return String::new();
        };
        let extension = path.extension().unwrap_or_default();
        extension.to_string_lossy().to_lowercase()
    }

    /// A name by which another program can open the input, if it is a file.
    fn shared_path(&self) -> Option<PathBuf> {
        let path = match self {
            Self::Path(path) => path,
            _ => Path::new(streams::STDIN_PATH),
        };
        let shared = streams::path_for_other_processes(path).ok()?;
        shared.is_file().then_some(shared)
    }

    fn open_bytes(&self, mut bytes: Bytes, wanted: &Wanted) -> Result<Box<dyn Source>> {
        let start = bytes.peek(y4m::MAGIC.len())?.to_vec();
        let extension = self.extension();
        let is_named = |extensions: &[&str]| extensions.contains(&&*extension);
        let is_jpeg = match wanted.encoding {
            Some(Encoding::Raw(_)) => false,
            Some(Encoding::Mjpeg) => true,
            None => start.starts_with(&mjpeg::START),
        };
        let through_ffmpeg =
            |bytes| container::open(bytes, &start, self.shared_path().as_deref(), wanted);

        // The first bytes count for more than the name.
        if start.is_empty() {
            Err(Error::new(format!("{self} is empty")).remedy("check the program that made it"))
        } else if start.starts_with(y4m::MAGIC) {
            y4m::open(bytes, wanted)
        } else if start.starts_with(png::MAGIC) {
            if png::is_animated(&mut bytes)? {
                through_ffmpeg(bytes)
            } else {
                png::open(bytes, wanted)
            }
        } else if is_container(&start) {
            through_ffmpeg(bytes)
        } else if is_jpeg || is_named(&["mjpeg", "mjpg", "jpg", "jpeg"]) {
            Ok(mjpeg::open(bytes, wanted))
        } else if is_named(&["y4m"]) {
            y4m::open(bytes, wanted)
        } else if Muxer::for_extension(&extension).is_some() || is_named(&["png"]) {
            through_ffmpeg(bytes)
        } else if wanted.encoding.is_some()
            || is_named(&["yuv", "raw", "i420", "nv12", "yuyv", "rgb", "gray"])
        {
            raw::open(bytes, wanted)
        } else {
            through_ffmpeg(bytes).map_err(|error| error.remedy(raw::NEEDS_BOTH).into_usage())
        }
    }
}

/// Matroska and WebM, MP4 and MOV, or AVI.
fn is_container(start: &[u8]) -> bool {
    start.starts_with(b"\x1a\x45\xdf\xa3")
        || start.get(4..8) == Some(b"ftyp")
        || start.starts_with(b"RIFF")
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Camera(Selector::First | Selector::Name(_)) => f.write_str("the camera"),
            Self::Camera(selector) => selector.fmt(f),
            Self::Pattern => f.write_str("pattern"),
            Self::Stdin => f.write_str("standard input"),
        }
    }
}
