//! What goes over the socket: one line of JSON each way, and after a snapshot's reply the PNG file.

use std::io::{self, BufRead, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::filter::Recipe;

pub const MAX_REQUEST_BYTES: u64 = 64 << 10;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    Status,
    Set(Recipe),
    Preset(String),
    Reload,
    Snapshot,
    Quit,
}

/// The status after the request, with any `warnings` about it; or why it was refused.
pub type Reply = Result<serde_json::Value>;

pub fn send(mut writer: impl Write, message: &impl Serialize) -> io::Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    writer.write_all(line.as_bytes())
}

pub fn receive<T: DeserializeOwned>(reader: impl BufRead, max_bytes: u64) -> Result<T> {
    let mut line = Vec::new();
    reader
        .take(max_bytes + 1)
        .read_until(b'\n', &mut line)
        .map_err(|error| Error::io("read the control message", error))?;
    if line.len() as u64 > max_bytes {
        return Err(Error::usage(format!(
            "the control message is longer than the limit of {} KB",
            max_bytes / 1024
        )));
    }
    serde_json::from_slice(&line)
        .map_err(|error| Error::new(format!("the control message is malformed: {error}")))
}
