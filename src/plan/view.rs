//! The part of a picture that `zoom` and `follow` show.

use super::{Axis, Value, Window};
use crate::frame::Layout;

/// It has the picture's shape, and lies inside it. All three are shares of the picture's extent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub left: f64,
    pub top: f64,
    pub side: f64,
}

impl View {
    pub const WHOLE: Self = Self {
        left: 0.0,
        top: 0.0,
        side: 1.0,
    };
    /// Each component has a window across, and then one down.
    pub const SLOTS_PER_COMPONENT: usize = 2;

    pub fn slot_count(layout: Layout) -> usize {
        Self::SLOTS_PER_COMPONENT * layout.format.components()
    }

    pub fn write(self, layout: Layout, values: &mut [Value]) {
        let magnification = 1.0 / self.side;
        for (component, pair) in values
            .chunks_exact_mut(Self::SLOTS_PER_COMPONENT)
            .enumerate()
        {
            let window = |axis, from| {
                Value::Window(Window::new(layout, component, axis, from, magnification))
            };
            pair[0] = window(Axis::X, self.left);
            pair[1] = window(Axis::Y, self.top);
        }
    }
}
