//! Adds slots to a graph, and the ops that read them.

use super::{Axis, FilterSlots, Graph, Mix, NodeId, Op, Slot, Value};
use crate::frame::Layout;

impl Graph {
    /// Gives the current filter `count` slots, and returns the first. `write` gives them their first values.
    pub fn add_values(
        &mut self,
        layout: Layout,
        count: usize,
        write: impl FnOnce(&mut [Value]),
    ) -> Slot {
        // A filter is lowered twice when the window's chain differs from the others'.
        let is_same = |known: &&FilterSlots| known.filter == self.filter && known.layout == layout;
        if let Some(known) = self.filter_slots.iter().find(is_same) {
            return known.slots.start;
        }
        let first = self.add_slots(count);
        write(&mut self.values.0[first..]);
        self.filter_slots.push(FilterSlots {
            filter: self.filter,
            layout,
            slots: first..first + count,
        });
        first
    }

    pub(super) fn add_slots(&mut self, count: usize) -> Slot {
        let first = self.values.0.len();
        self.values
            .0
            .resize(first + count, Value::Mix(Mix::per_frame([0.0; 3], 0.0)));
        first
    }

    /// The weighted sum of up to three planes of one size, with the weights of the mix in `slot`.
    pub fn frame_mix(&mut self, planes: &[NodeId], slot: Slot) -> NodeId {
        self.add(Op::FrameMix(slot), planes, self.size(planes[0]))
    }

    /// The part of `plane` that the windows in two slots show, enlarged to the plane's size.
    pub fn zoom(&mut self, plane: NodeId, across: Slot, down: Slot) -> NodeId {
        if self.flat_value(plane).is_some() {
            return plane;
        }
        let size = self.size(plane);
        let columns = self.add_wide(Op::Zoom(Axis::Y, down), &[plane], size);
        self.add(Op::Zoom(Axis::X, across), &[columns], size)
    }
}
