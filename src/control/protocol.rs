//! What goes over the socket: a line of JSON each way. A snapshot's PNG file follows its reply, and so do the
//! updates of a subscription.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::status::State;
use crate::error::{Error, Result};
use crate::filter::{Recipe, Tuning};
use crate::latency::Report;
use crate::source::camera::described::Control;
use crate::source::camera::{ControlValues, Offer};

pub const MAX_REQUEST_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    Status,
    Set(Recipe),
    Preset(String),
    Next,
    Tune(Tuning),
    /// Switches a filter on or off; with no `on`, to the other state.
    Switch {
        filter: String,
        on: Option<bool>,
    },
    /// With a picture's full path, or for the plain card.
    Pause(Option<PathBuf>),
    Resume,
    TogglePause,
    /// Lists the cameras.
    Cameras,
    /// Takes another camera, named as after `-i`.
    Input(String),
    /// Sets the camera's own controls, and lists them.
    Controls(ControlValues),
    ResetControls,
    Save,
    Reload,
    Snapshot,
    Subscribe(Topic),
    Quit,
}

/// What a subscription sends, until the client closes its connection.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    /// A `State` at each change, and once a second.
    State,
    /// An `Activity` several times a second.
    Activity,
    /// The frames of the main output: a `Layout`, and then the samples as in a raw file.
    Preview,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    /// After the request.
    pub state: State,
    pub warnings: Vec<String>,
    pub detail: Detail,
}

/// What only some requests give.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    #[default]
    None,
    Figures {
        report: Box<Report>,
        readers: Vec<String>,
    },
    Cameras(Vec<Offer>),
    Controls(Vec<Control>),
    SavedTo(PathBuf),
}

pub type Reply = Result<Answer>;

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
