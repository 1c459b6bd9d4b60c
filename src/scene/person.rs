//! Asks the model where the person is in one frame.

use std::time::Instant;

use fearless_simd::{Level, dispatch};

use super::byte_of;
use crate::model::{Network, Store, Workspace};
use crate::plan::Affine;
use crate::plan::matte::CELLS;

/// Adding this to a small float leaves its nearest whole number in the lowest bits. A cast would saturate, which
/// does not vectorise.
const ROUNDING_OFFSET: f32 = (1 << 23) as f32;

pub struct PersonFinder {
    model: Store,
    /// It is made when the model has arrived.
    workspace: Option<Workspace>,
}

impl PersonFinder {
    pub fn new(model: Store) -> Self {
        Self {
            model,
            workspace: None,
        }
    }

    /// Writes each cell's probability, from 0 to 255. False while there is no model.
    pub fn find(
        &mut self,
        level: Level,
        sight: &[u32],
        to_rgb: &Affine,
        probabilities: &mut [i16],
    ) -> bool {
        let Some(network) = self.model.network() else {
            return false;
        };
        let started_at = Instant::now();
        let workspace = self
            .workspace
            .get_or_insert_with(|| Workspace::new(network));
        dispatch!(level, _ => {
            write_picture(sight, to_rgb, workspace);
            run(level, network, workspace, probabilities);
        });
        *self.model.latest_run.lock() = Some(started_at.elapsed());
        true
    }
}

/// The model takes red, green and blue from 0 to 1.
#[inline(always)]
fn write_picture(sight: &[u32], to_rgb: &Affine, workspace: &mut Workspace) {
    let to_rgb = to_rgb.map(|row| row.map(|weight| weight as f32 / 255.0));
    for (y, cells) in sight.chunks_exact(CELLS.width).enumerate() {
        let pixels = workspace.picture_row(y).as_chunks_mut::<3>().0;
        for (pixel, &cell) in pixels.iter_mut().zip(cells) {
            let [a, b, c] = [0, 1, 2].map(|index| f32::from(byte_of(cell, index)));
            for (value, weights) in pixel.iter_mut().zip(to_rgb) {
                *value =
                    (weights[0] * a + weights[1] * b + weights[2] * c + weights[3]).clamp(0.0, 1.0);
            }
        }
    }
}

#[inline(always)]
fn run(level: Level, network: &Network, workspace: &mut Workspace, probabilities: &mut [i16]) {
    for (row, found) in probabilities
        .chunks_exact_mut(CELLS.width)
        .zip(network.run(level, workspace))
    {
        for (probability, share) in row.iter_mut().zip(found) {
            *probability = byte_of((255.0 * share + ROUNDING_OFFSET).to_bits(), 0);
        }
    }
}
