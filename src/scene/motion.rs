//! When each cell last changed.

use super::cells::CELL_COUNT;
use super::regions::Region;

/// A region moves if this share of its cells does, and at least so many.
const MOVING_SHARE: f32 = 0.02;
const LEAST_MOVING_CELLS: usize = 6;
/// Longer times are not told apart. A float that grew for days could not take a frame's time.
const MAX_SECONDS: f32 = 600.0;

pub struct Motion {
    /// For each cell, the seconds since it last changed. It is 0 if it changed in this frame.
    pub still_seconds: Vec<f32>,
}

impl Motion {
    /// The shortest time that is not "in this frame".
    pub const INSTANT: f32 = f32::MIN_POSITIVE;

    pub fn new() -> Self {
        Self {
            still_seconds: vec![0.0; CELL_COUNT],
        }
    }

    /// Every cell has been still for just an instant.
    pub fn restart(&mut self) {
        self.still_seconds.fill(Self::INSTANT);
    }

    #[inline(always)]
    pub fn update(&mut self, has_moved: impl Iterator<Item = bool>, elapsed_seconds: f32) {
        // A frame that is filtered again has the time of the one before.
        let elapsed_seconds = elapsed_seconds.max(Self::INSTANT);
        for (seconds, has_moved) in self.still_seconds.iter_mut().zip(has_moved) {
            *seconds = if has_moved {
                0.0
            } else {
                (*seconds + elapsed_seconds).min(MAX_SECONDS)
            };
        }
    }

    /// How many of the region's cells have changed in the last so many seconds.
    pub fn moved_cells(&self, region: &Region, within_seconds: f32) -> usize {
        region.count(&self.still_seconds, |seconds| seconds <= within_seconds)
    }

    pub fn has_moved(&self, region: &Region, within_seconds: f32) -> bool {
        let needed = (MOVING_SHARE * region.cell_count as f32) as usize;
        self.moved_cells(region, within_seconds) >= needed.max(LEAST_MOVING_CELLS)
    }
}
