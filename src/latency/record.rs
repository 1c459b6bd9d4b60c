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
    fates: Vec<Option<Fate>>,
}

impl Record {
    /// The record of a frame that has just been captured.
    pub fn new(sequence: u64, captured_at: Instant, output_count: usize) -> Self {
        Self {
            sequence,
            captured_at,
            backend: "",
            spans: Vec::new(),
            fates: vec![None; output_count],
        }
    }

    /// Notes the frame's fate at one output, or at all of them for `None`.
    pub fn settle(&mut self, output: Option<usize>, fate: Fate) {
        match output {
            Some(index) => self.fates[index] = Some(fate),
            None => self.fates.fill(Some(fate)),
        }
    }

    /// Whether every output has finished with the frame.
    pub fn is_complete(&self) -> bool {
        self.fates.iter().all(Option::is_some)
    }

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
