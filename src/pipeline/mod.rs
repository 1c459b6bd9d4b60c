//! The threads, and the channels between them.
//!
//! ```text
//! capture thread ──Captured──▶ filter thread ──Filtered──▶ a thread for each output
//!                               ▲         ▲
//!                           Planner    watchdog thread (replaces a filter thread that hangs)
//! ```

mod capture;
mod card;
mod channel;
mod decode;
mod demand;
mod feed;
mod filter;
mod gaps;
mod message;
mod output;
mod placeholders;
mod plan_request;
mod planner;
mod preview;
mod shared;
mod watchdog;

use std::sync::Arc;

use crossbeam_channel::{Sender, bounded};

pub use card::Card;
pub use demand::Viewer;
pub use feed::{Feed, Timing};
pub use planner::Planner;
pub use preview::Preview;
pub use shared::{Ended, InputState, Shared, Task, Thread};

use crate::backend::{Accelerator, Choice};
use crate::frame::{Memory, Pool};
use crate::sink::{Output, Role};
use channel::Outlet;
use filter::{FilterThread, Work};
use message::Filtered;
use shared::spawn;

/// Frames that wait between two threads when every frame must get through.
const FILE_QUEUE_FRAMES: usize = 2;
/// The most frames that wait for the filter, so that compressed ones can be decoded side by side.
const DECODE_QUEUE_FRAMES: usize = 4;
/// Frames that wait for a recording of live input, which rides out a slow moment of the disk.
const RECORDING_QUEUE_FRAMES: usize = 16;

/// What a pipeline is put together from.
pub struct Parts {
    pub feed: Feed,
    pub planner: Arc<Planner>,
    pub backend: Choice,
    pub accelerator: Accelerator,
    pub outputs: Vec<Output>,
}

/// Starts the threads. Capture, the filter and each output report through `shared` when they end.
pub fn start(parts: Parts, shared: &Arc<Shared>, main_thread: &Sender<Task>) {
    let feed = parts.feed;
    let memory = Memory::default();
    let held_window = held_window(&parts.outputs, &feed);
    let depth = capture_queue_frames(&feed, &parts.backend);
    let (to_filter, captured) = channel::new(depth, feed.when_full());
    let (report_ready, backend_ready) = bounded(1);

    let mut to_outputs = Vec::new();
    for (index, output) in parts.outputs.into_iter().enumerate() {
        to_outputs.push(start_output(
            index,
            output,
            &feed,
            &parts.planner,
            shared,
            main_thread,
        ));
    }
    let work = Work::new(
        captured,
        to_outputs,
        Pool::new(&memory),
        feed.error_policy(),
        held_window,
    );
    let filter = FilterThread::new(work, parts.planner, shared.clone());

    let pool = Pool::new(&memory);
    spawn(
        "capture",
        shared.task(Thread::Capture, move |shared| {
            // The back end comes first, so that the first frame is already read into its memory.
            match backend_ready.recv() {
                Ok(()) => capture::run(&feed, &pool, &to_filter, shared),
                Err(_) => Ok(()),
            }
        }),
    );

    let watched = filter.clone();
    spawn(
        "watchdog",
        Box::new(move || {
            watchdog::run(&watched.work, |successor| {
                spawn("filter", watched.takeover_task(successor))
            });
        }),
    );

    spawn(
        "filter",
        filter.first_task(parts.backend, parts.accelerator, memory, report_ready),
    );
}

/// Starts an output's thread, and gives the channel that leads to it.
fn start_output(
    index: usize,
    output: Output,
    feed: &Feed,
    planner: &Planner,
    shared: &Arc<Shared>,
    main_thread: &Sender<Task>,
) -> Outlet<Filtered> {
    let role = output.role;
    let (to_output, filtered) = channel::new(output_queue_frames(feed, role), feed.when_full());
    planner.add_output(index, output.name, role, output.fit);

    let awaited_fifo = output.fifo.filter(|_| feed.follows_demand());
    let is_watched = role != Role::VirtualCamera && awaited_fifo.is_none();
    shared
        .demand
        .set_watching(Viewer::Output(index), is_watched);

    let writer = output::Writer {
        index,
        role,
        live: feed.timing.is_live(),
        frame_limit: feed.limit,
        awaited_fifo,
        filtered,
    };
    let task = shared.task(Thread::Output(index), move |shared| {
        writer.run(output.open, shared)
    });
    if role == Role::Display {
        let _ = main_thread.send(task);
    } else {
        spawn("output", task);
    }
    to_output
}

fn capture_queue_frames(feed: &Feed, backend: &Choice) -> usize {
    if feed.timing.is_live() {
        return 1;
    }
    backend
        .thread_count()
        .clamp(FILE_QUEUE_FRAMES, DECODE_QUEUE_FRAMES)
}

fn output_queue_frames(feed: &Feed, role: Role) -> usize {
    if !feed.timing.is_live() {
        FILE_QUEUE_FRAMES
    } else if role == Role::Recording {
        RECORDING_QUEUE_FRAMES
    } else {
        1
    }
}

/// The index of the window, if it is to go on showing the input's last frame.
fn held_window(outputs: &[Output], feed: &Feed) -> Option<usize> {
    if !feed.input.can_end() || feed.looping {
        return None;
    }
    outputs
        .iter()
        .position(|output| output.role == Role::Display)
}
