//! Estimates a picture's noise from a grid of small blocks.
//!
//! In each block, the differences across and down say how flat it is, and the diagonal ones how noisy. Noise makes
//! the two independent, so picking the flattest blocks does not bias the estimate. It is made at two scales,
//! because a webcam's noise is coarser than its pixels.

use crate::frame::{Model, Size};
use crate::plan::noise::Noise;
use crate::plan::{NOISE_SLOTS_PER_COMPONENT, Sight, Value};

const SIDE: usize = 8;
/// The most blocks across and down.
const GRID: Size = Size {
    width: 24,
    height: 14,
};
/// The estimate comes from this share of the blocks.
const FLATTEST_SHARE: f32 = 0.3;
/// A block whose mean is this near to black or white is clipped, or is a bar, and has lost its noise.
const CLIPPED_LEVELS: f32 = 2.0;

/// Even the flattest parts of a clean picture have about this much grain, which is left to them.
const GRAIN: Sigmas = Sigmas {
    fine: 1.15,
    coarse: 2.4,
};
/// Coarse noise is at most so many times the fine. Detail is coarse too, and only a second frame tells them apart.
const MAX_COARSENESS_ALONE: f32 = 1.6;
const MAX_COARSENESS: f32 = 4.0;
/// Detail stays from frame to frame, and so does some of the noise of a compressed video. So the differences
/// between frames lower the estimate, but only to this share.
const LEAST_SHARE_OF_SPATIAL: f32 = 0.5;
/// The noise at black or white is within this factor of the noise in between.
const MAX_LEVEL_FACTOR: f32 = 1.8;
/// With less than this between the dark and the bright blocks, the noise is taken as even.
const LEAST_LEVEL_SPAN: f32 = 24.0;
/// After so many frames of a scene, only one frame in so many is estimated.
const ESTIMATE_PERIOD: u64 = 4;
/// A new estimate's share in the running one is at least this.
const LEAST_NEW_SHARE: f32 = 0.3;

/// There is a cut if this share of the blocks changed by a sigma and so many levels more.
const CUT_SHARE: f32 = 0.4;
const CUT_LEVELS: f32 = 3.0;

type Block = [[i16; SIDE]; SIDE];

/// The sigma that noise has, or would have if it were as strong at every scale.
#[derive(Clone, Copy, Debug, Default)]
struct Sigmas {
    fine: f32,
    coarse: f32,
}

/// What one block tells. The energies are the mean squares that noise of sigma 1 would make 1.
#[derive(Clone, Copy)]
struct Energies {
    mean: f32,
    roughness: f32,
    fine: f32,
    coarse: f32,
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
        let (quarters, coarse_straight, coarse_diagonal) =
            halve::<{ SIDE / 2 }, { SIDE / 4 }>(&sums);
        // At either scale, the diagonal differences take each sample once.
        let samples = (SIDE * SIDE) as f32;
        Self {
            mean: f32::from(quarters.as_flattened().iter().sum::<i16>()) / samples,
            roughness: fine_straight + coarse_straight,
            fine: fine_diagonal / samples,
            coarse: coarse_diagonal / samples,
        }
    }
}

/// The noise of the flattest of some blocks, which it sorts.
fn flat_noise(blocks: &mut [Energies]) -> Sigmas {
    blocks.sort_unstable_by(|a, b| a.roughness.total_cmp(&b.roughness));
    let flattest = &blocks[..(FLATTEST_SHARE * blocks.len() as f32).ceil() as usize];
    let sigma = |energy: fn(&Energies) -> f32| {
        (flattest.iter().map(energy).sum::<f32>() / flattest.len().max(1) as f32).sqrt()
    };
    Sigmas {
        fine: sigma(|block| block.fine),
        coarse: sigma(|block| block.coarse),
    }
}

/// One block of one frame.
#[derive(Clone, Copy)]
struct Reading {
    picture: Energies,
    /// Of its difference from the frame before, if that counts.
    change: Option<Energies>,
}

fn noise_of(readings: &[Reading]) -> Sigmas {
    let mut pictures: Vec<Energies> = readings.iter().map(|reading| reading.picture).collect();
    let mut changes: Vec<Energies> = readings
        .iter()
        .filter_map(|reading| reading.change)
        .collect();
    let mut noise = flat_noise(&mut pictures);
    let mut max_coarseness = MAX_COARSENESS_ALONE;
    if !changes.is_empty() {
        let temporal = flat_noise(&mut changes);
        // A difference has the noise of two frames.
        let lowered = |spatial: f32, temporal: f32| {
            (temporal / 2f32.sqrt()).clamp(LEAST_SHARE_OF_SPATIAL * spatial, spatial)
        };
        noise.fine = lowered(noise.fine, temporal.fine);
        noise.coarse = lowered(noise.coarse, temporal.coarse);
        max_coarseness = MAX_COARSENESS;
    }
    let coarse = noise.coarse.min(max_coarseness * noise.fine);
    let without = |sigma: f32, grain: f32| (sigma * sigma - grain * grain).max(0.0).sqrt();
    let fine = without(noise.fine, GRAIN.fine);
    Sigmas {
        fine,
        coarse: without(coarse, GRAIN.coarse).max(fine),
    }
}

/// One component's noise.
#[derive(Clone, Copy, Debug, Default)]
struct Estimate {
    sigmas: Sigmas,
    /// What both are multiplied by at level 0, and at level 255.
    at_black: f32,
    at_white: f32,
}

impl Estimate {
    fn new(readings: &mut [Reading], depends_on_level: bool) -> Self {
        let sigmas = noise_of(readings);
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
            [dark, bright].map(|half| noise_of(half).fine / sigmas.fine);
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

    fn approach(&mut self, new: Self, share: f32) {
        let step = |value: &mut f32, new: f32| *value += share * (new - *value);
        step(&mut self.sigmas.fine, new.sigmas.fine);
        step(&mut self.sigmas.coarse, new.sigmas.coarse);
        step(&mut self.at_black, new.at_black);
        step(&mut self.at_white, new.at_white);
    }
}

/// The blocks of one component. There are none in a picture smaller than a block.
fn read_blocks(sight: Sight, component: usize) -> Vec<Block> {
    let format = sight.layout.format;
    let size = sight.layout.component_size(component);
    let holder = format
        .planes()
        .iter()
        .position(|group| group.contains(&component));
    let plane = sight.planes[holder.expect("every component has a plane")];
    let (step, offset) = format.place_of(component);

    // The blocks start half way into those of JPEG, whose steps are part of the noise.
    let corners = |samples: usize, most: usize| {
        let room = samples.saturating_sub(SIDE / 2) / SIDE;
        let count = room.min(most);
        (0..count).map(move |index| (2 * index + 1) * room / (2 * count) * SIDE + SIDE / 2)
    };
    let mut blocks = Vec::with_capacity(GRID.pixels());
    for top in corners(size.height, GRID.height) {
        for left in corners(size.width, GRID.width) {
            let corner = &plane.bytes[top * plane.shape.stride_bytes + left * step + offset..];
            blocks.push(read_block(corner, plane.shape.stride_bytes, step));
        }
    }
    blocks
}

/// `step` is the bytes from one sample of a row to the next.
fn read_block(corner: &[u8], stride_bytes: usize, step: usize) -> Block {
    let mut block = [[0; SIDE]; SIDE];
    for (y, samples) in block.iter_mut().enumerate() {
        let row = &corner[y * stride_bytes..][..(SIDE - 1) * step + 1];
        if let Ok(bytes) = <[u8; SIDE]>::try_from(row) {
            *samples = bytes.map(i16::from);
            continue;
        }
        for (x, sample) in samples.iter_mut().enumerate() {
            *sample = row[x * step].into();
        }
    }
    block
}

fn difference(new: &Block, old: &Block) -> Block {
    std::array::from_fn(|y| std::array::from_fn(|x| new[y][x] - old[y][x]))
}

#[derive(Default)]
struct Component {
    /// Of the frame before.
    blocks: Vec<Block>,
    estimate: Estimate,
}

impl Component {
    /// Whether the next frame's blocks show a cut.
    fn is_unlike(&self, blocks: &[Block]) -> bool {
        let limit = (CUT_LEVELS + self.estimate.sigmas.coarse) * (SIDE * SIDE) as f32;
        let sum = |block: &Block| block.as_flattened().iter().sum::<i16>();
        let has_changed =
            |(new, old): &(&Block, &Block)| f32::from((sum(new) - sum(old)).abs()) > limit;
        let changed = blocks.iter().zip(&self.blocks).filter(has_changed).count();
        blocks.len() != self.blocks.len() || changed as f32 > CUT_SHARE * blocks.len() as f32
    }
}

#[derive(Default)]
pub struct NoiseMeter {
    components: Vec<Component>,
    /// Since the last cut.
    frame_count: u64,
}

impl NoiseMeter {
    /// Takes a frame, and fills the slots of `Topic::Noise`.
    pub fn update(&mut self, sight: Sight, strength: f64, values: &mut [Value]) {
        let count = values.len() / NOISE_SLOTS_PER_COMPONENT;
        self.components.resize_with(count, Component::default);
        let blocks: Vec<Vec<Block>> = (0..count)
            .map(|component| read_blocks(sight, component))
            .collect();

        let is_cut = self
            .components
            .iter()
            .zip(&blocks)
            .any(|(old, new)| old.is_unlike(new));
        if is_cut {
            self.frame_count = 0;
        }
        // A frame that is sent twice would seem to have no noise.
        let is_repeat = self.components[0].blocks == blocks[0];
        if is_cut || !is_repeat {
            self.frame_count += 1;
            if self.frame_count < ESTIMATE_PERIOD
                || self.frame_count.is_multiple_of(ESTIMATE_PERIOD)
            {
                let readings = self
                    .components
                    .iter()
                    .zip(&blocks)
                    .map(|(old, new)| read(new, (!is_cut).then_some(&old.blocks[..])));
                self.estimate(sight, readings.collect());
            }
        }

        let pairs = values.chunks_exact_mut(NOISE_SLOTS_PER_COMPONENT);
        for ((component, blocks), pair) in self.components.iter_mut().zip(blocks).zip(pairs) {
            component.blocks = blocks;
            let Estimate {
                sigmas,
                at_black,
                at_white,
            } = component.estimate;
            // The finest band's detail is measured together with the next one's.
            let for_finest_band = (sigmas.fine + sigmas.coarse) / 2.0;
            for (value, sigma) in pair.iter_mut().zip([for_finest_band, sigmas.coarse]) {
                let sigma = strength as f32 * sigma;
                *value = Value::Noise(Noise::new(at_black * sigma, at_white * sigma, is_cut));
            }
        }
    }

    fn estimate(&mut self, sight: Sight, readings: Vec<Vec<Reading>>) {
        let (black, span, _) = sight.layout.range.levels();
        let unclipped = black as f32 + CLIPPED_LEVELS..(black + span) as f32 - CLIPPED_LEVELS;
        let is_clipped: Vec<bool> = readings[0]
            .iter()
            .map(|reading| !unclipped.contains(&reading.picture.mean))
            .collect();
        // A picture that is mostly black or white is a drawing or a page, whose other blocks hold only detail.
        let skips_clipped =
            2 * is_clipped.iter().filter(|&&is_clipped| is_clipped).count() < is_clipped.len();

        let is_rgb = sight.layout.format.model() == Model::Rgb;
        let share = (1.0 / self.frame_count as f32).max(LEAST_NEW_SHARE);
        for (index, (component, mut readings)) in
            self.components.iter_mut().zip(readings).enumerate()
        {
            // In a small picture, chroma has fewer blocks than luma.
            if skips_clipped && readings.len() == is_clipped.len() {
                let mut is_clipped = is_clipped.iter();
                readings.retain(|_| is_clipped.next() == Some(&false));
            }
            let new = Estimate::new(&mut readings, is_rgb || index == 0);
            if self.frame_count == 1 {
                component.estimate = new;
            } else {
                component.estimate.approach(new, share);
            }
        }
    }
}

/// `earlier` has the same blocks of the frame before, if that counts.
fn read(blocks: &[Block], earlier: Option<&[Block]>) -> Vec<Reading> {
    let read_one = |(index, block)| Reading {
        picture: Energies::of(block),
        change: earlier.map(|earlier| Energies::of(&difference(block, &earlier[index]))),
    };
    blocks.iter().enumerate().map(read_one).collect()
}
