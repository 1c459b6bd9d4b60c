//! Notices an OpenCL call that never returns, and has a new thread take the frames on.
//!
//! The filter thread holds the lock on its work at all times but during such a call. A driver's call
//! cannot be interrupted, so a thread that hangs in one is left there.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::bounded;
use parking_lot::{Mutex, MutexGuard};

use super::filter::{Stage, Work};
use super::{Planner, Shared};
use crate::backend::Engine;
use crate::backend::opencl::{CALL_TIMEOUT, SETUP_TIMEOUT, TIMEOUT_STEP};
use crate::error::Result;
use crate::plan::Plan;

/// A call may take this many times as long as the slowest of late, on top of the usual timeout.
const SLOWDOWN_ALLOWED: u32 = 10;

struct Cell {
    work: Work,
    /// The number of the thread that the work belongs to.
    owner: usize,
    /// What the call in progress has left. It is counted down, so that a stopped process is not late.
    allowance: Duration,
}

/// The filter thread's hold on its work.
pub struct Watched<'a> {
    cell: MutexGuard<'a, Cell>,
    /// The plan and the back end that gave the latest frame.
    proven: Option<(u64, &'static str)>,
    slowest: Duration,
}

impl Deref for Watched<'_> {
    type Target = Work;

    fn deref(&self) -> &Work {
        &self.cell.work
    }
}

impl DerefMut for Watched<'_> {
    fn deref_mut(&mut self) -> &mut Work {
        &mut self.cell.work
    }
}

impl Watched<'_> {
    /// Calls the engine about a frame of `plan`. If that takes too long, it never returns.
    pub fn call<T>(
        &mut self,
        engine: &mut Engine,
        plan: &Plan,
        call: impl FnOnce(&mut Engine) -> T,
    ) -> T {
        // The move comes first, so that the GPU's first frame is watched too.
        engine.adopt_gpu_if_ready();
        if !engine.needs_watchdog(plan) {
            return call(engine);
        }
        let owner = self.cell.owner;
        let start = Instant::now();
        // During a plan's first frames the driver may compile.
        let is_proven = self.proven == Some((plan.id, engine.current().0));
        self.cell.allowance = if is_proven {
            CALL_TIMEOUT + SLOWDOWN_ALLOWED * self.slowest
        } else {
            SETUP_TIMEOUT
        };
        let result = MutexGuard::unlocked(&mut self.cell, || call(engine));
        if self.cell.owner != owner {
            MutexGuard::unlocked(&mut self.cell, || {
                loop {
                    std::thread::park()
                }
            });
        }
        // Old calls count for less and less, so that a slow start does not set the limit for good.
        self.slowest = (self.slowest * 3 / 4).max(start.elapsed());
        result
    }

    /// `plan` has given a frame.
    pub fn trust(&mut self, engine: &Engine, plan: &Plan) {
        self.proven = Some((plan.id, engine.current().0));
    }
}

/// Runs the filter stage in the engine's threads, and watches it from this one.
pub fn run(
    mut engine: Engine,
    work: Work,
    planner: &Arc<Planner>,
    shared: &Arc<Shared>,
) -> Result<()> {
    let cell = Arc::new(Mutex::new(Cell {
        work,
        owner: 0,
        allowance: SETUP_TIMEOUT,
    }));
    let (report, ended) = bounded(1);
    let outcome = 'run: loop {
        let successor = engine.successor();
        let (its_cell, planner, shared, report) = (
            cell.clone(),
            planner.clone(),
            shared.clone(),
            report.clone(),
        );
        engine.threads().spawn(move || {
            let work = Watched {
                cell: its_cell.lock(),
                proven: None,
                slowest: Duration::ZERO,
            };
            let _ = report.send(catch_unwind(AssertUnwindSafe(|| {
                Stage::new(engine, work, &planner, &shared).run()
            })));
        });
        loop {
            if let Ok(outcome) = ended.recv_timeout(TIMEOUT_STEP) {
                break 'run outcome;
            }
            let Some(mut cell) = cell.try_lock() else {
                continue;
            };
            cell.allowance = cell.allowance.saturating_sub(TIMEOUT_STEP);
            if cell.allowance.is_zero() {
                cell.owner += 1;
                cell.allowance = SETUP_TIMEOUT;
                break;
            }
        }
        log::warn!("the OpenCL device has hung; moving to the CPU");
        match successor() {
            Ok(next) => engine = next,
            Err(error) => break Ok(Err(error)),
        }
    };
    // A thread that hangs keeps the cell alive, and the outputs wait for their channels to close.
    cell.lock().work.outlets.clear();
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}
