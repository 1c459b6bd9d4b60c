//! The running account that all threads add to. Its size does not grow with the run.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::journal::{Entry, Files, Journal};
use super::record::{Fate, Run};
use super::report::{Counts, Distribution, OutputReport, Report};
use super::{Delivery, STAGES, milliseconds};
use crate::error::Result;
use crate::frame::DeviceSpan;

/// How many of the latest frames the status line is about.
const RECENT: usize = 60;

#[derive(Default)]
struct Tally {
    name: String,
    delivered: u64,
    dropped: u64,
    total: Distribution,
    stages: [Distribution; STAGES.len()],
    first_delivered_at: Option<Instant>,
    recent: VecDeque<Delivery>,
}

impl Tally {
    fn deliver(&mut self, delivery: Delivery) {
        self.delivered += 1;
        self.total.add(delivery.total());
        self.stages
            .iter_mut()
            .zip(delivery.stages())
            .for_each(|(stage, time)| stage.add(time));
        self.first_delivered_at.get_or_insert(delivery.delivered_at);
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(delivery);
    }
}

#[derive(Default)]
struct Account {
    captured: u64,
    damaged: u64,
    filtered: BTreeMap<&'static str, u64>,
    backend: (&'static str, Arc<str>),
    outputs: Vec<Tally>,
}

pub struct Ledger {
    account: Mutex<Account>,
    journal: Option<Journal>,
}

fn per_second(frames: u64, first: Option<Instant>, last: Option<&Delivery>) -> f64 {
    let span = first
        .zip(last)
        .map_or(Duration::ZERO, |(first, last)| last.delivered_at - first);
    if span.is_zero() {
        0.0
    } else {
        (frames - 1) as f64 / span.as_secs_f64()
    }
}

impl Ledger {
    pub fn new(run: Run, files: &Files) -> Self {
        let outputs = run
            .outputs
            .iter()
            .map(|name| Tally {
                name: name.clone(),
                ..Tally::default()
            })
            .collect();
        let account = Mutex::new(Account {
            outputs,
            backend: ("cpu", Arc::default()),
            ..Account::default()
        });
        Self {
            account,
            journal: Journal::start(files, run),
        }
    }

    fn note(&self, entry: Entry) {
        if let Some(journal) = &self.journal {
            journal.add(entry);
        }
    }

    /// Counts a frame, and gives its sequence number.
    pub fn capture(&self, captured_at: Instant) -> u64 {
        let mut account = self.account.lock();
        let sequence = account.captured;
        account.captured += 1;
        drop(account);
        self.note(Entry::Captured(sequence, captured_at));
        sequence
    }

    pub fn set_backend(&self, backend: (&'static str, Arc<str>)) {
        self.account.lock().backend = backend;
    }

    pub fn count_filtered(
        &self,
        sequence: u64,
        backend: &'static str,
        device: Arc<str>,
        spans: Vec<DeviceSpan>,
    ) {
        self.note(Entry::Filtered(sequence, backend, spans));
        let mut account = self.account.lock();
        *account.filtered.entry(backend).or_default() += 1;
        account.backend = (backend, device);
    }

    /// Says what became of a frame at one output, or at all.
    pub fn settle(&self, sequence: u64, output: Option<usize>, fate: Fate) {
        let mut account = self.account.lock();
        let outputs = output.map_or(0..account.outputs.len(), |index| index..index + 1);
        match &fate {
            Fate::Delivered(delivery) => account.outputs[outputs]
                .iter_mut()
                .for_each(|tally| tally.deliver(*delivery)),
            Fate::Dropped(_) => account.outputs[outputs]
                .iter_mut()
                .for_each(|tally| tally.dropped += 1),
            Fate::Damaged(_) => account.damaged += 1,
        }
        let damaged = account.damaged;
        drop(account);
        if let (Fate::Damaged(cause), 1) = (&fate, damaged) {
            log::warn!(
                "skipping frame {}, and any other damaged ones: {cause}",
                sequence + 1
            );
        }
        self.note(Entry::Settled(sequence, output, fate));
    }

    /// Finishes the frame log, the trace and the plot.
    pub fn close(&self, patience: Duration) -> Result<()> {
        self.journal
            .as_ref()
            .map_or(Ok(()), |journal| journal.close(patience))
    }

    pub fn delivered(&self) -> u64 {
        self.account.lock().outputs[0].delivered
    }

    /// One output's rate and median latency over its latest frames.
    pub fn status(&self, output: usize) -> String {
        let account = self.account.lock();
        let Tally {
            recent, dropped, ..
        } = &account.outputs[output];
        let fps = per_second(
            recent.len() as u64,
            recent.front().map(|first| first.delivered_at),
            recent.back(),
        );
        let mut totals: Vec<Duration> = recent.iter().map(Delivery::total).collect();
        totals.sort();
        let median = milliseconds(totals.get(totals.len() / 2).copied().unwrap_or_default());
        format!(
            "{fps:.1} fps, {median:.1} ms latency, {dropped} dropped, {}",
            account.backend.0
        )
    }

    /// With `ended`, frames that are still on their way count as dropped.
    pub fn report(&self, ended: bool) -> Report {
        let account = self.account.lock();
        let Account {
            captured, damaged, ..
        } = *account;
        let output = |tally: &Tally| {
            let Tally {
                delivered, dropped, ..
            } = *tally;
            let dropped = if ended {
                captured - damaged - delivered
            } else {
                dropped
            };
            let stages = STAGES.into_iter().zip(&tally.stages);
            OutputReport {
                name: tally.name.clone(),
                fps: per_second(delivered, tally.first_delivered_at, tally.recent.back()),
                frames: Counts {
                    captured: delivered + dropped + damaged,
                    delivered,
                    dropped,
                    damaged,
                },
                latency_ms: [("total", &tally.total)]
                    .into_iter()
                    .chain(stages)
                    .map(|(name, times)| (name, times.percentiles()))
                    .collect(),
            }
        };
        Report::new(
            account.backend.0,
            &account.backend.1,
            account.filtered.clone(),
            account.outputs.iter().map(output).collect(),
        )
    }
}
