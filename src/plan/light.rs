//! Adds the ops of `light` to a graph. `tone` has their arithmetic.

use super::fine::MAX_SPACING;
use super::{Graph, Op, Picture, Slot};

impl Graph {
    /// The picture under the curve in `first_slot`, with each colour component's tint in the slots after it.
    pub fn relight(&mut self, picture: Picture, first_slot: Slot) -> Picture {
        let luma = self.luma(&picture);
        let colour_count = picture.colour_count();
        // A picture that was made gray stays gray.
        let is_gray_rgb = picture.components[1..colour_count] == [luma; 2];
        picture.map(|component, plane| {
            if component >= colour_count || self.flat_value(plane).is_some() {
                return plane;
            }
            let size = self.size(plane);
            let near_blur = self.smooth(plane, MAX_SPACING / 3);
            let wide_blur = self.smooth(near_blur, MAX_SPACING);
            let luma_here = self.shrink(luma, size);
            // Green's tint is all but none.
            let tinted_as = if is_gray_rgb { 1 } else { component };
            let op = Op::Tone {
                curve: first_slot,
                tint: first_slot + 1 + tinted_as,
            };
            self.add(op, &[plane, wide_blur, luma_here], size)
        })
    }
}
