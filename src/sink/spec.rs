//! What `-o` names, and which writer serves it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs, sync::Arc};

use super::frames::{self, Framing};
use super::{Flow, Output, Role, Sink, container, pipewire, png, virtual_camera, window};
use super::{Setup, Target};
use crate::error::{Error, Result};
use crate::ffmpeg::Muxer;
use crate::frame::{Frame, Layout, PixelFormat};
use crate::os::{files, pipes};

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Window,
    Null,
    /// No path means standard output.
    Frames(Framing, Option<PathBuf>),
    Png(PathBuf),
    /// No path means the first free loopback device, and PipeWire too.
    Virtual(Option<PathBuf>),
    PipeWire,
    Encoded(&'static Muxer, PathBuf),
}

struct Null;

impl Sink for Null {
    fn write(&mut self, _: &Arc<Frame>, _: Duration) -> Result<Flow> {
        Ok(Flow::Open)
    }
}

fn null_output(name: String, format: Option<PixelFormat>) -> Output {
    let fit = move |layout: Layout, _| Ok(layout.with_format(format.unwrap_or(layout.format)));
    Output::new(name, Role::Null, fit, |_| Ok(Box::new(Null)))
}

/// A loopback device if one is free, and a PipeWire camera if PipeWire runs.
fn every_virtual_camera(setup: &mut Setup) -> Result<Vec<Output>> {
    let loopback = virtual_camera::output(None, setup);
    if std::mem::replace(&mut setup.has_tried_pipewire, true) {
        return Ok(vec![loopback?]);
    }
    match (loopback, pipewire::output(setup)) {
        (Ok(loopback), Ok(pipewire)) => Ok(vec![loopback, pipewire]),
        (Ok(loopback), Err(_)) => Ok(vec![loopback]),
        (Err(error), Ok(pipewire)) => {
            log::info!(
                "{}",
                error.about("only applications that use PipeWire will see softlens")
            );
            Ok(vec![pipewire])
        }
        (Err(error), Err(_)) => Err(error),
    }
}

/// `None` for the names of standard output.
fn path_of(name: &OsStr) -> Option<PathBuf> {
    if name == "-" || name == pipes::STDOUT_PATH {
        None
    } else {
        Some(name.into())
    }
}

/// Whether it names standard output, a FIFO or a device.
fn names_a_stream(name: &OsStr) -> bool {
    match path_of(name) {
        Some(path) => fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir()),
        None => true,
    }
}

fn unknown_kind(name: &OsStr) -> Error {
    let extensions = ["y4m", "yuv", "png"].into_iter().chain(Muxer::extensions());
    let files: Vec<String> = extensions
        .map(|extension| format!("FILE.{extension}"))
        .collect();
    let mut known = vec!["window", "virtual", "pipewire", "null", "-", "raw:-"];
    known.extend(files.iter().map(String::as_str));
    Error::unknown("kind of output", &name.to_string_lossy(), &known)
}

impl Destination {
    pub fn parse(text: &OsStr) -> Result<Self> {
        let lower = text.to_string_lossy().to_lowercase();
        let extension = Path::new(&lower)
            .extension()
            .and_then(OsStr::to_str)
            .unwrap_or_default();
        if let Some(muxer) = Muxer::for_extension(extension) {
            return Ok(Self::Encoded(muxer, text.into()));
        }
        match lower.trim() {
            "window" => return Ok(Self::Window),
            "null" => return Ok(Self::Null),
            "virtual" => return Ok(Self::Virtual(None)),
            "pipewire" => return Ok(Self::PipeWire),
            _ => {}
        }
        if crate::v4l2::names_a_node(text.as_ref()) {
            return Ok(Self::Virtual(Some(text.into())));
        }
        for (prefix, framing) in [("raw:", Framing::Raw), ("y4m:", Framing::Y4m)] {
            if let Some(name) = files::strip_name_prefix(text, prefix) {
                return Ok(Self::Frames(framing, path_of(name)));
            }
        }
        match extension {
            "png" => Ok(Self::Png(text.into())),
            "yuv" | "raw" => Ok(Self::Frames(Framing::Raw, path_of(text))),
            "y4m" => Ok(Self::Frames(Framing::Y4m, path_of(text))),
            _ if names_a_stream(text) => Ok(Self::Frames(Framing::Y4m, path_of(text))),
            _ => Err(unknown_kind(text)),
        }
    }

    /// Whether people watch it as it comes, so that a file must be played at its own speed.
    pub fn is_watched(&self) -> bool {
        *self == Self::Window || self.is_virtual_camera()
    }

    pub fn is_virtual_camera(&self) -> bool {
        matches!(self, Self::Virtual(_) | Self::PipeWire)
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
            .is_ok_and(|file| pipes::is_pipe(&file))
            .then_some(path)
    }

    /// Checks all that can be checked before a frame is read. Nothing is created yet.
    pub fn prepare(&self, setup: &mut Setup) -> Result<Vec<Output>> {
        let name = self.to_string();
        let output = match self {
            Self::Window => window::output(setup)?,
            Self::Null => null_output(name, setup.format),
            Self::Png(path) => png::output(name, path, setup)?,
            Self::Virtual(None) => return every_virtual_camera(setup),
            Self::Virtual(path) => virtual_camera::output(path.as_deref(), setup)?,
            Self::PipeWire => pipewire::output(setup)?,
            Self::Encoded(muxer, path) => {
                let target = Target::check(Some(path), setup)?;
                container::output(name, muxer, target, setup)?
            }
            Self::Frames(framing, path) => {
                let target = Target::check(path.as_deref(), setup)?;
                frames::output(name, *framing, target, setup)?
            }
        };
        Ok(vec![Output {
            fifo: self.fifo().map(PathBuf::from),
            ..output
        }])
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Window => f.write_str("window"),
            Self::Null => f.write_str("null"),
            Self::Virtual(_) => f.write_str("virtual"),
            Self::PipeWire => f.write_str("pipewire"),
            Self::Frames(_, None) => f.write_str("standard output"),
            Self::Frames(_, Some(path)) | Self::Png(path) | Self::Encoded(_, path) => {
                path.display().fmt(f)
            }
        }
    }
}
