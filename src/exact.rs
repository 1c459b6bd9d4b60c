//! Filters in float64, written straight from their definitions: the ruler for tests and benchmarks.

use crate::frame::Size;
pub use crate::plan::gaussian_weights;

/// A separable filter with clamped edges, unrounded. The weights are one side, centre first.
pub fn convolve(samples: &[u8], size: Size, across: &[f64], down: &[f64]) -> Vec<f64> {
    // Filters down the columns, and transposes.
    let pass = |plane: Vec<f64>, Size { width, height }: Size, weights: &[f64]| {
        let mut transposed = vec![0.0; plane.len()];
        for y in 0..height {
            let mut sums = vec![0.0; width];
            for k in 1 - weights.len() as isize..weights.len() as isize {
                let row = &plane[y.saturating_add_signed(k).min(height - 1) * width..][..width];
                let weight = weights[k.unsigned_abs()];
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, sample)| *sum += weight * sample);
            }
            sums.iter()
                .enumerate()
                .for_each(|(x, &sum)| transposed[x * height + y] = sum);
        }
        transposed
    };
    let columns = pass(
        samples.iter().map(|&sample| sample.into()).collect(),
        size,
        down,
    );
    pass(
        columns,
        Size {
            width: size.height,
            height: size.width,
        },
        across,
    )
}

pub fn worst_error(samples: &[u8], exact: &[f64]) -> f64 {
    assert_eq!(samples.len(), exact.len());
    samples
        .iter()
        .zip(exact)
        .map(|(&sample, exact)| (f64::from(sample) - exact).abs())
        .fold(0.0, f64::max)
}
