//! The blur of `plan::fine`, one row at a time. The loops are plain, and the compiler makes vectors of them.

use fearless_simd::{Level, dispatch};

use super::simd::MAX_LANES;
use super::view::{Band, View};
use super::workspace::with_workspace;
use crate::plan::Depth;
use crate::plan::fine::{self, MAX_SPACING};

/// Samples before and after the line, for the clamped edges. It keeps the line aligned for any vector.
const MARGIN: usize = MAX_LANES;
const _: () = assert!(MAX_SPACING <= MARGIN);

/// One row of a blur, between its two passes.
pub struct Line<'a> {
    samples: &'a mut [i16],
    /// The result, where several rows use it.
    kept: &'a mut [i16],
    width: usize,
    spacing: usize,
}

/// Lends a line for rows of `width` samples.
pub fn with_line(width: usize, spacing: usize, work: impl FnOnce(Line)) {
    let padded_width = width.next_multiple_of(MAX_LANES);
    with_workspace(2 * (padded_width + MARGIN) * size_of::<i16>(), |bytes| {
        let (kept, samples) = bytemuck::cast_slice_mut(bytes).split_at_mut(padded_width);
        work(Line {
            samples,
            kept: &mut kept[..width],
            width,
            spacing,
        });
    });
}

/// The row above, the row itself and the row below, when they lie so far apart. A view clamps the last.
#[inline(always)]
pub fn rows_around(y: usize, apart: usize) -> [usize; 3] {
    [y.saturating_sub(apart), y, y + apart]
}

/// Blurs a line along the row, and gives the result for every sample.
#[inline(always)]
fn blur_across(samples: &[i16], width: usize, spacing: usize) -> impl Iterator<Item = i16> {
    let left = &samples[MARGIN - spacing..][..width];
    let middle = &samples[MARGIN..][..width];
    let right = &samples[MARGIN + spacing..][..width];
    let taps = left.iter().zip(middle).zip(right);
    taps.map(|((&left, &middle), &right)| fine::blur_across(left, middle, right))
}

impl Line<'_> {
    /// Blurs down the columns. Each of the three rows gives a level for every sample.
    #[inline(always)]
    pub fn fill<Levels: Iterator<Item = i16>>(
        &mut self,
        above: Levels,
        middle: Levels,
        below: Levels,
    ) {
        let inside = &mut self.samples[MARGIN..][..self.width];
        for (((column, above), middle), below) in
            inside.iter_mut().zip(above).zip(middle).zip(below)
        {
            *column = fine::blur_down(above, middle, below);
        }
        let first = inside[0];
        let last = inside[self.width - 1];
        self.samples[..MARGIN].fill(first);
        self.samples[MARGIN + self.width..][..MARGIN].fill(last);
    }

    /// Finishes the blur, and gives the result for every sample.
    #[inline(always)]
    pub fn blurred(&self) -> impl Iterator<Item = i16> {
        blur_across(self.samples, self.width, self.spacing)
    }

    /// Finishes the blur, and keeps the result for `kept`.
    #[inline(always)]
    pub fn keep(&mut self) {
        for (kept, blur) in
            self.kept
                .iter_mut()
                .zip(blur_across(self.samples, self.width, self.spacing))
        {
            *kept = blur;
        }
    }

    #[inline(always)]
    pub fn kept(&self) -> &[i16] {
        self.kept
    }
}

/// The fine levels of one row of fine samples.
#[inline(always)]
pub fn levels(view: View<'_>, y: usize) -> impl Iterator<Item = i16> {
    view.samples(y).iter().map(|&sample| fine::level(sample))
}

/// The fine levels of one row of bytes.
#[inline(always)]
pub fn levels_of_bytes(view: View<'_>, y: usize) -> impl Iterator<Item = i16> {
    view.samples(y).iter().map(|&byte| fine::from_byte(byte))
}

pub fn smooth(level: Level, spacing: usize, source: View, mut band: Band) {
    with_line(band.width, spacing, |mut line| {
        dispatch!(level, _ => smooth_rows(&mut line, source, &mut band));
    });
}

#[inline(always)]
fn smooth_rows(line: &mut Line, source: View, band: &mut Band) {
    for y in band.range() {
        let [above, _, below] = rows_around(y, line.spacing);
        if source.depth == Depth::Byte {
            line.fill(
                levels_of_bytes(source, above),
                levels_of_bytes(source, y),
                levels_of_bytes(source, below),
            );
        } else {
            line.fill(
                levels(source, above),
                levels(source, y),
                levels(source, below),
            );
        }
        for (out, blur) in band.samples(y).iter_mut().zip(line.blurred()) {
            *out = fine::sample(blur, 0);
        }
    }
}
