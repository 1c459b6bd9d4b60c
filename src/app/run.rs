//! The main job: checks all that it can, then starts the pipeline and its control.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Instant;
use std::{fs, thread};

use crossbeam_channel::Sender;
use log::info;

use super::supervisor::{Event, Supervisor, forward_signals};
use crate::backend::Accelerator;
use crate::config::Settings;
use crate::control::{Controller, Listener, Start};
use crate::error::Result;
use crate::latency::{Figures, Ledger, Run};
use crate::pipeline::{self, Job, Planner, Shared, Task};
use crate::sink::{Output, Request, Setup};
use crate::source::Input;
use crate::source::camera::Selector;
use crate::user_files;

fn prepare_outputs(
    settings: &Settings,
    start: &Start,
    events: Sender<Event>,
) -> Result<Vec<Output>> {
    let feed = &settings.feed;
    let mut setup = Setup {
        format: settings.output_format,
        overwrite: settings.overwrite,
        live: feed.timing.is_live(),
        looping: feed.looping,
        frame_limit: feed.limit,
        may_hide: settings.is_controlled() || start.chain.cover().hides_anything(),
        ..Setup::new(Arc::new(move |request| {
            drop(events.send(Event::Request(request)))
        }))
    };
    if let Input::Camera(Selector::Path(path)) = &feed.input {
        setup.camera = fs::canonicalize(path).ok();
    }
    let protected = &mut setup.protected;
    feed.input
        .metadata()
        .iter()
        .for_each(|input| protected.add(input, "the input"));
    settings
        .config
        .iter()
        .flat_map(fs::metadata)
        .for_each(|file| protected.add(&file, "the config file"));
    start
        .files
        .iter()
        .flat_map(fs::metadata)
        .for_each(|file| protected.add(&file, "a file of the chain"));
    for model in settings
        .model
        .iter()
        .chain(&user_files::cached_files())
        .flat_map(fs::metadata)
    {
        protected.add(&model, "the model");
    }
    let records = &settings.records;
    for (path, kind) in [
        (&settings.report, Figures::Report),
        (&records.frame_log, Figures::FrameLog),
        (&records.trace, Figures::Trace),
        (&records.plot, Figures::Plot),
    ] {
        if let Some(path) = path {
            protected.claim(path)?;
            kind.check_replaceable(path, settings.overwrite)?;
        }
    }
    settings
        .outputs
        .iter()
        .map(|output| output.prepare(&mut setup))
        .collect()
}

/// A run that did not ask for a socket goes on without one.
fn listen(settings: &Settings) -> Result<Option<Listener>> {
    match settings
        .is_controlled()
        .then(|| Listener::bind(settings.socket.as_deref()))
        .transpose()
    {
        Err(error) if !settings.daemon && settings.socket.is_none() => {
            info!("{}", error.about("ctl will not reach this run"));
            Ok(None)
        }
        listener => listener,
    }
}

/// Carries out what is asked at the window, on a thread that may wait for the planner.
fn obey_window(planner: Arc<Planner>) -> Sender<Request> {
    let (sender, requests) = crossbeam_channel::unbounded();
    let obey = move |request| {
        planner.change(|wishes| match request {
            Request::ToggleOriginal => wishes.shows_original ^= true,
            Request::StepBlur(step) => {
                let [old, new] = [0, step]
                    .map(|step| wishes.chain.stepped(wishes.blur_steps + step).to_string());
                wishes.blur_steps += if old == new { 0 } else { step };
            }
            _ => {}
        })
    };
    thread::spawn(move || {
        requests
            .iter()
            .filter_map(|request| obey(request).err())
            .for_each(|error| log::warn!("{error}"))
    });
    sender
}

pub fn run(flags: &[OsString], main_thread: &Sender<Task>) -> Result<u8> {
    let (sender, events) = crossbeam_channel::unbounded();
    let supervised = forward_signals(sender.clone())?;
    let settings = Settings::load(flags)?;
    settings.notes.iter().for_each(|note| info!("{note}"));

    let (listener, accelerator) = (
        listen(&settings)?,
        Accelerator::new(settings.backend.device.clone()),
    );
    let start = Start::load(
        &settings,
        listener.as_ref().map(|listener| &*listener.path),
        &accelerator,
    )?;
    let outputs = prepare_outputs(&settings, &start, sender.clone())?;

    let title = format!("{} through {}", settings.feed.input, start.chain);
    let names = outputs.iter().map(|output| output.name.clone()).collect();
    let ledger = Ledger::new(
        Run {
            started_at: Instant::now(),
            title,
            outputs: names,
        },
        &settings.records,
    );
    let to_supervisor = sender.clone();
    let shared = Shared::new(ledger, move |ended| {
        drop(to_supervisor.send(Event::Ended(ended)))
    });

    supervised();
    let job = Job {
        feed: settings.feed.clone(),
        chain: start.chain.clone(),
        configured: start.configured.clone(),
        backend: settings.backend.clone(),
        accelerator,
        outputs,
    };
    let planner = pipeline::start(job, &shared, main_thread);
    let quit = move || drop(sender.send(Event::Request(Request::Quit)));
    let controller = Controller::new(
        start,
        flags,
        &settings,
        planner.clone(),
        shared.clone(),
        quit,
    );
    listener
        .iter()
        .for_each(|listener| listener.serve(&controller));

    Supervisor::new(
        settings,
        shared,
        controller,
        planner.clone(),
        obey_window(planner),
    )
    .run(&events)
}
