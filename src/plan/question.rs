//! What a plan asks of the scene. The answers are cells and values, which the rest of the frame's ops read.

use std::ops::Range;
use std::time::Duration;

use super::{Held, Slot, Values};
use crate::error::Result;
use crate::frame::{Frame, Layout, PlaneRef};

/// What counts as the person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    /// Only what has been seen with a face.
    #[default]
    People,
    /// All that the model takes for a person, such as hands alone.
    Any,
}

/// Each slot here holds the filter's `Value::Setting`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// It is answered in the cells.
    Matte(Subject),
    /// It is answered with two `Value::Noise` for each colour component: the fine noise, and then the coarse.
    Noise { strength: Slot },
    /// It is answered with a `Value::Curve`, and then a `Value::Tint` for each colour component.
    Light { strength: Slot },
    /// It is answered with the windows of a `View`.
    Framing { max_zoom: Slot },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub topic: Topic,
    /// The slots that the scene fills.
    pub answers: Range<Slot>,
}

/// One look of the scene at a picture, and all that is asked about it.
#[derive(Clone, Debug)]
pub struct Look {
    pub new_observer: Held<NewObserver>,
    /// Of the planes that are looked at.
    pub layout: Layout,
    pub questions: Vec<Question>,
}

impl Look {
    pub fn fills(&self, slot: Slot) -> bool {
        self.questions
            .iter()
            .any(|question| question.answers.contains(&slot))
    }

    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        self.layout == other.layout && self.questions == other.questions
    }
}

/// One frame, as the scene sees it.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub layout: Layout,
    pub planes: &'a [PlaneRef<'a>],
    /// The frame's place in its stream.
    pub time: Duration,
}

/// Watches the frames of one stream. It runs on the host, under every back end, and the engine owns it.
pub trait Observer: Send {
    /// Fills the questions' slots. For a matte it also fills `cells`, a plane of `CELL_PLANE`: each cell gets the
    /// picture's three components, and the person's probability after `Refine::settle`.
    fn observe(
        &mut self,
        sight: Sight,
        questions: &[Question],
        cells: &mut Frame,
        values: &mut Values,
    ) -> Result<()>;
}

/// Makes an observer that has seen nothing yet.
pub type NewObserver = dyn Fn() -> Box<dyn Observer> + Send + Sync;
