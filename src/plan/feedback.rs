//! Adds a history plane to a graph, which feeds a result of one frame back into the next.

use super::history::PendingHistory;
use super::{Depth, Graph, HistoryKey, NodeId, Op};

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
        let index = self.add_history(first, Depth::Byte);
        let PendingHistory { stored, slot, .. } = self.history[index];
        let earlier = self.frame_mix(&[stored, first], slot);
        let (result, next) = step(self, earlier);
        assert_eq!(
            self.size(next),
            self.size(first),
            "a history plane keeps its size"
        );
        self.history[index].next = next;
        result
    }

    /// Gives `source` one history of fine samples, which are zero on the first frame. What `step` makes of them is
    /// both kept and passed on.
    pub(super) fn with_fine_history(
        &mut self,
        source: NodeId,
        step: impl FnOnce(&mut Self, NodeId) -> NodeId,
    ) -> NodeId {
        // A filter is lowered twice when the window's chain differs from the others'.
        let is_same =
            |known: &&PendingHistory| known.key.filter == self.filter && known.source == source;
        if let Some(known) = self.history.iter().find(is_same) {
            return known.next;
        }
        let index = self.add_history(source, Depth::Fine);
        let next = step(self, self.history[index].stored);
        self.history[index].next = next;
        next
    }

    /// Returns the new plane's place in `history`.
    fn add_history(&mut self, source: NodeId, depth: Depth) -> usize {
        let size = self.size(source);
        let is_own = |known: &&PendingHistory| known.key.filter == self.filter;
        let key = HistoryKey {
            filter: self.filter,
            number: self.history.iter().filter(is_own).count(),
            size,
            depth,
        };
        let index = self.history.len();
        let slot = self.add_slots(1);
        let stored = self.add_at(depth, Op::Stored(index), &[], size);
        self.history.push(PendingHistory {
            key,
            slot,
            source,
            stored,
            next: stored,
        });
        index
    }
}
