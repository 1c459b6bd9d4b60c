//! The kinds of file that hold a run's figures. Each replaces an earlier file of its own kind, and no other.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::{frame_log, plot, trace};
use crate::error::{Error, Result};

/// A file's kind shows within this many bytes.
const START_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub enum Figures {
    Report,
    FrameLog,
    Trace,
    Plot,
}

impl Figures {
    fn name(self) -> &'static str {
        match self {
            Self::Report => "report",
            Self::FrameLog => "frame log",
            Self::Trace => "trace",
            Self::Plot => "plot",
        }
    }

    /// Whether a file that begins with `start` is of this kind.
    fn matches_start(self, start: &str) -> bool {
        match self {
            Self::Report => serde_json::from_str::<serde_json::Value>(start)
                .is_ok_and(|report| report["version"].is_u64() && report["latency_ms"].is_object()),
            Self::FrameLog => start.starts_with(frame_log::FIRST_COLUMNS),
            Self::Trace => {
                start.starts_with(trace::OPENING) && start.contains(trace::FIRST_TRACK_NAME)
            }
            Self::Plot => start.starts_with("<svg") && start.contains(plot::LATENCY_AXIS),
        }
    }

    /// Refuses to write this kind of figures over any other file, unless the user allows that.
    pub fn check_replaceable(self, path: &Path, overwrite: bool) -> Result<()> {
        let holds_something = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0);
        if overwrite || !holds_something {
            return Ok(());
        }
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
        if read.is_ok() && self.matches_start(&String::from_utf8_lossy(&start)) {
            return Ok(());
        }
        Err(Error::usage(format!(
            "{} exists, and is not an earlier {}",
            path.display(),
            self.name()
        ))
        .remedy("choose another name, or pass -y to replace it"))
    }
}
