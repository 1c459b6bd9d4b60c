//! From HDR frames to ordinary ones.
//!
//! The curve is too slow to run on every pixel. A video has few different chromas, so each has a ramp over the
//! range of luma, in which a pixel only interpolates. The curve is run once for each point of a ramp that is needed.

mod curve;

pub use curve::{Gamut, Transfer};

use std::ops::Range;

use crate::frame::{Frame, Layout, Matrix};
use curve::Curve;

/// The levels of ten-bit limited range.
const BLACK: f64 = 64.0;
const LUMA_SPAN: f64 = 876.0;
const NEUTRAL_CHROMA: f64 = 512.0;
const CHROMA_SPAN: f64 = 896.0;

const LUMAS: usize = 1024;
/// A ramp has a point for every so many lumas.
const LUMA_STEP: usize = 16;
const POINTS: usize = LUMAS / LUMA_STEP + 1;
/// The values of U, and of V. Each pair has a ramp of its own.
const CHROMAS: usize = 1024;
/// Past this many, the ramps are forgotten between two frames. They take 400 bytes each.
const MAX_RAMPS: usize = 100_000;
/// A ramp's samples are fixed-point numbers, with so many steps to an eight-bit level.
const STEPS_PER_LEVEL: usize = 64;

/// The results for one chroma.
struct Ramp {
    /// Y, U and V at each point of luma.
    levels: [[u16; POINTS]; 3],
    /// The points that have been worked out. Pixels of one chroma mostly have much the same luma.
    known: Range<u8>,
}

pub struct ToneMap {
    curve: Curve,
    /// Of the input.
    matrix: Matrix,
    /// The matrix of the results that the ramps hold.
    result_matrix: Option<Matrix>,
    ramps: Vec<Ramp>,
    /// For each chroma, one more than the index of its ramp. Zero if it has none yet.
    ramp_numbers: Vec<u32>,
}

#[inline(always)]
fn interpolate(points: &[u16; POINTS], luma: u16) -> u8 {
    let luma = usize::from(luma).min(LUMAS - 1);
    let share = luma % LUMA_STEP;
    let below = usize::from(points[luma / LUMA_STEP]);
    let above = usize::from(points[luma / LUMA_STEP + 1]);
    let sum = below * (LUMA_STEP - share) + above * share;
    ((sum + LUMA_STEP * STEPS_PER_LEVEL / 2) / (LUMA_STEP * STEPS_PER_LEVEL)) as u8
}

impl ToneMap {
    pub fn new(transfer: Transfer, matrix: Matrix, gamut: Gamut) -> Self {
        let curve = Curve::new(transfer, gamut);
        Self {
            curve,
            matrix,
            result_matrix: None,
            ramps: Vec::new(),
            ramp_numbers: Vec::new(),
        }
    }

    /// The result's Y, U and V for ten-bit limited-range samples.
    fn map_exactly(&self, [luma, u, v]: [f64; 3], result: Layout) -> [f64; 3] {
        let (red_share, blue_share) = self.matrix.red_and_blue();
        let luma = (luma - BLACK) / LUMA_SPAN;
        let red = luma + 2.0 * (1.0 - red_share) * (v - NEUTRAL_CHROMA) / CHROMA_SPAN;
        let blue = luma + 2.0 * (1.0 - blue_share) * (u - NEUTRAL_CHROMA) / CHROMA_SPAN;
        let green = (luma - red_share * red - blue_share * blue) / (1.0 - red_share - blue_share);
        let [red, green, blue] = self
            .curve
            .map([red as f32, green as f32, blue as f32])
            .map(f64::from);
        result
            .levels_from_rgb()
            .map(|weights| weights[0] * red + weights[1] * green + weights[2] * blue + weights[3])
    }

    /// Works out the points that ramp `index` lacks of `needed`, and any between those and its own.
    #[cold]
    fn extend_ramp(&mut self, index: usize, [u, v]: [usize; 2], needed: Range<u8>, result: Layout) {
        let known = self.ramps[index].known.clone();
        let wider = if known.is_empty() {
            needed
        } else {
            known.start.min(needed.start)..known.end.max(needed.end)
        };
        for point in wider
            .clone()
            .filter(|point| !known.contains(point))
            .map(usize::from)
        {
            let samples = [point * LUMA_STEP, u, v].map(|sample| sample as f64);
            let levels = self.map_exactly(samples, result);
            for (points, level) in self.ramps[index].levels.iter_mut().zip(levels) {
                points[point] = (level * STEPS_PER_LEVEL as f64 + 0.5) as u16;
            }
        }
        self.ramps[index].known = wider;
    }

    /// A chroma's levels, which are known over the range of `lumas`.
    #[inline(always)]
    fn ramp(&mut self, u: u16, v: u16, lumas: [u16; 4], result: Layout) -> &[[u16; POINTS]; 3] {
        let [u, v] = [u, v].map(|sample| usize::from(sample).min(CHROMAS - 1));
        if self.ramp_numbers[v * CHROMAS + u] == 0 {
            self.ramps.push(Ramp {
                levels: [[0; POINTS]; 3],
                known: 0..0,
            });
            self.ramp_numbers[v * CHROMAS + u] = self.ramps.len() as u32;
        }
        let index = self.ramp_numbers[v * CHROMAS + u] as usize - 1;

        let point_below = |luma: u16| (usize::from(luma).min(LUMAS - 1) / LUMA_STEP) as u8;
        let darkest = lumas.into_iter().fold(u16::MAX, u16::min);
        let brightest = lumas.into_iter().fold(0, u16::max);
        let needed = point_below(darkest)..point_below(brightest) + 2;
        let known = &self.ramps[index].known;
        if needed.start < known.start || needed.end > known.end {
            self.extend_ramp(index, [u, v], needed, result);
        }
        &self.ramps[index].levels
    }

    /// `samples` has limited-range 4:2:0 planes of ten bits. `frame` is 4:2:0 of the same size.
    pub fn apply(&mut self, samples: &[u16], frame: &mut Frame) {
        let layout = frame.layout();
        if self.result_matrix != Some(layout.matrix) || self.ramps.len() > MAX_RAMPS {
            self.result_matrix = Some(layout.matrix);
            self.ramps.clear();
            self.ramp_numbers = vec![0; CHROMAS * CHROMAS];
        }
        let width = layout.size.width;
        let chroma = layout.component_size(1);
        let (luma_samples, chroma_samples) = samples.split_at(layout.size.pixels());
        let (u_samples, v_samples) = chroma_samples.split_at(chroma.pixels());
        let mut planes = frame.planes_mut();
        let mut next_plane = || planes.next().expect("4:2:0 has three planes");
        let (luma_shape, luma_plane) = next_plane();
        let (chroma_shape, u_plane) = next_plane();
        let (_, v_plane) = next_plane();

        for y in 0..chroma.height {
            // An odd side repeats its last pixel.
            let top = 2 * y;
            let bottom = (top + 1).min(layout.size.height - 1);
            for x in 0..chroma.width {
                let left = 2 * x;
                let right = (left + 1).min(width - 1);
                let at = y * chroma.width + x;
                let places = [(top, left), (top, right), (bottom, left), (bottom, right)];
                let pixels = places.map(|(row, column)| luma_samples[row * width + column]);
                let [lumas, us, vs] = self.ramp(u_samples[at], v_samples[at], pixels, layout);
                let mut luma_sum = 0u16;
                for ((row, column), luma) in places.into_iter().zip(pixels) {
                    luma_plane[row * luma_shape.stride_bytes + column] = interpolate(lumas, luma);
                    luma_sum = luma_sum.wrapping_add(luma);
                }
                u_plane[y * chroma_shape.stride_bytes + x] = interpolate(us, luma_sum / 4);
                v_plane[y * chroma_shape.stride_bytes + x] = interpolate(vs, luma_sum / 4);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{PixelFormat, Size};

    #[test]
    fn the_ramps_stay_close_to_the_curve() {
        let layout = Layout::untagged(
            Size {
                width: 1,
                height: 1,
            },
            PixelFormat::Yuv420p,
        );
        let mut random = fastrand::Rng::with_seed(1);
        for transfer in [Transfer::Hlg, Transfer::Pq] {
            let mut tone_map = ToneMap::new(transfer, Matrix::Bt2020, Gamut::Bt2020);
            let mut frame = Frame::new(layout);
            let mut errors = Vec::new();
            for _ in 0..3000 {
                let samples = [
                    random.u16(64..=940),
                    random.u16(412..612),
                    random.u16(412..612),
                ];
                tone_map.apply(&samples, &mut frame);
                let exact = tone_map.map_exactly(samples.map(f64::from), layout);
                errors.extend(
                    frame
                        .to_vec()
                        .iter()
                        .zip(exact)
                        .map(|(&level, exact)| (f64::from(level) - exact).abs()),
                );
            }
            errors.sort_by(f64::total_cmp);
            // The rest lie at the edge of the gamut, where the curve has a corner.
            assert!(
                errors[errors.len() * 95 / 100] < 1.0,
                "{transfer:?}: {:?}",
                errors.last()
            );
        }
    }
}
