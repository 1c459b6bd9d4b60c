//! A run's answers, for people to read.

use crate::control::State;
use crate::latency::Report;
use crate::source::camera::Offer;
use crate::source::camera::described::Control;

pub fn status(state: &State, report: &Report, readers: &[String]) -> String {
    let mut lines = vec![format!("filter:   {}", state.filter)];
    if let Some(window) = &state.window_filter {
        lines.push(format!("window:   {window}"));
    }
    lines.push(format!("input:    {} ({})", state.input, state.state));
    lines.push(format!("back end: {} ({})", report.backend, report.device));
    if let Some(error) = &state.reload_error {
        lines.push(format!(
            "reload:   failed, so the old chain goes on: {error}"
        ));
    }
    for output in &report.outputs {
        lines.push(format!(
            "output:   {}: {} frames, {} dropped, {:.2} ms latency",
            output.name,
            output.frames.delivered,
            output.frames.dropped,
            output.latency_ms.total.p50
        ));
    }
    if !readers.is_empty() {
        lines.push(format!("read by:  {}", readers.join(", ")));
    }
    lines.join("\n")
}

pub fn controls(controls: &[Control]) -> String {
    let Some(width) = controls.iter().map(|control| control.name.len()).max() else {
        return "this camera has no controls".into();
    };
    let line = |control: &Control| {
        let value = control.value.map_or("-".into(), |value| value.to_string());
        let mut line = format!("{:width$} {value:>6}  {}", control.name, control.choices());
        if control.value.is_some() {
            line += &format!("; default {}", control.default);
        }
        if control.inactive {
            line += "; automatic now";
        }
        if control.read_only {
            line += "; read only";
        }
        line
    };
    controls.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn cameras(offers: &[Offer], state: &State) -> String {
    if offers.is_empty() {
        return "there is no camera".into();
    }
    let in_use = state
        .camera
        .as_ref()
        .and_then(|camera| camera.path.as_ref());
    let line = |offer: &Offer| {
        let mark = if Some(&offer.path) == in_use {
            "  [in use]"
        } else {
            ""
        };
        format!("{}  ({}){mark}", offer.input, offer.name)
    };
    offers.iter().map(line).collect::<Vec<_>>().join("\n")
}
