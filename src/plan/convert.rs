//! Conversion between sizes, subsamplings, ranges and colour models.

use super::grid::grid;
use super::{Axis, Graph, NodeId, Op, Picture, Product, Table, compose, to_rgb};
use crate::frame::{Layout, Model, PixelFormat, Size};

/// A colour's weight below this is only the rounding error of a zero.
const NEGLIGIBLE_WEIGHT: f64 = 1e-9;

/// The index of alpha among a picture's components.
const ALPHA: usize = 3;

/// One component of a layout.
#[derive(Clone, Copy)]
struct Component {
    layout: Layout,
    index: usize,
}

impl Component {
    fn of(layout: Layout, index: usize) -> Self {
        Self { layout, index }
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
        let mut components = Vec::new();
        for index in 0..to.format.components() {
            let target = Component::of(to, index);
            let plane = if let Some(weights) = colour.get(index) {
                // Every source is brought to this component's own grid, and mixed there.
                let mut terms = Vec::new();
                for source in (0..3).filter(|&source| weights[source].abs() > NEGLIGIBLE_WEIGHT) {
                    let plane = self.regrid(planes[source], Component::of(from, source), target);
                    terms.push((plane, weights[source]));
                }
                self.mix(&terms, weights[3])
            } else if let Some(&alpha) = planes.get(ALPHA) {
                self.regrid(alpha, Component::of(from, ALPHA), target)
            } else {
                self.flat(255, to.size)
            };
            components.push(plane);
        }
        let mut seen = picture.seen;
        if let Some(seen) = &mut seen
            && to != picture.layout
        {
            seen.matte = self.regrid(seen.matte, Component::of(from, 0), Component::of(to, 0));
            seen.is_in_place = false;
            seen.has_same_levels = false;
        }
        Picture {
            layout: to,
            components,
            seen,
        }
    }

    /// Resamples a plane from where one layout's component lies to where another's does.
    fn regrid(&mut self, plane: NodeId, from: Component, to: Component) -> NodeId {
        let pass = |axis| {
            let old = grid(from.layout, from.index, axis);
            let new = grid(to.layout, to.index, axis);
            let start = (new.first - old.first) / old.spacing;
            let step = new.spacing / old.spacing;
            (old != new).then(|| (axis, Table::cubic(new.samples, start, step)))
        };
        // The dearer pass, along the rows, goes where there are fewer of them.
        let taller = to.layout.component_size(to.index).height > self.size(plane).height;
        let order = if taller {
            [Axis::X, Axis::Y]
        } else {
            [Axis::Y, Axis::X]
        };
        self.resample(plane, order.into_iter().filter_map(pass).collect())
    }
}
