//! Tries a chain before it comes into force, so that a fault or a slow first launch does not hold up the video.

use std::thread;
use std::time::Duration;

use crate::backend::{Accelerator, Guest, cpu};
use crate::error::{Error, Result};
use crate::filter::Chain;
use crate::pipeline::Planner;
use crate::plan::Plan;

/// For new kernels to be launched and to finish one frame.
const KERNEL_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Rehearsal {
    pub accelerator: Accelerator,
    /// Those of the CPU back end.
    pub threads: usize,
}

impl Rehearsal {
    /// Plans `chain` for the current input, checks that it fits in memory, and runs its new kernels on a blank frame.
    pub fn run(&self, chain: &Chain, planner: &Planner) -> Result<()> {
        let Some(input) = planner.input() else {
            return Ok(());
        };
        let new = chain.plan(input, None)?;
        cpu::check_memory(&new, self.threads)?;
        if new.kernels().next().is_none() {
            return Ok(());
        }
        let old = planner.request().chain.plan(input, None);
        if old.is_ok_and(|old| has_all_kernels_of(&old, &new)) {
            return Ok(());
        }

        // A kernel cannot be interrupted, so it runs on a thread that can be left behind.
        let (report, outcome) = crossbeam_channel::bounded(1);
        let accelerator = self.accelerator.clone();
        thread::spawn(move || report.send(Guest::rehearse(&accelerator, &new)));
        outcome.recv_timeout(KERNEL_TIMEOUT).unwrap_or_else(|_| {
            Err(Error::usage("the kernel does not finish").remedy("check it for endless loops"))
        })
    }
}

fn has_all_kernels_of(old: &Plan, new: &Plan) -> bool {
    new.kernels().all(|(_, new)| {
        old.kernels()
            .any(|(_, old)| old.source == new.source && old.name == new.name)
    })
}
