//! Puts off a write to disk until changes have stopped coming, so that dragging a slider makes only one.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;

const SETTLING_TIME: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce() + Send>;

pub struct Deferred {
    /// It stays locked while its job runs, so that jobs take effect in order.
    pending: Arc<Mutex<Option<Job>>>,
    announce_job: Sender<()>,
}

impl Deferred {
    pub fn new() -> Self {
        let pending = Arc::default();
        let (announce_job, jobs) = bounded(1);
        let for_thread = Arc::downgrade(&pending);
        thread::spawn(move || run_when_settled(&for_thread, &jobs));
        Self {
            pending,
            announce_job,
        }
    }

    /// `job` takes the place of any that is waiting.
    pub fn schedule(&self, job: impl FnOnce() + Send + 'static) {
        *self.pending.lock() = Some(Box::new(job));
        let _ = self.announce_job.try_send(());
    }

    /// When this returns, no job is waiting or running.
    pub fn cancel(&self) {
        *self.pending.lock() = None;
    }

    /// Runs the waiting job now.
    pub fn flush(&self) {
        run(&self.pending);
    }
}

fn run(pending: &Mutex<Option<Job>>) {
    let mut pending = pending.lock();
    if let Some(job) = pending.take() {
        job();
    }
}

fn run_when_settled(pending: &Weak<Mutex<Option<Job>>>, jobs: &Receiver<()>) {
    while jobs.recv().is_ok() {
        while jobs.recv_timeout(SETTLING_TIME).is_ok() {}
        if let Some(pending) = pending.upgrade() {
            run(&pending);
        }
    }
}
