//! What the threads of a run have in common: the frame counts, and how the run ends.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;

use super::card::Card;
use super::demand::{Demand, Viewer};
use super::planner::OutputLayout;
use super::preview::Previews;
use crate::error::{Error, Result};
use crate::frame::Rate;
use crate::latency::Ledger;
use crate::sink::Role;
use crate::source::{Stream, camera};

/// The body of a thread, or work that must run on the process's main thread.
pub type Task = Box<dyn FnOnce() + Send>;

/// A part of the pipeline that has a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thread {
    Capture,
    Filter,
    Output(usize),
}

/// What the input is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputState {
    Starting,
    Running,
    /// The camera is off, because nobody wants frames.
    Idle,
    /// The camera is away, busy or stalled.
    Waiting,
    /// The outputs get a card, and a camera is off.
    Paused,
}

impl fmt::Display for InputState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A thread has ended.
pub struct Ended {
    pub thread: Thread,
    pub result: Result<()>,
}

/// What the outputs are opened with.
pub(super) struct FirstLayouts {
    pub layouts: Vec<OutputLayout>,
    pub rate: Rate,
}

pub struct Shared {
    pub ledger: Ledger,
    pub demand: Demand,
    /// `None` if the input is no camera.
    pub camera: Option<Arc<camera::Handle>>,
    /// Of each output.
    pub roles: Vec<Role>,
    pub(super) previews: Previews,
    /// It is there while the run is paused.
    card: Mutex<Option<Arc<Card>>>,
    /// The capture thread has the camera closed, and looks for a pause before it opens it.
    pub(super) camera_is_at_rest: AtomicBool,
    input_state: Mutex<InputState>,
    /// The outputs that have been opened.
    pub(super) opened: AtomicUsize,
    /// Set once the input is open.
    pub stream: OnceLock<Stream>,
    /// Set before the first frame or placeholder is sent to the outputs.
    pub(super) first_layouts: OnceLock<FirstLayouts>,
    /// A file or pipe has been read to its end, and not just up to a number of frames.
    pub(super) input_has_ended: AtomicBool,
    /// Disconnects when the run is to stop.
    pub(super) halt: Receiver<()>,
    /// Since when the capture thread has been waiting for a frame.
    waiting_since: Mutex<Option<Instant>>,
    pub(super) stopped_at: OnceLock<Instant>,
    /// The recordings that have been opened, and are not closed yet.
    pub(super) open_recordings: AtomicUsize,
    /// The other end of `halt`. Dropping it wakes every thread that waits.
    keep_running: Mutex<Option<Sender<()>>>,
    capture_complete: AtomicBool,
    filter_complete: AtomicBool,
    stopped_cleanly: AtomicBool,
    ended: Box<dyn Fn(Ended) + Send + Sync>,
}

impl Shared {
    pub fn new(
        ledger: Ledger,
        roles: Vec<Role>,
        camera: Option<Arc<camera::Handle>>,
        ended: impl Fn(Ended) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (keep_running, halt) = crossbeam_channel::bounded(0);
        Arc::new(Self {
            ledger,
            demand: Demand::new(),
            camera,
            roles,
            previews: Previews::default(),
            card: Mutex::new(None),
            camera_is_at_rest: AtomicBool::new(true),
            input_state: Mutex::new(InputState::Starting),
            opened: AtomicUsize::new(0),
            stream: OnceLock::new(),
            first_layouts: OnceLock::new(),
            input_has_ended: AtomicBool::new(false),
            halt,
            waiting_since: Mutex::new(None),
            stopped_at: OnceLock::new(),
            open_recordings: AtomicUsize::new(0),
            keep_running: Mutex::new(Some(keep_running)),
            capture_complete: AtomicBool::new(false),
            filter_complete: AtomicBool::new(false),
            stopped_cleanly: AtomicBool::new(false),
            ended: Box::new(ended),
        })
    }

    /// Ends the run early. `clean` says that this is its natural end, as for live input.
    pub fn stop(&self, clean: bool) {
        if self.stopped_at.set(Instant::now()).is_ok() {
            self.stopped_cleanly.store(clean, SeqCst);
            let mut keep_running = self.keep_running.lock();
            *keep_running = None;
        }
    }

    /// Pauses the run with a card, or with `None` resumes it.
    pub fn set_card(&self, card: Option<Card>) {
        *self.card.lock() = card.map(Arc::new);
        self.demand.wake_capture();
    }

    pub(super) fn card(&self) -> Option<Arc<Card>> {
        self.card.lock().clone()
    }

    /// Whether a camera is on, or may yet come on though the run has been paused.
    pub fn may_have_camera_on(&self) -> bool {
        self.camera.is_some() && !self.camera_is_at_rest.load(SeqCst)
    }

    pub fn is_paused(&self) -> bool {
        self.card.lock().is_some()
    }

    /// The output that other people are most likely to see: a virtual camera in use, and last of all the window.
    pub fn main_output(&self) -> usize {
        let rank = |&index: &usize| {
            let viewer = Viewer::Output(index);
            let role = self.roles[index];
            let is_unread = !self.demand.is_watching(viewer);
            (
                self.demand.is_gone(viewer),
                role != Role::VirtualCamera,
                role == Role::Display,
                is_unread,
            )
        };
        (0..self.roles.len())
            .min_by_key(rank)
            .expect("a run has an output")
    }

    pub fn input_state(&self) -> InputState {
        if self.is_paused() {
            return InputState::Paused;
        }
        *self.input_state.lock()
    }

    pub(super) fn set_input_state(&self, state: InputState) {
        *self.input_state.lock() = state;
    }

    pub(super) fn start_waiting_for_input(&self) {
        *self.waiting_since.lock() = Some(Instant::now());
    }

    pub(super) fn stop_waiting_for_input(&self) {
        *self.waiting_since.lock() = None;
    }

    /// Gives false if the run is stopped first.
    pub(super) fn sleep_until(&self, deadline: Instant) -> bool {
        self.halt.recv_deadline(deadline) != Err(RecvTimeoutError::Disconnected)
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

    /// Capture has passed on every frame. It says so before it closes its channel.
    pub(super) fn mark_capture_complete(&self) {
        self.capture_complete.store(true, SeqCst);
    }

    /// The filter has passed on every frame. It says so before it closes its channels.
    pub(super) fn mark_filter_complete(&self) {
        self.filter_complete.store(true, SeqCst);
    }

    /// Whether every frame of the job has been sent to the outputs.
    pub fn is_complete(&self) -> bool {
        self.capture_complete.load(SeqCst) && self.filter_complete.load(SeqCst)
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
        let waiting_since = *self.waiting_since.lock();
        waiting_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// `work` as a task that reports its end, even if that is a panic.
    pub(super) fn task(
        self: &Arc<Self>,
        thread: Thread,
        work: impl FnOnce(&Arc<Self>) -> Result<()> + Send + 'static,
    ) -> Task {
        let shared = self.clone();
        Box::new(move || {
            let result = match catch_unwind(AssertUnwindSafe(|| work(&shared))) {
                Ok(result) => result,
                Err(_) => Err(Error::new(format!("{thread:?} failed with a bug"))),
            };
            (shared.ended)(Ended { thread, result });
        })
    }
}

pub(super) fn spawn(name: &str, task: Task) {
    std::thread::Builder::new()
        .name(name.into())
        .spawn(task)
        .expect("the system allows a few threads");
}
