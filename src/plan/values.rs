//! The numbers that come with each frame. A plan is the shape of the work, and changing these rebuilds none of it.

use std::ops::Range;

use super::{FilterKey, Mix, Window};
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
