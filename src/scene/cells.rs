//! The grid of cells that the scene's rules work on, and rectangles in it.

use crate::plan::matte::CELLS;

pub const CELL_COUNT: usize = CELLS.width * CELLS.height;

/// The picture's three components in the low bytes. The matte has a probability in the fourth.
pub type Cell = u32;

#[inline(always)]
pub fn byte_of(cell: Cell, index: usize) -> i16 {
    (cell >> (8 * index) & 255) as i16
}

/// The sum of the three components' differences.
#[inline(always)]
pub fn colour_distance(a: Cell, b: Cell) -> i16 {
    let along = |index| (byte_of(a, index) - byte_of(b, index)).abs();
    along(0) + along(1) + along(2)
}

/// A rectangle, measured in cells from the picture's top left corner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl Area {
    pub const WHOLE: Self = Self {
        left: 0.0,
        top: 0.0,
        right: CELLS.width as f32,
        bottom: CELLS.height as f32,
    };

    pub fn around((x, y): (f32, f32), width: f32, height: f32) -> Self {
        Self {
            left: x - width / 2.0,
            top: y - height / 2.0,
            right: x + width / 2.0,
            bottom: y + height / 2.0,
        }
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    pub fn height(self) -> f32 {
        self.bottom - self.top
    }

    pub fn middle(self) -> (f32, f32) {
        (
            (self.left + self.right) / 2.0,
            (self.top + self.bottom) / 2.0,
        )
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.union(other) == self
    }

    pub fn has_point(self, point: (f32, f32)) -> bool {
        self.contains(Self::around(point, 0.0, 0.0))
    }

    /// Larger by so much on each side, as far as the picture reaches.
    pub fn widened(self, across: f32, down: f32) -> Self {
        Self {
            left: (self.left - across).max(0.0),
            top: (self.top - down).max(0.0),
            right: (self.right + across).min(Self::WHOLE.right),
            bottom: (self.bottom + down).min(Self::WHOLE.bottom),
        }
    }

    /// Moved into the picture, and cut only if it is larger. It lies on whole cells, and has at least one.
    pub fn moved_inside(self) -> Self {
        let width = self.width().round().clamp(1.0, Self::WHOLE.right);
        let height = self.height().round().clamp(1.0, Self::WHOLE.bottom);
        let (x, y) = self.middle();
        let left = (x - width / 2.0)
            .round()
            .clamp(0.0, Self::WHOLE.right - width);
        let top = (y - height / 2.0)
            .round()
            .clamp(0.0, Self::WHOLE.bottom - height);
        Self {
            left,
            top,
            right: left + width,
            bottom: top + height,
        }
    }
}

/// How wide a cell is, to its height. Lengths that must be alike both ways are counted in rows of cells.
#[derive(Clone, Copy, Debug)]
pub struct CellShape(pub f32);

impl CellShape {
    pub fn of_picture(display_aspect: f64) -> Self {
        Self((display_aspect * CELLS.height as f64 / CELLS.width as f64) as f32)
    }

    pub fn columns(self, rows: f32) -> f32 {
        rows / self.0
    }

    /// In rows.
    pub fn longer_side(self, area: Area) -> f32 {
        area.height().max(area.width() * self.0)
    }

    /// The side of the largest square in the picture, in rows.
    pub fn largest_square(self) -> f32 {
        Area::WHOLE.height().min(Area::WHOLE.width() * self.0)
    }

    pub fn square(self, middle: (f32, f32), side_rows: f32) -> Area {
        Area::around(middle, self.columns(side_rows), side_rows)
    }
}
