//! Conversion between sizes, subsamplings, ranges and colour models.

use super::{Axis, Graph, NodeId, Op, Picture, Product, Table};
use crate::frame::{Layout, Model, PixelFormat, Siting, Size};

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

/// Where a component's samples lie along one axis, as shares of the picture's extent.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Grid {
    samples: usize,
    pub first: f64,
    pub spacing: f64,
}

pub(super) fn grid(layout: Layout, component: usize, axis: Axis) -> Grid {
    let (across, down) = layout.format.subsampling(component);
    let (pixels, step, centred) = match axis {
        Axis::X => (layout.size.width, across, layout.siting == Siting::Centre),
        Axis::Y => (layout.size.height, down, layout.siting != Siting::TopLeft),
    };
    let first = if centred { step as f64 / 2.0 } else { 0.5 };
    Grid {
        samples: pixels.div_ceil(step),
        first: first / pixels as f64,
        spacing: step as f64 / pixels as f64,
    }
}

impl Graph {
    /// The frame that shows `picture` in the layout `to`, with black bars if that has another shape.
    pub fn deliver(&mut self, picture: &Picture, to: Layout) -> Product {
        let fitted = picture.layout.fitted_into(to);
        // A gap of a pixel or two is better closed by stretching. Even sizes keep chroma aligned.
        let side = |inner: usize, outer: usize| {
            if inner + 2 >= outer {
                outer
            } else {
                inner.next_multiple_of(2)
            }
        };
        let size = Size {
            width: side(fitted.width, to.size.width),
            height: side(fitted.height, to.size.height),
        };
        let mut picture = self.convert(picture, Layout { size, ..to });
        if size != to.size {
            let (left, top) = (
                (to.size.width - size.width) / 4 * 2,
                (to.size.height - size.height) / 4 * 2,
            );
            picture = Picture {
                layout: to,
                ..picture
            }
            .map(|component, plane| {
                let (across, down) = to.format.subsampling(component);
                let pad = Op::Pad {
                    corner: (left / across, top / down),
                    fill: to.sample(component, [0.0; 3]),
                };
                self.add(pad, &[plane], to.component_size(component))
            });
        }
        self.pack(&picture)
    }

    pub fn convert(&mut self, picture: &Picture, to: Layout) -> Picture {
        let mut from = picture.layout;
        let mut planes = picture.components.clone();
        if from.format.model() == Model::Gray {
            from.format = PixelFormat::Yuv444p;
            planes.extend([self.flat(128, from.size); 2]);
        }
        let colour = compose(to.levels_from_rgb(), to_rgb(from));
        let components = (0..to.format.components()).map(|component| match colour.get(component) {
            // Every source is brought to this component's own grid, and mixed there.
            Some(row) => {
                let terms: Vec<(NodeId, f64)> = (0..3)
                    .filter(|&source| row[source].abs() > 1e-9)
                    .map(|source| {
                        (
                            self.regrid(planes[source], (from, source), (to, component)),
                            row[source],
                        )
                    })
                    .collect();
                self.mix(&terms, row[3])
            }
            None => match planes.get(3) {
                Some(&alpha) => self.regrid(alpha, (from, 3), (to, 3)),
                None => self.flat(255, to.size),
            },
        });
        let components = components.collect();
        let matte = picture
            .matte
            .map(|matte| self.regrid(matte, (from, 0), (to, 0)));
        Picture {
            layout: to,
            components,
            matte,
        }
    }

    /// Resamples a plane from where one layout's component lies to where another's does.
    fn regrid(&mut self, plane: NodeId, from: (Layout, usize), to: (Layout, usize)) -> NodeId {
        let pass = |axis| {
            let (old, new) = (grid(from.0, from.1, axis), grid(to.0, to.1, axis));
            let (start, step) = (
                (new.first - old.first) / old.spacing,
                new.spacing / old.spacing,
            );
            (old != new).then(|| (axis, Table::cubic(new.samples, start, step)))
        };
        // The dearer pass, along the rows, goes where there are fewer of them.
        let taller = to.0.component_size(to.1).height > self.size(plane).height;
        let order = if taller {
            [Axis::X, Axis::Y]
        } else {
            [Axis::Y, Axis::X]
        };
        self.resample(plane, order.into_iter().filter_map(pass).collect())
    }
}
