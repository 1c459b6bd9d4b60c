//! Watches over a run: its signals, its threads' ends, systemd, and the figures at the end.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use log::{error, info, warn};
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::console;
use crate::config::Settings;
use crate::control::Controller;
use crate::error::{Error, Result};
use crate::pipeline::{Ended, Planner, Shared, Stage, State, Timing, Viewer};
use crate::sink::{Destination, Request};
use crate::source::Input;

const TICK: Duration = Duration::from_millis(250);
/// After a stop, stalled outputs get this long.
const GRACE: Duration = Duration::from_millis(600);
/// A recording gets this much more, because an encoded file is useless until it is closed.
const ENCODER_GRACE: Duration = Duration::from_secs(10);
/// An input that is silent for this long, or for five of its frames, has stalled.
const STALL: Duration = Duration::from_secs(1);

pub enum Event {
    Reload,
    Signal(i32),
    Request(Request),
    Ended(Ended),
}

/// Until the function that this gives is called, a signal to stop ends the process at once: nothing has been
/// written yet, and loading may take long.
pub fn forward_signals(events: Sender<Event>) -> Result<impl FnOnce()> {
    // With a handler for SIGXFSZ, a file size limit fails the write and does not kill the process.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGXFSZ])
        .map_err(|error| Error::io("handle signals", error))?;
    let (had_terminal, is_supervised) =
        (io::stderr().is_terminal(), Arc::new(AtomicBool::new(false)));
    let to_set = is_supervised.clone();
    let forward = move |signal| match signal {
        SIGXFSZ => Ok(()),
        // The same signal says that our terminal was closed, and then the camera must not stay on unseen.
        SIGHUP if !had_terminal || io::stderr().is_terminal() => events.send(Event::Reload),
        _ if !is_supervised.load(SeqCst) => signal_hook::low_level::exit(128 + signal),
        _ => events.send(Event::Signal(signal)),
    };
    thread::spawn(move || signals.forever().try_for_each(forward));
    Ok(move || to_set.store(true, SeqCst))
}

pub struct Supervisor {
    settings: Settings,
    shared: Arc<Shared>,
    controller: Arc<Controller>,
    planner: Arc<Planner>,
    window_requests: Sender<Request>,
    is_ready: bool,
    /// The threads that the run is waiting for.
    running: Vec<Stage>,
    /// When to stop waiting for them.
    deadline: Option<Instant>,
    status: u8,
    stalled: bool,
}

impl Supervisor {
    pub fn new(
        settings: Settings,
        shared: Arc<Shared>,
        controller: Arc<Controller>,
        planner: Arc<Planner>,
        window_requests: Sender<Request>,
    ) -> Self {
        let running = (0..settings.outputs.len())
            .map(Stage::Output)
            .chain([Stage::Filter, Stage::Capture])
            .collect();
        Self {
            settings,
            shared,
            controller,
            planner,
            window_requests,
            is_ready: false,
            running,
            deadline: None,
            status: 0,
            stalled: false,
        }
    }

    /// Gives the exit status.
    pub fn run(mut self, events: &Receiver<Event>) -> Result<u8> {
        let (started_at, mut tick_at) = (Instant::now(), Instant::now());
        while !self.running.is_empty() {
            let extension = if self.shared.has_open_recording() {
                ENCODER_GRACE
            } else {
                Duration::ZERO
            };
            let deadline = self.deadline.map(|deadline| deadline + extension);
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                if self.shared.has_open_recording() {
                    self.fail(&Error::new("a recording could not be completed in time"));
                }
                break;
            }
            match events.recv_deadline(deadline.unwrap_or(tick_at)) {
                Ok(Event::Reload) => {
                    let controller = self.controller.clone();
                    thread::spawn(move || controller.reload());
                }
                Ok(Event::Signal(signal)) => self.interrupt(signal),
                Ok(Event::Request(request)) => self.obey(request),
                Ok(Event::Ended(Ended(stage, result))) => self.note_end(stage, result),
                Err(_) => {
                    self.tick(STALL);
                    self.tell_systemd(started_at);
                    tick_at = Instant::now()
                        + if self.settings.daemon && !self.is_ready {
                            TICK / 10
                        } else {
                            TICK
                        };
                }
            }
        }
        self.conclude()
    }

    /// The service is ready once its outputs are there to be read, or when its input is clearly in no hurry.
    fn tell_systemd(&mut self, started_at: Instant) {
        if !self.settings.daemon || self.deadline.is_some() {
            return;
        }
        if self.is_ready {
            let _ =
                sd_notify::watchdog_enabled().map(|_| sd_notify::notify(&[NotifyState::Watchdog]));
        } else if self.shared.opened_outputs() == self.settings.outputs.len()
            || started_at.elapsed() > 10 * STALL
        {
            self.is_ready = true;
            let _ = sd_notify::notify(&[NotifyState::Ready]);
        }
    }

    fn stop(&mut self, clean: bool) {
        if self.settings.daemon && self.deadline.is_none() {
            let _ = sd_notify::notify(&[NotifyState::Stopping]);
        }
        self.shared.stop(clean);
        self.deadline.get_or_insert(Instant::now() + GRACE);
    }

    fn interrupt(&mut self, signal: i32) {
        self.tick(TICK);
        let is_file_job = self.settings.feed.timing == Timing::Batch;
        if is_file_job && self.status == 0 && !self.only_the_window_is_left() {
            self.status = 128 + signal as u8;
        }
        self.stop(!is_file_job);
    }

    /// Whether the job is done, and its last frame is still being shown.
    fn only_the_window_is_left(&self) -> bool {
        let is_writing = |stage: &Stage| matches!(stage, Stage::Output(index) if self.settings.outputs[*index] != Destination::Window);
        self.shared.is_complete() && !self.running.iter().any(is_writing)
    }

    fn fail(&mut self, error: &Error) {
        error!("{error}");
        if self.status == 0 {
            self.status = error.exit_status();
        }
    }

    fn obey(&mut self, request: Request) {
        match request {
            Request::Quit => self.interrupt(SIGINT),
            Request::DisplayLost => {
                warn!("the display is gone");
                let window = self
                    .settings
                    .outputs
                    .iter()
                    .position(|output| *output == Destination::Window);
                window
                    .into_iter()
                    .for_each(|index| self.note_end(Stage::Output(index), Ok(())));
            }

            Request::ToggleOriginal | Request::StepBlur(_) | Request::Refit => {
                let _ = self.window_requests.send(request);
            }
        }
    }

    fn note_end(&mut self, stage: Stage, result: Result<()>) {
        self.running.retain(|&other| other != stage);
        if let Stage::Output(index) = stage {
            self.shared.demand.remove(Viewer::Output(index));
            self.planner.remove_output(index);
        }
        // Ctrl-C reaches the program that feeds the pipe too, so input that breaks off then is no news.
        if let Some(error) = result
            .err()
            .filter(|_| stage != Stage::Capture || self.status < 128)
        {
            self.fail(&error);
        }
        if !self
            .running
            .iter()
            .any(|stage| matches!(stage, Stage::Output(_)))
        {
            self.stop(false);
            // Nothing more can be written, and the capture thread may be blocked or may never have started.
            if !self.running.contains(&Stage::Filter) {
                self.deadline = self
                    .deadline
                    .min(Some(Instant::now() + Duration::from_millis(150)));
            }
        }
    }

    fn tick(&mut self, patience: Duration) {
        let (stream, feed) = (self.shared.stream.get(), &self.settings.feed);
        let silence = self.shared.input_silence();
        // A camera reports its own stalls, because it also mends them.
        let stalled = self.running.contains(&Stage::Capture)
            && !matches!(feed.input, Input::Camera(_))
            && silence > stream.map_or(STALL * 3, |stream| stream.rate.time_of(5).max(patience));
        if stalled && !self.stalled {
            warn!("{} has stalled", feed.input);
        }
        self.stalled = stalled;
        if console::has_status_line() && !self.settings.daemon {
            let in_file = stream
                .and_then(|stream| stream.frames)
                .filter(|_| !feed.looping);
            let total = in_file.into_iter().chain(feed.limit).min();
            let done = self.shared.ledger.delivered();
            let state = match self.shared.state() {
                _ if stalled => "stalled".into(),
                State::Idle => "the camera is off".into(),
                State::Waiting => "waiting for the camera".into(),
                State::Starting | State::Running => self.shared.ledger.status(0),
            };
            console::show_status(done, total, format!("frame {done}, {state}"));
        }
    }

    /// Prints and writes the figures, and gives the exit status.
    fn conclude(self) -> Result<u8> {
        console::clear_status();
        let report = self.shared.ledger.report(true);
        let recorded = self.shared.ledger.close(Duration::from_secs(2));
        if self.shared.stream.get().is_none() && self.status != 0 {
            return Ok(self.status);
        }
        info!("{report}");
        super::save_report(self.settings.report.as_deref(), &report).and(recorded)?;
        if self.status == 0
            && report.first.frames.damaged > 0
            && report.first.frames.damaged == report.first.frames.captured
        {
            return Err(
                Error::new("every frame was damaged").remedy("check the input with another player")
            );
        }
        let measured =
            (report.first.frames.delivered > 0).then_some(report.first.latency_ms[0].1.p99);
        Ok(if self.status == 0 {
            super::judge_latency(measured, self.settings.max_latency_ms)
        } else {
            self.status
        })
    }
}
