//! Adds looks at the scene to a graph, and lets filters share them.

use std::sync::Arc;

use super::graph::PendingLook;
use super::matte::{CELL_PLANE, Refine};
use super::picture::Seen;
use super::{
    Graph, Held, Look, NewObserver, NodeId, Op, Picture, Question, Slot, Subject, Taps, Topic,
};
use crate::frame::Model;

/// Smooths what the matte is refined along, or the sensor's noise would make the edge shimmer.
const GUIDE_SMOOTHING: [f64; 3] = [0.3, 0.23, 0.12];

impl Graph {
    /// A plane of the picture's size that is 255 on the person and 0 on the room.
    pub fn matte(
        &mut self,
        picture: &mut Picture,
        new_observer: &Arc<NewObserver>,
        subject: Subject,
    ) -> NodeId {
        self.ask(picture, new_observer, Topic::Matte(subject), 0);
        picture.seen.expect("it has just been looked at").matte
    }

    /// Has the scene fill `count` slots for each frame, and returns the first.
    ///
    /// The first filter that asks has the scene look at its picture. Later ones share that look, unless the
    /// picture has since changed in a way that matters to their topic.
    pub fn ask(
        &mut self,
        picture: &mut Picture,
        new_observer: &Arc<NewObserver>,
        topic: Topic,
        count: usize,
    ) -> Slot {
        let seen = match picture.seen {
            Some(seen) if can_answer(seen, topic) => seen,
            _ => self.look_at(picture, new_observer),
        };
        picture.seen = Some(seen);

        // A filter is lowered twice when the window's chain differs from the others'.
        let asked = &self.looks[seen.look].look.questions;
        if let Some(known) = asked.iter().find(|known| known.topic == topic) {
            return known.answers.start;
        }
        let first = self.add_slots(count);
        let question = Question {
            topic,
            answers: first..first + count,
        };
        self.looks[seen.look].look.questions.push(question);
        first
    }

    fn look_at(&mut self, picture: &Picture, new_observer: &Arc<NewObserver>) -> Seen {
        // The window's chain may have another blur, which leaves the person in place.
        if let Some(before) = self.looks.iter().find(|look| look.filter == self.filter) {
            return before.seen;
        }
        // The input's own planes cost nothing, whatever their format. Others are not packed for the look alone.
        let mut frame = self.pack(picture);
        if !self.is_input_frame(&frame) {
            frame = self.pack(&Picture {
                layout: picture.layout.planar(),
                ..picture.clone()
            });
        }
        let look = self.looks.len();
        let cells = self.add(Op::Scene { look }, &frame.planes, CELL_PLANE);

        let mut guide = picture.clone();
        for plane in &mut guide.components {
            *plane = self.convolve(*plane, Taps::new(&GUIDE_SMOOTHING, &GUIDE_SMOOTHING));
        }
        let seen = Seen {
            look,
            matte: self.refine(cells, &guide),
            is_in_place: true,
            has_same_levels: true,
            has_same_noise: true,
        };
        self.looks.push(PendingLook {
            filter: self.filter,
            cells,
            seen,
            look: Look {
                new_observer: Held(new_observer.clone()),
                layout: frame.layout,
                questions: Vec::new(),
            },
        });
        seen
    }

    /// Enlarges the scene's cells along the edges of `guide`.
    pub(super) fn refine(&mut self, cells: NodeId, guide: &Picture) -> NodeId {
        let layout = guide.layout;
        let neutral = self.flat(128, layout.size);
        let [a, b, c] =
            [0, 1, 2].map(|index| guide.components.get(index).copied().unwrap_or(neutral));
        let (across, down) = layout.format.subsampling(1);
        let refine = Refine {
            subsampling: (across.ilog2(), down.ilog2()),
            difference_shift: (layout.format.model() == Model::Rgb).into(),
        };
        self.add(Op::Refine(refine), &[cells, a, b, c], layout.size)
    }
}

/// Whether an earlier look still holds for `topic`.
fn can_answer(seen: Seen, topic: Topic) -> bool {
    match topic {
        // The matte moves with the picture.
        Topic::Matte(_) => true,
        Topic::Noise { .. } => seen.is_in_place && seen.has_same_noise,
        Topic::Light { .. } => seen.has_same_levels,
        Topic::Framing { .. } => seen.is_in_place,
    }
}
