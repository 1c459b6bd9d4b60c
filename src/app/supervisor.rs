//! Decides when a run ends, and with which status.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use log::{error, warn};

use super::SUCCESS;
use super::events::Event;
use super::progress::{Progress, STALL_TIME};
use super::service::Service;
use crate::config::Settings;
use crate::control::Controller;
use crate::error::{Error, Result};
use crate::os::signals;
use crate::pipeline::{Planner, Shared, Thread, Timing, Viewer};
use crate::sink::Role;

const TICK_PERIOD: Duration = Duration::from_millis(250);
/// Whoever starts a service waits for it, so its readiness is checked more often.
const STARTING_TICK_PERIOD: Duration = Duration::from_millis(25);
/// After a stop, stalled outputs get this long.
const OUTPUT_GRACE: Duration = Duration::from_millis(600);
/// A recording gets this much more, because an encoded file is useless until it is closed.
const ENCODER_GRACE: Duration = Duration::from_secs(10);
/// The capture thread gets this long once it is the only one left.
const CAPTURE_GRACE: Duration = Duration::from_millis(150);

pub struct Supervisor<'a> {
    settings: &'a Settings,
    shared: Arc<Shared>,
    controller: Arc<Controller>,
    planner: Arc<Planner>,
    service: Service,
    progress: Progress,
    /// The threads that the run is waiting for.
    running: Vec<Thread>,
    /// When to stop waiting for them. It is set when the run is stopped.
    deadline: Option<Instant>,
    /// The exit status so far. The first failure decides it.
    status: u8,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        settings: &'a Settings,
        shared: Arc<Shared>,
        controller: Arc<Controller>,
        planner: Arc<Planner>,
    ) -> Self {
        let mut running = vec![Thread::Capture, Thread::Filter];
        running.extend((0..shared.roles.len()).map(Thread::Output));
        Self {
            service: Service::new(settings.daemon),
            progress: Progress::new(settings, shared.clone()),
            settings,
            shared,
            controller,
            planner,
            running,
            deadline: None,
            status: SUCCESS,
        }
    }

    /// Returns the exit status when the threads have ended, or have had their time.
    pub fn run(mut self, events: &Receiver<Event>) -> u8 {
        let mut tick_at = Instant::now();
        while !self.running.is_empty() {
            let deadline = self.extended_deadline();
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                if self.shared.has_open_recording() {
                    self.fail(&Error::new("a recording could not be completed in time"));
                }
                break;
            }
            match events.recv_deadline(deadline.unwrap_or(tick_at)) {
                Ok(event) => self.handle(event),
                Err(_) => tick_at = self.tick(),
            }
        }
        self.controller.flush();
        self.status
    }

    fn extended_deadline(&self) -> Option<Instant> {
        let deadline = self.deadline?;
        if self.shared.has_open_recording() {
            Some(deadline + ENCODER_GRACE)
        } else {
            Some(deadline)
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Reload => {
                // Loading may take long, and a signal to stop must not wait for it.
                let controller = self.controller.clone();
                thread::spawn(move || controller.reload());
            }
            Event::Stop { status } => self.interrupt(status),
            Event::DisplayLost => {
                warn!("the display is gone");
                // The window's thread cannot report its own end.
                if let Some(window) = self.window() {
                    self.note_end(window, Ok(()));
                }
            }
            Event::Ended(ended) => self.note_end(ended.thread, ended.result),
        }
    }

    /// Gives the time of the next tick.
    fn tick(&mut self) -> Instant {
        self.progress
            .update(self.is_running(Thread::Capture), STALL_TIME);
        let are_outputs_open = self.shared.opened_outputs() == self.shared.roles.len();
        self.service.tick(are_outputs_open);
        let period = if self.service.is_starting() {
            STARTING_TICK_PERIOD
        } else {
            TICK_PERIOD
        };
        Instant::now() + period
    }

    fn is_running(&self, thread: Thread) -> bool {
        self.running.contains(&thread)
    }

    fn running_outputs(&self) -> impl Iterator<Item = Thread> {
        self.running
            .iter()
            .copied()
            .filter(|thread| matches!(thread, Thread::Output(_)))
    }

    fn window(&self) -> Option<Thread> {
        let index = self
            .shared
            .roles
            .iter()
            .position(|&role| role == Role::Display)?;
        Some(Thread::Output(index))
    }

    /// `is_clean` says that this is the run's natural end, as for live input.
    fn stop(&mut self, is_clean: bool) {
        self.service.stop();
        self.shared.stop(is_clean);
        if self.deadline.is_none() {
            self.deadline = Some(Instant::now() + OUTPUT_GRACE);
        }
    }

    fn interrupt(&mut self, status: u8) {
        // The user may be giving up on a silent input, so even a short stall is named.
        self.progress
            .update(self.is_running(Thread::Capture), TICK_PERIOD);
        let is_file_job = self.settings.feed.timing == Timing::Batch;
        if is_file_job && self.status == SUCCESS && !self.only_the_window_is_left() {
            self.status = status;
        }
        self.stop(!is_file_job);
    }

    /// Whether the job is done, and its last frame is still being shown.
    fn only_the_window_is_left(&self) -> bool {
        let window = self.window();
        self.shared.is_complete() && self.running_outputs().all(|output| Some(output) == window)
    }

    fn fail(&mut self, error: &Error) {
        error!("{error}");
        if self.status == SUCCESS {
            self.status = error.exit_status();
        }
    }

    fn note_end(&mut self, thread: Thread, result: Result<()>) {
        self.running.retain(|&other| other != thread);
        if let Thread::Output(index) = thread {
            self.shared.demand.remove(Viewer::Output(index));
            self.planner.remove_output(index);
        }
        if let Err(error) = result {
            // Ctrl-C reaches the program that feeds the pipe too, so input that breaks off then is no news.
            let is_expected = thread == Thread::Capture && signals::is_signal_status(self.status);
            if !is_expected {
                self.fail(&error);
            }
        }
        if self.running_outputs().count() > 0 {
            return;
        }
        self.stop(false);
        // Nothing more can be written, and the capture thread may be blocked in a read.
        if !self.is_running(Thread::Filter) {
            let soon = Instant::now() + CAPTURE_GRACE;
            self.deadline = self.deadline.map(|deadline| deadline.min(soon));
        }
    }
}
