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
use crate::error::Result;
use crate::plan::Plan;

const PERIOD: Duration = Duration::from_millis(500);
/// For a plan's first frames, during which the driver may compile.
const FIRST_PATIENCE: Duration = Duration::from_secs(60);
/// Later a call gets this long, and ten times what the slowest of late took.
const PATIENCE: Duration = Duration::from_secs(2);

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
    pub fn call<T>(&mut self, engine: &mut Engine, plan: &Plan, call: impl FnOnce(&mut Engine) -> T) -> T {
        if engine.gpu().is_none() && plan.kernels().next().is_none() {
            return call(engine);
        }
        let (owner, start) = (self.cell.owner, Instant::now());
        let is_proven = self.proven == Some((plan.id, engine.current().0));
        self.cell.allowance = if is_proven { PATIENCE + 10 * self.slowest } else { FIRST_PATIENCE };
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
pub fn run(mut engine: Engine, work: Work, planner: &Arc<Planner>, shared: &Arc<Shared>) -> Result<()> {
    let cell = Arc::new(Mutex::new(Cell { work, owner: 0, allowance: FIRST_PATIENCE }));
    let (report, ended) = bounded(1);
    let outcome = 'run: loop {
        let successor = engine.successor();
        let (its_cell, planner, shared, report) =
            (cell.clone(), planner.clone(), shared.clone(), report.clone());
        engine.threads().spawn(move || {
            let work = Watched { cell: its_cell.lock(), proven: None, slowest: Duration::ZERO };
            let _ = report
                .send(catch_unwind(AssertUnwindSafe(|| Stage::new(engine, work, &planner, &shared).run())));
        });
        loop {
            if let Ok(outcome) = ended.recv_timeout(PERIOD) {
                break 'run outcome;
            }
            let Some(mut cell) = cell.try_lock() else { continue };
            cell.allowance = cell.allowance.saturating_sub(PERIOD);
            if cell.allowance.is_zero() {
                (cell.owner, cell.allowance) = (cell.owner + 1, FIRST_PATIENCE);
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
