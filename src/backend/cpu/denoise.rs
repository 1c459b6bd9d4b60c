//! The ops of `denoise`. `plan::noise` has their arithmetic, and `Op` the order of their sources.

use fearless_simd::{Level, dispatch};

use super::small_blur::{Line, levels, levels_of_bytes, rows_around, with_line};
use super::view::{Band, View};
use crate::plan::noise::{self, Noise};
use crate::plan::{Depth, Op, fine};

/// How far ahead of a running mean its inputs are fetched. `change` runs up to one step ahead of it.
const PREFETCH_ROWS: usize = 28;

pub fn change(level: Level, sources: &[View], mut band: Band) {
    with_line(band.width, Op::CHANGE_SPACING, |mut line| {
        dispatch!(level, _ => change_rows(&mut line, sources, &mut band));
    });
}

#[inline(always)]
fn changes(sources: &[View], y: usize) -> impl Iterator<Item = i16> {
    let pairs = levels_of_bytes(sources[0], y).zip(levels(sources[1], y));
    pairs.map(|(frame, mean)| frame - mean)
}

/// Whether row `y` needs another blur than the row before it. Two rows share one.
#[inline(always)]
fn starts_pair(band: &Band, y: usize) -> bool {
    y.is_multiple_of(2) || y == band.range().start
}

#[inline(always)]
fn change_rows(line: &mut Line, sources: &[View], band: &mut Band) {
    for y in band.range() {
        let [above, middle, below] = rows_around(2 * y, Op::CHANGE_SPACING);
        line.fill(
            changes(sources, above),
            changes(sources, middle),
            changes(sources, below),
        );
        for (out, blur) in band.samples(y).iter_mut().zip(line.blurred()) {
            *out = fine::sample(blur.abs(), 0);
        }
    }
}

pub fn average(level: Level, noise: Noise, sources: &[View], mut band: Band) {
    with_line(band.width, Op::MOTION_SPACING, |mut line| {
        dispatch!(level, _ => average_rows(&mut line, noise, sources, &mut band));
    });
}

#[inline(always)]
fn average_rows(line: &mut Line, noise: Noise, sources: &[View], band: &mut Band) {
    for y in band.range() {
        if starts_pair(band, y) {
            let [above, middle, below] = rows_around(y / 2, 1);
            let change = sources[2];
            line.fill(
                levels(change, above),
                levels(change, middle),
                levels(change, below),
            );
            line.keep();
        }
        // These two come from memory. Their next rows are asked for here, where there is arithmetic to wait behind.
        sources[0].prefetch(y + PREFETCH_ROWS, 0, band.width);
        sources[1].prefetch(y + PREFETCH_ROWS, 0, band.width * size_of::<u16>());
        let frames = sources[0].samples(y).iter();
        let inputs = frames.zip(sources[1].samples(y)).zip(line.kept());
        for (out, ((&frame, &mean), &motion)) in band.samples(y).iter_mut().zip(inputs) {
            *out = noise.average(frame, mean, motion);
        }
    }
}

pub fn shrink(
    level: Level,
    detail_band: noise::Band,
    noise: Noise,
    sources: &[View],
    mut band: Band,
) {
    with_line(band.width, detail_band.spacing, |mut line| {
        dispatch!(level, _ => shrink_rows(&mut line, detail_band, noise, sources, &mut band));
    });
}

#[inline(always)]
fn differences<'a>(narrow: View<'a>, wide: View<'a>, y: usize) -> impl Iterator<Item = i16> {
    let pairs = levels(narrow, y).zip(levels(wide, y));
    pairs.map(|(narrow, wide)| narrow - wide)
}

#[inline(always)]
fn details(sources: &[View], y: usize) -> impl Iterator<Item = i16> {
    differences(sources[1], sources[3], y).map(i16::abs)
}

#[inline(always)]
fn shrink_rows(
    line: &mut Line,
    detail_band: noise::Band,
    noise: Noise,
    sources: &[View],
    band: &mut Band,
) {
    for y in band.range() {
        if starts_pair(band, y) {
            let [above, middle, below] = rows_around(y & !1, detail_band.spacing);
            line.fill(
                details(sources, above),
                details(sources, middle),
                details(sources, below),
            );
            line.keep();
        }

        let samples = sources[0].samples(y).iter();
        let inputs = samples
            .zip(differences(sources[1], sources[2], y))
            .zip(line.kept());
        if band.depth == Depth::Byte {
            for (out, ((&sample, in_band), &detail)) in band.row(y).iter_mut().zip(inputs) {
                *out = fine::to_byte(fine::level(
                    detail_band.shrink(noise, sample, in_band, detail),
                ));
            }
        } else {
            for (out, ((&sample, in_band), &detail)) in band.samples(y).iter_mut().zip(inputs) {
                *out = detail_band.shrink(noise, sample, in_band, detail);
            }
        }
    }
}
