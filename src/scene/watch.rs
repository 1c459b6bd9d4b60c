//! Shows one frame to the models and to the rules about people, and reads its light.

use std::time::Duration;

use super::cells::{Area, Cell, CellShape};
use super::meter::{Correction, Samples};
use super::models::{ModelFinder, Models, Picture};
use super::people::{Glance, People};
use super::shrink::Shrinker;
use crate::error::Result;
use crate::model::{Network, Store};
use crate::plan::matte::CELLS;
use crate::plan::{Question, Sight, Subject, Topic, to_rgb};

/// The seconds between two searches for the faces, for `follow` and for `light` alone.
const FRAMING_FACE_PERIOD: f32 = 0.19;
const LIGHT_FACE_PERIOD: f32 = 1.0;
/// The seconds between two readings of the light.
const METER_PERIOD: f32 = 0.09;
/// The models' gain is changed only by more than this factor, because their answer changes with it.
const MODEL_GAIN_SLACK: f32 = 1.08;

/// All that it takes to know where the people are.
pub struct Watch {
    shrinker: Shrinker,
    models: Models,
    model_gain: f32,
    people: People,
    seconds_since_people: f32,
    seconds_since_metering: f32,
}

/// What the watch has found in one frame.
pub struct Findings {
    pub faces: Vec<Area>,
    /// `None` if the light was not read in this frame.
    pub correction: Option<Correction>,
    /// Whether the light has changed at once, by a cut or a lamp.
    pub has_new_light: bool,
}

impl Findings {
    /// The faces that are known, and nothing new.
    fn as_before(people: &People) -> Self {
        Self {
            faces: people.faces().map(|face| face.area).collect(),
            correction: None,
            has_new_light: false,
        }
    }
}

/// What the questions of one look need to know of the people.
pub struct Wanted {
    subject: Subject,
    matte: bool,
    light: bool,
    framing: bool,
}

impl Wanted {
    /// `None` if they need no people.
    pub fn by(questions: &[Question]) -> Option<Self> {
        let asks = |test: fn(Topic) -> bool| questions.iter().any(|question| test(question.topic));
        if !asks(|topic| !matches!(topic, Topic::Noise { .. })) {
            return None;
        }
        // Of two mattes, the stricter decides.
        let takes_any = asks(|topic| topic == Topic::Matte(Subject::Any))
            && !asks(|topic| topic == Topic::Matte(Subject::People));
        Some(Self {
            subject: if takes_any {
                Subject::Any
            } else {
                Subject::People
            },
            matte: asks(|topic| matches!(topic, Topic::Matte(_))),
            light: asks(|topic| matches!(topic, Topic::Light { .. })),
            framing: asks(|topic| matches!(topic, Topic::Framing { .. })),
        })
    }
}

impl Watch {
    pub fn new(person_network: &Network) -> Self {
        Self {
            shrinker: Shrinker::new(CELLS),
            models: Models::new(person_network),
            model_gain: 1.0,
            people: People::new(),
            seconds_since_people: FRAMING_FACE_PERIOD,
            seconds_since_metering: f32::INFINITY,
        }
    }

    pub fn look(
        &mut self,
        store: &Store,
        sight: Sight,
        elapsed_seconds: f32,
        wanted: &Wanted,
        matte: &mut [Cell],
    ) -> Result<Findings> {
        *store.latest_run.lock() = Some(Duration::ZERO);
        self.seconds_since_people += elapsed_seconds;
        self.seconds_since_metering += elapsed_seconds;
        let lacks_light = wanted.light && self.seconds_since_metering.is_infinite();
        // With no matte to make, the people are looked for only as often as they are needed, or when the brightness jumps.
        let period = if wanted.light {
            METER_PERIOD
        } else {
            FRAMING_FACE_PERIOD
        };
        let is_due = wanted.matte || lacks_light || self.seconds_since_people >= period;
        if !is_due && !wanted.light {
            return Ok(Findings::as_before(&self.people));
        }

        let cells = self.shrinker.run(sight, Area::WHOLE)?;
        let samples = Samples::new(cells, &to_rgb(sight.layout));
        let gain = samples.gain_for_models();
        if (gain / self.model_gain).ln().abs() > MODEL_GAIN_SLACK.ln() {
            self.model_gain = gain;
        } else if !is_due {
            return Ok(Findings::as_before(&self.people));
        }

        let mut finder = ModelFinder {
            models: &mut self.models,
            person_network: store
                .person_network()
                .expect("a watch is made only once there is one"),
            face_network: store.face_network(),
            picture: Picture {
                sight,
                cells,
                gain: self.model_gain,
            },
            time: Duration::ZERO,
        };
        let shape = CellShape::of_picture(sight.layout.display_aspect());
        let glance = Glance {
            cells,
            shape,
            gain: self.model_gain,
            elapsed_seconds: std::mem::take(&mut self.seconds_since_people),
            shows_matte: wanted.matte,
        };
        self.people
            .update(&mut finder, &glance, wanted.subject, matte)?;
        if wanted.framing {
            self.people
                .update_faces(&mut finder, shape, FRAMING_FACE_PERIOD)?;
        } else if wanted.light {
            self.people
                .update_faces(&mut finder, shape, LIGHT_FACE_PERIOD)?;
        }
        *store.latest_run.lock() = Some(finder.time);

        let mut findings = Findings::as_before(&self.people);
        findings.has_new_light = self.people.has_new_light;
        if !wanted.light {
            self.seconds_since_metering = f32::INFINITY;
        } else if findings.has_new_light || self.seconds_since_metering >= METER_PERIOD {
            self.seconds_since_metering = 0.0;
            findings.correction =
                Some(samples.correction(self.people.probabilities(), &findings.faces));
        }
        Ok(findings)
    }
}
