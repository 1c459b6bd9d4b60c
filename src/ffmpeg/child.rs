//! Running ffmpeg: it cannot block on its messages, and it does not outlive us.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::thread::{self, JoinHandle};

use rustix::process::{Signal, set_parent_process_death_signal};

use crate::error::{Error, Result};

const TAIL_LINES: usize = 6;
const MAX_LINE_BYTES: u64 = 500;

/// A path in the form that ffmpeg takes for neither an option nor a protocol.
pub fn file_argument(path: &Path) -> OsString {
    [OsString::from("file:"), path.into()].into_iter().collect()
}

/// It must be dropped on the thread that made it: the kernel signals it when that thread ends.
pub struct Child {
    process: process::Child,
    /// Gives the last complaints.
    listener: Option<JoinHandle<VecDeque<String>>>,
}

impl Child {
    /// `inform` is given the lines that describe the streams. `purpose` completes "ffmpeg is needed to".
    pub fn spawn(
        arguments: &[OsString],
        purpose: &str,
        mut inform: impl FnMut(&str) + Send + 'static,
    ) -> Result<Self> {
        let mut command = Command::new("ffmpeg");
        command.args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+verbose"]).args(arguments);
        // In a group of its own it does not get the terminal's Ctrl-C, so we decide how it ends.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        command.env_remove("FFREPORT").env("AV_LOG_FORCE_NOCOLOR", "1");
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
        let mut process = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                Error::new(format!("ffmpeg is needed to {purpose}, and is not installed"))
                    .remedy("install it (sudo apt-get install ffmpeg), or use Y4M")
            }
            _ => Error::io("start ffmpeg", error),
        })?;
        let mut messages = BufReader::new(process.stderr.take().expect("it is piped"));
        let listener = thread::spawn(move || {
            let (mut tail, mut bytes) = (VecDeque::new(), Vec::new());
            while matches!((&mut messages).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes), Ok(1..)) {
                let line = String::from_utf8_lossy(&bytes);
                if let Some(information) = line.strip_prefix("[info] ") {
                    inform(information.trim_end());
                } else if !["[info]", "[verbose]", "[warning]"].iter().any(|level| line.contains(level))
                    && !line.trim().is_empty()
                {
                    tail.push_back(line.trim().replace("[error] ", "").replace("[fatal] ", ""));
                    tail.drain(..tail.len().saturating_sub(TAIL_LINES));
                }
                bytes.clear();
            }
            tail
        });
        Ok(Self { process, listener: Some(listener) })
    }

    /// Its standard input and output. Call it once.
    pub fn pipes(&mut self) -> (File, File) {
        let (input, output) =
            self.process.stdin.take().zip(self.process.stdout.take()).expect("they are taken once");
        (OwnedFd::from(input).into(), OwnedFd::from(output).into())
    }

    /// Waits for its end, and gives the errors that it printed. `action` completes "ffmpeg could not".
    pub fn finish(&mut self, action: &str) -> Result<String> {
        let status = self.process.wait().map_err(|error| Error::io("wait for ffmpeg", error))?;
        let tail =
            Vec::from(self.listener.take().and_then(|listener| listener.join().ok()).unwrap_or_default())
                .join("\n  ");
        if status.success() {
            Ok(tail)
        } else {
            Err(Error::new(format!("ffmpeg could not {action} ({status}):\n  {tail}")))
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
