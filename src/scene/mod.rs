//! What is known of the picture: today, where the person is.
//!
//! The engine owns one scene, and has it look at a frame only if the plan asks. `person` runs the model, and
//! `steady` holds the rules, which work on plain small planes and need no model.

mod person;
mod steady;

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use crate::frame::Frame;
use crate::model::Store;
use crate::plan::Affine;
use crate::plan::matte::{CELLS, NewObserver, Observer};
use person::PersonFinder;
use steady::Steadier;

const CELL_COUNT: usize = CELLS.width * CELLS.height;

/// One of the four bytes of a cell: three components, and then the person's probability.
#[inline(always)]
fn byte_of(cell: u32, index: usize) -> i16 {
    (cell >> (8 * index) & 255) as i16
}

struct Scene {
    finder: PersonFinder,
    /// For each cell, from 0 to 255, how sure the model is of a person in this frame.
    probabilities: Vec<i16>,
    steadier: Steadier,
}

/// What a plan needs in order to ask for the scene.
pub fn source(model: Store) -> Arc<NewObserver> {
    Arc::new(move || {
        let finder = PersonFinder::new(model.clone());
        Box::new(Scene {
            finder,
            probabilities: vec![0; CELL_COUNT],
            steadier: Steadier::new(),
        })
    })
}

impl Observer for Scene {
    fn observe(&mut self, sight: &Frame, to_rgb: &Affine, cells: &mut Frame) {
        let sight = bytemuck::cast_slice(&sight.plane_ref(0).bytes[..4 * CELL_COUNT]);
        let plane = cells.plane_muts().next().expect("the cells are one plane");
        let cells: &mut [u32] = bytemuck::cast_slice_mut(&mut plane.bytes[..4 * CELL_COUNT]);
        let level = Level::new();
        if self
            .finder
            .find(level, sight, to_rgb, &mut self.probabilities)
        {
            dispatch!(level, _ => self.steadier.update(sight, &mut self.probabilities, cells));
        } else {
            // With no model there is no person, so the whole frame is covered.
            cells.fill(0);
        }
    }
}
