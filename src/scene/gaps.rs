//! Opens the narrow gaps that the model closes, such as the one between an arm and the body.
//!
//! A gap has the room's colour, between two parts of the person that have quite another. So have a white tie and
//! the white of an eye. A gap must therefore also lead up from the room, or be a place where the model wavers.

use super::cells::{CELL_COUNT, Cell, colour_distance};
use super::regions::Region;
use super::room::is_known;
use crate::plan::matte::{CELLS, Refine};

/// The person lies so many cells to each side of a gap.
const SIDE_CELLS: usize = 3;
/// In a well-lit picture, both sides differ from the room by at least this.
const LEAST_CONTRAST: f32 = 50.0;
/// A gap differs from the room by at most this many hundredths of that, since its cell holds some of the person.
const MAX_DIFFERENCE_PERCENT: i32 = 45;
/// The room's colour is taken from at most this far along the row.
const MAX_ROOM_DISTANCE: usize = 24;
/// Below this probability the model wavers.
const WAVERING: u8 = 235;
/// A gap runs for at most so many rows from where it was found.
const MAX_ROWS: u8 = 24;
/// It is opened only if it has so many.
const LEAST_ROWS: usize = 4;

pub struct Gaps {
    /// The cells that look like a gap, from top to bottom.
    candidates: Vec<usize>,
    /// For each cell, how many more rows a gap may run from it.
    rows_left: Vec<u8>,
}

impl Gaps {
    pub fn new() -> Self {
        Self {
            candidates: Vec::new(),
            rows_left: vec![0; CELL_COUNT],
        }
    }

    /// `room` has the colours that are remembered. `gain` would make the picture well lit.
    ///
    /// A mean of several looks wavers wherever they disagree, as in hair, so there `trusts_wavering` is false.
    pub fn open(
        &mut self,
        person: &Region,
        cells: &[Cell],
        room: &[Cell],
        gain: f32,
        trusts_wavering: bool,
        probabilities: &mut [u8],
    ) {
        self.find_candidates(person, cells, room, (LEAST_CONTRAST / gain) as i16);

        for &index in self.candidates.iter().rev() {
            let below = index + CELLS.width;
            let leads_from_room = probabilities
                .get(below)
                .is_some_and(|&below| below <= Refine::ROOM);
            let wavers = trusts_wavering && probabilities[index] < WAVERING;
            self.rows_left[index] = if leads_from_room || wavers {
                MAX_ROWS
            } else {
                self.rows_left_beyond(below)
            };
        }
        for &index in &self.candidates {
            let from_above = index
                .checked_sub(CELLS.width)
                .map_or(0, |above| self.rows_left_beyond(above));
            self.rows_left[index] = self.rows_left[index].max(from_above);
        }
        self.open_long_ones(probabilities);
    }

    /// A speck that looks like a gap is more likely part of a pattern, or light in the hair.
    fn open_long_ones(&mut self, probabilities: &mut [u8]) {
        for &index in &self.candidates {
            let goes_on = |index: usize| self.rows_left_beyond(index) > 0;
            let below = (1..LEAST_ROWS)
                .take_while(|rows| goes_on(index + rows * CELLS.width))
                .count();
            let above = (1..LEAST_ROWS)
                .take_while(|rows| index.checked_sub(rows * CELLS.width).is_some_and(goes_on))
                .count();
            if self.rows_left[index] > 0 && above + 1 + below >= LEAST_ROWS {
                probabilities[index] = 0;
            }
        }
        for &index in &self.candidates {
            self.rows_left[index] = 0;
        }
    }

    /// What a gap has left, if it goes on from that cell or one beside it.
    fn rows_left_beyond(&self, index: usize) -> u8 {
        let neighbours = self
            .rows_left
            .get(index - 1..=index + 1)
            .unwrap_or_default();
        neighbours
            .iter()
            .max()
            .map_or(0, |rows| rows.saturating_sub(1))
    }

    fn find_candidates(
        &mut self,
        person: &Region,
        cells: &[Cell],
        room: &[Cell],
        least_contrast: i16,
    ) {
        self.candidates.clear();
        for run in &person.runs {
            let row = run.row * CELLS.width;
            // The cells right beside the person hold some of the person.
            let left = run.columns.start.checked_sub(2);
            let right = Some(run.columns.end + 1).filter(|&column| column < CELLS.width);
            for column in run.columns.start + SIDE_CELLS..run.columns.end.saturating_sub(SIDE_CELLS)
            {
                let index = row + column;
                let beside = [left, right]
                    .into_iter()
                    .flatten()
                    .min_by_key(|beside| beside.abs_diff(column));
                let room_colour = match beside {
                    _ if is_known(room[index]) => room[index],
                    Some(beside) if beside.abs_diff(column) <= MAX_ROOM_DISTANCE => {
                        cells[row + beside]
                    }
                    _ => continue,
                };
                let from_room = |index: usize| colour_distance(cells[index], room_colour);
                let contrast = from_room(index - SIDE_CELLS).min(from_room(index + SIDE_CELLS));
                let is_like_room = 100 * i32::from(from_room(index))
                    < MAX_DIFFERENCE_PERCENT * i32::from(contrast);
                if contrast >= least_contrast && is_like_room {
                    self.candidates.push(index);
                }
            }
        }
    }
}
