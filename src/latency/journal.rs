//! The thread that gathers news of every frame and writes the frame log, the trace and the plot.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::frame_log::FrameLog;
use super::plot::Plot;
use super::record::{Fate, Record, Run, Writer};
use super::reorder::ReorderBuffer;
use super::trace::Trace;
use crate::error::{Error, Result};
use crate::frame::DeviceSpan;

/// The thread polls its channel this often, so that no frame pays for waking it.
const POLL_PERIOD: Duration = Duration::from_millis(20);
const MAX_QUEUED_ENTRIES: usize = 8192;

/// The files that a run's frames are recorded in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files {
    pub frame_log: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    pub plot: Option<PathBuf>,
}

impl Files {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.frame_log, &self.trace, &self.plot]
            .into_iter()
            .flatten()
    }
}

/// A message to the journal's thread.
pub enum Entry {
    Captured {
        sequence: u64,
        captured_at: Instant,
    },
    Filtered {
        sequence: u64,
        backend: &'static str,
        spans: Vec<DeviceSpan>,
    },
    Settled {
        sequence: u64,
        /// `None` stands for all outputs.
        output: Option<usize>,
        fate: Fate,
    },
    Close,
}

/// A handle to the journal's thread.
pub struct Journal {
    entries: Sender<Entry>,
    /// Receives the thread's result when it has finished the files.
    outcome: Receiver<Result<()>>,
    thread: thread::Thread,
}

impl Journal {
    /// Returns `None` if no file is wanted.
    pub fn start(files: &Files, run: Run) -> Option<Self> {
        if files.paths().count() == 0 {
            return None;
        }
        let files = files.clone();
        let (entries, inbox) = bounded(MAX_QUEUED_ENTRIES);
        let (report_outcome, outcome) = bounded(1);
        let handle = thread::spawn(move || {
            // The files are created on this thread, because opening a named pipe can block.
            let result = write_until_closed(create_files(&files), &run, &inbox);
            let _ = report_outcome.send(result);
        });
        Some(Self {
            entries,
            outcome,
            thread: handle.thread().clone(),
        })
    }

    pub fn add(&self, entry: Entry) {
        let _ = self.entries.send(entry);
    }

    /// Writes what is left. Gives up after `timeout` if a file is stuck.
    pub fn close(&self, timeout: Duration) -> Result<()> {
        let _ = self.entries.send_timeout(Entry::Close, timeout);
        self.thread.unpark();
        match self.outcome.recv_timeout(timeout) {
            Ok(result) => result,
            Err(_) => Err(Error::new(
                "the frame log, trace or plot could not be finished in time",
            )),
        }
    }
}

/// One of the files, with the writer of its format.
struct JournalFile {
    path: PathBuf,
    writer: Box<dyn Writer>,
    /// The first error takes the file's place. It ends the writing of this file alone.
    file: io::Result<BufWriter<File>>,
}

impl JournalFile {
    fn create(path: &Path, writer: impl Writer + 'static) -> Self {
        Self {
            path: path.into(),
            writer: Box::new(writer),
            file: File::create(path).map(BufWriter::new),
        }
    }

    fn append(&mut self, records: &[Record], run: &Run) {
        self.write_and_flush(|writer, file| {
            for record in records {
                writer.add(record, run, file)?;
            }
            Ok(())
        });
    }

    fn finish(&mut self, run: &Run) {
        self.write_and_flush(|writer, file| writer.finish(run, file));
    }

    fn write_and_flush(
        &mut self,
        write: impl FnOnce(&mut dyn Writer, &mut BufWriter<File>) -> io::Result<()>,
    ) {
        let Ok(file) = &mut self.file else {
            return;
        };
        let result = write(&mut *self.writer, file).and_then(|()| file.flush());
        if let Err(error) = result {
            self.file = Err(error);
        }
    }
}

fn create_files(files: &Files) -> Vec<JournalFile> {
    let mut created = Vec::new();
    if let Some(path) = &files.frame_log {
        created.push(JournalFile::create(path, FrameLog::default()));
    }
    if let Some(path) = &files.trace {
        created.push(JournalFile::create(path, Trace::default()));
    }
    if let Some(path) = &files.plot {
        created.push(JournalFile::create(path, Plot::default()));
    }
    created
}

#[derive(PartialEq)]
enum InboxState {
    Open,
    Closed,
}

/// Applies the entries that are queued, but no more than a channel's worth, so that writing gets its turn.
fn read_inbox(inbox: &Receiver<Entry>, run: &Run, records: &mut ReorderBuffer) -> InboxState {
    for entry in inbox.try_iter().take(MAX_QUEUED_ENTRIES) {
        match entry {
            Entry::Captured {
                sequence,
                captured_at,
            } => {
                records.insert(Record::new(sequence, captured_at, run.outputs.len()));
            }
            Entry::Filtered {
                sequence,
                backend,
                spans,
            } => {
                if let Some(record) = records.get_mut(sequence) {
                    record.backend = backend;
                    record.spans = spans;
                }
            }
            Entry::Settled {
                sequence,
                output,
                fate,
            } => {
                if let Some(record) = records.get_mut(sequence) {
                    record.settle(output, fate);
                }
            }
            Entry::Close => return InboxState::Closed,
        }
    }
    InboxState::Open
}

/// The journal's thread. Returns the error of the first file that had one.
fn write_until_closed(
    mut files: Vec<JournalFile>,
    run: &Run,
    inbox: &Receiver<Entry>,
) -> Result<()> {
    let mut records = ReorderBuffer::default();
    loop {
        thread::park_timeout(POLL_PERIOD);
        if read_inbox(inbox, run, &mut records) == InboxState::Closed {
            break;
        }
        let complete = records.take_complete();
        for file in &mut files {
            file.append(&complete, run);
        }
    }

    let rest = records.into_records();
    for file in &mut files {
        file.append(&rest, run);
    }
    for file in &mut files {
        file.finish(run);
    }
    for JournalFile { path, file, .. } in files {
        file.map_err(|error| Error::io(format_args!("write {}", path.display()), error))?;
    }
    Ok(())
}
