//! `auto`: when a GPU is woken for its trial, and when it is let go.

use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::accelerator::Accelerator;
use super::opencl::{self, OpenCl};
use super::trial::{Cost, Trial, Verdict, Workload};
use crate::os::clock;
use crate::plan::Plan;

/// Starting a driver can cost a job on a file 0.3 s. After this long that is under a twentieth of the job.
const FILE_JOB_HEAD_START: Duration = Duration::from_secs(6);

/// Times a call to the engine.
pub struct Stopwatch {
    started_at: Instant,
    cpu_time_before: Duration,
}

pub struct Automatic {
    trial: Trial,
    /// The GPU is left asleep until then.
    wakes_gpu_at: Instant,
    /// Another thread is setting the GPU up. If there is none, nothing ever comes.
    coming: Option<Receiver<OpenCl>>,
    /// Since the last frame was finished.
    spent: Cost,
    /// Users' kernels need the device's context under either back end.
    pub has_kernels: bool,
}

impl Automatic {
    /// `None` on a machine that has no GPU driver.
    pub fn new(is_file_job: bool) -> Option<Self> {
        let head_start = if is_file_job {
            FILE_JOB_HEAD_START
        } else {
            Duration::ZERO
        };
        opencl::may_have_gpu().then(|| Self {
            trial: Trial::new(),
            wakes_gpu_at: Instant::now() + head_start,
            coming: None,
            spent: Cost::default(),
            has_kernels: false,
        })
    }

    pub fn wants_gpu(&self) -> bool {
        matches!(self.trial.verdict(), Verdict::TryGpu | Verdict::Gpu)
    }

    /// Starts to set the GPU up when its turn has come, and gives it once it is ready. It never waits.
    pub fn take_gpu(&mut self, accelerator: &Accelerator) -> Option<OpenCl> {
        // A kernel has started the driver already.
        let is_too_early = Instant::now() < self.wakes_gpu_at && !self.has_kernels;
        if !self.wants_gpu() || is_too_early {
            return None;
        }
        let coming = self.coming.get_or_insert_with(|| accelerator.prepare_gpu());
        let gpu = coming.try_recv().ok()?;
        self.coming = None;
        Some(gpu).filter(|gpu| !gpu.is_lost())
    }

    /// The next frames get a new trial. Gives a GPU that had become ready and was not taken.
    pub fn start_over(&mut self) -> Option<OpenCl> {
        self.trial = Trial::new();
        self.coming.take()?.try_recv().ok()
    }

    /// `None` once there is nothing more to time.
    pub fn start_timing(&self) -> Option<Stopwatch> {
        (self.trial.verdict() != Verdict::Gpu).then(|| Stopwatch {
            started_at: Instant::now(),
            cpu_time_before: clock::cpu_time(),
        })
    }

    pub fn add_time(&mut self, stopwatch: Option<Stopwatch>) {
        if let Some(stopwatch) = stopwatch {
            self.spent.delay += stopwatch.started_at.elapsed();
            self.spent.cpu_time += clock::cpu_time().saturating_sub(stopwatch.cpu_time_before);
        }
    }

    /// All the time that has been added counts for this frame.
    pub fn note_frame(&mut self, plan: &Plan, was_on_gpu: bool) {
        self.has_kernels = plan.kernels().next().is_some();
        self.trial.note_frame(
            Workload::of(plan),
            was_on_gpu,
            std::mem::take(&mut self.spent),
        );
    }
}
