//! The part of the picture that the person model is shown. It does best on a square that the people nearly fill.

use super::cells::{Area, CellShape};

/// What the crop has beyond the people on each side, as a share of their longer side.
const MARGIN: f32 = 0.06;
/// It grows as soon as less than this is left.
const LEAST_MARGIN: f32 = 0.025;
/// It shrinks when a crop of this share of its area would have done, for so many seconds.
const LOOSE_SHARE: f32 = 0.75;
const LOOSE_SECONDS: f32 = 1.0;

/// The crop for people who lie within `bounds`. It is square, as far as the picture allows.
pub fn around(bounds: Area, shape: CellShape) -> Area {
    with_margin(bounds, shape, MARGIN)
}

/// The same with another margin.
pub fn with_margin(bounds: Area, shape: CellShape, margin: f32) -> Area {
    let side = (1.0 + 2.0 * margin) * shape.longer_side(bounds);
    shape.square(bounds.middle(), side).moved_inside()
}

/// Whether people who were found within `bounds` may reach beyond the `area` that the model saw.
pub fn cuts(area: Area, bounds: Area) -> bool {
    !area.contains(bounds.widened(1.0, 1.0))
}

/// A crop that moves seldom, because the model's answer changes a little whenever it does.
pub struct Crop {
    pub area: Area,
    /// Where the people have been of late, and for how many seconds.
    recent: Area,
    recent_seconds: f32,
}

impl Crop {
    pub fn new(bounds: Area, shape: CellShape) -> Self {
        Self {
            area: around(bounds, shape),
            recent: bounds,
            recent_seconds: 0.0,
        }
    }

    pub fn follow(&mut self, bounds: Area, shape: CellShape, elapsed_seconds: f32) {
        self.recent = self.recent.union(bounds);
        self.recent_seconds += elapsed_seconds;
        let margin = (LEAST_MARGIN * shape.longer_side(bounds)).max(1.0);
        if !self
            .area
            .contains(bounds.widened(shape.columns(margin).max(1.0), margin))
        {
            self.area = around(self.recent.widened(1.0, 1.0), shape);
        }
        if self.recent_seconds >= LOOSE_SECONDS {
            let tight = around(self.recent, shape);
            if tight.width() * tight.height() < LOOSE_SHARE * self.area.width() * self.area.height()
            {
                self.area = tight;
            }
            self.recent = bounds;
            self.recent_seconds = 0.0;
        }
    }
}
