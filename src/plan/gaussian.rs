//! The Gaussian blur in its two forms: direct for small sigma; shrink, blur and enlarge for large.

use std::sync::Arc;

use super::{Axis, Graph, NodeId, Op, Table, Taps};

/// From here on the shrinking form is the cheaper.
const SHRINK_FROM_SIGMA: f64 = 5.5;
/// Sigma is at least this many times the shrinking factor, which keeps aliasing within the budget.
const SIGMA_PER_FACTOR: f64 = 2.0;
/// A larger factor would save nothing, and its many small taps would round badly.
const MAX_FACTOR: usize = 32;
/// Levels of error allowed before the last rounding, which adds 0.5.
const BUDGET: f64 = 0.45;

/// One side of the normalised Gaussian, centre first, out to where it no longer counts.
fn weights(sigma: f64) -> Vec<f64> {
    let bell = |x: usize| {
        if x == 0 {
            1.0
        } else {
            (-0.5 * (x as f64 / sigma).powi(2)).exp()
        }
    };
    let side: Vec<f64> = (0..=(8.0 * sigma).ceil() as usize).map(bell).collect();
    let sum = 2.0 * side.iter().sum::<f64>() - 1.0;
    side.iter().map(|weight| weight / sum).collect()
}

/// The shortest taps that keep to the budget.
fn direct(sigma_x: f64, sigma_y: f64) -> Taps {
    let (across, down) = (weights(sigma_x), weights(sigma_y));
    let (mut kept_x, mut kept_y) = (1, 1);
    loop {
        let taps = Taps::new(&across[..kept_x], &down[..kept_y]);
        if taps.error_bound(&across, &down) < BUDGET {
            return taps;
        }
        if across.get(kept_x) > down.get(kept_y) {
            kept_x += 1
        } else {
            kept_y += 1
        }
    }
}

/// The passes of the shrinking form along one axis.
struct Pyramid {
    shrink: Option<Table>,
    blur: Table,
    enlarge: Option<Table>,
}

impl Pyramid {
    fn new(sigma: f64, length: usize) -> Self {
        let factor = ((sigma / SIGMA_PER_FACTOR) as usize).clamp(1, MAX_FACTOR);
        let f = factor as f64;
        // Shrinking and enlarging each add the spline's variance, (f² - 1) / 3.
        let small_sigma = (sigma * sigma - 2.0 * (f * f - 1.0) / 3.0).sqrt() / f;
        let side = weights(small_sigma);
        // Shortest reach that leaves out under a 4,000th of the weight.
        let reach = (0..side.len())
            .find(|&k| side[k + 1..].iter().sum::<f64>() < 1.25e-4)
            .unwrap_or(0);
        let bell: Vec<f64> = side[1..=reach]
            .iter()
            .rev()
            .chain(&side[..=reach])
            .copied()
            .collect();
        let blur = |results| Table::new(results, |i| (i as i32 - reach as i32, bell.clone()));
        if factor == 1 {
            return Self {
                shrink: None,
                blur: blur(length),
                enlarge: None,
            };
        }
        // Small sample i lies at (i - 2) * factor. The first and the last see only the clamped edge, so
        // clamping the small picture equals clamping the large one.
        let spline = spline(factor);
        let small = (length - 1).div_ceil(factor) + 5;
        let start = |i: usize| (i as i32 - 2) * factor as i32 - 2 * (factor as i32 - 1);
        let enlarge = Table::new(length, |x| {
            let first = x / factor + 1;
            let weight = |i| {
                usize::try_from(x as i32 - start(i))
                    .ok()
                    .and_then(|k| spline.get(k).copied())
            };
            (
                first as i32,
                (first..first + 4)
                    .map(|i| weight(i).unwrap_or(0.0))
                    .collect(),
            )
        });
        let shrink = Table::new(small, |i| (start(i), spline.clone()));
        Self {
            shrink: Some(shrink),
            blur: blur(small),
            enlarge: Some(enlarge),
        }
    }
}

/// The discrete cubic B-spline: four boxes of `factor` samples, convolved.
fn spline(factor: usize) -> Vec<f64> {
    (0..4).fold(vec![1.0], |curve: Vec<f64>, _| {
        let window = |i: usize| {
            curve[(i + 1).saturating_sub(factor)..curve.len().min(i + 1)]
                .iter()
                .sum()
        };
        (0..curve.len() + factor - 1).map(window).collect()
    })
}

impl Graph {
    /// Blurs a plane to within 1.0 of the exact Gaussian with clamped edges.
    pub fn gaussian(&mut self, plane: NodeId, sigma_x: f64, sigma_y: f64) -> NodeId {
        if self.flat_value(plane).is_some() {
            return plane;
        }
        if sigma_x.max(sigma_y) < SHRINK_FROM_SIGMA {
            return self.convolve(plane, direct(sigma_x, sigma_y));
        }
        let size = self.size(plane);
        let (x, y) = (
            Pyramid::new(sigma_x, size.width),
            Pyramid::new(sigma_y, size.height),
        );
        // Passes down the columns are the cheaper kind, so they take the full-size picture.
        let passes = [
            (Axis::Y, y.shrink),
            (Axis::X, x.shrink),
            (Axis::Y, Some(y.blur)),
            (Axis::X, Some(x.blur)),
            (Axis::X, x.enlarge),
            (Axis::Y, y.enlarge),
        ];
        self.resample(
            plane,
            passes
                .into_iter()
                .filter_map(|(axis, table)| Some((axis, table?)))
                .collect(),
        )
    }

    pub fn convolve(&mut self, plane: NodeId, taps: Taps) -> NodeId {
        if taps.across.len() == 1 && taps.down.len() == 1 {
            return plane;
        }
        self.transform(Op::Convolve(Arc::new(taps)), plane, self.size(plane))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Depth;

    /// What each source sample adds to result `x`, through all of the passes.
    fn response(pyramid: &Pyramid, length: usize, x: usize) -> Vec<f64> {
        let tables: Vec<&Table> = [
            pyramid.shrink.as_ref(),
            Some(&pyramid.blur),
            pyramid.enlarge.as_ref(),
        ]
        .into_iter()
        .flatten()
        .collect();
        let mut shares = vec![0.0; length];
        shares[x] = 1.0;
        for (pass, table) in tables.iter().enumerate().rev() {
            let mut earlier = vec![
                0.0;
                if pass == 0 {
                    length
                } else {
                    tables[pass - 1].results()
                }
            ];
            let unit = f64::from(1 << table.shift(Depth::Byte, Depth::Byte));
            for (result, share) in shares
                .iter()
                .enumerate()
                .filter(|(_, share)| **share != 0.0)
            {
                for (k, &tap) in table.row(result).iter().enumerate() {
                    let source = table.source(result, k, earlier.len());
                    earlier[source] += share * f64::from(tap) / unit;
                }
            }
            shares = earlier;
        }
        shares
    }

    /// The error on the worst possible picture is 127.5 times the distance between the two filters.
    #[test]
    fn the_shrinking_form_keeps_to_the_budget_on_any_picture() {
        // A factor's error is largest at its smallest sigma. Subsampled axes bring half-size sigmas.
        let thresholds = (1..=MAX_FACTOR).map(|factor| factor as f64 * SIGMA_PER_FACTOR);
        for sigma in thresholds
            .chain((0..60).map(|i| 2.2 * 1.084f64.powi(i)))
            .chain([256.0])
        {
            let length = (12.0 * sigma) as usize;
            let pyramid = Pyramid::new(sigma, length);
            let side = crate::exact::gaussian_weights(sigma);
            let places =
                (0..MAX_FACTOR).flat_map(|i| [i, length / 2 + i, length.saturating_sub(i + 1)]);
            for x in places.filter(|&x| x < length) {
                let mut difference = response(&pyramid, length, x);
                for k in 1 - side.len() as isize..side.len() as isize {
                    difference[x.saturating_add_signed(k).min(length - 1)] -=
                        side[k.unsigned_abs()];
                }
                let distance: f64 = difference.iter().map(|d| d.abs()).sum();
                let five_roundings = 5.0 * 0.5 / 64.0;
                let bound = 2.0 * 127.5 * distance + five_roundings;
                assert!(bound < 0.49, "sigma {sigma}, sample {x}: {bound}");
            }
        }
    }

    #[test]
    fn direct_taps_are_short() {
        let radius = |sigma| direct(sigma, sigma).down.len() - 1;
        assert_eq!([0.0, 0.2, 1.0, 2.0].map(radius), [0, 0, 3, 6]);
        for hundredths in 0..(SHRINK_FROM_SIGMA * 100.0) as u32 {
            assert!(radius(f64::from(hundredths) / 100.0) <= 20);
        }
    }
}
