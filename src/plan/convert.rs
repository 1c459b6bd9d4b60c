//! Conversion between sizes, subsamplings, ranges and colour models.

use super::grid::grid;
use super::{Axis, Graph, NodeId, Op, Picture, Product, Table, compose, to_rgb};
use crate::frame::{Layout, Model, PixelFormat, Size};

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
