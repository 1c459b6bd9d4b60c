//! Shows the models a part of a frame, and reads their answers.

use std::time::{Duration, Instant};

use fearless_simd::{Level, dispatch};

use super::cells::{Area, Cell, byte_of};
use super::finder::{Face, Finder, Side};
use super::shrink::{Placer, Shrinker};
use crate::error::Result;
use crate::frame::{Frame, Layout};
use crate::model::{Network, Workspace};
use crate::plan::matte::CELLS;
use crate::plan::{Affine, Sight, to_rgb};

/// Adding this to a small float leaves its nearest whole number in the lowest bits. A cast would saturate, which
/// does not vectorise.
const ROUNDING_OFFSET: f32 = (1 << 23) as f32;

/// The face model guesses at the middle of each square of two grids: so many squares a side, and so many guesses.
const FACE_GRIDS: [(usize, usize); 2] = [(16, 2), (8, 6)];
const BOXES_OUTPUT: usize = 0;
const SCORES_OUTPUT: usize = 1;
/// A guess has its offset from that middle and its size, in pixels, and then six landmarks.
const VALUES_PER_BOX: usize = 16;

/// What one model works in.
struct Runner {
    workspace: Workspace,
    shrinker: Shrinker,
    /// The model takes black as this, and white as 1.
    black: f32,
    output: Vec<f32>,
}

impl Runner {
    fn new(network: &Network, black: f32) -> Self {
        Self {
            workspace: Workspace::new(network),
            shrinker: Shrinker::new(network.picture_size()),
            black,
            output: Vec::new(),
        }
    }

    /// Returns the time that the model itself took.
    fn run(
        &mut self,
        network: &Network,
        picture: Picture,
        area: Area,
        side: Side,
    ) -> Result<Duration> {
        let pixels = if area == Area::WHOLE && network.picture_size() == CELLS {
            picture.cells
        } else {
            self.shrinker.run(picture.sight, area)?
        };
        let started_at = Instant::now();
        let level = Level::new();
        let to_input = input_weights(to_rgb(picture.sight.layout), picture.gain, self.black);
        for (y, pixels) in pixels
            .chunks_exact(network.picture_size().width)
            .enumerate()
        {
            let (row, _) = network
                .picture_row(&mut self.workspace, y)
                .as_chunks_mut::<3>();
            dispatch!(level, _ => write_row(pixels, &to_input, self.black, row));
            if side == Side::Mirrored {
                row.reverse();
            }
        }
        network.run(level, &mut self.workspace);
        Ok(started_at.elapsed())
    }
}

/// From a cell's components to a model's red, green and blue.
fn input_weights(to_rgb: Affine, gain: f32, black: f32) -> [[f32; 4]; 3] {
    to_rgb.map(|row| {
        let mut weights = row.map(|weight| weight as f32 * gain * (1.0 - black) / 255.0);
        weights[3] += black;
        weights
    })
}

#[inline(always)]
fn write_row(cells: &[Cell], to_input: &[[f32; 4]; 3], black: f32, row: &mut [[f32; 3]]) {
    for (pixel, &cell) in row.iter_mut().zip(cells) {
        let [a, b, c] = [0, 1, 2].map(|index| f32::from(byte_of(cell, index)));
        for (value, weights) in pixel.iter_mut().zip(to_input) {
            let sum = weights[0] * a + weights[1] * b + weights[2] * c + weights[3];
            *value = sum.clamp(black, 1.0);
        }
    }
}

/// The memory of both models, which lasts from frame to frame.
pub struct Models {
    person: Runner,
    /// It is made when it is first needed.
    face: Option<Runner>,
    /// The person model's answer, as a plane of its own size.
    found: Frame,
    placer: Placer,
}

impl Models {
    pub fn new(person_network: &Network) -> Self {
        Self {
            person: Runner::new(person_network, 0.0),
            face: None,
            found: Frame::new(Layout::plane(person_network.picture_size())),
            placer: Placer::default(),
        }
    }
}

/// A frame as the models get it.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    pub sight: Sight<'a>,
    /// The whole of it, already shrunk to the cells.
    pub cells: &'a [Cell],
    /// Its levels are multiplied by this, because the models do badly in the dark.
    pub gain: f32,
}

/// The models, with one frame before them.
pub struct ModelFinder<'a> {
    pub models: &'a mut Models,
    pub person_network: &'a Network,
    pub face_network: Option<&'a Network>,
    pub picture: Picture<'a>,
    /// What the models have taken so far.
    pub time: Duration,
}

impl Finder for ModelFinder<'_> {
    fn find_person(&mut self, area: Area, side: Side, probabilities: &mut [u8]) -> Result<()> {
        let Models {
            person,
            found,
            placer,
            ..
        } = &mut *self.models;
        let network = self.person_network;
        self.time += person.run(network, self.picture, area, side)?;
        network.read_output(&person.workspace, 0, &mut person.output);

        let (shape, bytes) = found.planes_mut().next().expect("it is one plane");
        for (row, shares) in bytes
            .chunks_mut(shape.stride_bytes)
            .zip(person.output.chunks_exact(shape.row_bytes))
        {
            for (probability, share) in row.iter_mut().zip(shares) {
                *probability = (255.0 * share + ROUNDING_OFFSET).to_bits() as u8;
            }
            if side == Side::Mirrored {
                row[..shape.row_bytes].reverse();
            }
        }

        let (shape, placed) = placer.run(found, area)?.plane(0);
        probabilities.fill(0);
        let rows = probabilities
            .chunks_exact_mut(CELLS.width)
            .skip(area.top as usize);
        for (row, placed) in rows.zip(placed.chunks(shape.stride_bytes)).take(shape.rows) {
            row[area.left as usize..][..shape.row_bytes]
                .copy_from_slice(&placed[..shape.row_bytes]);
        }
        Ok(())
    }

    fn knows_faces(&self) -> bool {
        self.face_network.is_some()
    }

    fn find_faces(&mut self, area: Area, side: Side) -> Result<Vec<Face>> {
        let Some(network) = self.face_network else {
            return Ok(Vec::new());
        };
        let runner = self
            .models
            .face
            .get_or_insert_with(|| Runner::new(network, -1.0));
        self.time += runner.run(network, self.picture, area, side)?;
        let mut scores = Vec::new();
        network.read_output(&runner.workspace, SCORES_OUTPUT, &mut scores);
        network.read_output(&runner.workspace, BOXES_OUTPUT, &mut runner.output);

        let pixels = network.picture_size().width as f32;
        let mut guesses = Vec::new();
        let boxes = runner.output.chunks_exact(VALUES_PER_BOX);
        for (((grid_x, grid_y), values), score) in grid_points().zip(boxes).zip(scores) {
            if score <= 0.0 {
                continue;
            }
            let mut x = grid_x + values[0] / pixels;
            if side == Side::Mirrored {
                x = 1.0 - x;
            }
            let y = grid_y + values[1] / pixels;
            let middle = (area.left + x * area.width(), area.top + y * area.height());
            let size = values[2] / pixels;
            guesses.push(Face {
                area: Area::around(middle, size * area.width(), size * area.height()),
                score,
            });
        }
        Ok(super::faces::best_of_each(guesses))
    }
}

/// Where each of the face model's guesses is made, as shares of its picture.
fn grid_points() -> impl Iterator<Item = (f32, f32)> {
    FACE_GRIDS.into_iter().flat_map(|(squares, guesses)| {
        let middle = move |index: usize| (index as f32 + 0.5) / squares as f32;
        (0..squares * squares * guesses).map(move |guess| {
            let square = guess / guesses;
            (middle(square % squares), middle(square / squares))
        })
    })
}
