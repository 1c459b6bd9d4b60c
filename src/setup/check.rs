//! The last step of setup: reads each of the service's virtual cameras, as a call would.

use std::time::{Duration, Instant};

use log::info;

use crate::control::protocol::{Detail, Request};
use crate::control::{Client, State};
use crate::error::{Error, Result};
use crate::frame::{Memory, Pool};
use crate::pipeline::InputState;
use crate::pipewire::OUR_NODE;
use crate::source::camera::{self, Selector};
use crate::source::{Next, Wanted};
use crate::v4l2;

/// Enough for a slow camera's first frame, and for a second attempt.
const TIMEOUT: Duration = Duration::from_secs(30);
const PIPEWIRE_ALONE: &str = "Without the kernel module, only applications that use PipeWire see softlens:\n  \
    Firefox with media.webrtc.camera.allow-pipewire set in about:config,\n  \
    and Chromium with --enable-features=WebRtcPipeWireCamera. Zoom and most others do not.";

/// Reads until a frame comes that the service has taken from its input, or that is its pause card.
fn read_a_frame(selector: &Selector, service: &Client) -> Result<(String, State)> {
    let wanted = Wanted {
        patient: true,
        ..Wanted::default()
    };
    let mut source = camera::open(selector, &wanted)?;
    let pool = Pool::new(&Memory::default());
    let deadline = Instant::now() + TIMEOUT;
    let mut has_frames = false;
    while Instant::now() < deadline {
        let state = service.state_within(TIMEOUT)?;
        let is_live = matches!(state.state, InputState::Running | InputState::Paused);
        if let Next::Frame(_) = source.next(&pool)? {
            has_frames = true;
            if is_live {
                return Ok((source.stream().description.clone(), state));
            }
        }
    }
    Err(if has_frames {
        Error::new(format!(
            "{selector} works, but the real camera gives no picture"
        ))
        .remedy("plug it in, or see why with: softlens doctor")
    } else {
        Error::new(format!("a reader gets no frames from {selector}"))
            .remedy("see why with: journalctl --user -u softlens")
    })
}

pub fn run() -> Result<()> {
    let service = Client::at(None)?;
    let Detail::Figures { report, .. } = service.ask(&Request::Status)?.detail else {
        return Err(Error::new("the service gives no status"));
    };
    let mut has_loopback = false;
    let mut last_state = None;
    for output in &report.outputs {
        let selector = if output.name == "pipewire" {
            Selector::PipeWire(Some(OUR_NODE.into()))
        } else if v4l2::names_a_node(output.name.as_ref()) {
            has_loopback = true;
            Selector::Path(output.name.clone().into())
        } else {
            continue;
        };
        let (description, state) = read_a_frame(&selector, &service)?;
        info!("a reader gets frames from {description}");
        last_state = Some(state);
    }

    let Some(state) = last_state else {
        return Err(Error::new("the service has no virtual camera")
            .remedy("its unit should pass: --output virtual"));
    };
    if !has_loopback {
        info!("{PIPEWIRE_ALONE}");
    }
    if state.is_paused() {
        info!("The service is paused. `softlens ctl resume` goes on.");
    }
    let room = if state.room_hidden {
        "hidden"
    } else {
        "visible"
    };
    info!("The chain is {}, so the room is {room}.", state.chain);
    Ok(())
}
