//! Per-frame records: gathered from all threads, put in order, and written by a thread of their own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::frame_log::FrameLog;
use super::plot::Plot;
use super::record::{Fate, Record, Run, Writer};
use super::trace::Trace;
use crate::error::{Error, Result};
use crate::frame::DeviceSpan;

/// The writer looks in this often, so that no frame pays for waking it.
const PERIOD: Duration = Duration::from_millis(20);
const BACKLOG: usize = 8192;
/// A frame that a stuck output holds is passed over once this many wait behind it.
const MAX_WAITING: usize = 1024;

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

pub enum Entry {
    Captured(u64, Instant),
    Filtered(u64, &'static str, Vec<DeviceSpan>),
    /// At one output, or at all.
    Settled(u64, Option<usize>, Fate),
    Close,
}

struct Book {
    path: PathBuf,
    writer: Box<dyn Writer>,
    /// The first error ends the writing of this file alone.
    file: io::Result<BufWriter<File>>,
}

impl Book {
    fn write(
        &mut self,
        work: impl FnOnce(&mut dyn Writer, &mut BufWriter<File>) -> io::Result<()>,
    ) {
        if let Some(error) = self
            .file
            .as_mut()
            .ok()
            .and_then(|file| work(&mut *self.writer, file).err())
        {
            self.file = Err(error);
        }
    }
}

pub struct Journal {
    entries: Sender<Entry>,
    closed: Receiver<Result<()>>,
    thread: thread::Thread,
}

impl Journal {
    /// `None` if no file is wanted.
    pub fn start(files: &Files, run: Run) -> Option<Self> {
        files.paths().next()?;
        let writers: [(_, Box<dyn Writer>); 3] = [
            (files.frame_log.clone(), Box::new(FrameLog::default())),
            (files.trace.clone(), Box::new(Trace::default())),
            (files.plot.clone(), Box::new(Plot::default())),
        ];
        let ((entries, inbox), (done, closed)) = (bounded(BACKLOG), bounded(1));
        let open = |(path, writer): (Option<PathBuf>, _)| {
            path.map(|path| Book {
                file: File::create(&path).map(BufWriter::new),
                path,
                writer,
            })
        };
        let keeper = thread::spawn(move || {
            done.send(keep(
                writers.into_iter().filter_map(open).collect(),
                &run,
                &inbox,
            ))
        });
        Some(Self {
            entries,
            closed,
            thread: keeper.thread().clone(),
        })
    }

    pub fn add(&self, entry: Entry) {
        let _ = self.entries.send(entry);
    }

    /// Writes what is left, unless a file is stuck.
    pub fn close(&self, patience: Duration) -> Result<()> {
        let _ = self.entries.send_timeout(Entry::Close, patience);
        self.thread.unpark();
        self.closed.recv_timeout(patience).unwrap_or_else(|_| {
            Err(Error::new(
                "the frame log, trace or plot could not be finished in time",
            ))
        })
    }
}

fn keep(mut books: Vec<Book>, run: &Run, inbox: &Receiver<Entry>) -> Result<()> {
    let (mut waiting, mut open) = (BTreeMap::<u64, Record>::new(), true);
    // Frames that were passed over, and are written out of order once they settle.
    let mut stuck = BTreeMap::new();
    while open {
        thread::park_timeout(PERIOD);
        for entry in inbox.try_iter().take(BACKLOG) {
            match entry {
                Entry::Captured(sequence, captured_at) => {
                    let fates = vec![None; run.outputs.len()];
                    waiting.insert(
                        sequence,
                        Record {
                            sequence,
                            captured_at,
                            backend: "",
                            spans: Vec::new(),
                            fates,
                        },
                    );
                }
                Entry::Filtered(sequence, backend, spans) => {
                    if let Some(record) = waiting.get_mut(&sequence).or(stuck.get_mut(&sequence)) {
                        (record.backend, record.spans) = (backend, spans);
                    }
                }
                Entry::Settled(sequence, output, fate) => {
                    if let Some(record) = waiting.get_mut(&sequence).or(stuck.get_mut(&sequence)) {
                        record.fates[output.map_or(0..run.outputs.len(), |index| index..index + 1)]
                            .fill(Some(fate));
                    }
                }
                Entry::Close => {
                    open = false;
                    break;
                }
            }
        }
        let is_done = |record: &Record| !open || record.fates.iter().all(Option::is_some);
        let mut ready: Vec<Record> = stuck
            .extract_if(.., |_, record| is_done(record))
            .map(|(_, record)| record)
            .collect();
        while let (crowded, Some(first)) = (waiting.len() > MAX_WAITING, waiting.first_entry()) {
            match (is_done(first.get()), crowded) {
                (true, _) => ready.push(first.remove()),
                (false, true) => stuck.extend([first.remove_entry()]),
                (false, false) => break,
            }
        }
        for book in &mut books {
            book.write(|writer, file| {
                ready
                    .iter()
                    .try_for_each(|record| writer.add(record, run, file))
                    .and_then(|()| io::Write::flush(file))
            });
        }
    }
    books.iter_mut().for_each(|book| {
        book.write(|writer, file| {
            writer
                .finish(run, file)
                .and_then(|()| io::Write::flush(file))
        })
    });
    books.into_iter().try_for_each(|book| {
        book.file
            .map(drop)
            .map_err(|error| Error::io(format_args!("write {}", book.path.display()), error))
    })
}
