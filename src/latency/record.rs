//! What is recorded of each frame, and the trait of the writers that turn records into files.

use std::fs::File;
use std::io::{self, BufWriter};
use std::time::Instant;

use super::{Delivery, milliseconds};
use crate::frame::DeviceSpan;

/// What became of a frame at one output.
#[derive(Clone, Debug)]
pub enum Fate {
    Delivered(Delivery),
    Dropped(&'static str),
    Damaged(String),
}

/// All that is known of one frame.
pub struct Record {
    pub sequence: u64,
    pub captured_at: Instant,
    /// Empty if it was never filtered.
    pub backend: &'static str,
    pub spans: Vec<DeviceSpan>,
    /// One for each output. It is `None` while the frame is on its way there.
    pub fates: Vec<Option<Fate>>,
}

impl Record {
    /// One for each output. A frame that is still on its way counts as dropped.
    pub fn fates(&self) -> impl Iterator<Item = &Fate> {
        self.fates
            .iter()
            .map(|fate| fate.as_ref().unwrap_or(&Fate::Dropped("the run ended")))
    }
}

/// What the writers know of the run.
#[derive(Clone)]
pub struct Run {
    pub started_at: Instant,
    pub title: String,
    pub outputs: Vec<String>,
}

impl Run {
    pub fn milliseconds_to(&self, moment: Instant) -> f64 {
        milliseconds(moment - self.started_at)
    }
}

/// One file format. It is given every record, and is then asked to finish the file.
pub trait Writer: Send {
    fn add(&mut self, record: &Record, run: &Run, file: &mut BufWriter<File>) -> io::Result<()>;

    fn finish(&mut self, _run: &Run, _file: &mut BufWriter<File>) -> io::Result<()> {
        Ok(())
    }
}
