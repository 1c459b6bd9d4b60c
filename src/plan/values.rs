//! The numbers that come with each frame. A plan is the shape of the work, and changing these rebuilds none of it.

use std::ops::Range;

use super::{Axis, FilterKey, Graph, Mix, NodeId, Op, Window};
use crate::frame::Layout;

/// The place of one value among a plan's.
pub type Slot = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Mix(Mix),
    Window(Window),
}

/// One value for each slot of a plan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Values(pub Vec<Value>);

impl Values {
    pub fn mix(&self, slot: Slot) -> Mix {
        let Value::Mix(mix) = self.0[slot] else {
            unreachable!("the slot was made for a mix")
        };
        mix
    }

    pub fn window(&self, slot: Slot) -> Window {
        let Value::Window(window) = self.0[slot] else {
            unreachable!("the slot was made for a window")
        };
        window
    }
}

/// The slots that one filter fills.
#[derive(Clone, Debug, PartialEq)]
pub struct FilterSlots {
    pub filter: FilterKey,
    /// Of the picture that the filter is given.
    pub layout: Layout,
    pub slots: Range<Slot>,
}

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
