//! What is remembered of the room, and how that takes furniture out of the mask.
//!
//! A webcam stands still. So a cell that looks as it did when it was room is likely to be room still, and so is
//! one that has stayed as it is while the people moved. Neither counts against a person who sits still.

use super::cells::{CELL_COUNT, Cell, colour_distance};
use super::regions::{Region, Run};
use crate::plan::matte::CELLS;

/// A cell whose steadied probability is at most this is learnt as room.
const ROOM_PROBABILITY: u8 = 40;
/// The mark of a learnt colour, in its fourth byte.
const IS_KNOWN: Cell = 1 << 24;

/// The model's doubt, which is 255 less its probability, counts so many times more in a cell that looks as it did
/// when it was room.
const KNOWN_ROOM_DOUBT: u8 = 6;
/// A cell that has stayed while the people moved is furniture, once the model has put it below this probability.
const DOUBTFUL: u8 = 180;
/// But the outline of an arm that rests is doubtful too. It has a sure part within so many cells.
const OUTLINE_CELLS: usize = 2;
/// The people have moved once all their cells could have changed so many times.
const SURE_MOVEMENT: f32 = 1.0;
/// The cell must also have been still for so many seconds. A chair that rocks with its sitter then stays, and does
/// not come and go.
const LEAST_STILL_SECONDS: f32 = 0.75;
/// A cell that differs from its neighbour by this many times the noise has a pattern, which nobody who came in
/// front of it would have.
const PATTERN_PER_NOISE: i16 = 2;

pub struct Room {
    /// Each cell's colour when it was last seen as room, with `IS_KNOWN`.
    pub colours: Vec<Cell>,
    /// For each cell, how much the people have moved since it last changed.
    movements: Vec<f32>,
    /// For each cell, the seconds since then. Unlike `Motion`'s, they outlast a cut that leaves the room as it was.
    seconds: Vec<f32>,
    /// For each cell, whether it is hidden until it changes. Deciding anew on each frame would make it blink.
    is_furniture: Vec<bool>,
}

pub fn is_known(colour: Cell) -> bool {
    colour & IS_KNOWN != 0
}

/// Adds `amount` to the total of each cell that is still, up to `limit`. A cell that has just changed starts again.
#[inline(always)]
fn add_while_still(totals: &mut [f32], amount: f32, limit: f32, still_seconds: &[f32]) {
    for (total, &seconds) in totals.iter_mut().zip(still_seconds) {
        *total = if seconds == 0.0 {
            0.0
        } else {
            (*total + amount).min(limit)
        };
    }
}

impl Room {
    pub fn new() -> Self {
        Self {
            colours: vec![0; CELL_COUNT],
            movements: vec![0.0; CELL_COUNT],
            seconds: vec![0.0; CELL_COUNT],
            is_furniture: vec![false; CELL_COUNT],
        }
    }

    pub fn forget(&mut self) {
        self.colours.fill(0);
        self.movements.fill(0.0);
        self.seconds.fill(0.0);
        self.is_furniture.fill(false);
    }

    /// `movement` is the share of the people's cells that changed in this frame.
    #[inline(always)]
    pub fn note_movement(&mut self, movement: f32, elapsed_seconds: f32, still_seconds: &[f32]) {
        add_while_still(&mut self.movements, movement, SURE_MOVEMENT, still_seconds);
        add_while_still(
            &mut self.seconds,
            elapsed_seconds,
            LEAST_STILL_SECONDS,
            still_seconds,
        );
        for (is_furniture, &seconds) in self.is_furniture.iter_mut().zip(still_seconds) {
            *is_furniture &= seconds > 0.0;
        }
    }

    /// Learns the cells that the matte hides.
    #[inline(always)]
    pub fn learn(&mut self, cells: &[Cell], steadied: &[u8]) {
        for ((colour, &cell), &probability) in self.colours.iter_mut().zip(cells).zip(steadied) {
            *colour = if probability <= ROOM_PROBABILITY {
                cell | IS_KNOWN
            } else {
                *colour
            };
        }
    }

    /// Lowers the probabilities of a region's cells that are likely to be room. Colours within `noise` are the same.
    pub fn doubt(&mut self, region: &Region, cells: &[Cell], noise: i16, probabilities: &mut [u8]) {
        let indices = || region.runs.iter().flat_map(Run::cells);
        for index in indices() {
            if probabilities[index] < DOUBTFUL
                && self.has_stayed(index)
                && !self.is_by_sure_part(index, probabilities)
            {
                self.is_furniture[index] = true;
            }
        }
        for index in indices() {
            let cell = cells[index];
            if self.is_furniture[index] {
                probabilities[index] = 0;
            } else if self.matches(index, cell, noise) {
                let below = cells.get(index + CELLS.width).copied().unwrap_or(cell);
                let has_pattern = colour_distance(cell, below) > PATTERN_PER_NOISE * noise;
                let doubt = 255 - probabilities[index];
                let loss = if has_pattern && self.has_stayed(index) {
                    255
                } else {
                    doubt.saturating_mul(KNOWN_ROOM_DOUBT)
                };
                probabilities[index] = probabilities[index].saturating_sub(loss);
            }
        }
    }

    /// How many of a region's cells look as they did when they were room.
    pub fn count_matches(&self, region: &Region, cells: &[Cell], noise: i16) -> usize {
        let indices = region.runs.iter().flat_map(Run::cells);
        indices
            .filter(|&index| self.matches(index, cells[index], noise))
            .count()
    }

    #[inline(always)]
    fn matches(&self, index: usize, cell: Cell, noise: i16) -> bool {
        let colour = self.colours[index];
        is_known(colour) && colour_distance(cell, colour) <= noise
    }

    fn has_stayed(&self, index: usize) -> bool {
        self.movements[index] >= SURE_MOVEMENT && self.seconds[index] >= LEAST_STILL_SECONDS
    }

    fn is_by_sure_part(&self, index: usize, probabilities: &[u8]) -> bool {
        let is_sure = |index: usize| {
            let is_likely = probabilities
                .get(index)
                .is_some_and(|&probability| probability >= DOUBTFUL);
            is_likely && !self.is_furniture[index]
        };
        let steps = [OUTLINE_CELLS, OUTLINE_CELLS * CELLS.width];
        steps
            .into_iter()
            .any(|step| is_sure(index + step) || index.checked_sub(step).is_some_and(is_sure))
    }
}
