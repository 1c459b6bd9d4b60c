//! Follows a picture's noise from frame to frame, and notices cuts.

mod blocks;
mod estimate;

use crate::frame::Model;
use crate::plan::noise::Noise;
use crate::plan::{NOISE_SLOTS_PER_COMPONENT, Sight, Value};
use blocks::{Block, SIDE, read_blocks};
use estimate::{Estimate, Reading, brightness_of, read};

/// A block whose mean is this near to black or white is clipped, or is a bar, and has lost its noise.
const CLIPPED_LEVELS: f32 = 2.0;

/// After so many frames of a scene, only one frame in so many is estimated.
const ESTIMATE_PERIOD: u64 = 4;
/// A new estimate's share in the running one is at least this.
const LEAST_NEW_SHARE: f32 = 0.3;

/// There is a cut if this share of the blocks changed by a sigma and so many levels more.
const CUT_SHARE: f32 = 0.4;
const CUT_LEVELS: f32 = 3.0;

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
        let grain_share = brightness_of(&readings[0]);
        // The first frame's estimate has no second frame behind it, so the second replaces it.
        let share = (1.0 / (self.frame_count - 1).max(1) as f32).max(LEAST_NEW_SHARE);
        for (index, (component, mut readings)) in
            self.components.iter_mut().zip(readings).enumerate()
        {
            // In a small picture, chroma has fewer blocks than luma.
            if skips_clipped && readings.len() == is_clipped.len() {
                let mut is_clipped = is_clipped.iter();
                readings.retain(|_| is_clipped.next() == Some(&false));
            }
            let new = Estimate::new(&mut readings, is_rgb || index == 0, grain_share);
            if self.frame_count <= 2 {
                component.estimate = new;
            } else {
                component.estimate.approach(new, share);
            }
        }
    }
}
