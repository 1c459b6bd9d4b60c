//! The summary of a run, as JSON and as text.

use std::collections::BTreeMap;
use std::{fmt, time::Duration};

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use super::{STAGES, milliseconds};

/// Raised when a key is removed or changes its meaning.
pub const FORMAT_VERSION: u32 = 1;
const SIGNIFICANT_DIGITS: u8 = 3;

/// Times, kept to three significant digits in bounded memory.
pub struct Distribution {
    nanoseconds: Histogram<u64>,
    max: Duration,
}

impl Default for Distribution {
    fn default() -> Self {
        Self {
            nanoseconds: Histogram::new(SIGNIFICANT_DIGITS).expect("three digits are allowed"),
            max: Duration::ZERO,
        }
    }
}

impl Distribution {
    pub fn add(&mut self, time: Duration) {
        // The histogram grows to take any value.
        let _ = self.nanoseconds.record(time.as_nanos() as u64);
        self.max = self.max.max(time);
    }

    /// Each time that occurred, in milliseconds, and how often.
    pub fn counts(&self) -> impl Iterator<Item = (f64, u64)> {
        self.nanoseconds
            .iter_recorded()
            .map(|step| (step.value_iterated_to() as f64 / 1e6, step.count_at_value()))
    }

    pub fn percentiles(&self) -> Percentiles {
        let at = |quantile| {
            let time = Duration::from_nanos(self.nanoseconds.value_at_quantile(quantile));
            // The histogram rounds up, which must not lift a percentile above the exact maximum.
            milliseconds(time.min(self.max))
        };
        Percentiles {
            p50: at(0.5),
            p95: at(0.95),
            p99: at(0.99),
            max: milliseconds(self.max),
        }
    }
}

/// In milliseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Counts {
    pub captured: u64,
    pub delivered: u64,
    pub dropped: u64,
    pub damaged: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputReport {
    #[serde(rename = "output")]
    pub name: String,
    pub fps: f64,
    pub frames: Counts,
    pub latency_ms: Latencies,
}

/// The total, and each of `STAGES`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Latencies {
    pub total: Percentiles,
    driver: Percentiles,
    queue: Percentiles,
    decode: Percentiles,
    filter: Percentiles,
    output: Percentiles,
}

impl Latencies {
    pub(super) fn new(total: Percentiles, stages: [Percentiles; STAGES.len()]) -> Self {
        let [driver, queue, decode, filter, output] = stages;
        Self {
            total,
            driver,
            queue,
            decode,
            filter,
            output,
        }
    }

    fn by_name(&self) -> impl Iterator<Item = (&'static str, Percentiles)> {
        let stages = [
            self.driver,
            self.queue,
            self.decode,
            self.filter,
            self.output,
        ];
        [("total", self.total)]
            .into_iter()
            .chain(STAGES.into_iter().zip(stages))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    version: u32,
    /// The one that filtered the last frame.
    pub backend: String,
    pub device: String,
    pub frames_by_backend: BTreeMap<String, u64>,
    /// The first output's figures are repeated at the top level of the JSON.
    #[serde(flatten)]
    pub first: OutputReport,
    pub outputs: Vec<OutputReport>,
}

impl Report {
    pub fn new(
        backend: &str,
        device: &str,
        frames_by_backend: &BTreeMap<&str, u64>,
        outputs: Vec<OutputReport>,
    ) -> Self {
        Self {
            version: FORMAT_VERSION,
            backend: backend.into(),
            device: device.into(),
            frames_by_backend: frames_by_backend
                .iter()
                .map(|(&name, &frames)| (name.into(), frames))
                .collect(),
            first: outputs[0].clone(),
            outputs,
        }
    }
}

impl fmt::Display for OutputReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts {
            captured,
            delivered,
            dropped,
            damaged,
        } = self.frames;
        write!(
            f,
            "{}: {delivered} of {captured} frames at {:.1} fps, {dropped} dropped, {damaged} damaged",
            self.name, self.fps
        )?;
        if delivered > 0 {
            write!(
                f,
                "\n  {:<12}{:>9}{:>9}{:>9}{:>9}",
                "latency, ms", "p50", "p95", "p99", "max"
            )?;
            for (stage, Percentiles { p50, p95, p99, max }) in self
                .latency_ms
                .by_name()
                .filter(|(_, times)| times.max > 0.0)
            {
                write!(f, "\n  {stage:<12}{p50:>9.3}{p95:>9.3}{p99:>9.3}{max:>9.3}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outputs
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("\n")
            .fmt(f)
    }
}
