//! The axes of a picture, and where the samples of a component lie along them.

use crate::frame::{Layout, Siting};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Along a row.
    X,
    /// Down a column.
    Y,
}

/// Where a component's samples lie along one axis, as shares of the picture's extent.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Grid {
    pub samples: usize,
    pub first: f64,
    pub spacing: f64,
}

pub(super) fn grid(layout: Layout, component: usize, axis: Axis) -> Grid {
    let (across, down) = layout.format.subsampling(component);
    let (pixels, step) = match axis {
        Axis::X => (layout.size.width, across),
        Axis::Y => (layout.size.height, down),
    };
    let centred = match axis {
        Axis::X => layout.siting == Siting::Centre,
        Axis::Y => layout.siting != Siting::TopLeft,
    };
    let first = if centred { step as f64 / 2.0 } else { 0.5 };
    Grid {
        samples: pixels.div_ceil(step),
        first: first / pixels as f64,
        spacing: step as f64 / pixels as f64,
    }
}
