//! The arithmetic of the model's layers, one row of a result at a time.

use fearless_simd::prelude::*;

use super::tensor::{LANES, MARGIN, TensorRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    Relu,
    HardSwish,
}

impl Activation {
    #[inline(always)]
    fn apply<S: Simd>(self, x: S::f32s) -> S::f32s {
        match self {
            Self::None => x,
            Self::Relu => x.max(0.0),
            Self::HardSwish => x * x.mul_add(1.0 / 6.0, 0.5).max(0.0).min(1.0),
        }
    }
}

/// 1 / (1 + e^-x), to within 0.00002, in a form that vectorises.
#[inline(always)]
pub fn logistic(x: f32) -> f32 {
    // This is 1.5 times 2^23. Adding it rounds to a whole number, which then lies in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    // The result is 0 or 1 long before this, and the exponent of a float cannot overflow.
    const MAX_POWER: f32 = 60.0;
    const EXPONENT_BIAS: u32 = 127;
    const MANTISSA_BITS: u32 = 23;

    // e^-x = 2^power = 2^whole * e^rest, and `rest` is small enough for a short Taylor series.
    let power = (-x * std::f32::consts::LOG2_E).clamp(-MAX_POWER, MAX_POWER);
    let whole = power + ROUNDER;
    let rest = (power - (whole - ROUNDER)) * std::f32::consts::LN_2;
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0))));
    let two_to_the_whole =
        f32::from_bits(whole.to_bits().wrapping_add(EXPONENT_BIAS) << MANTISSA_BITS);
    1.0 / (1.0 + series * two_to_the_whole)
}

/// A depthwise convolution makes so many pixels at once, so a row has a multiple of them.
pub const DEPTHWISE_PIXELS: usize = 8;
/// A mean adds up so many at once, which hides the latency of the additions.
pub const MEAN_PIXELS: usize = 4;

/// The widest kernel in our models.
const MAX_SIDE: usize = 5;

/// A row of a kernel's taps that lies inside the input.
#[derive(Clone, Copy)]
struct TapRow {
    /// Counted from the top of the kernel.
    index: usize,
    /// The pixel under the row's first tap. All that the taps read along the row may be read from here on.
    samples: *const f32,
}

impl TapRow {
    const UNUSED: Self = Self {
        index: 0,
        samples: std::ptr::null(),
    };
}

/// A convolution's part of the weights, and its geometry.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    /// The taps across, and also down.
    pub side: usize,
    pub stride: usize,
    /// The input's channels, without padding. A depthwise convolution has one for each result.
    pub depth: usize,
    pub activation: Activation,
    /// A float for each of the result's channels: the bias, then the weight of each tap and input channel.
    pub weights: &'a [f32],
}

/// # Safety
/// A vector's worth of floats must be readable at `at`.
#[inline(always)]
unsafe fn load<S: Simd>(simd: S, at: *const f32) -> S::f32s {
    // SAFETY: the caller guarantees that so many floats can be read.
    S::f32s::from_slice(simd, unsafe {
        std::slice::from_raw_parts(at, S::f32s::LEN)
    })
}

impl Kernel<'_> {
    /// The rows of taps that lie inside the input when row `y` is made. The padding is TensorFlow's "same".
    #[inline(always)]
    fn tap_rows<'r>(
        self,
        input: TensorRef,
        y: usize,
        storage: &'r mut [TapRow; MAX_SIDE],
    ) -> &'r [TapRow] {
        let TensorRef { floats, shape } = input;
        // The padding before the first row and column must fit into the margins, and so must that after the last.
        let before = (self.side - self.stride) / 2;
        assert!(self.side - before <= MARGIN + self.stride && before <= MARGIN);
        let top = y * self.stride;
        let row_floats = (shape.width + self.side - self.stride) * shape.channels;
        let taps = before.saturating_sub(top)..self.side.min(shape.height + before - top);
        for (row, index) in storage.iter_mut().zip(taps.clone()) {
            let start = shape.start(top + index - before) - before * shape.channels;
            // Slicing checks the bounds once for all the unchecked reads of this row.
            let samples = floats[start..][..row_floats].as_ptr();
            *row = TapRow { index, samples };
        }
        &storage[..taps.len()]
    }

    /// Row `y` of a convolution over all of the input's channels.
    #[inline(always)]
    pub fn dense<S: Simd>(
        self,
        simd: S,
        input: TensorRef,
        y: usize,
        out: &mut [f32],
        channels: usize,
    ) {
        let lanes = S::f32s::LEN;
        // Eight sums or more at once hide the latency of the multiplications.
        let mut channel = 0;
        while channel < channels {
            let vectors = (channels - channel).min(2 * lanes) / lanes;
            let has_blocks_of_eight = out.len().is_multiple_of(8 * channels);
            // Only the widest instruction set has the registers for sixteen sums.
            match (has_blocks_of_eight, vectors, lanes) {
                (false, 1, _) => {
                    self.dense_block::<S, 1, 1>(simd, input, y, out, channel, channels)
                }
                (false, ..) => self.dense_block::<S, 1, 2>(simd, input, y, out, channel, channels),
                (true, 1, _) => self.dense_block::<S, 8, 1>(simd, input, y, out, channel, channels),
                (true, _, LANES) => {
                    self.dense_block::<S, 8, 2>(simd, input, y, out, channel, channels)
                }
                (true, ..) => self.dense_block::<S, 4, 2>(simd, input, y, out, channel, channels),
            }
            channel += vectors * lanes;
        }
    }

    /// One or two `VECTORS` of the row's channels, from `first` on, for `PIXELS` at a time.
    #[inline(always)]
    fn dense_block<S: Simd, const PIXELS: usize, const VECTORS: usize>(
        self,
        simd: S,
        input: TensorRef,
        y: usize,
        out: &mut [f32],
        first: usize,
        channels: usize,
    ) {
        let lanes = S::f32s::LEN;
        // The taps along a row read one run of floats.
        let run = self.side * self.depth;
        // The floats of input from one pixel of the result to the next.
        let step = self.stride * input.shape.channels;
        assert!(run <= self.side * input.shape.channels);
        assert!(out.len() / channels * self.stride == input.shape.width);
        assert!(first + VECTORS * lanes <= channels);
        assert!(self.weights.len() == (1 + self.side * run) * channels);
        let mut storage = [TapRow::UNUSED; MAX_SIDE];
        let rows = self.tap_rows(input, y, &mut storage);
        let weights = self.weights[first..].as_ptr();
        for (block, out) in out.chunks_exact_mut(PIXELS * channels).enumerate() {
            // SAFETY: the assertions cover the weights, and `tap_rows` has checked every pixel that the taps read.
            let sums = unsafe {
                let mut biases = [load(simd, weights); VECTORS];
                biases[VECTORS - 1] = load(simd, weights.add((VECTORS - 1) * lanes));
                let mut sums = [biases; PIXELS];
                for row in rows {
                    let samples = row.samples.add(block * PIXELS * step);
                    for i in 0..run {
                        for v in 0..VECTORS {
                            let weight = load(
                                simd,
                                weights.add((1 + row.index * run + i) * channels + v * lanes),
                            );
                            for (pixel, sums) in sums.iter_mut().enumerate() {
                                sums[v] = weight.mul_add(*samples.add(pixel * step + i), sums[v]);
                            }
                        }
                    }
                }
                sums
            };
            for (pixel, sums) in sums.iter().enumerate() {
                for (v, &sum) in sums.iter().enumerate() {
                    self.activation
                        .apply::<S>(sum)
                        .store_slice(&mut out[pixel * channels + first + v * lanes..][..lanes]);
                }
            }
        }
    }

    /// Row `y` of a convolution that keeps the channels apart.
    #[inline(always)]
    pub fn depthwise<S: Simd>(self, simd: S, input: TensorRef, y: usize, out: &mut [f32]) {
        match (self.side, self.stride) {
            (3, 1) => self.depthwise_of::<S, 3, 1>(simd, input, y, out),
            (3, 2) => self.depthwise_of::<S, 3, 2>(simd, input, y, out),
            (5, 1) => self.depthwise_of::<S, 5, 1>(simd, input, y, out),
            _ => self.depthwise_of::<S, 5, 2>(simd, input, y, out),
        }
    }

    #[inline(always)]
    fn depthwise_of<S: Simd, const SIDE: usize, const STRIDE: usize>(
        self,
        simd: S,
        input: TensorRef,
        y: usize,
        out: &mut [f32],
    ) {
        const PIXELS: usize = DEPTHWISE_PIXELS;
        let lanes = S::f32s::LEN;
        let channels = input.shape.channels;
        assert!(self.side == SIDE && self.stride == STRIDE);
        assert!(out.len() * STRIDE == input.shape.width * channels);
        assert!(channels.is_multiple_of(LANES));
        assert!(self.weights.len() == (1 + SIDE * SIDE) * channels);
        let mut storage = [TapRow::UNUSED; MAX_SIDE];
        let rows = self.tap_rows(input, y, &mut storage);
        for (block, out) in out.chunks_exact_mut(PIXELS * channels).enumerate() {
            for first in (0..channels).step_by(lanes) {
                // SAFETY: the assertions cover the weights, and `tap_rows` has checked every pixel that the taps read.
                let sums = unsafe {
                    let weights = self.weights.as_ptr().add(first);
                    let mut sums = [load(simd, weights); PIXELS];
                    for row in rows {
                        let samples = row.samples.add(block * PIXELS * STRIDE * channels + first);
                        for i in 0..SIDE {
                            let weight =
                                load(simd, weights.add((1 + row.index * SIDE + i) * channels));
                            for (pixel, sum) in sums.iter_mut().enumerate() {
                                *sum = weight.mul_add(
                                    load(simd, samples.add((pixel * STRIDE + i) * channels)),
                                    *sum,
                                );
                            }
                        }
                    }
                    sums
                };
                for (pixel, &sum) in sums.iter().enumerate() {
                    self.activation
                        .apply::<S>(sum)
                        .store_slice(&mut out[pixel * channels + first..][..lanes]);
                }
            }
        }
    }
}

/// `row` times each channel's `factors`, plus `term`.
#[inline(always)]
pub fn combine<S: Simd>(
    simd: S,
    row: &[f32],
    factors: Option<&[f32]>,
    term: Option<&[f32]>,
    activation: Activation,
    out: &mut [f32],
) {
    let lanes = S::f32s::LEN;
    let mut channel = 0;
    for (i, (out, row)) in out
        .chunks_exact_mut(lanes)
        .zip(row.chunks_exact(lanes))
        .enumerate()
    {
        let mut value = S::f32s::from_slice(simd, row);
        if let Some(factors) = factors {
            value *= S::f32s::from_slice(simd, &factors[channel..][..lanes]);
            channel = if channel + lanes == factors.len() {
                0
            } else {
                channel + lanes
            };
        }
        if let Some(term) = term {
            value += S::f32s::from_slice(simd, &term[i * lanes..][..lanes]);
        }
        activation.apply::<S>(value).store_slice(out);
    }
}

/// Row `y` of the largest of each 2 by 2 pixels.
#[inline(always)]
pub fn max_pool(input: TensorRef, y: usize, out: &mut [f32]) {
    let channels = input.shape.channels;
    let upper_pairs = input.row(2 * y).chunks_exact(2 * channels);
    let lower_pairs = input.row(2 * y + 1).chunks_exact(2 * channels);
    for ((out, upper), lower) in out
        .chunks_exact_mut(channels)
        .zip(upper_pairs)
        .zip(lower_pairs)
    {
        for (channel, out) in out.iter_mut().enumerate() {
            let left = upper[channel].max(lower[channel]);
            let right = upper[channels + channel].max(lower[channels + channel]);
            *out = left.max(right);
        }
    }
}

/// Row `y` with `channels` in each pixel, of which the new ones are zero.
#[inline(always)]
pub fn widen(input: TensorRef, y: usize, out: &mut [f32], channels: usize) {
    out.fill(0.0);
    for (out, pixel) in out
        .chunks_exact_mut(channels)
        .zip(input.row(y).chunks_exact(input.shape.channels))
    {
        out[..pixel.len()].copy_from_slice(pixel);
    }
}

/// Each channel's mean.
#[inline(always)]
pub fn mean<S: Simd>(simd: S, input: TensorRef, out: &mut [f32]) {
    let lanes = S::f32s::LEN;
    let shape = input.shape;
    for (first, out) in (0..).step_by(lanes).zip(out.chunks_exact_mut(lanes)) {
        let mut sums = [S::f32s::splat(simd, 0.0); MEAN_PIXELS];
        for y in 0..shape.height {
            for pixels in input.row(y).chunks_exact(MEAN_PIXELS * shape.channels) {
                for (i, sum) in sums.iter_mut().enumerate() {
                    *sum +=
                        S::f32s::from_slice(simd, &pixels[i * shape.channels + first..][..lanes]);
                }
            }
        }
        let total = sums[0] + sums[1] + sums[2] + sums[3];
        let mean = total / (shape.width * shape.height) as f32;
        mean.store_slice(out);
    }
}

/// The vector at `at` of a row that lies a quarter of the way from `near` to `far`.
#[inline(always)]
fn between<S: Simd>(simd: S, near: &[f32], far: &[f32], at: usize) -> S::f32s {
    let far = S::f32s::from_slice(simd, &far[at..][..S::f32s::LEN]);
    S::f32s::from_slice(simd, &near[at..][..S::f32s::LEN]).mul_add(0.75, far * 0.25)
}

/// Row `y` of the input at twice its size, bilinear.
#[inline(always)]
pub fn double<S: Simd>(simd: S, input: TensorRef, y: usize, out: &mut [f32]) {
    let lanes = S::f32s::LEN;
    let shape = input.shape;
    let channels = shape.channels;
    let far_y = if y % 2 == 1 {
        (y / 2 + 1).min(shape.height - 1)
    } else {
        (y / 2).saturating_sub(1)
    };
    let near = input.row(y / 2);
    let far = input.row(far_y);
    for first in (0..channels).step_by(lanes) {
        let mut middle = between(simd, near, far, first);
        let mut left = middle;
        for (x, out) in out.chunks_exact_mut(2 * channels).enumerate() {
            let right_x = (x + 1).min(shape.width - 1);
            let right = between(simd, near, far, right_x * channels + first);
            let middle_share = middle * 0.75;
            left.mul_add(0.25, middle_share)
                .store_slice(&mut out[first..][..lanes]);
            right
                .mul_add(0.25, middle_share)
                .store_slice(&mut out[channels + first..][..lanes]);
            left = middle;
            middle = right;
        }
    }
}

/// Row `y` of a picture of one channel, from a half-size one whose first four channels are 2 by 2 pixels.
#[inline(always)]
pub fn unfold(input: TensorRef, y: usize, out: &mut [f32]) {
    let (out_pairs, _) = out.as_chunks_mut::<2>();
    let (pixels, _) = input.row(y / 2).as_chunks::<LANES>();
    for (out_pair, pixel) in out_pairs.iter_mut().zip(pixels) {
        let (pairs, _) = pixel.as_chunks::<2>();
        *out_pair = pairs[y % 2];
    }
}
