//! The running account that all threads add to. Its size does not grow with the run.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::report::{Counts, Distribution, OutputReport, Report};
use super::{Delivery, STAGES, milliseconds};

/// How many of the latest frames the status line is about.
const RECENT: usize = 60;

/// Why a frame did not reach an output.
#[derive(Clone, Copy, Debug)]
pub enum Loss<'a> {
    Dropped(&'a str),
    Damaged(&'a str),
}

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

#[derive(Default)]
struct Account {
    captured: u64,
    damaged: u64,
    filtered: BTreeMap<&'static str, u64>,
    backend: (&'static str, Arc<str>),
    outputs: Vec<Tally>,
}

pub struct Ledger(Mutex<Account>);

fn per_second(frames: u64, first: Option<Instant>, last: Option<&Delivery>) -> f64 {
    let span = first.zip(last).map_or(Duration::ZERO, |(first, last)| last.delivered_at - first);
    if span.is_zero() { 0.0 } else { (frames - 1) as f64 / span.as_secs_f64() }
}

impl Ledger {
    pub fn new(outputs: impl Iterator<Item = String>) -> Self {
        let outputs = outputs.map(|name| Tally { name, ..Tally::default() }).collect();
        Self(Mutex::new(Account { outputs, backend: ("cpu", Arc::default()), ..Account::default() }))
    }

    /// Counts a frame, and gives its sequence number.
    pub fn capture(&self, _captured_at: Instant) -> u64 {
        let mut account = self.0.lock();
        account.captured += 1;
        account.captured - 1
    }

    pub fn set_backend(&self, backend: (&'static str, Arc<str>)) {
        self.0.lock().backend = backend;
    }

    pub fn count_filtered(&self, backend: &'static str, device: Arc<str>) {
        let mut account = self.0.lock();
        *account.filtered.entry(backend).or_default() += 1;
        account.backend = (backend, device);
    }

    /// A frame is lost to one output, or to all.
    pub fn lose(&self, sequence: u64, output: Option<usize>, loss: Loss) {
        let mut account = self.0.lock();
        let outputs = output.map_or(0..account.outputs.len(), |index| index..index + 1);
        match loss {
            Loss::Damaged(cause) => {
                if account.damaged == 0 {
                    log::warn!("skipping frame {}, and any other damaged ones: {cause}", sequence + 1);
                }
                account.damaged += 1;
            }
            Loss::Dropped(_) => account.outputs[outputs].iter_mut().for_each(|tally| tally.dropped += 1),
        }
    }

    pub fn deliver(&self, output: usize, delivery: Delivery) {
        let tally = &mut self.0.lock().outputs[output];
        tally.delivered += 1;
        tally.total.add(delivery.total());
        tally.stages.iter_mut().zip(delivery.stages()).for_each(|(stage, time)| stage.add(time));
        tally.first_delivered_at.get_or_insert(delivery.delivered_at);
        if tally.recent.len() == RECENT {
            tally.recent.pop_front();
        }
        tally.recent.push_back(delivery);
    }

    pub fn delivered(&self) -> u64 {
        self.0.lock().outputs[0].delivered
    }

    /// One output's rate and median latency over its latest frames.
    pub fn status(&self, output: usize) -> String {
        let account = self.0.lock();
        let Tally { recent, dropped, .. } = &account.outputs[output];
        let fps =
            per_second(recent.len() as u64, recent.front().map(|first| first.delivered_at), recent.back());
        let mut totals: Vec<Duration> = recent.iter().map(Delivery::total).collect();
        totals.sort();
        let median = milliseconds(totals.get(totals.len() / 2).copied().unwrap_or_default());
        format!("{fps:.1} fps, {median:.1} ms latency, {dropped} dropped, {}", account.backend.0)
    }

    /// With `ended`, frames that are still on their way count as dropped.
    pub fn report(&self, ended: bool) -> Report {
        let account = self.0.lock();
        let Account { captured, damaged, .. } = *account;
        let output = |tally: &Tally| {
            let Tally { delivered, dropped, .. } = *tally;
            let dropped = if ended { captured - damaged - delivered } else { dropped };
            let stages = STAGES.into_iter().zip(&tally.stages);
            OutputReport {
                name: tally.name.clone(),
                fps: per_second(delivered, tally.first_delivered_at, tally.recent.back()),
                frames: Counts { captured: delivered + dropped + damaged, delivered, dropped, damaged },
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
