//! Adds a history plane to a graph, which feeds a result of one frame back into the next.

use super::history::PendingHistory;
use super::{Graph, HistoryKey, NodeId, Op};

impl Graph {
    /// Gives the current filter a plane that lasts from one frame to the next.
    ///
    /// `step` is given the plane as the last frame left it; on the first frame, that is `first`. It returns the
    /// filter's result, and the plane to keep for the next frame, which has the size of `first`. Both may be
    /// the same. The result is passed on.
    #[cfg_attr(not(test), expect(dead_code, reason = "it is there for new filters"))]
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
        self.history.push(PendingHistory {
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
