//! `softlens ctl`.

mod text;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::Serialize;

use super::{json, print};
use crate::control::protocol::{Answer, Detail, Request, Topic};
use crate::control::{Client, State};
use crate::error::{Error, Result};
use crate::filter::{Recipe, Tuning};
use crate::latency::Report;
use crate::sink::{Setup, Target};
use crate::source::camera::ControlValues;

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
        /// Print the state as a line of JSON now, and again at each change
        #[arg(long)]
        follow: bool,
    },
    /// Change the chain; returns once it is in force
    Set { chain: String },
    /// Change to a chain that the config file names
    Preset { name: String },
    /// Change to the next preset
    Next,
    /// Change one value and keep the rest of the chain
    #[command(
        after_help = "Examples: blur=+2, background=-5, zoom.x=0.3, background.image=beach.jpg\n\
        A number with a sign is a step. To set a value below zero, write adjust.exposure==-1"
    )]
    Tune {
        #[arg(value_name = "FILTER[.PARAM]=VALUE")]
        value: String,
    },
    /// Switch one filter off or on; or with `pause`, pause or resume
    Toggle { filter: String },
    /// Show a card or a picture of your own, and switch the camera off
    Pause { picture: Option<PathBuf> },
    /// End a pause
    Resume,
    /// List or set the camera's own controls, by v4l2-ctl's names
    Camera {
        #[arg(value_name = "NAME=VALUE")]
        values: Vec<String>,
        /// Go back to the camera's defaults, and forget the values that were set
        #[arg(long, conflicts_with = "values")]
        reset: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the cameras, or change to one, named as after -i
    Input { camera: Option<String> },
    /// Write the chain and the camera into the config file
    Save,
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

/// What `status --json` prints.
#[derive(Serialize)]
struct Status<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(flatten)]
    state: &'a State,
    readers: &'a [String],
}

/// `blur=+2` looks like a step, but would replace the whole chain with a slight blur. A minus is left to the
/// filters, which take one only where a value can be below zero: in an angle, or a kernel's parameter.
fn refuse_steps(chain: &str) -> Result<()> {
    let is_step = |value: &&str| value.starts_with('+') && value.parse::<f64>().is_ok();
    match chain.split([',', '=', ':']).map(str::trim).find(is_step) {
        Some(step) => Err(Error::usage(format!(
            "{step} looks like a step, but set replaces the whole chain"
        ))
        .remedy("take a step with tune, as in: softlens ctl tune blur=+2")),
        None => Ok(()),
    }
}

fn control_values(pairs: &[String]) -> Result<ControlValues> {
    let mut values = ControlValues::new();
    for pair in pairs {
        let Some((name, value)) = pair.split_once('=') else {
            return Err(Error::usage(format!("'{pair}' sets no value"))
                .remedy("write NAME=VALUE; `softlens ctl camera` lists the controls"));
        };
        values.insert(name.into(), value.into());
    }
    Ok(values)
}

fn save_snapshot(client: &Client, file: &Path, overwrite: bool) -> Result<()> {
    let target = Target::check(Some(file), &mut Setup::for_pictures(overwrite))?;
    let (_, picture) = client.ask_with_picture(&Request::Snapshot)?;
    target.write_at_once(&picture)?;
    target.commit(true)
}

/// Returns when the run ends, or when nobody reads any more.
fn follow_state(client: &Client) -> Result<()> {
    let (mut state, mut updates) = client.subscribe(Topic::State)?;
    while super::print_if_read(serde_json::json!(state))? {
        let mut later = std::iter::from_fn(|| updates.next::<State>().ok());
        match later.find(|next| *next != state) {
            Some(next) => state = next,
            None => break,
        }
    }
    Ok(())
}

fn request_for(action: &Action) -> Result<Request> {
    let folder = std::env::current_dir().unwrap_or_default();
    Ok(match action {
        Action::Status { .. } => Request::Status,
        Action::Set { chain } => {
            refuse_steps(chain)?;
            Request::Set(Recipe::typed(chain)?)
        }
        Action::Preset { name } => Request::Preset(name.clone()),
        Action::Next => Request::Next,
        Action::Tune { value } => Request::Tune(Tuning::parse(value, &folder)?),
        Action::Toggle { filter } if filter.trim().eq_ignore_ascii_case("pause") => {
            Request::TogglePause
        }
        Action::Toggle { filter } => Request::Switch {
            filter: filter.clone(),
            on: None,
        },
        Action::Pause { picture } => Request::Pause(picture.as_ref().map(|name| folder.join(name))),
        Action::Resume => Request::Resume,
        Action::Camera { reset: true, .. } => Request::ResetControls,
        Action::Camera { values, .. } => Request::Controls(control_values(values)?),
        Action::Input { camera } => camera.clone().map_or(Request::Cameras, Request::Input),
        Action::Save => Request::Save,
        Action::Reload => Request::Reload,
        Action::Snapshot { .. } => Request::Snapshot,
        Action::Quit => Request::Quit,
    })
}

/// `None` for an action that only changes something.
fn printed(action: &Action, Answer { state, detail, .. }: &Answer) -> Option<String> {
    match (action, detail) {
        (Action::Status { json: true, .. }, Detail::Figures { report, readers }) => {
            Some(json(&Status {
                report,
                state,
                readers,
            }))
        }
        (_, Detail::Figures { report, readers }) => Some(text::status(state, report, readers)),
        (Action::Camera { json: true, .. }, Detail::Controls(controls)) => Some(json(controls)),
        (
            Action::Camera {
                values,
                reset: false,
                ..
            },
            Detail::Controls(controls),
        ) if values.is_empty() => Some(text::controls(controls)),
        (_, Detail::Cameras(offers)) => Some(text::cameras(offers, state)),
        (_, Detail::SavedTo(path)) => Some(path.display().to_string()),
        _ => None,
    }
}

pub fn run(Options { socket, action }: Options) -> Result<()> {
    let request = request_for(&action)?;
    let client = Client::at(socket)?;
    match &action {
        Action::Status { follow: true, .. } => return follow_state(&client),
        Action::Snapshot { file, overwrite } => return save_snapshot(&client, file, *overwrite),
        _ => {}
    }
    let answer = client.ask(&request)?;
    for warning in &answer.warnings {
        log::warn!("{warning}");
    }
    printed(&action, &answer).map_or(Ok(()), print)
}
