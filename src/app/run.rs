//! The main job: starts the pipeline, watches over it, and reports on it.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crossbeam_channel::{Receiver, Sender};
use log::{error, info, warn};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::console;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::latency::{Ledger, Run};
use crate::pipeline::{self, Command, Ended, Job, Shared, Stage, Task, Timing};
use crate::sink::{Destination, Request, Setup};

const TICK: Duration = Duration::from_millis(250);
/// After a stop, stalled outputs get this long.
const GRACE: Duration = Duration::from_millis(600);
/// An encoder that has all its frames gets this much more, because its file is useless until it is closed.
const ENCODER_GRACE: Duration = Duration::from_secs(10);
/// An input that is silent for this long, or for five of its frames, has stalled.
const STALL: Duration = Duration::from_secs(1);

enum Event {
    Signal(i32),
    Request(Request),
    Ended(Ended),
}

fn forward_signals(events: Sender<Event>) -> Result<()> {
    // With a handler for SIGXFSZ, a file size limit fails the write and does not kill the process.
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGXFSZ]).map_err(|error| Error::io("handle signals", error))?;
    thread::spawn(move || {
        signals
            .forever()
            .filter(|&signal| signal != SIGXFSZ)
            .try_for_each(|signal| events.send(Event::Signal(signal)))
    });
    Ok(())
}

struct Supervisor {
    settings: Settings,
    shared: Arc<Shared>,
    commands: Sender<Command>,
    /// The threads that the run is waiting for.
    running: Vec<Stage>,
    /// When to stop waiting for them.
    deadline: Option<Instant>,
    status: u8,
    stalled: bool,
}

pub fn run(flags: &[OsString], main_thread: &Sender<Task>) -> Result<u8> {
    let (sender, events) = crossbeam_channel::unbounded();
    forward_signals(sender.clone())?;
    let settings = Settings::load(flags)?;
    settings.notes.iter().for_each(|note| info!("{note}"));

    let to_supervisor = sender.clone();
    let mut setup = Setup {
        format: settings.output_format,
        overwrite: settings.overwrite,
        live: settings.feed.timing.is_live(),
        looping: settings.feed.looping,
        has_frame_limit: settings.feed.limit.is_some(),
        ..Setup::new(Arc::new(move |request| drop(to_supervisor.send(Event::Request(request)))))
    };
    let protected = &mut setup.protected;
    settings.feed.input.metadata().iter().for_each(|input| protected.add(input, "the input"));
    settings
        .config
        .iter()
        .flat_map(fs::metadata)
        .for_each(|config| protected.add(&config, "the config file"));
    settings
        .report
        .iter()
        .chain(settings.records.paths())
        .try_for_each(|path| protected.claim_for_figures(path, settings.overwrite))?;
    let outputs =
        settings.outputs.iter().map(|output| output.prepare(&mut setup)).collect::<Result<Vec<_>>>()?;

    let title = format!("{} through {}", settings.feed.input, settings.chain);
    let names = outputs.iter().map(|output| output.name.clone()).collect();
    let ledger = Ledger::new(Run { started_at: Instant::now(), title, outputs: names }, &settings.records);
    let shared = Shared::new(ledger, move |ended| drop(sender.send(Event::Ended(ended))));
    let running = (0..outputs.len()).map(Stage::Output).chain([Stage::Filter, Stage::Capture]).collect();
    let (commands, to_filter) = crossbeam_channel::unbounded();
    let job = Job {
        feed: settings.feed.clone(),
        chain: settings.chain.clone(),
        backend: settings.backend.clone(),
        outputs,
    };
    pipeline::start(job, &shared, to_filter, main_thread);

    let mut supervisor =
        Supervisor { settings, shared, commands, running, deadline: None, status: 0, stalled: false };
    supervisor.watch(&events);
    supervisor.conclude()
}

impl Supervisor {
    fn watch(&mut self, events: &Receiver<Event>) {
        while !self.running.is_empty() {
            let extension = if self.shared.is_finishing_a_file() { ENCODER_GRACE } else { Duration::ZERO };
            let (now, deadline) = (Instant::now(), self.deadline.map(|deadline| deadline + extension));
            if deadline.is_some_and(|deadline| now >= deadline) {
                return;
            }
            match events.recv_deadline(deadline.unwrap_or(now + TICK)) {
                Ok(Event::Signal(signal)) => self.interrupt(signal),
                Ok(Event::Request(request)) => self.obey(request),
                Ok(Event::Ended(Ended(stage, result))) => self.note_end(stage, result),
                Err(_) => self.tick(STALL),
            }
        }
    }

    fn stop(&mut self, clean: bool) {
        self.shared.stop(clean);
        self.deadline.get_or_insert(Instant::now() + GRACE);
    }

    fn interrupt(&mut self, signal: i32) {
        self.tick(TICK);
        let is_file_job = self.settings.feed.timing == Timing::Batch;
        if is_file_job && self.status == 0 {
            self.status = 128 + signal as u8;
        }
        self.stop(!is_file_job);
    }

    fn obey(&mut self, request: Request) {
        let command = match request {
            Request::Quit => return self.interrupt(SIGINT),
            Request::DisplayLost => {
                warn!("the display is gone");
                let window = self.settings.outputs.iter().position(|output| *output == Destination::Window);
                return window.into_iter().for_each(|index| self.note_end(Stage::Output(index), Ok(())));
            }
            Request::ToggleOriginal => Command::ToggleOriginal,
            Request::StepBlur(step) => Command::StepBlur(step),
            Request::Refit => Command::Refit,
        };
        let _ = self.commands.send(command);
    }

    fn note_end(&mut self, stage: Stage, result: Result<()>) {
        self.running.retain(|&other| other != stage);
        // Ctrl-C reaches the program that feeds the pipe too, so input that breaks off then is no news.
        if let Some(error) = result.err().filter(|_| stage != Stage::Capture || self.status < 128) {
            error!("{error}");
            if self.status == 0 {
                self.status = error.exit_status();
            }
        }
        if !self.running.iter().any(|stage| matches!(stage, Stage::Output(_))) {
            self.stop(false);
            // Nothing more can be written, and the capture thread may be blocked or may never have started.
            if !self.running.contains(&Stage::Filter) {
                self.deadline = self.deadline.min(Some(Instant::now() + Duration::from_millis(150)));
            }
        }
    }

    fn tick(&mut self, patience: Duration) {
        let (stream, feed) = (self.shared.stream.get(), &self.settings.feed);
        let silence = self.shared.input_silence();
        let stalled = self.running.contains(&Stage::Capture)
            && silence > stream.map_or(STALL * 3, |stream| stream.rate.time_of(5).max(patience));
        if stalled && !self.stalled {
            warn!("{} has stalled: no frame for {:.1} s", feed.input, silence.as_secs_f64());
        }
        self.stalled = stalled;
        if console::has_status_line() {
            let in_file = stream.and_then(|stream| stream.frames).filter(|_| !feed.looping);
            let total = in_file.into_iter().chain(feed.limit).min();
            let done = self.shared.ledger.delivered();
            console::show_status(
                done,
                total,
                format!(
                    "frame {done}, {}",
                    if stalled { "stalled".into() } else { self.shared.ledger.status(0) }
                ),
            );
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
            return Err(Error::new("every frame was damaged").remedy("check the input with another player"));
        }
        let measured = (report.first.frames.delivered > 0).then_some(report.first.latency_ms[0].1.p99);
        Ok(if self.status == 0 {
            super::judge_latency(measured, self.settings.max_latency_ms)
        } else {
            self.status
        })
    }
}
