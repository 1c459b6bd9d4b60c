//! The arithmetic that tells the person from the room, and puts the two together again.

use crate::frame::Size;

/// The scene divides a picture into so many cells, whatever its shape.
pub const CELLS: Size = Size {
    width: 256,
    height: 144,
};

/// A cell has three components, and then the probability that it shows the person.
pub const CELL_BYTES: usize = 4;

/// The plane of bytes that holds the cells.
pub const CELL_PLANE: Size = Size {
    width: CELL_BYTES * CELLS.width,
    height: CELLS.height,
};

/// Joint bilateral enlargement of the mask. A pixel takes the mean probability of the cells around it, in
/// which those count most that are near it and have its colour. So the mask's edge follows the frame's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refine {
    /// Halvings of the second and third components' size, across and down.
    pub subsampling: (u32, u32),
    /// Halvings of the sum of the three components' differences.
    pub difference_shift: u32,
}

impl Refine {
    /// Means up to this are room. From `PERSON` on they are person, and between the two the edge is feathered.
    pub const ROOM: u8 = 92;
    pub const PERSON: u8 = 177;
    /// A pixel's neighbours are this many cells to each side of it.
    pub const REACH: i32 = 2;
    pub const NEIGHBOURS: usize = 16;

    /// Where pixel `i` of `pixels` lies among the middles of `cells`, in sixteenths.
    #[inline(always)]
    pub fn position(i: usize, pixels: usize, cells: usize) -> i32 {
        (((2 * i + 1) * cells * 8) as u32 / pixels as u32) as i32 - 8
    }

    /// Each neighbour's column and row, counted from the cell whose middle lies before the pixel.
    pub fn neighbours() -> impl Iterator<Item = (i32, i32)> {
        let side = || 1 - Self::REACH..=Self::REACH;
        side().flat_map(move |y| side().map(move |x| (x, y)))
    }

    /// A neighbour's weight for being near to a pixel that is `phase` sixteenths past that cell's middle.
    pub fn nearness((x, y): (i32, i32), phase: (i32, i32)) -> i16 {
        let along = |cells: i32, phase: i32| 16 * Self::REACH - (16 * cells - phase).abs();
        ((along(x, phase.0) * along(y, phase.1) + 15) >> 4) as i16
    }

    /// A pixel's opacity, from the sums of its neighbours' weighed probabilities and of their weights.
    #[inline(always)]
    pub fn opacity(sum: u32, weights: u32) -> u8 {
        // The mean is taken in quarters of a level.
        let above = (4 * sum / weights).saturating_sub(4 * u32::from(Self::ROOM));
        (above * 255 / (4 * u32::from(Self::PERSON - Self::ROOM))).min(255) as u8
    }

    /// Keeps 0 and 255 for the cells whose neighbours all agree, so that their pixels need no arithmetic.
    #[inline(always)]
    pub fn settle(probabilities: &mut [u8]) {
        // A cell's verdict is a set of these bits. Each survives only where the whole neighbourhood has it.
        const IS_ROOM: u8 = 0b01;
        const IS_PERSON: u8 = 0b10;
        /// Cells outside the picture agree with any verdict.
        const EITHER: u8 = IS_ROOM | IS_PERSON;
        /// The side of a neighbourhood, in cells.
        const SIDE: usize = 2 * Refine::REACH as usize;
        /// How many of those lie before the cell itself.
        const BEFORE: usize = Refine::REACH as usize - 1;

        let mut verdicts = [[EITHER; CELLS.width + SIDE]; CELLS.height];
        for (verdicts, row) in verdicts
            .iter_mut()
            .zip(probabilities.chunks_exact(CELLS.width))
        {
            for (verdict, &probability) in verdicts[BEFORE..].iter_mut().zip(row) {
                let room = IS_ROOM * u8::from(probability <= Self::ROOM);
                let person = IS_PERSON * u8::from(probability >= Self::PERSON);
                *verdict = room | person;
            }
        }
        for (y, row) in probabilities.chunks_exact_mut(CELLS.width).enumerate() {
            let rows_around = y.saturating_sub(BEFORE)..CELLS.height.min(y + SIDE - BEFORE);
            let mut columns = verdicts[y];
            for other in &verdicts[rows_around] {
                for (column, verdict) in columns.iter_mut().zip(other) {
                    *column &= verdict;
                }
            }
            for (x, probability) in row.iter_mut().enumerate().take(CELLS.width) {
                let verdict = (0..SIDE).fold(EITHER, |all, i| all & columns[x + i]);
                *probability = if verdict == IS_ROOM {
                    0
                } else if verdict == IS_PERSON {
                    255
                } else {
                    (*probability).clamp(1, 254)
                };
            }
        }
    }
}

/// A sample times a weight, with six fractional bits, where 256 would be the whole weight.
#[inline(always)]
pub fn weigh(sample: u8, weight: u8) -> u16 {
    (u16::from(sample) * u16::from(weight) + 2) >> 2
}

/// A blur of weighed samples, over the same blur of the weights. With no weight at all it is mid-gray.
#[inline(always)]
pub fn normalise(sum: u16, weights: u16) -> u8 {
    let dividend = 256 * i32::from(sum) + 128 + i32::from(weights / 2);
    let divisor = i32::from(weights) + 1;
    // Floats give the whole part of so small a quotient exactly, and vectorise.
    (dividend as f32 / divisor as f32) as u8
}

#[inline(always)]
pub fn blend(person: u8, room: u8, opacity: u8) -> u8 {
    let sum =
        u16::from(person) * u16::from(opacity) + u16::from(room) * u16::from(255 - opacity) + 128;
    // With the 128 above, this divides by 255 and rounds to the nearest level.
    ((sum + (sum >> 8)) >> 8) as u8
}
