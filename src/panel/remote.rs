//! What the panel knows of its run, and what it asks of it.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use super::link::{Link, News};
use super::notice::{Notice, Tone};
use crate::control::protocol::{Answer, Detail, Request};
use crate::control::{Activity, Client, State};
use crate::filter::{Chain, Change, Tuning};
use crate::latency::STAGES;
use crate::source::camera::Offer;
use crate::source::camera::described::Control;

/// The graph shows this many frames.
pub const GRAPH_FRAMES: usize = 150;

pub struct Remote {
    link: Link,
    /// `None` until the run has answered, and while it is away.
    pub state: Option<State>,
    /// The state's chain. It is not loaded.
    pub chain: Chain,
    pub activity: Activity,
    /// The latest frames' times, the oldest first.
    pub stages_ms: VecDeque<[f32; STAGES.len()]>,
    /// These two are `None` until they have been asked for.
    pub cameras: Option<Vec<Offer>>,
    pub controls: Option<Vec<Control>>,
    /// Values that are on their way to the run, by their keys. A slider shows these, or it would jump back.
    sent_values: BTreeMap<String, f64>,
    pub notice: Option<Notice>,
}

impl Remote {
    pub fn connect(client: Client) -> Self {
        Self {
            link: Link::open(client),
            state: None,
            chain: Chain::default(),
            activity: Activity::default(),
            stages_ms: VecDeque::new(),
            cameras: None,
            controls: None,
            sent_values: BTreeMap::new(),
            notice: None,
        }
    }

    pub fn follow_activity(&mut self, is_wanted: bool) {
        self.link.follow_activity(is_wanted);
    }

    pub fn is_busy(&self) -> bool {
        self.link.is_busy()
    }

    /// Takes in what the run has sent, and gives whether there was anything.
    pub fn catch_up(&mut self) -> bool {
        let mut has_changed = false;
        while let Some(news) = self.link.take_news() {
            has_changed = true;
            match news {
                News::State(state) => self.note_state(state.map(|state| *state)),
                News::Activity(activity) => self.note_activity(activity),
                News::Answer(answer) | News::UrgentAnswer(answer) => match *answer {
                    Ok(answer) => self.note_answer(answer),
                    Err(error) => self.notice = Some(Notice::new(Tone::Bad, error)),
                },
            }
        }
        if !self.link.is_busy() {
            self.sent_values.clear();
        }
        has_changed
    }

    fn note_state(&mut self, state: Option<State>) {
        let chain = state.as_ref().and_then(|state| state.chain.parse().ok());
        self.chain = chain.unwrap_or_default();
        if state.is_none() {
            self.activity = Activity::default();
        }
        self.state = state;
    }

    fn note_activity(&mut self, activity: Activity) {
        self.stages_ms.extend(&activity.stages_ms);
        let surplus = self.stages_ms.len().saturating_sub(GRAPH_FRAMES);
        self.stages_ms.drain(..surplus);
        self.activity = activity;
    }

    fn note_answer(&mut self, answer: Answer) {
        self.note_state(Some(answer.state));
        let mut lines = Vec::new();
        match answer.detail {
            Detail::Cameras(cameras) => self.cameras = Some(cameras),
            Detail::Controls(controls) => self.controls = Some(controls),
            Detail::SavedTo(path) => lines.push(format!("Saved to {}", path.display())),
            Detail::None | Detail::Figures { .. } => {}
        }
        let tone = if answer.warnings.is_empty() {
            Tone::Plain
        } else {
            Tone::Warning
        };
        lines.extend(answer.warnings);
        if !lines.is_empty() {
            self.notice = Some(Notice::new(tone, lines.join("\n")));
        }
    }

    pub fn ask(&mut self, request: Request) {
        self.link.send(None, request);
    }

    /// It goes by the state on show, so a second click before the answer does not undo the first.
    pub fn toggle_pause(&self) {
        let is_paused = self.state.as_ref().is_some_and(State::is_paused);
        self.link.send_at_once(if is_paused {
            Request::Resume
        } else {
            Request::Pause(None)
        });
    }

    /// With `None`, to the other state.
    pub fn switch(&mut self, filter: &str, on: Option<bool>) {
        let filter = filter.into();
        self.ask(Request::Switch { filter, on });
    }

    pub fn tune(&mut self, filter: &str, parameter: Option<&str>, value: String) {
        let tuning = Tuning {
            filter: filter.into(),
            parameter: parameter.map(Into::into),
            change: Change::To(value),
            // The panel names files by their full paths.
            folder: PathBuf::new(),
        };
        let key = parameter.map(|parameter| parameter_key(filter, parameter));
        self.link.send(key, Request::Tune(tuning));
    }

    pub fn set_number(&mut self, filter: &str, parameter: &str, value: f64) {
        self.sent_values
            .insert(parameter_key(filter, parameter), value);
        self.tune(filter, Some(parameter), value.to_string());
    }

    /// `None` if the chain does not use it.
    pub fn number(&self, filter: &str, parameter: &str) -> Option<f64> {
        let sent = self.sent_values.get(&parameter_key(filter, parameter));
        let size = self
            .state
            .as_ref()?
            .size
            .unwrap_or(crate::frame::Size::DEFAULT);
        let in_force = self.chain.find(filter)?.number(parameter, size)?;
        Some(sent.copied().unwrap_or(in_force))
    }

    pub fn set_control(&mut self, control: &Control, value: i64) {
        let name = &control.name;
        self.sent_values.insert(name.clone(), value as f64);
        let values = [(name.clone(), value.to_string())].into();
        self.link
            .send(Some(name.clone()), Request::Controls(values));
    }

    pub fn control_value(&self, control: &Control) -> Option<i64> {
        let sent = self.sent_values.get(&control.name);
        sent.map(|&value| value as i64).or(control.value)
    }
}

/// It has a point, which no control's name has.
fn parameter_key(filter: &str, parameter: &str) -> String {
    format!("{filter}.{parameter}")
}
