//! Colour conversions as matrices.

use crate::frame::{Layout, Model};

/// Three values as weighted sums of three others; the fourth column is added.
pub type Affine = [[f64; 4]; 3];

/// `outer` after `inner`.
pub fn compose(outer: Affine, inner: Affine) -> Affine {
    outer.map(|row| {
        let through = |column: usize| (0..3).map(|k| row[k] * inner[k][column]).sum::<f64>();
        [through(0), through(1), through(2), through(3) + row[3]]
    })
}

/// From a layout's samples to RGB levels.
pub fn to_rgb(layout: Layout) -> Affine {
    if layout.format.model() == Model::Rgb {
        return layout.levels_from_rgb();
    }
    let (black, luma, chroma) = layout.range.levels();
    let (y, c) = (255.0 / luma, 255.0 / chroma);
    let (red, blue) = layout.matrix.red_and_blue();
    let (u, v, green) = (2.0 * (1.0 - blue), 2.0 * (1.0 - red), 1.0 - red - blue);
    compose(
        [
            [1.0, 0.0, v, 0.0],
            [1.0, -u * blue / green, -v * red / green, 0.0],
            [1.0, u, 0.0, 0.0],
        ],
        [
            [y, 0.0, 0.0, -black * y],
            [0.0, c, 0.0, -128.0 * c],
            [0.0, 0.0, c, -128.0 * c],
        ],
    )
}

