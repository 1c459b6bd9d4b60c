//! What the threads of a run have in common: the account, and how the run ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use super::{Demand, Task};
use crate::error::{Error, Result};
use crate::frame::{Layout, Rate};
use crate::latency::Ledger;
use crate::source::Stream;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Capture,
    Filter,
    Output(usize),
}

/// What the input is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Starting,
    Running,
    /// The camera is off, because nobody wants frames.
    Idle,
    /// The camera is away, busy or stalled.
    Waiting,
}

/// A thread has ended.
pub struct Ended(pub Stage, pub Result<()>);

pub struct Shared {
    pub ledger: Ledger,
    pub demand: Demand,
    pub(super) state: Mutex<State>,
    /// The outputs that have been opened.
    pub(super) opened: AtomicUsize,
    /// Set once the input is open.
    pub stream: OnceLock<Stream>,
    /// Each output's index and first layout, and the rate.
    pub(super) shapes: OnceLock<(Vec<(usize, Layout)>, Rate)>,
    /// A file or pipe has been read to its end, and not just up to a number of frames.
    pub(super) input_has_ended: AtomicBool,
    /// Disconnects when the run is to stop.
    pub(super) halt: Receiver<()>,
    /// Since when the capture thread has been waiting for a frame.
    pub(super) waiting_since: Mutex<Option<Instant>>,
    pub(super) stopped_at: OnceLock<Instant>,
    /// The recordings that have been opened, and are not closed yet.
    pub(super) open_recordings: AtomicUsize,
    keep_running: Mutex<Option<Sender<()>>>,
    input_complete: AtomicBool,
    filter_complete: AtomicBool,
    stopped_cleanly: AtomicBool,
    ended: Box<dyn Fn(Ended) + Send + Sync>,
}

impl Shared {
    pub fn new(ledger: Ledger, ended: impl Fn(Ended) + Send + Sync + 'static) -> Arc<Self> {
        let (keep_running, halt) = crossbeam_channel::bounded(0);
        Arc::new(Self {
            ledger,
            demand: Demand::new(),
            state: Mutex::new(State::Starting),
            opened: AtomicUsize::new(0),
            stream: OnceLock::new(),
            shapes: OnceLock::new(),
            input_has_ended: AtomicBool::new(false),
            halt,
            waiting_since: Mutex::new(None),
            stopped_at: OnceLock::new(),
            open_recordings: AtomicUsize::new(0),
            keep_running: Mutex::new(Some(keep_running)),
            input_complete: AtomicBool::new(false),
            filter_complete: AtomicBool::new(false),
            stopped_cleanly: AtomicBool::new(false),
            ended: Box::new(ended),
        })
    }

    /// Ends the run early. `clean` says that this is its natural end, as for live input.
    pub fn stop(&self, clean: bool) {
        if self.stopped_at.set(Instant::now()).is_ok() {
            self.stopped_cleanly.store(clean, SeqCst);
            *self.keep_running.lock() = None;
        }
    }

    pub fn state(&self) -> State {
        *self.state.lock()
    }

    pub fn opened_outputs(&self) -> usize {
        self.opened.load(SeqCst)
    }

    pub fn has_open_recording(&self) -> bool {
        self.open_recordings.load(SeqCst) > 0
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped_at.get().is_some()
    }

    /// A stage says that it has passed on every frame. It does so before it closes its channels.
    pub(super) fn mark_complete(&self, stage: Stage) {
        if stage == Stage::Capture {
            &self.input_complete
        } else {
            &self.filter_complete
        }
        .store(true, SeqCst);
    }

    /// Whether every frame of the job has been sent to the outputs.
    pub fn is_complete(&self) -> bool {
        self.input_complete.load(SeqCst) && self.filter_complete.load(SeqCst)
    }

    /// Whether the window is to go on showing the last frame.
    pub(super) fn holds_last_frame(&self) -> bool {
        self.is_complete() && self.input_has_ended.load(SeqCst)
    }

    /// Whether the run was stopped, and that is its natural end.
    pub(super) fn has_stopped_cleanly(&self) -> bool {
        self.stopped_cleanly.load(SeqCst)
    }

    /// For how long the input has sent nothing.
    pub fn input_silence(&self) -> Duration {
        self.waiting_since
            .lock()
            .map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// `work` as a task that reports its end, even if that is a panic.
    pub(super) fn task(
        self: &Arc<Self>,
        stage: Stage,
        work: impl FnOnce(&Arc<Self>) -> Result<()> + Send + 'static,
    ) -> Task {
        let shared = self.clone();
        Box::new(move || {
            let result = catch_unwind(AssertUnwindSafe(|| work(&shared)));
            (shared.ended)(Ended(
                stage,
                result.unwrap_or_else(|_| Err(Error::new(format!("{stage:?} failed with a bug")))),
            ));
        })
    }
}

pub(super) fn spawn(name: &str, task: Task) {
    std::thread::Builder::new()
        .name(name.into())
        .spawn(task)
        .expect("the system allows a few threads");
}
