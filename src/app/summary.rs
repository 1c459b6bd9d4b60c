//! The figures at the end of a run, and the exit status that follows from them.

use std::path::Path;
use std::time::Duration;

use log::{error, info};

use super::{SUCCESS, console, json};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::pipeline::Shared;

const OVER_BUDGET_STATUS: u8 = 3;
/// For the frame log, the trace and the plot to be written.
const RECORDS_TIMEOUT: Duration = Duration::from_secs(2);

/// Prints and writes the figures. `status` is the exit status so far, and the result is the final one.
pub fn conclude(settings: &Settings, shared: &Shared, status: u8) -> Result<u8> {
    console::clear_status();
    let report = shared.ledger.report(true);
    let recorded = shared.ledger.close(RECORDS_TIMEOUT);
    let has_opened_input = shared.stream.get().is_some();
    if !has_opened_input && status != SUCCESS {
        return Ok(status);
    }
    info!("{report}");
    save_report(settings.report.as_deref(), &report)?;
    recorded?;
    if status != SUCCESS {
        return Ok(status);
    }

    let frames = &report.first.frames;
    if frames.damaged > 0 && frames.damaged == frames.captured {
        return Err(
            Error::new("every frame was damaged").remedy("check the input with another player")
        );
    }
    let total_ms = report.first.latency_ms.total;
    let p99_ms = (frames.delivered > 0).then_some(total_ms.p99);
    Ok(judge_latency(p99_ms, settings.max_latency_ms))
}

/// Does nothing without a path.
pub fn save_report(path: Option<&Path>, report: &impl serde::Serialize) -> Result<()> {
    let Some(path) = path else {
        return Ok(());
    };
    std::fs::write(path, json(report) + "\n")
        .map_err(|error| Error::io(format_args!("write {}", path.display()), error))
}

/// The exit status for a 99th percentile, which is `None` if no frame was measured.
pub fn judge_latency(p99_ms: Option<f64>, budget_ms: Option<f64>) -> u8 {
    let Some(budget) = budget_ms else {
        return SUCCESS;
    };
    let Some(p99) = p99_ms else {
        error!("no frame was delivered, so the latency budget is missed");
        return OVER_BUDGET_STATUS;
    };
    if p99 > budget {
        error!("the latency's p99 is {p99:.3} ms, above the budget of {budget} ms");
        return OVER_BUDGET_STATUS;
    }
    SUCCESS
}
