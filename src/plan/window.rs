//! A view on part of one axis of a plane, which is enlarged with the same bicubic curve as `scale` uses.

use std::sync::LazyLock;

use super::grid::grid;
use super::{Axis, Table};
use crate::frame::Layout;

/// Result `i` lies at the source position `start + i * step`. Both have `FRACTION_BITS` fractional bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: i32,
    pub step: i32,
}

/// The taps for each of the positions between two samples that are told apart.
static PHASES: LazyLock<Table> = LazyLock::new(|| {
    let count = 1 << Window::PHASE_BITS;
    Table::cubic(count, 0.0, 1.0 / count as f64)
});

impl Window {
    pub const FRACTION_BITS: u32 = 16;
    pub const PHASE_BITS: u32 = 8;
    /// Each result is made of so many samples.
    pub const TAPS: usize = 4;

    /// For one component of a picture. The view starts at the share `from` of the picture's extent, and
    /// `magnification` is at least 1.
    pub fn new(
        layout: Layout,
        component: usize,
        axis: Axis,
        from: f64,
        magnification: f64,
    ) -> Self {
        let grid = grid(layout, component, axis);
        let start = (from + grid.first / magnification - grid.first) / grid.spacing;
        let fixed = |samples: f64| (samples * f64::from(1 << Self::FRACTION_BITS)).round() as i32;
        // Half a phase is added, so that cutting a position down to its phase rounds it.
        let half_phase = 1 << (Self::FRACTION_BITS - Self::PHASE_BITS - 1);
        Self {
            start: fixed(start) + half_phase,
            step: fixed(1.0 / magnification),
        }
    }

    /// A row of taps for each phase.
    pub fn phases() -> &'static Table {
        &PHASES
    }

    /// The source position of the first tap of `result`, and the row of `phases` that has its taps.
    #[inline(always)]
    pub fn place(self, result: usize) -> (i32, usize) {
        let position = self.start + result as i32 * self.step;
        let phase =
            (position >> (Self::FRACTION_BITS - Self::PHASE_BITS)) & ((1 << Self::PHASE_BITS) - 1);
        ((position >> Self::FRACTION_BITS) - 1, phase as usize)
    }

    /// A table of `results` rows for `fill`. Along a row it has room to make every first position even.
    pub fn blank_table(axis: Axis, results: usize) -> Table {
        let count = match axis {
            Axis::X => Self::TAPS + 2,
            Axis::Y => Self::TAPS,
        };
        PHASES.blank_like(results, count)
    }

    /// Writes this window into a table from `blank_table`.
    pub fn fill(self, table: &mut Table) {
        if table.count == Self::TAPS {
            self.fill_rows::<{ Self::TAPS }>(table);
        } else {
            self.fill_rows::<{ Self::TAPS + 2 }>(table);
        }
    }

    /// This runs for every frame of a moving view, so the rows' length is a constant.
    fn fill_rows<const COUNT: usize>(self, table: &mut Table) {
        let (phases, _) = PHASES.taps.as_chunks::<{ Self::TAPS }>();
        let (rows, _) = table.taps.as_chunks_mut::<COUNT>();
        for (result, (first, row)) in table.first.iter_mut().zip(rows).enumerate() {
            let (position, phase) = self.place(result);
            let lead = if COUNT > Self::TAPS { position & 1 } else { 0 };
            *first = position - lead;
            *row = [0; COUNT];
            row[lead as usize..][..Self::TAPS].copy_from_slice(&phases[phase]);
        }
    }
}
