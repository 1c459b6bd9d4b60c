//! Running ffmpeg or ffprobe: it cannot block on its messages, and it does not outlive us.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{self, ChildStderr, Command, Stdio};
use std::thread::{self, JoinHandle};

use super::arguments::Arguments;
use crate::error::{Error, Result};
use crate::os;

const TAIL_LINES: usize = 6;
const MAX_LINE_BYTES: u64 = 500;

/// It must be dropped on the thread that made it: the kernel signals it when that thread ends.
pub struct Child {
    process: process::Child,
    /// Completes "ffmpeg is needed to" and "ffmpeg could not".
    action: String,
    /// Gives the last errors that it printed.
    stderr_reader: Option<JoinHandle<String>>,
}

fn last_lines(messages: ChildStderr) -> String {
    let mut messages = BufReader::new(messages);
    let mut tail = VecDeque::new();
    let mut line = Vec::new();
    loop {
        let read = messages
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line);
        if matches!(read, Ok(0) | Err(_)) {
            break;
        }
        let text = line.trim_ascii();
        if !text.is_empty() {
            tail.push_back(String::from_utf8_lossy(text).into_owned());
        }
        if tail.len() > TAIL_LINES {
            tail.pop_front();
        }
        line.clear();
    }
    Vec::from(tail).join("\n  ")
}

impl Child {
    /// `action` says what it is for, as in "write out.mp4".
    pub fn ffmpeg(arguments: &Arguments, action: &str) -> Result<Self> {
        // In MPEG-TS ffmpeg takes a pause of 10 s in one track for a jump of the clock, and closes it. The decoder and
        // the encoder read different tracks, so they would disagree.
        Self::spawn(
            "ffmpeg",
            &["-nostdin", "-nostats", "-dts_delta_threshold", "600"],
            arguments,
            action,
        )
    }

    pub fn ffprobe(arguments: &Arguments, action: &str) -> Result<Self> {
        Self::spawn("ffprobe", &["-of", "json=compact=1"], arguments, action)
    }

    fn spawn(program: &str, options: &[&str], arguments: &Arguments, action: &str) -> Result<Self> {
        let mut command = Command::new(program);
        command
            .args(["-loglevel", "error"])
            .args(options)
            .args(arguments.as_slice());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env_remove("FFREPORT")
            .env("AV_LOG_FORCE_NOCOLOR", "1");
        // A stop request that reached ffmpeg would end it before it has all its frames.
        os::process::shield_from_stop_requests(&mut command);
        os::process::interrupt_when_orphaned(&mut command);

        let mut process = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::new(format!(
                "{program} is needed to {action}, and is not installed"
            ))
            .remedy("install it (sudo apt-get install ffmpeg), or use Y4M"),
            _ => Error::io(format_args!("start {program}"), error),
        })?;
        let messages = process.stderr.take().expect("it is piped");
        let stderr_reader = thread::spawn(move || last_lines(messages));
        Ok(Self {
            process,
            action: action.into(),
            stderr_reader: Some(stderr_reader),
        })
    }

    /// Its standard input. Call it once.
    pub fn input(&mut self) -> File {
        os::process::take_stdin(&mut self.process).expect("it is taken once")
    }

    /// Its standard output. Call it once.
    pub fn output(&mut self) -> File {
        os::process::take_stdout(&mut self.process).expect("it is taken once")
    }

    /// Waits for its end, and gives the errors that it printed though it succeeded.
    pub fn finish(&mut self) -> Result<String> {
        let status = self
            .process
            .wait()
            .map_err(|error| Error::io("wait for ffmpeg", error))?;
        let complaints = self.take_complaints();
        if status.success() {
            Ok(complaints)
        } else {
            Err(self.failure(&format!(" ({status})"), &complaints))
        }
    }

    /// Ends it, and gives the errors that it has printed.
    pub fn interrupt(&mut self) -> String {
        let _ = self.process.kill();
        self.take_complaints()
    }

    /// As `finish`, for an ffmpeg that writes a file.
    pub fn finish_writing(&mut self) -> Result<String> {
        // Up to version 5, a disk that fills up while the file is closed shows in no other way than these words.
        const FAILED_TO_CLOSE: [&str; 2] = ["Error writing trailer", "Error closing file"];
        let complaints = self.finish()?;
        if FAILED_TO_CLOSE
            .iter()
            .any(|words| complaints.contains(words))
        {
            return Err(self.failure("", &complaints));
        }
        Ok(complaints)
    }

    /// Waits until it has closed its standard error, and gives the last lines. A second call gives nothing.
    fn take_complaints(&mut self) -> String {
        match self.stderr_reader.take() {
            Some(stderr_reader) => stderr_reader.join().unwrap_or_default(),
            None => String::new(),
        }
    }

    fn failure(&self, status: &str, complaints: &str) -> Error {
        Error::new(format!(
            "ffmpeg could not {}{status}:\n  {complaints}",
            self.action
        ))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
