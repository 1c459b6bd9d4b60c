//! The gap between an arm and the body.

use super::stage::{area, cells_in, gray};
use crate::scene::cells::{Area, CELL_COUNT, Cell};
use crate::scene::gaps::Gaps;
use crate::scene::regions;

const WALL: u8 = 200;
const COAT: u8 = 40;

/// A dark figure before a pale wall. The model takes a pale stripe on it for the person too.
struct Figure {
    cells: Vec<Cell>,
    probabilities: Vec<u8>,
    gain: f32,
    trusts_wavering: bool,
}

impl Figure {
    fn new(body: Area, stripe: Area, stripe_probability: u8) -> Self {
        let mut figure = Self {
            cells: vec![gray(WALL); CELL_COUNT],
            probabilities: vec![0; CELL_COUNT],
            gain: 1.0,
            trusts_wavering: true,
        };
        for (part, level, probability) in [(body, COAT, 255), (stripe, WALL, stripe_probability)] {
            for index in cells_in(part) {
                figure.cells[index] = gray(level);
                figure.probabilities[index] = probability;
            }
        }
        figure
    }

    fn with_stripe(stripe: Area, stripe_probability: u8) -> Self {
        Self::new(area(100..150, 30..120), stripe, stripe_probability)
    }

    fn opened_cells(&self) -> Vec<usize> {
        let mut after = self.probabilities.clone();
        Gaps::new().open(
            &regions::find(&self.probabilities)[0],
            &self.cells,
            &vec![0; CELL_COUNT],
            self.gain,
            self.trusts_wavering,
            &mut after,
        );
        let is_opened = |&index: &usize| after[index] != self.probabilities[index];
        (0..CELL_COUNT).filter(is_opened).collect()
    }
}

fn all_of(stripe: Area) -> Vec<usize> {
    cells_in(stripe).collect()
}

#[test]
fn a_gap_that_leads_up_from_the_room_is_opened() {
    let gap = area(108..110, 100..120);
    assert_eq!(Figure::with_stripe(gap, 255).opened_cells(), all_of(gap));
}

#[test]
fn a_white_tie_stays() {
    let tie = area(120..122, 60..90);
    assert!(Figure::with_stripe(tie, 255).opened_cells().is_empty());
}

#[test]
fn a_closed_gap_is_opened_where_a_single_look_wavers() {
    let gap = area(108..110, 60..90);
    let mut figure = Figure::with_stripe(gap, 200);
    assert_eq!(figure.opened_cells(), all_of(gap));
    figure.trusts_wavering = false;
    assert!(figure.opened_cells().is_empty());
}

#[test]
fn a_speck_stays() {
    let speck = area(108..110, 60..62);
    assert!(Figure::with_stripe(speck, 200).opened_cells().is_empty());
}

#[test]
fn a_dark_picture_needs_less_contrast() {
    let gap = area(108..110, 100..120);
    let mut figure = Figure::with_stripe(gap, 255);
    for cell in &mut figure.cells {
        *cell = gray(cell.to_le_bytes()[0] / 4);
    }
    assert!(figure.opened_cells().is_empty());
    figure.gain = 4.0;
    assert_eq!(figure.opened_cells(), all_of(gap));
}

#[test]
fn a_gap_may_touch_the_top_and_the_bottom_of_the_picture() {
    for (body, gap) in [(0..20, 3..4), (236..256, 252..253)] {
        let gap = area(gap, 0..144);
        let figure = Figure::new(area(body, 0..144), gap, 200);
        assert_eq!(figure.opened_cells(), all_of(gap));
    }
}
