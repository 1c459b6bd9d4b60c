//! Measures a picture's exposure and colour cast.
//!
//! The exposure goes by highlights, and never by how bright the skin is. Eyes, teeth, clothes and the shine on a
//! forehead are about as bright on everyone, so dark skin stays dark and pale skin pale. Every measure scales with
//! the picture, so a darkened picture comes out as the same one in full light.

use super::cells::{Area, Cell, byte_of};
use crate::plan::Affine;
use crate::plan::matte::CELLS;

/// Only every second cell of every second row is read.
const STEP: usize = 2;
/// A highlight is the level that this share of the cells stays below.
const HIGHLIGHT_SHARE: f32 = 0.99;

/// The models get a picture whose highlights have this level.
const MODEL_HIGHLIGHT: f32 = 240.0;
/// The most that levels are multiplied by. It is five stops.
const MAX_GAIN: f32 = 4.8;

/// The picture's highlights are brought up to this level.
const PICTURE_HIGHLIGHT: f32 = 236.0;
/// A person whose highlights are darker than that of a well-lit one is backlit.
const LIT_PERSON_HIGHLIGHT: f32 = 172.0;
/// The darker they are, the surer that is. So they are lifted by this power of what they lack, up to this level.
const LIFT_POWER: f32 = 1.5;
const LIFTED_PERSON_HIGHLIGHT: f32 = 215.0;
/// With nobody in view, this share of the room is brought up to this level, so that one lamp does not decide.
const ROOM_SHARE: f32 = 0.8;
const ROOM_LEVEL: f32 = 80.0;
const MAX_LIFT: f32 = 3.2;
const MAX_GAIN_WITH_LIFT: f32 = 7.0;

/// A cell is inside the person if its probability, and that of the cells so far away, is at least this.
const INSIDE_PROBABILITY: u8 = 180;
const INSIDE_CELLS: usize = 2;
/// Fewer cells than this are no person to meter on.
const LEAST_PERSON_SAMPLES: u32 = 20;

/// A cast is the logarithm of red over blue. Between daylight and a glowing wire, each colour changes by this
/// share of it.
const CAST_SHARES: [f32; 3] = [0.42, 0.0, -0.58];
const MAX_CAST: f32 = 0.75;
/// A cast below the first is the room's own colour, and is left. From the second on all of it is taken out.
const CAST_LIMITS: [f32; 2] = [0.05, 0.17];
/// Surfaces that are greener or pinker than this, as a logarithm, tell little about the light.
const OFF_WHITE: f32 = 0.08;
/// The weight of the cast of bright surfaces. The rest is that of the cast of edges.
const SURFACE_WEIGHT: f32 = 0.7;
/// Skin of any shade has a cast of its own in this range. No correction takes it outside.
const SKIN_CASTS: [f32; 2] = [0.2, 0.8];

/// Red, green and blue, from 0 to 255.
type Colour = [f32; 3];

/// What would make a picture well lit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correction {
    /// The logarithm of the gain for the whole picture.
    pub exposure: f32,
    /// The logarithm of a further gain that spares the highlights.
    pub lift: f32,
    /// What to take out.
    pub cast: f32,
}

impl Correction {
    pub const NONE: Self = Self {
        exposure: 0.0,
        lift: 0.0,
        cast: 0.0,
    };
}

struct Histogram([u32; 256]);

impl Histogram {
    fn new() -> Self {
        Self([0; 256])
    }

    fn add(&mut self, level: f32) {
        self.0[usize::from(level as u8)] += 1;
    }

    fn count(&self) -> u32 {
        self.0.iter().sum()
    }

    /// The level below which that share lies, to a part of a level. It is at least 1.
    fn level_at(&self, share: f32) -> f32 {
        let mut left = share * self.count() as f32;
        for (level, &count) in self.0.iter().enumerate() {
            if left < count as f32 {
                return (level as f32 + left / count as f32).max(1.0);
            }
            left -= count as f32;
        }
        255.0
    }
}

/// Some of a frame's cells, in RGB.
pub struct Samples {
    colours: Vec<Colour>,
}

fn brightness([red, green, blue]: Colour) -> f32 {
    0.3 * red + 0.59 * green + 0.11 * blue
}

fn cast_of([red, _, blue]: Colour) -> f32 {
    ((red + 0.5) / (blue + 0.5)).ln()
}

/// For each of red, green and blue, the light that has `cast`, over its brightness.
pub fn light_of(cast: f32) -> Colour {
    let light = CAST_SHARES.map(|share| (share * cast).exp());
    light.map(|level| level / brightness(light))
}

impl Samples {
    const WIDTH: usize = CELLS.width / STEP;

    pub fn new(cells: &[Cell], to_rgb: &Affine) -> Self {
        let to_rgb = to_rgb.map(|row| row.map(|weight| weight as f32));
        let mut colours = Vec::with_capacity(cells.len() / (STEP * STEP));
        for row in cells.chunks_exact(CELLS.width).step_by(STEP) {
            colours.extend(row.iter().step_by(STEP).map(|&cell| {
                let [a, b, c] = [0, 1, 2].map(|index| f32::from(byte_of(cell, index)));
                to_rgb.map(|row| (row[0] * a + row[1] * b + row[2] * c + row[3]).clamp(0.0, 255.0))
            }));
        }
        Self { colours }
    }

    /// The column and row of the cell that a sample was read from.
    fn place(index: usize) -> (usize, usize) {
        (index % Self::WIDTH * STEP, index / Self::WIDTH * STEP)
    }

    /// What the picture's levels are multiplied by before a model sees them.
    pub fn gain_for_models(&self) -> f32 {
        let mut levels = Histogram::new();
        for &level in self.colours.as_flattened() {
            levels.add(level);
        }
        (MODEL_HIGHLIGHT / levels.level_at(HIGHLIGHT_SHARE)).clamp(1.0, MAX_GAIN)
    }

    pub fn correction(&self, probabilities: &[u8], faces: &[Area]) -> Correction {
        let cast = self.cast(probabilities, faces);
        let light = light_of(cast);
        let mut picture = Histogram::new();
        let mut person = Histogram::new();
        for (index, colour) in self.colours.iter().enumerate() {
            // The brightest of the three is the first to clip.
            let level = (0..3).map(|i| colour[i] / light[i]).fold(0.0, f32::max);
            picture.add(level);
            if is_inside_person(probabilities, Self::place(index)) {
                person.add(level);
            }
        }

        let gain = (PICTURE_HIGHLIGHT / picture.level_at(HIGHLIGHT_SHARE)).clamp(1.0, MAX_GAIN);
        let lift = if person.count() >= LEAST_PERSON_SAMPLES {
            let highlight = gain * person.level_at(HIGHLIGHT_SHARE);
            (LIT_PERSON_HIGHLIGHT / highlight)
                .powf(LIFT_POWER)
                .min(LIFTED_PERSON_HIGHLIGHT / highlight)
        } else {
            ROOM_LEVEL / (gain * picture.level_at(ROOM_SHARE))
        };
        let most_lift = MAX_LIFT.min(MAX_GAIN_WITH_LIFT / gain);
        Correction {
            exposure: gain.ln(),
            lift: lift.clamp(1.0, most_lift).ln(),
            cast,
        }
    }

    fn cast(&self, probabilities: &[u8], faces: &[Area]) -> f32 {
        let found = SURFACE_WEIGHT * self.cast_of_surfaces(probabilities)
            + (1.0 - SURFACE_WEIGHT) * self.cast_of_edges();
        let [least, whole] = CAST_LIMITS;
        let trust = ((found.abs() - least) / (whole - least)).clamp(0.0, 1.0);
        let mut cast = (trust * found).clamp(-MAX_CAST, MAX_CAST);
        // A cream or a blue wall looks like a cast, but does not tint the face.
        if let Some(skin) = self.skin_colour(faces).map(cast_of) {
            let [palest, reddest] = SKIN_CASTS;
            cast = cast.clamp((skin - reddest).min(0.0), (skin - palest).max(0.0));
        }
        cast
    }

    /// Bright surfaces are mostly white or gray. Skin is not, and what is clipped has lost its colour.
    fn cast_of_surfaces(&self, probabilities: &[u8]) -> f32 {
        const PERSON_WEIGHT: f32 = 0.25;
        const CLIPPED_WEIGHT: f32 = 0.05;
        const CLIPPED_LEVEL: f32 = 245.0;

        let mut sum = 0.0;
        let mut weights = f32::MIN_POSITIVE;
        for (index, &colour) in self.colours.iter().enumerate() {
            let [red, green, blue] = colour.map(|level| (level + 0.5).ln());
            let cast = red - blue;
            let greenness = green - (red - CAST_SHARES[0] * cast);
            let mut weight =
                (brightness(colour) / 255.0).powi(4) * (-(greenness / OFF_WHITE).powi(2)).exp();
            let (x, y) = Self::place(index);
            if probabilities[y * CELLS.width + x] >= INSIDE_PROBABILITY {
                weight *= PERSON_WEIGHT;
            }
            if colour.iter().all(|&level| level > CLIPPED_LEVEL) {
                weight *= CLIPPED_WEIGHT;
            }
            sum += weight * cast;
            weights += weight;
        }
        sum / weights
    }

    /// On average, the differences between neighbours are gray.
    fn cast_of_edges(&self) -> f32 {
        let mut energies = [0.0f32; 3];
        for pair in self
            .colours
            .chunks_exact(Self::WIDTH)
            .flat_map(|row| row.windows(2))
        {
            for (channel, energy) in energies.iter_mut().enumerate() {
                *energy += (pair[1][channel] - pair[0][channel]).powi(2);
            }
        }
        cast_of(energies.map(f32::sqrt))
    }

    /// The mean of the middles of the faces.
    fn skin_colour(&self, faces: &[Area]) -> Option<Colour> {
        const MIDDLE_SHARE: f32 = 0.6;
        let mut sum = [0.0; 3];
        let mut count = 0.0;
        for face in faces {
            let middle = Area::around(
                face.middle(),
                MIDDLE_SHARE * face.width(),
                MIDDLE_SHARE * face.height(),
            )
            .moved_inside();
            for y in middle.top as usize..middle.bottom as usize {
                for x in middle.left as usize..middle.right as usize {
                    let colour = self.colours[y / STEP * Self::WIDTH + x / STEP];
                    sum = [0, 1, 2].map(|channel| sum[channel] + colour[channel]);
                    count += 1.0;
                }
            }
        }
        (count > 0.0).then(|| sum.map(|level| level / count))
    }
}

/// The outline is left out, because a bright window shines into it.
fn is_inside_person(probabilities: &[u8], (x, y): (usize, usize)) -> bool {
    let is_person = |x: usize, y: usize| {
        probabilities[y.min(CELLS.height - 1) * CELLS.width + x.min(CELLS.width - 1)]
            >= INSIDE_PROBABILITY
    };
    is_person(x, y)
        && is_person(x.saturating_sub(INSIDE_CELLS), y)
        && is_person(x + INSIDE_CELLS, y)
        && is_person(x, y.saturating_sub(INSIDE_CELLS))
        && is_person(x, y + INSIDE_CELLS)
}
