//! `softlens ctl`.

use std::io::{self, BufReader, Read};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::Value;

use super::protocol::{self, Reply, Request};
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::sink::{Setup, Target};

/// Enough for a kernel to be built and tried.
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub struct Options {
    /// The running instance's socket [default: the config file's, or $XDG_RUNTIME_DIR/softlens.sock]
    #[arg(long, value_name = "PATH", global = true)]
    socket: Option<PathBuf>,

    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show the chain, the state of the input, and the figures so far
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change the chain; returns once it is in force
    Set { chain: String },
    /// Change to a chain that the config file names
    Preset { name: String },
    /// Read the config file and the chain's files again
    Reload,
    /// Save the next filtered frame as a PNG picture
    Snapshot {
        file: PathBuf,
        /// Replace the file if it exists
        #[arg(short = 'y', long)]
        overwrite: bool,
    },
    /// Stop the instance; returns once it has ended
    Quit,
}

/// The status, and the bytes that follow it.
fn ask(socket: Option<PathBuf>, request: &Request) -> Result<(Value, Vec<u8>)> {
    let path = super::socket::path(socket.or_else(crate::config::default_socket).as_deref())?;
    let failure = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
            Error::new(format!("no softlens is running at {}", path.display()))
                .remedy("start one, or pass its --socket")
        }
        _ => Error::io(format_args!("reach {}", path.display()), error),
    };
    let server = UnixStream::connect(&path).map_err(failure)?;
    server.set_read_timeout(Some(PATIENCE)).map_err(failure)?;
    // A request that is too long is refused before it has all been sent, and the reply says so.
    let _ = protocol::send(&server, request);
    let (mut reader, mut rest) = (BufReader::new(&server), Vec::new());
    let status = protocol::receive::<Reply>(&mut reader, MAX_REPLY_BYTES)??;
    reader.read_to_end(&mut rest).map_err(failure)?;
    Ok((status, rest))
}

fn describe(status: &Value) -> String {
    let text = |pointer: &str| match status.pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Number(number)) if number.is_f64() => {
            format!("{:.2}", number.as_f64().unwrap_or_default())
        }
        other => other.unwrap_or(&Value::Null).to_string(),
    };
    let mut lines = vec![
        format!("filter:   {}", text("/filter")),
        format!("input:    {} ({})", text("/input"), text("/state")),
        format!("back end: {} ({})", text("/backend"), text("/device")),
    ];
    if status["window_filter"].is_string() {
        lines.insert(1, format!("window:   {}", text("/window_filter")));
    }
    if let Some(error) = status["reload_error"].as_str() {
        lines.push(format!(
            "reload:   failed, so the old chain goes on: {error}"
        ));
    }
    for index in 0..status["outputs"].as_array().map_or(0, Vec::len) {
        let [name, delivered, dropped, median] = [
            "output",
            "frames/delivered",
            "frames/dropped",
            "latency_ms/total/p50",
        ]
        .map(|key| text(&format!("/outputs/{index}/{key}")));
        lines.push(format!(
            "output:   {name}: {delivered} frames, {dropped} dropped, {median} ms latency"
        ));
    }
    lines.join("\n")
}

/// `blur=+2` looks like a step, but would replace the whole chain with a slight blur. A minus is left to the
/// filters, which take one only where a value can be below zero: in an angle, or a kernel's parameter.
fn refuse_steps(chain: &str) -> Result<()> {
    let is_step = |value: &&str| value.starts_with('+') && value.parse::<f64>().is_ok();
    match chain.split([',', '=', ':']).map(str::trim).find(is_step) {
        Some(step) => Err(Error::usage(format!(
            "{step} looks like a step, but set replaces the whole chain"
        ))
        .remedy(
            "write the whole chain with plain numbers, as in: softlens ctl set background=blur:40",
        )),
        None => Ok(()),
    }
}

/// Gives what is to be printed.
pub fn run(Options { socket, action }: Options) -> Result<Option<String>> {
    let request = match action {
        Action::Status { json } => {
            let (status, _) = ask(socket, &Request::Status)?;
            return Ok(Some(if json {
                format!("{status:#}")
            } else {
                describe(&status)
            }));
        }
        Action::Snapshot { file, overwrite } => {
            let target = Target::check(
                Some(&file),
                &mut Setup {
                    overwrite,
                    ..Setup::new(Arc::new(|_| {}))
                },
            )?;
            let (_, png) = ask(socket, &Request::Snapshot)?;
            target.write_at_once(&png)?;
            return target.commit(true).map(|()| None);
        }
        Action::Set { chain } => {
            refuse_steps(&chain)?;
            Request::Set(Recipe::typed(&chain)?)
        }
        Action::Preset { name } => Request::Preset(name),
        Action::Reload => Request::Reload,
        Action::Quit => Request::Quit,
    };
    let (status, _) = ask(socket, &request)?;
    for warning in status["warnings"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
    {
        log::warn!("{warning}");
    }
    Ok(None)
}
