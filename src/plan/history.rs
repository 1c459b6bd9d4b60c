//! Planes that a filter keeps from one frame for the next. The engine stores them; a plan only names them.

use super::{FilterKey, Graph, Mix, NodeId, Op, Slot, Value};
use crate::frame::Size;

/// What a history plane is known by. It outlasts a change of chain in which all of this stays the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HistoryKey {
    pub filter: FilterKey,
    /// Its number among that filter's history planes.
    pub number: usize,
    pub size: Size,
}

/// One history plane of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HistoryPlane {
    pub key: HistoryKey,
    /// The engine puts `HistoryPlane::choice` here.
    pub slot: Slot,
    /// The product that is stored for the next frame.
    pub product: usize,
}

impl HistoryPlane {
    /// The mix that takes the stored plane if there is one, and else the plane that stands in for it.
    pub fn choice(is_stored: bool) -> Value {
        let weights = if is_stored {
            [1.0, 0.0, 0.0]
        } else {
            [0.0, 1.0, 0.0]
        };
        Value::Mix(Mix::per_frame(weights, 0.0))
    }
}

/// A history plane of a graph.
pub(super) struct Remembered {
    pub key: HistoryKey,
    pub slot: Slot,
    pub stored: NodeId,
    pub next: NodeId,
}

impl Graph {
    /// Gives the current filter a plane that lasts from one frame to the next.
    ///
    /// `step` is given the plane as the last frame left it; on the first frame, that is `first`. It returns the
    /// filter's result, and the plane to keep for the next frame, which has the size of `first`. Both may be
    /// the same. The result is passed on.
    #[allow(
        dead_code,
        reason = "only the tests call it while no built-in filter has history"
    )]
    pub fn with_history(
        &mut self,
        first: NodeId,
        step: impl FnOnce(&mut Self, NodeId) -> (NodeId, NodeId),
    ) -> NodeId {
        let size = self.size(first);
        let number = self
            .history
            .iter()
            .filter(|known| known.key.filter == self.filter)
            .count();
        let key = HistoryKey {
            filter: self.filter,
            number,
            size,
        };
        let index = self.history.len();
        let slot = self.add_slots(1);
        let stored = self.add(Op::Stored(index), &[], size);
        self.history.push(Remembered {
            key,
            slot,
            stored,
            next: first,
        });

        let earlier = self.frame_mix(&[stored, first], slot);
        let (result, next) = step(self, earlier);
        assert_eq!(self.size(next), size, "a history plane keeps its size");
        self.history[index].next = next;
        result
    }
}
