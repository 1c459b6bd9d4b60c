//! The threads, and the channels between them.
//!
//! ```text
//! capture thread ──Captured──▶ filter thread ──Filtered──▶ a thread for each output
//!                                    ▲
//!                                 Command
//! ```

mod capture;
mod channel;
mod filter;
mod output;
mod planner;
mod shared;

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};

pub use capture::{Feed, Timing};
pub use planner::Command;
pub use shared::{Ended, Shared, Stage};

use crate::backend::{Choice, Engine};
use crate::filter::Chain;
use crate::frame::{Memory, Pool};
use crate::sink::{Output, Role};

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
    pub backend: Choice,
    pub outputs: Vec<Output>,
}

/// Starts the threads. Each reports through `shared` when it ends.
pub fn start(job: Job, shared: &Arc<Shared>, commands: Receiver<Command>, main_thread: &Sender<Task>) {
    let Job { feed, chain, backend, outputs } = job;
    let live = feed.timing.is_live();

    let mut ports = Vec::new();
    for (index, Output { role, fit, open, .. }) in outputs.into_iter().enumerate() {
        let depth = if !live {
            FILE_QUEUE
        } else if role == Role::Recording {
            RECORDING_QUEUE
        } else {
            1
        };
        let (to_output, filtered) = channel::new(depth, live);
        let writer = output::Writer { index, role, live, frame_limit: feed.limit, filtered };
        ports.push(planner::Port { role, fit, fixed: None, to_output });
        let task = shared.task(Stage::Output(index), move |shared| writer.run(open, shared));
        if role == Role::Display { drop(main_thread.send(task)) } else { shared::spawn("output", task) }
    }

    let filtering = move |shared: &Arc<Shared>| {
        // The back end comes first, so that the first frame is already read into its memory.
        let memory = Memory::default();
        let engine = Engine::new(&backend, &memory)?;
        let threads = engine.threads();
        let depth = if live { 1 } else { FILE_QUEUE.max(threads.current_num_threads().min(4)) };
        let (to_filter, captured) = channel::new(depth, live);
        let pool = Pool::new(&memory);
        shared::spawn(
            "capture",
            shared.task(Stage::Capture, move |shared| feed.run(&pool, &to_filter, shared)),
        );
        let stage = filter::Stage::new(
            engine,
            planner::Planner::new(chain, ports),
            Pool::new(&memory),
            shared.clone(),
        );
        threads.install(|| stage.run(&captured, &commands))
    };
    shared::spawn("filter", shared.task(Stage::Filter, filtering));
}
