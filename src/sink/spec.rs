//! What `-o` names, and which writer serves it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs, sync::Arc};

use super::frames::{self, Container};
use super::{Flow, Output, Request, Role, Sink, container, png, virtual_camera, window};
use super::{Protected, Target};
use crate::error::{Error, Result};
use crate::ffmpeg::Muxer;
use crate::frame::{Frame, Layout, PixelFormat};

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Window,
    Null,
    /// No path means standard output.
    Frames(Container, Option<PathBuf>),
    Png(PathBuf),
    /// No path means the first free one.
    Virtual(Option<PathBuf>),
    Encoded(&'static Muxer, PathBuf),
}

/// What every output of a run is given.
pub struct Setup {
    pub format: Option<PixelFormat>,
    pub overwrite: bool,
    pub live: bool,
    pub looping: bool,
    pub frame_limit: Option<u64>,
    /// Whether the chain hides, or may come to hide, something that the input's other pictures would show.
    pub may_hide: bool,
    pub protected: Protected,
    /// The /dev/videoN that is named as the input.
    pub camera: Option<PathBuf>,
    pub requests: Arc<dyn Fn(Request) + Send + Sync>,
}

impl Setup {
    pub fn new(requests: Arc<dyn Fn(Request) + Send + Sync>) -> Self {
        Self {
            format: None,
            overwrite: false,
            live: false,
            looping: false,
            frame_limit: None,
            may_hide: false,
            protected: Protected::default(),
            camera: None,
            requests,
        }
    }
}

struct Null;

impl Sink for Null {
    fn write(&mut self, _: &Arc<Frame>, _: Duration) -> Result<Flow> {
        Ok(Flow::Open)
    }
}

fn null_output(name: String, format: Option<PixelFormat>) -> Output {
    let fit = move |layout: Layout, _| Ok(layout.with_format(format.unwrap_or(layout.format)));
    Output::new(name, Role::Stream, fit, |_| Ok(Box::new(Null)))
}

impl Destination {
    pub fn parse(text: &OsStr) -> Result<Self> {
        let path = |bytes: &[u8]| {
            (bytes != b"-" && bytes != b"/dev/stdout").then(|| OsStr::from_bytes(bytes).into())
        };
        let (bytes, lower) = (text.as_bytes(), text.to_string_lossy().to_lowercase());
        let extension = Path::new(&lower)
            .extension()
            .and_then(OsStr::to_str)
            .unwrap_or_default();
        let is_pipe = || {
            path(bytes).is_none_or(|path: PathBuf| {
                fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir())
            })
        };
        if let Some(muxer) = Muxer::for_extension(extension) {
            return Ok(Self::Encoded(muxer, text.into()));
        }
        Ok(match (lower.trim(), extension) {
            ("window", _) => Self::Window,
            ("null", _) => Self::Null,
            ("virtual", _) => Self::Virtual(None),
            _ if crate::v4l2::names_a_node(text.as_ref()) => Self::Virtual(Some(text.into())),
            _ if lower.starts_with("raw:") => Self::Frames(Container::Raw, path(&bytes[4..])),
            _ if lower.starts_with("y4m:") => Self::Frames(Container::Y4m, path(&bytes[4..])),
            (_, "png") => Self::Png(text.into()),
            (_, "yuv" | "raw") => Self::Frames(Container::Raw, path(bytes)),
            _ if extension == "y4m" || is_pipe() => Self::Frames(Container::Y4m, path(bytes)),
            _ => {
                let mut known = ["window", "virtual", "null", "-", "raw:-"]
                    .map(String::from)
                    .to_vec();
                let extensions = ["y4m", "yuv", "png"].into_iter().chain(Muxer::extensions());
                known.extend(extensions.map(|extension| format!("FILE.{extension}")));
                let known: Vec<&str> = known.iter().map(String::as_str).collect();
                return Err(Error::unknown(
                    "kind of output",
                    &text.to_string_lossy(),
                    &known,
                ));
            }
        })
    }

    /// Whether people watch it as it comes, so that a file must be played at its own speed.
    pub fn is_watched(&self) -> bool {
        matches!(self, Self::Window | Self::Virtual(_))
    }

    /// Whether HDR frames may reach it as they are: it can tag them, or never shows them.
    pub fn holds_hdr(&self) -> bool {
        matches!(self, Self::Encoded(..) | Self::Null)
    }

    /// The FIFO that it names, if it names one.
    pub fn fifo(&self) -> Option<&Path> {
        let (Self::Frames(_, Some(path)) | Self::Encoded(_, path)) = self else {
            return None;
        };
        fs::metadata(path)
            .is_ok_and(|file| file.file_type().is_fifo())
            .then_some(path)
    }

    /// Checks all that can be checked before a frame is read. Nothing is created yet.
    pub fn prepare(&self, setup: &mut Setup) -> Result<Output> {
        let name = self.to_string();
        let output = match self {
            Self::Window => window::output(setup)?,
            Self::Null => null_output(name, setup.format),
            Self::Png(path) => png::output(name, path, setup)?,
            Self::Virtual(path) => virtual_camera::output(path.as_deref(), setup)?,
            Self::Encoded(muxer, path) => {
                container::output(name, muxer, Target::check(Some(path), setup)?, setup)?
            }
            Self::Frames(container, path) => frames::output(
                name,
                *container,
                Target::check(path.as_deref(), setup)?,
                setup,
            )?,
        };
        Ok(Output {
            fifo: self.fifo().map(PathBuf::from),
            ..output
        })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Window => f.write_str("window"),
            Self::Null => f.write_str("null"),
            Self::Virtual(_) => f.write_str("virtual"),
            Self::Frames(_, None) => f.write_str("standard output"),
            Self::Frames(_, Some(path)) | Self::Png(path) | Self::Encoded(_, path) => {
                path.display().fmt(f)
            }
        }
    }
}
