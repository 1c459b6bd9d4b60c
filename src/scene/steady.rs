//! Keeps the mask steady where the picture is still, and lets nothing trail behind motion.
//!
//! Each cell has a running mean of its colour and of its probability. A cell that looks as it did keeps most of
//! that mean. One that has changed takes the new frame's values. Levels and probabilities run from 0 to 255.

use super::cells::{CELL_COUNT, Cell, byte_of};
use super::regions::Region;
use crate::plan::matte::Refine;

/// Running means have this many fractional bits.
const FRACTION_BITS: u32 = 7;
/// The new frame's share in a mean is counted in so many parts.
const WHOLE_SHARE: i16 = 256;
/// Its share in a cell that has not changed.
const LEAST_SHARE: i16 = 16;

/// A cell's change is the sum of its three components' changes. One this large is never noise.
const MAX_NOISE: i16 = 40;
/// The estimate of the noise may rise by this much in a frame. It falls at once.
const NOISE_RISE: f32 = 0.2;
/// A cell is still while its change is within twice the noise and this much more. This margin and the next are for
/// a well-lit picture.
const STILL_MARGIN: f32 = 3.5;
/// The scene is new when the mean change is above twice the noise and this much more.
const CUT_MARGIN: f32 = 8.0;
/// A mean change above this is a new scene, however noisy the old one was.
const SURE_CUT: f32 = 0.75 * MAX_NOISE as f32;

/// The model is sure of a cell whose probability is above this.
const SURE_PROBABILITY: u8 = 242;
/// In an empty room the model still makes faint guesses. They count in full only once it is sure of so many cells.
const SURE_CELLS: u16 = 60;
/// A probability that falls by more than this is the person leaving, and not the model wavering.
const WAVERING: i16 = 160;
/// Past that, each further level adds this much to the new frame's share.
const SHARE_PER_LEVEL: i16 = 4;

pub struct Steadier {
    /// The running means of the three components.
    mean_colour: [Vec<i16>; 3],
    mean_probability: Vec<i16>,
    /// The mean change of a cell in the stillest of the latest frames. `None` before the first frame.
    noise: Option<f32>,
    /// The largest change of a cell that is still in this frame.
    pub still_change: i16,
    /// Whether the frame that was compared last is a new scene.
    pub is_cut: bool,
    /// The rest is working space. It is kept in planes, so that each loop vectorises.
    colour: [Vec<i16>; 3],
    changes: Vec<i16>,
    shares: Vec<i16>,
    /// The steadied probabilities, before they are settled.
    pub steadied: Vec<u8>,
    settled: Vec<u8>,
}

#[inline(always)]
fn level_of(mean: i16) -> i16 {
    (mean + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS
}

/// Moves a running mean `share` parts of the way to the level `new`, and gives its level then.
#[inline(always)]
fn approach(mean: &mut i16, new: i16, share: i16) -> i16 {
    let target = new << FRACTION_BITS;
    // The high half of a 16-bit product is one instruction. It gives a quarter of the distance that is left.
    let quarter_left = (i32::from(*mean - target) * i32::from((WHOLE_SHARE - share) << 6)) >> 16;
    *mean = (target + 4 * quarter_left as i16).max(0);
    level_of(*mean)
}

/// Scales the probabilities down if the model is sure of only a few cells.
#[inline(always)]
fn doubt_faint_guesses(probabilities: &mut [u8]) {
    const WHOLE_TRUST: f32 = 128.0;
    let sure: u16 = probabilities
        .iter()
        .map(|&probability| u16::from(probability > SURE_PROBABILITY))
        .sum();
    if sure < SURE_CELLS {
        let trust = (f32::from(sure) / f32::from(SURE_CELLS) * WHOLE_TRUST) as i16;
        for probability in probabilities {
            *probability = (i16::from(*probability) * trust / WHOLE_TRUST as i16) as u8;
        }
    }
}

/// The least share for a cell whose probability goes from `old` to `new`. Room that the model is sure of is
/// hidden at once, even where it has the person's colour.
#[inline(always)]
fn share_for_retreat(old: i16, new: i16) -> i16 {
    SHARE_PER_LEVEL * (old - new - WAVERING)
}

impl Steadier {
    pub fn new() -> Self {
        let plane = || vec![0; CELL_COUNT];
        Self {
            mean_colour: [plane(), plane(), plane()],
            mean_probability: plane(),
            noise: None,
            still_change: 1,
            is_cut: false,
            colour: [plane(), plane(), plane()],
            changes: plane(),
            shares: plane(),
            steadied: vec![0; CELL_COUNT],
            settled: vec![0; CELL_COUNT],
        }
    }

    /// Compares a frame with the means, and says whether it is a new scene. `gain` would make it well lit.
    #[inline(always)]
    pub fn compare(&mut self, sight: &[Cell], gain: f32) -> bool {
        let mean_change = self.measure_changes(sight);
        let noise = self
            .noise
            .map_or(mean_change, |earlier| mean_change.min(earlier + NOISE_RISE));
        let is_first = self.noise.replace(noise).is_none();
        self.still_change = ((2.0 * noise + STILL_MARGIN / gain) as i16).max(2);
        self.is_cut = is_first || mean_change > (2.0 * noise + CUT_MARGIN / gain).min(SURE_CUT);
        self.is_cut
    }

    /// For each cell, whether it has surely changed in the frame that was compared.
    #[inline(always)]
    pub fn moved(&self) -> impl Iterator<Item = bool> {
        self.changes
            .iter()
            .map(|&change| change >= 2 * self.still_change)
    }

    /// Has the region's cells take the new frame's probabilities, even if they are still.
    pub fn forget(&mut self, region: &Region) {
        region.fill_with_margin(
            &mut self.changes,
            2 * self.still_change,
            Refine::REACH as usize,
        );
    }

    /// Takes the probabilities of the frame that was compared, and writes the cells that the matte is made from.
    #[inline(always)]
    pub fn update(&mut self, probabilities: &mut [u8], cells: &mut [Cell]) {
        doubt_faint_guesses(probabilities);
        self.choose_shares(probabilities);
        self.move_means(probabilities);
        self.write_cells(cells);
    }

    /// Fills `colour` and `changes`, and gives the mean change.
    #[inline(always)]
    fn measure_changes(&mut self, sight: &[Cell]) -> f32 {
        self.changes.fill(0);
        for (component, (levels, means)) in
            self.colour.iter_mut().zip(&self.mean_colour).enumerate()
        {
            for (level, &cell) in levels.iter_mut().zip(sight) {
                *level = byte_of(cell, component);
            }
            for ((change, &level), &mean) in self.changes.iter_mut().zip(&*levels).zip(means) {
                *change += (level - level_of(mean)).abs();
            }
        }
        let total: i32 = self
            .changes
            .iter()
            .map(|&change| i32::from(change.min(MAX_NOISE)))
            .sum();
        total as f32 / CELL_COUNT as f32
    }

    #[inline(always)]
    fn choose_shares(&mut self, probabilities: &[u8]) {
        // After a cut, or when the camera moves, nothing is kept.
        if self.is_cut {
            return self.shares.fill(WHOLE_SHARE);
        }

        // The share rises from nothing at a change of `still` to the whole at twice that.
        let still = self.still_change;
        let share_per_change = WHOLE_SHARE / still + 1;
        let old_and_new = self.mean_probability.iter().zip(probabilities);
        for ((share, &change), (&old, &new)) in
            self.shares.iter_mut().zip(&self.changes).zip(old_and_new)
        {
            let for_change = (change - still).min(still) * share_per_change;
            *share = for_change
                .max(share_for_retreat(level_of(old), new.into()))
                .clamp(LEAST_SHARE, WHOLE_SHARE);
        }
    }

    /// Moves every mean, and leaves their levels in `settled` and `colour`.
    #[inline(always)]
    fn move_means(&mut self, probabilities: &[u8]) {
        let steps = probabilities.iter().zip(&self.shares);
        for ((steadied, mean), (&new, &share)) in self
            .steadied
            .iter_mut()
            .zip(&mut self.mean_probability)
            .zip(steps)
        {
            *steadied = approach(mean, new.into(), share) as u8;
        }
        self.settled.copy_from_slice(&self.steadied);
        Refine::settle(&mut self.settled);
        for (levels, means) in self.colour.iter_mut().zip(&mut self.mean_colour) {
            for ((level, mean), &share) in levels.iter_mut().zip(means).zip(&self.shares) {
                *level = approach(mean, *level, share);
            }
        }
    }

    #[inline(always)]
    fn write_cells(&self, cells: &mut [Cell]) {
        let [a, b, c] = self.colour.each_ref().map(|levels| &levels[..CELL_COUNT]);
        let settled = &self.settled[..CELL_COUNT];
        for (index, cell) in cells[..CELL_COUNT].iter_mut().enumerate() {
            *cell = u32::from_le_bytes([
                a[index] as u8,
                b[index] as u8,
                c[index] as u8,
                settled[index],
            ]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::matte::CELLS;

    const WALL: u8 = 200;
    const COAT: u8 = 60;
    const WIDTH: usize = 40;

    /// A wall, and a person who is a band of columns from `left` on.
    struct Room {
        steadier: Steadier,
        random: fastrand::Rng,
        wall: u8,
        coat: u8,
    }

    impl Room {
        /// It has seen enough frames to know its noise.
        fn with_person_at(left: usize) -> Self {
            let mut room = Self {
                steadier: Steadier::new(),
                random: fastrand::Rng::with_seed(1),
                wall: WALL,
                coat: COAT,
            };
            for _ in 0..5 {
                room.frame(left, |column| sure_of(left, column));
            }
            room
        }

        /// The steadied probabilities of one row, given the model's for each column.
        fn frame(&mut self, left: usize, model: impl Fn(usize) -> i16) -> Vec<u8> {
            let columns = || (0..CELL_COUNT).map(|cell| cell % CELLS.width);
            let level = |column| {
                if (left..left + WIDTH).contains(&column) {
                    self.coat
                } else {
                    self.wall
                }
            };
            let sight: Vec<u32> = columns()
                .map(|column| {
                    u32::from_le_bytes([level(column) + self.random.u8(..4), 128, 128, 0])
                })
                .collect();
            let mut probabilities: Vec<u8> = columns().map(|column| model(column) as u8).collect();
            let mut cells = vec![0; CELL_COUNT];
            self.steadier.compare(&sight, 1.0);
            self.steadier.update(&mut probabilities, &mut cells);
            cells[70 * CELLS.width..][..CELLS.width]
                .iter()
                .map(|&cell| byte_of(cell, 3) as u8)
                .collect()
        }
    }

    fn sure_of(left: usize, column: usize) -> i16 {
        if (left..left + WIDTH).contains(&column) {
            255
        } else {
            0
        }
    }

    fn person_in(row: &[u8]) -> Vec<usize> {
        (0..row.len()).filter(|&column| row[column] > 128).collect()
    }

    #[test]
    fn a_wavering_edge_in_a_still_picture_is_held() {
        let mut room = Room::with_person_at(100);
        let edge: Vec<u8> = (0..90)
            .map(|frame| {
                room.frame(100, |column| {
                    if column == 140 {
                        90 + 80 * (frame % 2)
                    } else {
                        sure_of(100, column)
                    }
                })[140]
            })
            .collect();
        let swing = edge[70..].iter().max().unwrap() - edge[70..].iter().min().unwrap();
        assert!(swing <= 8 && edge[89].abs_diff(130) <= 8, "{edge:?}");
    }

    #[test]
    fn nothing_trails_behind_a_person_who_moves() {
        let mut room = Room::with_person_at(100);
        for left in (100..160).step_by(7) {
            assert_eq!(
                person_in(&room.frame(left, |column| sure_of(left, column))),
                Vec::from_iter(left..left + WIDTH)
            );
        }
    }

    #[test]
    fn room_of_the_persons_colour_is_hidden_as_soon_as_the_model_is_sure() {
        let mut room = Room::with_person_at(100);
        let row = room.frame(100, |column| {
            if column < 120 {
                sure_of(100, column)
            } else {
                0
            }
        });
        assert_eq!(person_in(&row), Vec::from_iter(100..120));
        assert!(
            share_for_retreat(255, 0) >= WHOLE_SHARE && share_for_retreat(255, 100) < LEAST_SHARE
        );
    }

    #[test]
    fn one_wrong_guess_does_not_uncover_a_still_wall() {
        let mut room = Room::with_person_at(100);
        let row = room.frame(100, |column| sure_of(100, column).max(sure_of(10, column)));
        assert!(
            row[10..10 + WIDTH]
                .iter()
                .all(|&probability| probability <= Refine::ROOM)
        );
    }

    #[test]
    fn after_a_cut_nothing_is_kept() {
        let mut room = Room::with_person_at(100);
        room.wall = 120;
        // The coat's own cells have not changed, and the model only wavers about them.
        let row = room.frame(100, |column| {
            if column < WIDTH {
                255
            } else {
                sure_of(100, column).min(110)
            }
        });
        assert_eq!(person_in(&row), Vec::from_iter(0..WIDTH));
    }

    #[test]
    fn faint_guesses_in_an_empty_room_count_for_nothing() {
        let mut room = Room {
            steadier: Steadier::new(),
            random: fastrand::Rng::with_seed(1),
            wall: WALL,
            coat: WALL,
        };
        assert!(
            room.frame(0, |column| sure_of(100, column).min(230))
                .iter()
                .all(|&probability| probability == 0)
        );
    }
}
