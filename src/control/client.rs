//! `softlens ctl`.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::Value;

use super::protocol::{self, Reply, Request};
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::os::sockets::LocalStream;
use crate::sink::{Setup, Target};

/// Enough for a kernel to be built and tried.
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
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

struct Answer {
    status: Value,
    /// Empty unless a snapshot was asked for.
    picture: Vec<u8>,
}

fn ask(socket: Option<PathBuf>, request: &Request) -> Result<Answer> {
    let named = socket.or_else(crate::config::default_socket);
    let path = super::socket::path(named.as_deref())?;
    let failure = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
            Error::new(format!("no softlens is running at {}", path.display()))
                .remedy("start one, or pass its --socket")
        }
        _ => Error::io(format_args!("reach {}", path.display()), error),
    };
    let server = LocalStream::connect(&path).map_err(failure)?;
    server
        .set_read_timeout(Some(REPLY_TIMEOUT))
        .map_err(failure)?;
    // A request that is too long is refused before it has all been sent, and the reply says so.
    let _ = protocol::send(&server, request);
    let mut reader = BufReader::new(&server);
    let reply: Reply = protocol::receive(&mut reader, MAX_REPLY_BYTES)?;
    let status = reply?;
    let mut picture = Vec::new();
    reader.read_to_end(&mut picture).map_err(failure)?;
    Ok(Answer { status, picture })
}

fn describe(status: &Value) -> String {
    let text = |pointer: &str| match status.pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Number(number)) if number.is_f64() => {
            format!("{:.2}", number.as_f64().unwrap_or_default())
        }
        other => other.unwrap_or(&Value::Null).to_string(),
    };
    let mut lines = vec![format!("filter:   {}", text("/filter"))];
    if status["window_filter"].is_string() {
        lines.push(format!("window:   {}", text("/window_filter")));
    }
    lines.push(format!("input:    {} ({})", text("/input"), text("/state")));
    lines.push(format!(
        "back end: {} ({})",
        text("/backend"),
        text("/device")
    ));
    if let Some(error) = status["reload_error"].as_str() {
        lines.push(format!(
            "reload:   failed, so the old chain goes on: {error}"
        ));
    }
    for index in 0..status["outputs"].as_array().map_or(0, Vec::len) {
        let field = |key: &str| text(&format!("/outputs/{index}/{key}"));
        let name = field("output");
        let delivered = field("frames/delivered");
        let dropped = field("frames/dropped");
        let median = field("latency_ms/total/p50");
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

fn save_snapshot(socket: Option<PathBuf>, file: &Path, overwrite: bool) -> Result<()> {
    let target = Target::check(Some(file), &mut Setup::for_pictures(overwrite))?;
    let answer = ask(socket, &Request::Snapshot)?;
    target.write_at_once(&answer.picture)?;
    target.commit(true)
}

/// Gives what is to be printed.
pub fn run(Options { socket, action }: Options) -> Result<Option<String>> {
    let request = match action {
        Action::Status { json } => {
            let status = ask(socket, &Request::Status)?.status;
            let text = if json {
                format!("{status:#}")
            } else {
                describe(&status)
            };
            return Ok(Some(text));
        }
        Action::Snapshot { file, overwrite } => {
            save_snapshot(socket, &file, overwrite)?;
            return Ok(None);
        }
        Action::Set { chain } => {
            refuse_steps(&chain)?;
            Request::Set(Recipe::typed(&chain)?)
        }
        Action::Preset { name } => Request::Preset(name),
        Action::Reload => Request::Reload,
        Action::Quit => Request::Quit,
    };
    let status = ask(socket, &request)?.status;
    if let Some(warnings) = status["warnings"].as_array() {
        for warning in warnings.iter().filter_map(Value::as_str) {
            log::warn!("{warning}");
        }
    }
    Ok(None)
}
