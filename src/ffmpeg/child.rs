//! Running ffmpeg or ffprobe: it cannot block on its messages, and it does not outlive us.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{self, ChildStderr, Command, Stdio};
use std::thread::{self, JoinHandle};

use crate::error::{Error, Result};
use crate::os;

const TAIL_LINES: usize = 6;
const MAX_LINE_BYTES: u64 = 500;

/// A command line. No shell sees it.
#[derive(Clone, Debug, Default)]
pub struct Arguments(Vec<OsString>);

impl Arguments {
    /// Adds words of our own, which are separated by spaces.
    pub fn words(&mut self, words: &str) -> &mut Self {
        self.0.extend(words.split_whitespace().map(OsString::from));
        self
    }

    /// Adds one argument, whatever it holds.
    pub fn one(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.0.push(argument.as_ref().to_owned());
        self
    }

    /// Adds a path in the form that ffmpeg takes for neither an option nor a protocol.
    pub fn file(&mut self, path: &Path) -> &mut Self {
        let mut argument = OsString::from("file:");
        argument.push(path);
        self.one(argument)
    }

    /// Adds an input. No path means standard input.
    pub fn input(&mut self, path: Option<&Path>) -> &mut Self {
        match path {
            Some(path) => self.words("-i").file(path),
            None => self.words("-i pipe:0"),
        }
    }
}

/// The option with which ffmpeg neither repeats nor drops frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passthrough {
    /// Versions 4.4 to 8 have it, though it is deprecated since 5.1.
    Vsync,
    /// Since 5.1.
    FpsMode,
}

impl Passthrough {
    pub fn words(self) -> &'static str {
        match self {
            Self::Vsync => "-vsync passthrough",
            Self::FpsMode => "-fps_mode passthrough",
        }
    }
}

/// It must be dropped on the thread that made it: the kernel signals it when that thread ends.
pub struct Child {
    process: process::Child,
    /// Completes "ffmpeg is needed to" and "ffmpeg could not".
    action: String,
    /// Gives the last errors that it printed.
    listener: Option<JoinHandle<String>>,
}

fn last_lines(messages: ChildStderr) -> String {
    let mut messages = BufReader::new(messages);
    let mut tail = VecDeque::new();
    let mut line = Vec::new();
    while let Ok(1..) = (&mut messages)
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)
    {
        if !line.trim_ascii().is_empty() {
            tail.push_back(String::from_utf8_lossy(line.trim_ascii()).into_owned());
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
            .args(&arguments.0);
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
        let listener = thread::spawn(move || last_lines(messages));
        Ok(Self {
            process,
            action: action.into(),
            listener: Some(listener),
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
        let complaints = self
            .listener
            .take()
            .and_then(|listener| listener.join().ok())
            .unwrap_or_default();
        if status.success() {
            Ok(complaints)
        } else {
            Err(self.failure(&format!(" ({status})"), &complaints))
        }
    }

    /// Ends it, and gives the errors that it has printed.
    pub fn interrupt(&mut self) -> String {
        let _ = self.process.kill();
        self.listener
            .take()
            .and_then(|listener| listener.join().ok())
            .unwrap_or_default()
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
