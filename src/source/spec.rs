//! What `-i` names, and which reader serves it.

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Read};

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use super::bytes::Bytes;
use super::camera::{self, Selector};
use super::{Source, Wanted, container, mjpeg, pattern, png, raw, y4m};
use crate::error::{Error, Result};
use crate::frame::Encoding;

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
            _ if crate::v4l2::names_a_node(text.as_ref()) => Self::Camera(Selector::Path(text.into())),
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
        let (start, extension) = (bytes.peek(y4m::MAGIC.len())?, self.extension());
        let named = |extensions: &[&str]| extensions.contains(&&*extension);
        // ffmpeg reads a file itself, because many containers cannot be read from front to back.
        let file = if let (Self::Path(path), Some(_)) = (self, bytes.length) { Some(&**path) } else { None };
        let is_jpeg = match wanted.encoding {
            Some(Encoding::Raw(_)) => false,
            encoding => encoding.is_some() || start.starts_with(&mjpeg::START),
        };
        if start.is_empty() {
            Err(Error::new(format!("{self} is empty")).remedy("check the program that made it"))
        } else if start.starts_with(y4m::MAGIC) {
            y4m::open(bytes, wanted)
        } else if start.starts_with(png::MAGIC) {
            Ok(png::open(bytes, wanted))
        } else if is_container(&start) || (is_jpeg && file.is_some_and(is_turned_photo)) {
            container::open(bytes, file, wanted)
        } else if is_jpeg || named(&["mjpeg", "mjpg", "jpg", "jpeg"]) {
            Ok(mjpeg::open(bytes, wanted))
        } else if named(&["y4m"]) {
            y4m::open(bytes, wanted)
        } else if named(&["mp4", "mkv", "webm", "mov", "avi", "m4v", "ts", "png"]) {
            container::open(bytes, file, wanted)
        } else if wanted.size.is_some()
            || wanted.encoding.is_some()
            || named(&["yuv", "raw", "i420", "nv12", "yuyv", "rgb", "gray"])
        {
            raw::open(bytes, wanted)
        } else {
            container::open(bytes, file, wanted).map_err(|error| error.remedy(raw::NEEDS_BOTH).into_usage())
        }
    }
}

/// Matroska and WebM, MP4 and MOV, or AVI.
fn is_container(start: &[u8]) -> bool {
    start.starts_with(b"\x1a\x45\xdf\xa3") || start.get(4..8) == Some(b"ftyp") || start.starts_with(b"RIFF")
}

/// Phones store a photo as the sensor saw it, and say in Exif how to turn it. ffmpeg does the turning.
fn is_turned_photo(path: &Path) -> bool {
    const HEADER_BYTES: u64 = 128 << 10;
    let orientation = || {
        let mut header = Vec::new();
        fs::File::open(path).ok()?.take(HEADER_BYTES).read_to_end(&mut header).ok()?;
        let exif = exif::Reader::new().read_from_container(&mut io::Cursor::new(header)).ok()?;
        exif.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?.value.get_uint(0)
    };
    orientation() > Some(1)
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
