//! The integer taps of one resampling pass: a row of them for every result.

use std::ops::Range;

use super::Depth;

/// The largest tap before rounding, which may add one and must still fit 16 bits.
const MAX_TAP: f64 = 32766.0;
/// The most fractional bits that taps have.
const MAX_FRACTION_BITS: u32 = 16;

/// A banded matrix. Sums are exact in 32 bits and rounded once, so any order of adding gives the same.
#[derive(Debug, PartialEq, Eq)]
pub struct Table {
    /// For each result, the source position of its first tap. It never decreases, and positions outside
    /// the source read its edge.
    pub first: Vec<i32>,
    /// Taps for each result; even, because processors multiply them in pairs.
    pub count: usize,
    pub taps: Vec<i16>,
    /// Each result's taps add up to exactly `1 << bits`, so a flat picture does not change.
    bits: u32,
}

impl Table {
    /// `row` gives each result's first position and its weights, in any scale.
    pub fn new(results: usize, row: impl Fn(usize) -> (i32, Vec<f64>)) -> Self {
        let (first, mut rows): (Vec<i32>, Vec<Vec<f64>>) = (0..results).map(row).unzip();
        for weights in &mut rows {
            let sum: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= sum);
        }
        let count = rows
            .iter()
            .map(Vec::len)
            .max()
            .unwrap_or(0)
            .next_multiple_of(2);
        let largest = rows
            .iter()
            .flatten()
            .fold(0.0, |max: f64, weight| max.max(weight.abs()));
        let bits = ((MAX_TAP / largest).log2().floor() as u32).min(MAX_FRACTION_BITS);
        let mut taps = vec![0; results * count];
        for (taps, weights) in taps.chunks_mut(count).zip(&rows) {
            // Rounding the running sum, not each weight, makes the total exact.
            let mut sum = 0.0;
            let mut given = 0;
            for (tap, weight) in taps.iter_mut().zip(weights) {
                sum += weight * f64::from(1 << bits);
                *tap = (sum.round() as i32 - given) as i16;
                given += i32::from(*tap);
            }
        }
        Self {
            first,
            count,
            taps,
            bits,
        }
    }

    /// Bicubic (Catmull-Rom) resampling. Result `i` lies at source position `start + i * step`; a step
    /// above one widens the kernel, which keeps detail from aliasing.
    pub fn cubic(results: usize, start: f64, step: f64) -> Self {
        let stretch = step.max(1.0);
        Self::sampled(results, start, step, 2.0 * stretch, |distance| {
            match distance / stretch {
                t if t < 1.0 => (1.5 * t - 2.5) * t * t + 1.0,
                t if t < 2.0 => ((2.5 - 0.5 * t) * t - 4.0) * t + 2.0,
                _ => 0.0,
            }
        })
    }

    /// A curve of the distance, which is zero from `reach` on.
    fn sampled(
        results: usize,
        start: f64,
        step: f64,
        reach: f64,
        curve: impl Fn(f64) -> f64,
    ) -> Self {
        Self::new(results, |i| {
            let centre = start + i as f64 * step;
            let first = (centre - reach).floor() as i32 + 1;
            let positions = first..first + (2.0 * reach).ceil() as i32;
            let weights = positions.map(|at| curve((f64::from(at) - centre).abs()));
            (first, weights.collect())
        })
    }

    /// As `sampled`, for `to` results spread over `from` samples.
    fn resizing(from: usize, to: usize, reach: f64, curve: impl Fn(f64) -> f64) -> Self {
        let step = from as f64 / to as f64;
        Self::sampled(to, step / 2.0 - 0.5, step, reach, curve)
    }

    /// The mean of what each result covers; bilinear when it enlarges.
    pub fn area(from: usize, to: usize) -> Self {
        Self::area_of_part(0.0..from as f64, to)
    }

    /// The same for a part of the source, which is measured from the edge of its first sample.
    pub fn area_of_part(part: Range<f64>, to: usize) -> Self {
        let step = (part.end - part.start) / to as f64;
        let reach = step.max(1.0) / 2.0 + 0.5;
        Self::sampled(to, part.start + step / 2.0 - 0.5, step, reach, |distance| {
            (reach - distance).clamp(0.0, 1.0)
        })
    }

    /// `sigma` is in samples of the source.
    pub fn gaussian(from: usize, to: usize, sigma: f64) -> Self {
        Self::resizing(from, to, (3.0 * sigma).max(1.0), |distance| {
            (-0.5 * (distance / sigma).powi(2)).exp()
        })
    }

    /// The cubic B-spline, which enlarges with no ringing.
    pub fn spline(from: usize, to: usize) -> Self {
        Self::resizing(from, to, 2.0, |t| {
            (2.0 - t).max(0.0).powi(3) - 4.0 * (1.0 - t).max(0.0).powi(3)
        })
    }

    /// The same filter, padded with zeros so that `count` and every first position are multiples of `unit`.
    pub fn aligned(&self, unit: usize) -> Self {
        let lead = |first: &i32| first.rem_euclid(unit as i32) as usize;
        let used = |result: usize| {
            self.row(result)
                .iter()
                .rposition(|&tap| tap != 0)
                .map_or(0, |last| last + 1)
        };
        let longest = self
            .first
            .iter()
            .enumerate()
            .map(|(result, first)| lead(first) + used(result))
            .max();
        let count = longest.unwrap_or(0).next_multiple_of(unit);
        let mut taps = vec![0; self.results() * count];
        for (result, first) in self.first.iter().enumerate() {
            taps[result * count + lead(first)..][..used(result)]
                .copy_from_slice(&self.row(result)[..used(result)]);
        }
        Self {
            first: self
                .first
                .iter()
                .map(|first| first - lead(first) as i32)
                .collect(),
            count,
            taps,
            bits: self.bits,
        }
    }

    /// A table of zeros whose taps have the same scale as this one's.
    pub fn blank_like(&self, results: usize, count: usize) -> Self {
        Self {
            first: vec![0; results],
            count,
            taps: vec![0; results * count],
            bits: self.bits,
        }
    }

    pub fn results(&self) -> usize {
        self.first.len()
    }

    #[inline(always)]
    pub fn row(&self, result: usize) -> &[i16] {
        &self.taps[result * self.count..][..self.count]
    }

    /// The position that tap `k` of `result` reads in a source of `length` samples.
    #[inline(always)]
    pub fn source(&self, result: usize, k: usize, length: usize) -> usize {
        ((self.first[result] + k as i32).max(0) as usize).min(length - 1)
    }

    /// How far a sum is shifted down, with rounding, to give a sample.
    pub fn shift(&self, from: Depth, to: Depth) -> u32 {
        self.bits + from.fraction_bits() - to.fraction_bits()
    }
}
