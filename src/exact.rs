//! Filters in float64, written straight from their definitions, for the tests to measure against.
//!
//! Nothing here comes from `plan`, so a mistake there cannot hide by being made on both sides.

use crate::frame::Size;

/// Further out than this many sigmas, a Gaussian's weights are too small to change a float64 sum.
const REACH_SIGMAS: f64 = 10.0;

/// One side of the sampled Gaussian, centre first: exp(-x² / 2σ²) at each whole x, over the sum of both sides.
pub fn gaussian_weights(sigma: f64) -> Vec<f64> {
    if sigma == 0.0 {
        return vec![1.0];
    }
    let radius = (REACH_SIGMAS * sigma).ceil() as i32;
    let density = |x: i32| (-f64::from(x * x) / (2.0 * sigma * sigma)).exp();
    let total: f64 = (-radius..=radius).map(density).sum();
    (0..=radius).map(|x| density(x) / total).collect()
}

/// A separable filter with clamped edges, unrounded. The weights are one side, centre first.
pub fn convolve(samples: &[u8], size: Size, across: &[f64], down: &[f64]) -> Vec<f64> {
    let plane: Vec<f64> = samples.iter().map(|&sample| sample.into()).collect();
    let transposed = filter_columns_and_transpose(&plane, size, down);
    let transposed_size = Size {
        width: size.height,
        height: size.width,
    };
    filter_columns_and_transpose(&transposed, transposed_size, across)
}

fn filter_columns_and_transpose(plane: &[f64], size: Size, weights: &[f64]) -> Vec<f64> {
    let Size { width, height } = size;
    let radius = weights.len() as isize - 1;
    let mut transposed = vec![0.0; plane.len()];
    for y in 0..height {
        let mut sums = vec![0.0; width];
        for offset in -radius..=radius {
            let source_y = y.saturating_add_signed(offset).min(height - 1);
            let row = &plane[source_y * width..][..width];
            let weight = weights[offset.unsigned_abs()];
            for (sum, sample) in sums.iter_mut().zip(row) {
                *sum += weight * sample;
            }
        }
        for (x, sum) in sums.into_iter().enumerate() {
            transposed[x * height + y] = sum;
        }
    }
    transposed
}

/// The largest difference, in levels, between a sample and its exact value.
pub fn worst_error(samples: &[u8], exact: &[f64]) -> f64 {
    assert_eq!(samples.len(), exact.len());
    samples
        .iter()
        .zip(exact)
        .map(|(&sample, exact)| (f64::from(sample) - exact).abs())
        .fold(0.0, f64::max)
}

#[test]
fn the_weights_are_the_normal_density() {
    // From a table of the standard normal distribution. Sampling changes its sum by less than 1e-8.
    let table = [0.398_942_28, 0.241_970_72, 0.053_990_97, 0.004_431_85];
    for (weight, expected) in gaussian_weights(1.0).iter().zip(table) {
        assert!((weight - expected).abs() < 1e-7, "{weight}");
    }
}
