//! Adds slots to a graph, and the ops that read them.

use super::{Axis, Depth, FilterSlots, Graph, Mix, NodeId, Op, Picture, Slot, Value, View};
use crate::frame::{Fields, Layout};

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

    /// Gives the current filter one slot, for a number that the scene reads.
    pub fn add_setting(&mut self, layout: Layout, setting: f64) -> Slot {
        self.add_values(layout, 1, |values| values[0] = Value::Setting(setting))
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

    /// The `View` that is written to the slots from `first_slot` on, enlarged to the picture's size.
    pub fn zoom(&mut self, mut picture: Picture, first_slot: Slot) -> Picture {
        // Enlarging mixes the rows of the two fields.
        picture.layout.fields = Fields::Progressive;
        picture.map_moving(|component, plane| {
            let across = first_slot + View::SLOTS_PER_COMPONENT * component;
            self.zoom_plane(plane, across, across + 1)
        })
    }

    fn zoom_plane(&mut self, plane: NodeId, across: Slot, down: Slot) -> NodeId {
        if self.flat_value(plane).is_some() {
            return plane;
        }
        let size = self.size(plane);
        let columns = self.add_at(Depth::Wide, Op::Zoom(Axis::Y, down), &[plane], size);
        self.add(Op::Zoom(Axis::X, across), &[columns], size)
    }
}
