//! The main job: checks all that it can, then starts the pipeline and its control.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Sender;
use log::info;

use super::events::{Event, SignalForwarder};
use super::summary;
use super::supervisor::Supervisor;
use crate::backend::Accelerator;
use crate::config::Settings;
use crate::control::{Client, Controlled, Controller, Listener, Pause, Start};
use crate::error::Result;
use crate::latency::{Figures, Ledger, Run};
use crate::model::face_model_beside;
use crate::pipeline::{self, Parts, Planner, Shared, Task};
use crate::sink::{Output, Protected, Setup};
use crate::source::Input;
use crate::source::camera::Selector;
use crate::{panel, user_files};

/// Gives the exit status. With `opens_controls`, a window starts with the panel's controls on show.
pub fn run(flags: &[OsString], opens_controls: bool, main_thread: &Sender<Task>) -> Result<u8> {
    let (to_supervisor, events) = crossbeam_channel::unbounded();
    let signals = SignalForwarder::start(to_supervisor.clone())?;
    let settings = Settings::load(flags)?;
    for note in &settings.notes {
        info!("{note}");
    }

    let listener = listen(&settings)?;
    let socket = listener.as_ref().map(|listener| listener.path.as_path());
    let service = socket.filter(|_| settings.daemon);
    let accelerator = Accelerator::new(settings.backend.device.clone());
    let start = Start::load(&settings, service, &accelerator)?;
    let planner = Arc::new(Planner::new(start.chain.clone(), start.configured.clone()));
    let (client, inside_listener) = Client::inside();
    let panel = panel::Options {
        client,
        is_attached: false,
        starts_open: opens_controls,
    };
    let outputs = prepare_outputs(
        &settings,
        &start,
        panel,
        planner.clone(),
        to_supervisor.clone(),
    )?;

    let run = Run {
        started_at: Instant::now(),
        title: format!("{} through {}", settings.feed.input, start.chain),
        outputs: outputs.iter().map(|output| output.name.clone()).collect(),
    };
    let ledger = Ledger::new(run, &settings.records);
    let report_end = to_supervisor.clone();
    let roles = outputs.iter().map(|output| output.role).collect();
    let shared = Shared::new(ledger, roles, start.camera(), move |ended| {
        let _ = report_end.send(Event::Ended(ended));
    });

    let pause = Pause::restore(service, settings.feed.timing.is_live(), shared.clone());
    let list_readers = outputs
        .iter()
        .filter_map(|output| output.readers.clone())
        .collect();

    signals.leave_stopping_to_supervisor();
    let parts = Parts {
        feed: settings.feed.clone(),
        planner: planner.clone(),
        backend: settings.backend.clone(),
        accelerator,
        outputs,
    };
    pipeline::start(parts, &shared, main_thread);

    let quit = move || {
        let _ = to_supervisor.send(Event::QUIT);
    };
    let controlled = Controlled {
        planner: planner.clone(),
        shared: shared.clone(),
        pause,
        list_readers,
        has_socket: listener.is_some(),
        quit: Box::new(quit),
    };
    let controller = Controller::new(start, flags, &settings, controlled);
    inside_listener.serve(&controller);
    if let Some(listener) = &listener {
        listener.serve(&controller);
    }

    let status = Supervisor::new(&settings, shared.clone(), controller, planner).run(&events);
    summary::conclude(&settings, &shared, status)
}

/// A run that did not ask for a socket goes on without one.
fn listen(settings: &Settings) -> Result<Option<Listener>> {
    if !settings.is_controlled() {
        return Ok(None);
    }
    let is_required = settings.daemon || settings.socket.is_some();
    match Listener::bind(settings.socket.as_deref()) {
        Ok(listener) => Ok(Some(listener)),
        Err(error) if is_required => Err(error),
        Err(error) => {
            info!("{}", error.about("ctl will not reach this run"));
            Ok(None)
        }
    }
}

fn prepare_outputs(
    settings: &Settings,
    start: &Start,
    panel: panel::Options,
    planner: Arc<Planner>,
    to_supervisor: Sender<Event>,
) -> Result<Vec<Output>> {
    let feed = &settings.feed;
    let mut protected = files_that_are_read(settings, start);
    claim_figure_files(settings, &mut protected)?;
    let camera = match &feed.input {
        Input::Camera(Selector::Path(path)) => fs::canonicalize(path).ok(),
        _ => None,
    };
    let mut setup = Setup {
        format: settings.output_format,
        overwrite: settings.overwrite,
        live: feed.timing.is_live(),
        looping: feed.looping,
        frame_limit: feed.limit,
        may_hide: settings.is_controlled() || start.chain.cover().hides_anything(),
        protected,
        camera,
        has_tried_pipewire: false,
        panel: Some(panel),
        requests: Arc::new(move |request| {
            let _ = to_supervisor.send(request.into());
        }),
        change_view: Arc::new(move |change| planner.change_view(change)),
    };
    let mut outputs = Vec::new();
    for destination in &settings.outputs {
        outputs.extend(destination.prepare(&mut setup)?);
    }
    Ok(outputs)
}

fn files_that_are_read(settings: &Settings, start: &Start) -> Protected {
    let mut protected = Protected::default();
    if let Some(input) = settings.feed.input.metadata() {
        protected.add(&input, "the input");
    }
    let mut protect = |paths: &[PathBuf], used_as| {
        for file in paths.iter().flat_map(fs::metadata) {
            protected.add(&file, used_as);
        }
    };
    protect(settings.config.as_slice(), "the config file");
    protect(&start.files, "a file of the chain");
    protect(settings.model.as_slice(), "the model");
    let face_model = settings.model.as_deref().map(face_model_beside);
    protect(face_model.as_slice(), "the face model");
    protect(&user_files::cached_files(), "the model");
    protected
}

fn claim_figure_files(settings: &Settings, protected: &mut Protected) -> Result<()> {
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
    Ok(())
}
