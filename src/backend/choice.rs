//! The user's choice of where filters run.

use std::thread;

/// Unless the user asks for more, the CPU back end takes no more threads than this.
const DEFAULT_MAX_THREADS: usize = 8;

/// Which back end the user wants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// The CPU, or an OpenCL GPU if that measures better
    #[default]
    Auto,
    /// A GPU, else any OpenCL device, else an error
    Opencl,
    /// SIMD and threads
    Cpu,
}

/// Where filters should run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    pub kind: Backend,
    /// An OpenCL device's number, or part of its name.
    pub device: Option<String>,
    /// The most CPU threads; by default one a core, up to eight.
    pub threads: Option<usize>,
    /// Whether an OpenCL device times its commands.
    pub profile: bool,
    /// Whether someone waits for the end of the run, so that starting a GPU has to pay for itself.
    pub is_file_job: bool,
}

impl Choice {
    pub fn thread_count(&self) -> usize {
        if let Some(threads) = self.threads {
            return threads;
        }
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get());
        cores.min(DEFAULT_MAX_THREADS)
    }
}
