//! The ops that keep the person and replace the room.

use std::sync::Arc;

use super::affine::to_rgb;
use super::graph::Look;
use super::matte::{CELL_BYTES, CELLS, Held, NewObserver, Refine};
use super::{Axis, Depth, Graph, NodeId, Op, Picture, Product, Table, Taps};
use crate::frame::{Frame, Model, Size};

/// The room is blurred at a size where its sigma is this many pixels.
const MIN_SMALL_SIGMA: f64 = 2.0;
/// A pixel that is one part person in this many does not count as room. A mix allows no larger weight.
const PERSON_PARTS_LIMIT: f64 = 8.0;

/// Smooths what the mask is refined along, or the sensor's noise would make the edge shimmer.
const DENOISE: [f64; 3] = [0.3, 0.23, 0.12];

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

    /// A plane of the picture's size that is 255 on the person and 0 on the room.
    ///
    /// The first filter that asks has the scene look at its picture. The matte then travels with the picture, so
    /// later filters share it.
    pub fn matte(&mut self, picture: &mut Picture, new_observer: &Arc<NewObserver>) -> NodeId {
        // A filter is lowered twice when the window's chain has another blur, which leaves the person in place.
        let lowered_before = self
            .looks
            .iter()
            .find(|look| look.filter == self.filter)
            .map(|look| look.matte);
        let matte = match picture.matte.or(lowered_before) {
            Some(matte) => matte,
            None => {
                let matte = self.look_at(picture);
                self.looks.push(Look {
                    filter: self.filter,
                    matte,
                    new_observer: new_observer.clone(),
                });
                matte
            }
        };
        picture.matte = Some(matte);
        matte
    }

    /// Shrinks the picture for the scene, and refines the scene's answer into a matte.
    fn look_at(&mut self, picture: &Picture) -> NodeId {
        let layout = picture.layout;
        let components = [0, 1, 2].map(|i| {
            picture
                .components
                .get(i)
                .copied()
                .unwrap_or_else(|| self.flat(128, layout.size))
        });
        let [a, b, c] = components.map(|plane| self.shrink(plane, CELLS));
        let size = Size {
            width: CELL_BYTES * CELLS.width,
            ..CELLS
        };
        let unused = self.flat(0, CELLS);
        let sight = self.add(Op::Interleave, &[a, b, c, unused], size);
        let cells = self.add(
            Op::Scene {
                look: self.looks.len(),
                to_rgb: to_rgb(layout),
            },
            &[sight],
            size,
        );

        let (across, down) = layout.format.subsampling(1);
        let difference_shift = (layout.format.model() == Model::Rgb).into();
        let refine = Refine {
            subsampling: (across.ilog2(), down.ilog2()),
            difference_shift,
        };

        // With the cells as the first input, a GPU does the denoising while the host has the model.
        let [a, b, c] = components.map(|plane| self.convolve(plane, Taps::new(&DENOISE, &DENOISE)));
        self.add(Op::Refine(refine), &[cells, a, b, c], layout.size)
    }

    /// The picture's Gaussian blur, made from the pixels of the room alone.
    pub fn blur_room(&mut self, picture: &Picture, opacity: NodeId, sigma: f64) -> Picture {
        let size = picture.layout.size;
        let side =
            |pixels: usize| (pixels as f64 / (sigma / MIN_SMALL_SIGMA).max(1.0)).ceil() as usize;
        let coarse = Size {
            width: side(size.width),
            height: side(size.height),
        };
        // A wide blur starts from the planes that were made for the model.
        let small = if coarse.width <= CELLS.width && coarse.height <= CELLS.height {
            CELLS
        } else {
            coarse
        };
        let share = self.shrink(opacity, small);
        let weights = self.mix(&[(share, -PERSON_PARTS_LIMIT)], 255.0);

        let blur = |graph: &mut Self, plane| {
            let down = shrinking_blur(sigma, size.height, small.height, coarse.height);
            let across = shrinking_blur(sigma, size.width, small.width, coarse.width);
            graph.resample_to(Depth::Wide, plane, vec![(Axis::Y, down), (Axis::X, across)])
        };
        let total = blur(self, weights);
        picture.clone().map(|_, plane| {
            if self.flat_value(plane).is_some() {
                return plane;
            }
            let full = self.size(plane);
            let shrunk = self.shrink(plane, small);
            let weighed = self.add_wide(Op::Weigh, &[shrunk, weights], small);
            let sum = blur(self, weighed);
            let mean = self.add(Op::Normalise, &[sum, total], coarse);
            let passes = vec![
                (Axis::X, Table::spline(coarse.width, full.width)),
                (Axis::Y, Table::spline(coarse.height, full.height)),
            ];
            self.resample(mean, passes)
        })
    }

    /// The components of a frame that is the same every time.
    pub fn constant(&mut self, frame: &Arc<Frame>) -> Picture {
        let layout = frame.layout();
        let plane = |(i, shape)| {
            self.add(
                Op::Constant(Held(frame.clone()), i),
                &[],
                super::picture::in_bytes(shape),
            )
        };
        let planes = layout.planes().enumerate().map(plane).collect();
        self.unpack(&Product { layout, planes })
    }

    /// The person in front of `room`, which has the same components.
    pub fn compose(&mut self, picture: Picture, opacity: NodeId, room: &Picture) -> Picture {
        let format = picture.layout.format;
        let rows = picture.layout.size.height;
        picture.map(|component, person| {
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
