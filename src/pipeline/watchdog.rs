//! Notices an OpenCL call that never returns, and has a new thread take the work over.
//!
//! The filter thread holds the lock on its work at all times but during such a call. A driver's call
//! cannot be interrupted, so a thread that hangs in one is left there.

use std::ops::{Deref, DerefMut};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::backend::Engine;
use crate::backend::opencl::{CALL_TIMEOUT, SETUP_TIMEOUT, TIMEOUT_STEP};
use crate::error::Result;
use crate::plan::Plan;

/// A call may take this many times as long as the slowest of late, on top of the usual timeout.
const SLOWDOWN_ALLOWED: u32 = 10;

/// Makes the engine that takes over. It must be called on the thread that will run that engine.
pub type Successor = Box<dyn FnOnce() -> Result<Engine> + Send>;

enum Activity {
    /// No call to a driver is in progress.
    Working,
    /// The time is counted down and not read from a clock, so that a suspended process is not late.
    InDriver {
        time_left: Duration,
    },
    Ended,
}

struct Record<W> {
    work: W,
    activity: Activity,
    /// How many threads have been given up. A thread that sees this change has lost the work.
    takeovers: usize,
    successor: Option<Successor>,
}

/// Work that the watchdog can take from one thread and give to another.
pub struct Watched<W>(Mutex<Record<W>>);

impl<W> Watched<W> {
    pub fn new(work: W) -> Self {
        Self(Mutex::new(Record {
            work,
            activity: Activity::Working,
            takeovers: 0,
            successor: None,
        }))
    }

    /// Makes the work the calling thread's. The watch ends when the result is dropped.
    pub fn hold(&self) -> Held<'_, W> {
        Held {
            record: self.0.lock(),
            proven: None,
            slowest_call: Duration::ZERO,
        }
    }
}

/// The watchdog thread. It calls `start_successor` after each hang, and returns when the work has ended.
pub fn run<W>(watched: &Watched<W>, start_successor: impl Fn(Successor)) {
    loop {
        thread::sleep(TIMEOUT_STEP);
        let Some(mut record) = watched.0.try_lock() else {
            continue;
        };
        let time_left = match record.activity {
            Activity::Working => continue,
            Activity::Ended => return,
            Activity::InDriver { time_left } => time_left.saturating_sub(TIMEOUT_STEP),
        };
        if !time_left.is_zero() {
            record.activity = Activity::InDriver { time_left };
            continue;
        }
        record.activity = Activity::Working;
        record.takeovers += 1;
        let successor = record
            .successor
            .take()
            .expect("a thread names its successor before its first call");
        drop(record);
        log::warn!("the OpenCL device has hung; moving to the CPU");
        start_successor(successor);
    }
}

/// A plan on a back end.
#[derive(PartialEq)]
struct Pairing {
    plan_id: u64,
    backend: &'static str,
}

impl Pairing {
    fn new(engine: &Engine, plan: &Plan) -> Self {
        let (backend, _device) = engine.current();
        Self {
            plan_id: plan.id,
            backend,
        }
    }
}

/// The filter thread's hold on its work.
pub struct Held<'a, W> {
    record: MutexGuard<'a, Record<W>>,
    /// What gave the latest frame.
    proven: Option<Pairing>,
    slowest_call: Duration,
}

impl<W> Held<'_, W> {
    /// Says how to go on, should `engine` hang. This comes before the first `call`.
    pub fn name_successor_of(&mut self, engine: &Engine) {
        self.record.successor = Some(Box::new(engine.successor()));
    }

    /// Calls the engine about a frame of `plan`. If that takes too long, it never returns.
    pub fn call<T>(
        &mut self,
        engine: &mut Engine,
        plan: &Plan,
        call: impl FnOnce(&mut Engine) -> T,
    ) -> T {
        // The move comes first, so that the GPU's first frame is watched too.
        engine.change_back_end_if_due();
        if !engine.needs_watchdog(plan) {
            return call(engine);
        }
        let time_left = if self.proven == Some(Pairing::new(engine, plan)) {
            CALL_TIMEOUT + SLOWDOWN_ALLOWED * self.slowest_call
        } else {
            // During a plan's first frames the driver may compile.
            SETUP_TIMEOUT
        };
        let takeovers_before = self.record.takeovers;
        let started_at = Instant::now();

        self.record.activity = Activity::InDriver { time_left };
        let result = MutexGuard::unlocked(&mut self.record, || call(engine));
        if self.record.takeovers != takeovers_before {
            MutexGuard::unlocked(&mut self.record, sleep_for_ever);
        }
        self.record.activity = Activity::Working;

        // Old calls count for less and less, so that a slow start does not set the limit for good.
        let faded = self.slowest_call * 3 / 4;
        self.slowest_call = faded.max(started_at.elapsed());
        result
    }

    /// Notes that `plan` has given a frame, so that its next calls get the short time limit.
    pub fn trust(&mut self, engine: &Engine, plan: &Plan) {
        self.proven = Some(Pairing::new(engine, plan));
    }
}

fn sleep_for_ever() {
    loop {
        thread::park();
    }
}

impl<W> Deref for Held<'_, W> {
    type Target = W;

    fn deref(&self) -> &W {
        &self.record.work
    }
}

impl<W> DerefMut for Held<'_, W> {
    fn deref_mut(&mut self) -> &mut W {
        &mut self.record.work
    }
}

impl<W> Drop for Held<'_, W> {
    fn drop(&mut self) {
        self.record.activity = Activity::Ended;
        self.record.successor = None;
    }
}
