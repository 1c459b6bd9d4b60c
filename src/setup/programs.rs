//! Runs the system's programs. No shell comes between, so every argument stays one word.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::error::{Error, Result};
use crate::os;

fn command_of(words: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// What a program prints, if it can be run and succeeds.
pub fn ask(words: &[&str]) -> Option<String> {
    let output = command_of(words).stdin(Stdio::null()).output().ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

pub fn succeeds(words: &[&str]) -> bool {
    ask(words).is_some()
}

pub fn can_be_root() -> bool {
    os::process::is_root() || succeeds(&["sudo", "--version"])
}

/// The program reads `input`, or else the terminal. Its errors go to the terminal too.
pub fn run(words: &[impl AsRef<OsStr>], input: Option<&str>) -> Result<()> {
    let line: Vec<_> = words
        .iter()
        .map(|word| word.as_ref().to_string_lossy())
        .collect();
    let failure = |error| Error::io(format_args!("run {}", line[0]), error);
    let mut command = command_of(words);
    if input.is_some() {
        command.stdin(Stdio::piped()).stdout(Stdio::null());
    }
    let mut child = command.spawn().map_err(failure)?;
    if let Some((mut pipe, input)) = child.stdin.take().zip(input) {
        // If the program has ended early, its status says more.
        let _ = pipe.write_all(input.as_bytes());
    }
    if child.wait().map_err(failure)?.success() {
        return Ok(());
    }
    Err(Error::new(format!("this has failed: {}", line.join(" "))))
}

pub fn run_as_root(words: &[impl AsRef<OsStr>], input: Option<&str>) -> Result<()> {
    let sudo: &[&str] = if os::process::is_root() {
        &[]
    } else {
        &["sudo", "--"]
    };
    let mut all: Vec<&OsStr> = sudo.iter().map(OsStr::new).collect();
    all.extend(words.iter().map(AsRef::as_ref));
    run(&all, input)
}
