//! The threads, and the channels between them.
//!
//! ```text
//! capture thread ──Captured──▶ filter thread ──Filtered──▶ a thread for each output
//!                                    ▲
//!                                 Planner
//! ```

mod capture;
mod channel;
mod demand;
mod filter;
mod gaps;
mod output;
mod planner;
mod shared;
mod watchdog;

use std::sync::Arc;

use crossbeam_channel::Sender;

pub use capture::{Feed, Timing};
pub use demand::{Demand, Viewer};
pub use planner::Planner;
pub use shared::{Ended, Shared, Stage, State};

use crate::backend::{Accelerator, Choice, Engine};
use crate::filter::Chain;
use crate::frame::{Memory, Pool};
use crate::sink::{Output, Role};
use crate::source::Input;
use filter::Endurance;

/// Work that must run on the process's main thread.
pub type Task = Box<dyn FnOnce() + Send>;

/// Frames that wait between two threads when every frame must get through.
const FILE_QUEUE: usize = 2;
/// Frames that wait for a recording of live input, which rides out a slow moment of the disk.
const RECORDING_QUEUE: usize = 16;

/// Everything that a run needs.
pub struct Job {
    pub feed: Feed,
    pub chain: Chain,
    /// The chain of the flags and the config file, which may be another. It need not be loaded.
    pub configured: Chain,
    pub backend: Choice,
    pub accelerator: Accelerator,
    pub outputs: Vec<Output>,
}

/// Starts the threads. Each reports through `shared` when it ends. The planner changes the picture.
pub fn start(job: Job, shared: &Arc<Shared>, main_thread: &Sender<Task>) -> Arc<Planner> {
    let Job {
        feed,
        chain,
        configured,
        backend,
        accelerator,
        outputs,
    } = job;
    let live = feed.timing.is_live();

    let (mut outlets, mut needs) = (Vec::new(), Vec::new());
    let window = outputs
        .iter()
        .position(|output| output.role == Role::Display);
    let held_window = window.filter(|_| feed.input.can_end() && !feed.looping);
    for (
        index,
        Output {
            name,
            role,
            fifo,
            fit,
            open,
        },
    ) in outputs.into_iter().enumerate()
    {
        let depth = match role {
            _ if !live => FILE_QUEUE,
            Role::Recording => RECORDING_QUEUE,
            _ => 1,
        };
        let (to_output, filtered) = channel::new(depth, live);
        let awaited_fifo = fifo.filter(|_| feed.follows_demand());
        let is_watched = role != Role::VirtualCamera && awaited_fifo.is_none();
        shared
            .demand
            .set_watching(Viewer::Output(index), is_watched);
        let writer = output::Writer {
            index,
            role,
            live,
            frame_limit: feed.limit,
            awaited_fifo,
            filtered,
        };
        outlets.push(Some(to_output));
        needs.push(planner::Needs::new(index, name, role, fit));
        let task = shared.task(Stage::Output(index), move |shared| writer.run(open, shared));
        if role == Role::Display {
            drop(main_thread.send(task))
        } else {
            shared::spawn("output", task)
        }
    }

    let planner = Arc::new(Planner::new(chain, configured, needs));
    let its_planner = planner.clone();
    let filtering = move |shared: &Arc<Shared>| {
        // The back end comes first, so that the first frame is already read into its memory.
        let memory = Memory::default();
        let engine = Engine::new(&backend, &accelerator, &memory)?;
        let (kind, device) = engine.current();
        log::info!("{} on {kind} ({device})", its_planner.wishes().chain);

        let depth = if live {
            1
        } else {
            FILE_QUEUE.max(backend.thread_count().min(4))
        };
        let (to_filter, captured) = channel::new(depth, live);
        let endurance = match feed.input {
            _ if live && feed.wanted.patient => Endurance::Always,
            Input::Camera(_) => Endurance::OnceStarted,
            _ => Endurance::Never,
        };
        let work = filter::Work::new(
            captured,
            outlets,
            Pool::new(&memory),
            endurance,
            held_window,
        );
        let pool = Pool::new(&memory);
        shared::spawn(
            "capture",
            shared.task(Stage::Capture, move |shared| {
                feed.run(&pool, &to_filter, shared)
            }),
        );
        watchdog::run(engine, work, &its_planner, shared)
    };
    shared::spawn("filter", shared.task(Stage::Filter, filtering));
    planner
}
