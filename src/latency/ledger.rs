//! The frame counts and latencies of a run, which all threads add to. Their size does not grow with the run.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::journal::{Entry, Files, Journal};
use super::record::{Fate, Run};
use super::report::{Counts, Distribution, Latencies, OutputReport, Report};
use super::{Delivery, STAGES, milliseconds};
use crate::error::Result;
use crate::frame::DeviceSpan;

/// How many of the latest frames the status line is about.
const RECENT_FRAMES: usize = 60;

/// The counts and latencies of one output.
#[derive(Default)]
struct OutputStats {
    name: String,
    delivered: u64,
    dropped: u64,
    total: Distribution,
    stages: [Distribution; STAGES.len()],
    first_delivered_at: Option<Instant>,
    recent: VecDeque<Delivery>,
}

impl OutputStats {
    fn count_delivery(&mut self, delivery: Delivery) {
        self.delivered += 1;
        self.total.add(delivery.total());
        for (stage, time) in self.stages.iter_mut().zip(delivery.stages()) {
            stage.add(time);
        }
        self.first_delivered_at.get_or_insert(delivery.delivered_at);
        if self.recent.len() == RECENT_FRAMES {
            self.recent.pop_front();
        }
        self.recent.push_back(delivery);
    }

    /// The rate of the latest `frames` deliveries, of which the first was at `first_at`.
    fn fps_since(&self, first_at: Option<Instant>, frames: u64) -> f64 {
        let (Some(first_at), Some(last)) = (first_at, self.recent.back()) else {
            return 0.0;
        };
        let span = last.delivered_at - first_at;
        if span.is_zero() {
            return 0.0;
        }
        (frames - 1) as f64 / span.as_secs_f64()
    }

    fn recent_fps(&self) -> f64 {
        let first_at = self.recent.front().map(|first| first.delivered_at);
        self.fps_since(first_at, self.recent.len() as u64)
    }

    fn recent_median_latency(&self) -> Duration {
        let mut totals: Vec<Duration> = self.recent.iter().map(Delivery::total).collect();
        totals.sort();
        totals.get(totals.len() / 2).copied().unwrap_or_default()
    }

    fn report(&self, dropped: u64, damaged: u64) -> OutputReport {
        let stages = self.stages.each_ref().map(Distribution::percentiles);
        let latency_ms = Latencies::new(self.total.percentiles(), stages);
        OutputReport {
            name: self.name.clone(),
            fps: self.fps_since(self.first_delivered_at, self.delivered),
            frames: Counts {
                captured: self.delivered + dropped + damaged,
                delivered: self.delivered,
                dropped,
                damaged,
            },
            latency_ms,
        }
    }
}

#[derive(Default)]
struct RunStats {
    captured: u64,
    damaged: u64,
    frames_by_backend: BTreeMap<&'static str, u64>,
    /// The back end that filtered the latest frame.
    backend: &'static str,
    /// The name of that back end's device.
    device: Arc<str>,
    outputs: Vec<OutputStats>,
}

impl RunStats {
    fn count(&mut self, output: Option<usize>, fate: &Fate) {
        let affected = match output {
            Some(index) => index..index + 1,
            None => 0..self.outputs.len(),
        };
        match fate {
            Fate::Delivered(delivery) => {
                for output in &mut self.outputs[affected] {
                    output.count_delivery(*delivery);
                }
            }
            Fate::Dropped(_) => {
                for output in &mut self.outputs[affected] {
                    output.dropped += 1;
                }
            }
            Fate::Damaged(_) => self.damaged += 1,
        }
    }
}

/// How one output has fared of late.
pub struct Recent {
    /// The oldest comes first.
    pub deliveries: Vec<Delivery>,
    pub fps: f64,
    /// Over the whole run.
    pub dropped: u64,
}

/// Counts what becomes of every frame, and passes the news on to the journal if there is one.
pub struct Ledger {
    stats: Mutex<RunStats>,
    journal: Option<Journal>,
}

impl Ledger {
    pub fn new(run: Run, files: &Files) -> Self {
        let mut stats = RunStats {
            backend: "cpu",
            ..RunStats::default()
        };
        for name in &run.outputs {
            stats.outputs.push(OutputStats {
                name: name.clone(),
                ..OutputStats::default()
            });
        }
        Self {
            stats: Mutex::new(stats),
            journal: Journal::start(files, run),
        }
    }

    /// This blocks while the journal's channel is full, so the lock must not be held.
    fn add_to_journal(&self, entry: Entry) {
        if let Some(journal) = &self.journal {
            journal.add(entry);
        }
    }

    /// Counts a frame, and returns its sequence number.
    pub fn capture(&self, captured_at: Instant) -> u64 {
        let mut stats = self.stats.lock();
        let sequence = stats.captured;
        stats.captured += 1;
        drop(stats);
        self.add_to_journal(Entry::Captured {
            sequence,
            captured_at,
        });
        sequence
    }

    pub fn set_backend(&self, (backend, device): (&'static str, Arc<str>)) {
        let mut stats = self.stats.lock();
        stats.backend = backend;
        stats.device = device;
    }

    pub fn count_filtered(
        &self,
        sequence: u64,
        backend: &'static str,
        device: Arc<str>,
        spans: Vec<DeviceSpan>,
    ) {
        self.add_to_journal(Entry::Filtered {
            sequence,
            backend,
            spans,
        });
        let mut stats = self.stats.lock();
        *stats.frames_by_backend.entry(backend).or_default() += 1;
        stats.backend = backend;
        stats.device = device;
    }

    /// Notes what became of a frame at one output, or at all of them for `None`.
    pub fn settle(&self, sequence: u64, output: Option<usize>, fate: Fate) {
        let mut stats = self.stats.lock();
        stats.count(output, &fate);
        let damaged_so_far = stats.damaged;
        drop(stats);
        if let Fate::Damaged(cause) = &fate
            && damaged_so_far == 1
        {
            log::warn!(
                "skipping frame {}, and any other damaged ones: {cause}",
                sequence + 1
            );
        }
        self.add_to_journal(Entry::Settled {
            sequence,
            output,
            fate,
        });
    }

    /// Finishes the frame log, the trace and the plot.
    pub fn close(&self, timeout: Duration) -> Result<()> {
        match &self.journal {
            Some(journal) => journal.close(timeout),
            None => Ok(()),
        }
    }

    /// How many frames the first output has taken.
    pub fn delivered(&self) -> u64 {
        let stats = self.stats.lock();
        stats.outputs[0].delivered
    }

    pub fn recent(&self, output: usize) -> Recent {
        let stats = self.stats.lock();
        let output = &stats.outputs[output];
        Recent {
            deliveries: output.recent.iter().copied().collect(),
            fps: output.recent_fps(),
            dropped: output.dropped,
        }
    }

    /// One output's rate and median latency over its latest frames.
    pub fn status(&self, output: usize) -> String {
        let stats = self.stats.lock();
        let output = &stats.outputs[output];
        let fps = output.recent_fps();
        let median_ms = milliseconds(output.recent_median_latency());
        format!(
            "{fps:.1} fps, {median_ms:.1} ms latency, {} dropped, {}",
            output.dropped, stats.backend
        )
    }

    /// Once the run has `ended`, frames that are still on their way count as dropped.
    pub fn report(&self, ended: bool) -> Report {
        let stats = self.stats.lock();
        let mut outputs = Vec::new();
        for output in &stats.outputs {
            let dropped = if ended {
                stats.captured - stats.damaged - output.delivered
            } else {
                output.dropped
            };
            outputs.push(output.report(dropped, stats.damaged));
        }
        Report::new(
            stats.backend,
            &stats.device,
            &stats.frames_by_backend,
            outputs,
        )
    }
}
