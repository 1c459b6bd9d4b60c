//! Estimates one component's noise from its blocks.
//!
//! In each block, the differences across and down say how flat it is, and the diagonal ones how noisy. Noise makes
//! the two independent, so picking the flattest blocks does not bias the estimate. It is made at several
//! scales, because JPEG takes the finest noise out of a webcam's picture, and leaves the coarse.

use super::blocks::{Block, GRID, SIDE, difference};

/// The estimate comes from this share of the blocks.
const FLATTEST_SHARE: f32 = 0.3;
/// Even the flattest parts of a clean picture have about this much grain, which is left to them.
const GRAIN: Scales = Scales {
    fine: 1.15,
    middle: 2.4,
    broad: 2.2,
};
/// That is for a picture whose brighter parts have this level. A darker one is likely to be brightened, grain and all.
const WELL_LIT_LEVEL: f32 = 160.0;
const BRIGHTER_PARTS_SHARE: f32 = 0.9;
/// Detail is coarse too, and only a second frame tells it from noise. Without one, coarse noise is taken to be at most
/// so many times the fine.
const MAX_COARSENESS_ALONE: f32 = 1.6;
/// Detail stays from frame to frame, and so does some of the noise of a compressed video. So the differences
/// between frames lower the estimate, but only to this share.
const LEAST_SHARE_OF_SPATIAL: f32 = 0.5;
/// The noise at black or white is within this factor of the noise in between.
const MAX_LEVEL_FACTOR: f32 = 1.8;
/// With less than this between the dark and the bright blocks, the noise is taken as even.
const LEAST_LEVEL_SPAN: f32 = 24.0;

/// One number for the diagonal differences between single samples, between 2 by 2 of them, and between 4 by 4.
#[derive(Clone, Copy)]
struct Scales {
    fine: f32,
    middle: f32,
    broad: f32,
}

/// The sigma that noise has, or would have if it were as strong at every scale.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sigmas {
    pub fine: f32,
    pub coarse: f32,
}

/// What one block tells.
#[derive(Clone, Copy)]
pub struct Energies {
    pub mean: f32,
    roughness: f32,
    /// Mean squares, which noise of sigma 1 would make 1.
    diagonal: Scales,
}

/// For each 2 by 2 samples of a square: its sum, and the squares of its straight and its diagonal differences.
fn halve<const FROM: usize, const TO: usize>(
    square: &[[i16; FROM]; FROM],
) -> ([[i16; TO]; TO], f32, f32) {
    let mut sums = [[0; TO]; TO];
    let mut straight = 0;
    let mut diagonal = 0;
    for y in 0..TO {
        for x in 0..TO {
            let [a, b] = [0, 1].map(|i| i32::from(square[2 * y][2 * x + i]));
            let [c, d] = [0, 1].map(|i| i32::from(square[2 * y + 1][2 * x + i]));
            sums[y][x] = (a + b + c + d) as i16;
            straight += (a + b - c - d).pow(2) + (a - b + c - d).pow(2);
            diagonal += (a - b - c + d).pow(2);
        }
    }
    (sums, straight as f32, diagonal as f32)
}

impl Energies {
    fn of(block: &Block) -> Self {
        let (sums, fine_straight, fine_diagonal) = halve::<SIDE, { SIDE / 2 }>(block);
        let (quarters, middle_straight, middle_diagonal) =
            halve::<{ SIDE / 2 }, { SIDE / 4 }>(&sums);
        let ([[sum]], _, broad_diagonal) = halve::<{ SIDE / 4 }, 1>(&quarters);
        // At any scale, the diagonal differences take each sample once.
        let samples = (SIDE * SIDE) as f32;
        Self {
            mean: f32::from(sum) / samples,
            roughness: fine_straight + middle_straight,
            diagonal: Scales {
                fine: fine_diagonal / samples,
                middle: middle_diagonal / samples,
                broad: broad_diagonal / samples,
            },
        }
    }
}

/// The sigmas of the flattest of some blocks, which it sorts.
fn flat_noise(blocks: &mut [Energies]) -> Scales {
    blocks.sort_unstable_by(|a, b| a.roughness.total_cmp(&b.roughness));
    let flattest = &blocks[..(FLATTEST_SHARE * blocks.len() as f32).ceil() as usize];
    let sigma = |energy: fn(Scales) -> f32| {
        let sum: f32 = flattest.iter().map(|block| energy(block.diagonal)).sum();
        (sum / flattest.len().max(1) as f32).sqrt()
    };
    Scales {
        fine: sigma(|scales| scales.fine),
        middle: sigma(|scales| scales.middle),
        broad: sigma(|scales| scales.broad),
    }
}

/// One block of one frame.
#[derive(Clone, Copy)]
pub struct Reading {
    pub picture: Energies,
    /// Of its difference from the frame before, if that counts.
    change: Option<Energies>,
}

/// `grain_share` is how much of `GRAIN` is left to the picture.
fn noise_of(readings: &[Reading], grain_share: f32) -> Sigmas {
    let without = |sigma: f32, grain: f32| {
        (sigma * sigma - (grain_share * grain).powi(2))
            .max(0.0)
            .sqrt()
    };
    let mut pictures: Vec<Energies> = readings.iter().map(|reading| reading.picture).collect();
    let mut changes: Vec<Energies> = readings
        .iter()
        .filter_map(|reading| reading.change)
        .collect();
    let spatial = flat_noise(&mut pictures);
    if changes.is_empty() {
        let fine = without(spatial.fine, GRAIN.fine);
        let coarse = without(
            spatial.middle.min(MAX_COARSENESS_ALONE * spatial.fine),
            GRAIN.middle,
        );
        return Sigmas {
            fine,
            coarse: coarse.max(fine),
        };
    }

    let temporal = flat_noise(&mut changes);
    // A difference has the noise of two frames.
    let lowered = |spatial: f32, temporal: f32| {
        (temporal / 2f32.sqrt()).clamp(LEAST_SHARE_OF_SPATIAL * spatial, spatial)
    };
    let fine = without(lowered(spatial.fine, temporal.fine), GRAIN.fine);
    // At the broadest scale a still picture has much detail, so only what changes counts.
    let coarse = without(spatial.broad.min(temporal.broad / 2f32.sqrt()), GRAIN.broad);
    Sigmas {
        fine,
        coarse: coarse.max(fine),
    }
}

/// The light in a picture, from 0 for a black one to 1 for a well-lit one. `readings` are of its first component.
pub fn brightness_of(readings: &[Reading]) -> f32 {
    let mut levels: Vec<f32> = readings
        .iter()
        .map(|reading| reading.picture.mean)
        .collect();
    levels.sort_unstable_by(f32::total_cmp);
    let brighter_parts = levels.get((BRIGHTER_PARTS_SHARE * levels.len() as f32) as usize);
    brighter_parts.map_or(1.0, |level| (level / WELL_LIT_LEVEL).min(1.0).powi(2))
}

/// One component's noise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub sigmas: Sigmas,
    /// What both are multiplied by at level 0, and at level 255.
    pub at_black: f32,
    pub at_white: f32,
}

impl Estimate {
    pub fn new(readings: &mut [Reading], depends_on_level: bool, grain_share: f32) -> Self {
        let sigmas = noise_of(readings, grain_share);
        let even = Self {
            sigmas,
            at_black: 1.0,
            at_white: 1.0,
        };
        if !depends_on_level || readings.len() < GRID.pixels() / 4 || sigmas.fine == 0.0 {
            return even;
        }
        readings.sort_unstable_by(|a, b| a.picture.mean.total_cmp(&b.picture.mean));
        let (dark, bright) = readings.split_at(readings.len() / 2);
        let [dark_level, bright_level] =
            [dark, bright].map(|half| half[half.len() / 2].picture.mean);
        if bright_level - dark_level < LEAST_LEVEL_SPAN {
            return even;
        }
        let [dark_factor, bright_factor] =
            [dark, bright].map(|half| noise_of(half, grain_share).fine / sigmas.fine);
        let slope = (bright_factor - dark_factor) / (bright_level - dark_level);
        // The line is turned about its middle until both its ends are within the limits.
        let middle_level = (dark_level + bright_level) / 2.0;
        let middle =
            ((dark_factor + bright_factor) / 2.0).clamp(1.0 / MAX_LEVEL_FACTOR, MAX_LEVEL_FACTOR);
        let reach = middle_level.max(255.0 - middle_level);
        let max_slope = middle * (1.0 - 1.0 / MAX_LEVEL_FACTOR) / reach;
        let slope = slope.clamp(-max_slope, max_slope);
        Self {
            sigmas,
            at_black: middle - slope * middle_level,
            at_white: middle + slope * (255.0 - middle_level),
        }
    }

    pub fn approach(&mut self, new: Self, share: f32) {
        let step = |value: &mut f32, new: f32| *value += share * (new - *value);
        step(&mut self.sigmas.fine, new.sigmas.fine);
        step(&mut self.sigmas.coarse, new.sigmas.coarse);
        step(&mut self.at_black, new.at_black);
        step(&mut self.at_white, new.at_white);
    }
}

/// `earlier` has the same blocks of the frame before, if that counts.
pub fn read(blocks: &[Block], earlier: Option<&[Block]>) -> Vec<Reading> {
    let read_one = |(index, block)| Reading {
        picture: Energies::of(block),
        change: earlier.map(|earlier| Energies::of(&difference(block, &earlier[index]))),
    };
    blocks.iter().enumerate().map(read_one).collect()
}
