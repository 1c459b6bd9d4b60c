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
    let luma_gain = 255.0 / luma;
    let chroma_gain = 255.0 / chroma;
    let to_full_range = [
        [luma_gain, 0.0, 0.0, -black * luma_gain],
        [0.0, chroma_gain, 0.0, -128.0 * chroma_gain],
        [0.0, 0.0, chroma_gain, -128.0 * chroma_gain],
    ];

    // These are the shares that the three colours have in luma.
    let (red, blue) = layout.matrix.red_and_blue();
    let green = 1.0 - red - blue;
    let blue_per_u = 2.0 * (1.0 - blue);
    let red_per_v = 2.0 * (1.0 - red);
    let yuv_to_rgb = [
        [1.0, 0.0, red_per_v, 0.0],
        [
            1.0,
            -blue_per_u * blue / green,
            -red_per_v * red / green,
            0.0,
        ],
        [1.0, blue_per_u, 0.0, 0.0],
    ];
    compose(yuv_to_rgb, to_full_range)
}
