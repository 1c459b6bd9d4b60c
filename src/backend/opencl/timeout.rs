//! Driver calls that the pipeline's watchdog does not see, each with a time limit of its own.
//!
//! A driver's call cannot be interrupted. So it is made on a new thread, which is left behind if it hangs.
//! That costs too much for every frame, and is meant for setting things up and releasing them.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use crate::error::{Error, Result};

/// For a call in which the driver may start up or compile.
pub const SETUP_TIMEOUT: Duration = Duration::from_secs(60);
/// For any other call.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// Timeouts are counted down in steps of this length, so that a process that was stopped is not late.
pub const TIMEOUT_STEP: Duration = Duration::from_millis(500);

/// Why a call gave no result.
pub enum Unfinished {
    /// It is still running on this thread, which drops the result if one comes.
    Overdue(JoinHandle<()>),
    Failed(Error),
}

pub fn call_with_timeout<T: Send + 'static>(
    timeout: Duration,
    call: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Unfinished> {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    let thread = thread::Builder::new()
        .name("opencl".into())
        .spawn(move || drop(sender.send(call())))
        .map_err(|error| {
            Unfinished::Failed(Error::io("start a thread for the OpenCL driver", error))
        })?;

    let mut time_left = timeout;
    while !time_left.is_zero() {
        match receiver.recv_timeout(TIMEOUT_STEP) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => time_left = time_left.saturating_sub(TIMEOUT_STEP),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Unfinished::Failed(Error::new(
                    "a call to the OpenCL driver failed with a bug",
                )));
            }
        }
    }
    Err(Unfinished::Overdue(thread))
}

/// Opens a device or builds a program. `activity` completes "the driver has hung while ...".
pub fn set_up_with_timeout<T: Send + 'static>(
    activity: &str,
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match call_with_timeout(SETUP_TIMEOUT, call) {
        Ok(result) => result,
        Err(Unfinished::Failed(error)) => Err(error),
        Err(Unfinished::Overdue(_)) => Err(Error::new(format!(
            "the OpenCL driver has hung while {activity}"
        ))
        .remedy("choose another device with --device, or use built-in filters with --backend cpu")),
    }
}

/// Drops something that owns objects of the driver's.
pub fn release_with_timeout(owner: impl Send + 'static) {
    match call_with_timeout(CALL_TIMEOUT, move || drop(owner)) {
        Ok(()) => {}
        Err(Unfinished::Failed(error)) => log::warn!("{error}"),
        Err(Unfinished::Overdue(_)) => {
            log::warn!("the OpenCL driver has hung while releasing memory")
        }
    }
}
