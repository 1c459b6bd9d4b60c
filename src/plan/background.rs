//! The ops that keep the person and replace the room.

use std::sync::Arc;

use super::matte::CELLS;
use super::{Axis, Depth, Graph, Held, NodeId, Op, Picture, Supplier, Table};
use crate::frame::{Frame, Layout, Size};

/// A part of a picture is blurred at a size where its sigma is this many pixels.
const MIN_SMALL_SIGMA: f64 = 2.0;
/// A pixel that is one part person in this many does not count as room.
const PERSON_PARTS_LIMIT: f64 = 8.0;

/// The person's edge is as wide as a blur whose sigma is the side of a square of the frame's area, over this.
const SIDE_PER_EDGE_SIGMA: f64 = 384.0;
const MIN_EDGE_SIGMA: f64 = 1.0;
/// Where that blur of the matte is below the first level, a pixel is all edge. From the second on it is not.
const EDGE_LEVELS: [f64; 2] = [205.0, 250.0];
/// The edge takes its colour from this far inside, in such sigmas.
const EDGE_COLOUR_SIGMAS: f64 = 4.1;
/// Where there is no inside nearby, as on a finger, the edge's own colour counts, with this weight.
const THIN_PART_WEIGHT: f64 = 1.0 / 24.0;
/// The new room's share in the edge's colour, as if its light fell on the person.
const WRAP_SHARE: f64 = 0.15;

/// The sizes at which a part of a picture is blurred.
#[derive(Clone, Copy)]
struct SmallBlur {
    sigma: f64,
    full: Size,
    /// Samples are weighed at this size.
    small: Size,
    /// The blur has this size.
    coarse: Size,
}

impl SmallBlur {
    fn new(full: Size, sigma: f64) -> Self {
        let side =
            |pixels: usize| (pixels as f64 / (sigma / MIN_SMALL_SIGMA).max(1.0)).ceil() as usize;
        let coarse = Size {
            width: side(full.width),
            height: side(full.height),
        };
        // Weights at a smaller size than the cells' would blur the person's outline.
        let small = if coarse.width <= CELLS.width && coarse.height <= CELLS.height {
            CELLS
        } else {
            coarse
        };
        Self {
            sigma,
            full,
            small,
            coarse,
        }
    }
}

impl Graph {
    /// The mean of what each result covers.
    pub fn shrink(&mut self, plane: NodeId, to: Size) -> NodeId {
        let from = self.size(plane);
        let passes = [
            (Axis::Y, from.height, to.height),
            (Axis::X, from.width, to.width),
        ];
        let pass = |(axis, from, to)| (from != to).then(|| (axis, Table::area(from, to)));
        self.resample(plane, passes.into_iter().filter_map(pass).collect())
    }

    /// The picture's Gaussian blur, made from the pixels of the room alone.
    pub fn blur_room(&mut self, picture: &Picture, opacity: NodeId, sigma: f64) -> Picture {
        let blur = SmallBlur::new(picture.layout.size, sigma);
        let share = self.shrink(opacity, blur.small);
        let weights = self.mix(&[(share, -PERSON_PARTS_LIMIT)], 255.0);
        picture.clone().map(|_, plane| {
            let mean = self.weighed_blur(plane, weights, blur);
            self.enlarge(mean, self.size(plane))
        })
    }

    /// The picture with the old room's colour taken out of the person's edge, and a little of `new_room` put in.
    ///
    /// Pixels at the edge hold some of the room, and so they take the colour of the person just inside them.
    pub fn clean_edge(
        &mut self,
        picture: Picture,
        opacity: NodeId,
        new_room: Option<&Picture>,
    ) -> Picture {
        let size = picture.layout.size;
        let sigma = ((size.pixels() as f64).sqrt() / SIDE_PER_EDGE_SIGMA).max(MIN_EDGE_SIGMA);
        let soft = self.gaussian(opacity, sigma, sigma);
        let slope = 255.0 / (EDGE_LEVELS[1] - EDGE_LEVELS[0]);
        let inside = self.mix(&[(soft, slope)], -slope * EDGE_LEVELS[0]);

        let blur = SmallBlur::new(size, EDGE_COLOUR_SIGMAS * sigma);
        let inside_share = self.shrink(inside, blur.small);
        let mostly_inside = self.mix(&[(inside_share, 2.0)], -255.0);
        let person_share = self.shrink(soft, blur.small);
        let weights = self.mix(
            &[(mostly_inside, 1.0), (person_share, THIN_PART_WEIGHT)],
            0.0,
        );

        let edge = picture.clone().map(|component, plane| {
            let mut colour = self.weighed_blur(plane, weights, blur);
            if let Some(room) = new_room {
                let light = self.shrink(room.components[component], blur.coarse);
                colour = self.mix(&[(colour, 1.0 - WRAP_SHARE), (light, WRAP_SHARE)], 0.0);
            }
            self.enlarge(colour, self.size(plane))
        });
        self.compose(picture, inside, &edge)
    }

    /// A blur in which each sample counts by its weight. `weights` has the small size, and the result the coarse.
    fn weighed_blur(&mut self, plane: NodeId, weights: NodeId, blur: SmallBlur) -> NodeId {
        let SmallBlur {
            sigma,
            full,
            small,
            coarse,
        } = blur;
        if let Some(value) = self.flat_value(plane) {
            return self.flat(value, coarse);
        }
        let shrunk = self.shrink(plane, small);
        let weighed = self.add_at(Depth::Wide, Op::Weigh, &[shrunk, weights], small);
        let [sum, total] = [weighed, weights].map(|plane| {
            let down = shrinking_blur(sigma, full.height, small.height, coarse.height);
            let across = shrinking_blur(sigma, full.width, small.width, coarse.width);
            self.resample_to(Depth::Wide, plane, vec![(Axis::Y, down), (Axis::X, across)])
        });
        self.add(Op::Normalise, &[sum, total], coarse)
    }

    fn enlarge(&mut self, plane: NodeId, to: Size) -> NodeId {
        let from = self.size(plane);
        let passes = vec![
            (Axis::X, Table::spline(from.width, to.width)),
            (Axis::Y, Table::spline(from.height, to.height)),
        ];
        self.resample(plane, passes)
    }

    /// The components of a frame that is the same every time.
    pub fn constant(&mut self, frame: &Arc<Frame>) -> Picture {
        self.picture_of(frame.layout(), |plane| {
            Op::Constant(Held(frame.clone()), plane)
        })
    }

    /// The components of a frame of `layout` that `supplier` gives anew for each frame.
    pub fn supplied(&mut self, supplier: Arc<dyn Supplier>, layout: Layout) -> Picture {
        self.picture_of(layout, |plane| Op::Supplied(Held(supplier.clone()), plane))
    }

    /// One plane in front of another. All three have the same size.
    pub fn blend(&mut self, front: NodeId, back: NodeId, opacity: NodeId) -> NodeId {
        self.add(
            Op::Blend { rows_apart: 1 },
            &[front, back, opacity],
            self.size(opacity),
        )
    }

    /// The person in front of `room`, which has the same components.
    pub fn compose(&mut self, picture: Picture, opacity: NodeId, room: &Picture) -> Picture {
        let format = picture.layout.format;
        let rows = picture.layout.size.height;
        picture.map_keeping_levels(|component, person| {
            if person == room.components[component] {
                return person;
            }
            let size = self.size(person);
            let (across, down) = format.subsampling(component);
            let opacity = match across {
                1 => opacity,
                step => self.add(
                    Op::Extract { step, offset: 0 },
                    &[opacity],
                    Size {
                        height: rows,
                        ..size
                    },
                ),
            };
            self.add(
                Op::Blend { rows_apart: down },
                &[person, room.components[component], opacity],
                size,
            )
        })
    }
}

/// One pass of the room's blur, from `from` samples to `to`. `sigma` is in pixels of a side that has `pixels`.
fn shrinking_blur(sigma: f64, pixels: usize, from: usize, to: usize) -> Table {
    /// In squared samples of the source.
    const MIN_VARIANCE: f64 = 0.1;

    let sigma_samples = sigma * from as f64 / pixels as f64;
    let step = from as f64 / to as f64;
    // Shrinking and enlarging add variance of their own.
    let variance = sigma_samples * sigma_samples - step * step / 3.0 - 1.0 / 12.0;
    Table::gaussian(from, to, variance.max(MIN_VARIANCE).sqrt())
}
