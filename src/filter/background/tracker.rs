//! Finds the person in each frame, and keeps the mask steady where the picture is still.

use std::time::Instant;

use fearless_simd::{Level, dispatch};
use parking_lot::Mutex;

use crate::frame::Frame;
use crate::model::{Network, Store, Workspace};
use crate::plan::Affine;
use crate::plan::matte::{CELLS, Refine, Segmenter};

const COUNT: usize = CELLS.width * CELLS.height;
/// Running means have this many fractional bits.
const FRACTION: u32 = 7;
/// The share, in 256ths, that a new frame has in a cell that has not changed.
const LEAST_SHARE: i16 = 24;
/// A change, in levels over three components, that is never noise.
const MAX_NOISE: i16 = 40;
/// In an empty room the model still makes faint guesses. They count in full only once it is sure of so many cells.
const SURE_CELLS: f32 = 60.0;

/// Each cell's three components and its probability, as levels from 0 to 255.
type Planes = [Vec<i16>; 4];

struct State {
    workspace: Workspace,
    is_first: bool,
    new: Planes,
    means: Planes,
    /// The mean change of a cell in the stillest of the latest frames.
    noise: f32,
    changes: Vec<i16>,
    settled: Vec<u8>,
}

pub struct Tracker {
    store: Store,
    state: Mutex<Option<State>>,
}

impl Tracker {
    pub fn new(store: Store) -> Self {
        Self { store, state: Mutex::new(None) }
    }
}

#[inline(always)]
fn component(cell: u32, index: usize) -> i16 {
    (cell >> (8 * index) & 255) as i16
}

#[inline(always)]
fn level(mean: i16) -> i16 {
    (mean + (1 << (FRACTION - 1))) >> FRACTION
}

/// Moves a running mean `share` 256ths of the way to `new`, and gives its level.
#[inline(always)]
fn approach(mean: &mut i16, new: i16, share: i16) -> u8 {
    let rest = (i32::from(*mean - (new << FRACTION)) * i32::from((256 - share) << 6)) >> 16;
    *mean = ((new << FRACTION) + 4 * rest as i16).max(0);
    level(*mean) as u8
}

impl State {
    fn new(network: &Network) -> Self {
        let planes = || [(); 4].map(|()| vec![0; COUNT]);
        let (workspace, noise) = (Workspace::new(network), MAX_NOISE.into());
        Self {
            workspace,
            is_first: true,
            new: planes(),
            means: planes(),
            noise,
            changes: vec![0; COUNT],
            settled: vec![0; COUNT],
        }
    }

    /// Fills `new` from the picture and the model.
    #[inline(always)]
    fn look(&mut self, level: Level, network: &Network, sight: &[u32], to_rgb: &Affine) {
        let weights = to_rgb.map(|row| row.map(|weight| weight as f32 / 255.0));
        for (y, cells) in sight.chunks_exact(CELLS.width).enumerate() {
            for (rgb, &cell) in self.workspace.picture_row(y).as_chunks_mut::<3>().0.iter_mut().zip(cells) {
                let [a, b, c] = [0, 1, 2].map(|index| f32::from(component(cell, index)));
                for (value, w) in rgb.iter_mut().zip(weights) {
                    *value = (w[0] * a + w[1] * b + w[2] * c + w[3]).clamp(0.0, 1.0);
                }
            }
        }
        for (row, found) in
            self.new[3].chunks_exact_mut(CELLS.width).zip(network.run(level, &mut self.workspace))
        {
            // The sum leaves the nearest level in the lowest bits. A cast would saturate, which does not vectorise.
            row.iter_mut()
                .zip(found)
                .for_each(|(level, p)| *level = component((255.0 * p + 8_388_608.0).to_bits(), 0));
        }
    }

    /// Only a cell that looks as it did keeps some of its old probability, so nothing trails behind motion.
    #[inline(always)]
    fn remember(&mut self, sight: &[u32], cells: &mut [u32]) {
        let [a, b, c, person] = self.means.each_mut().map(|plane| &mut plane[..COUNT]);
        let [new_a, new_b, new_c, found] = self.new.each_mut().map(|plane| &mut plane[..COUNT]);
        let (sight, changes) = (&sight[..COUNT], &mut self.changes[..COUNT]);
        let (mut total, mut sure) = (0, 0u16);
        for i in 0..COUNT {
            (new_a[i], new_b[i], new_c[i]) =
                (component(sight[i], 0), component(sight[i], 1), component(sight[i], 2));
        }
        for i in 0..COUNT {
            changes[i] = (new_a[i] - level(a[i])).abs()
                + (new_b[i] - level(b[i])).abs()
                + (new_c[i] - level(c[i])).abs();
            total += i32::from(changes[i].min(MAX_NOISE));
            sure += u16::from(found[i] > 242);
        }
        if f32::from(sure) < SURE_CELLS {
            let trust = (f32::from(sure) / SURE_CELLS * 128.0) as i16;
            found.iter_mut().for_each(|p| *p = (*p * trust) >> 7);
        }
        let change = total as f32 / COUNT as f32;
        self.noise = change.min(self.noise + 0.2);
        // After a cut, or when the camera moves, nothing is kept.
        let is_new_scene = std::mem::take(&mut self.is_first)
            || change > (2.0 * self.noise + 8.0).min(0.75 * f32::from(MAX_NOISE));
        let (still, least) = ((3.5 + 2.0 * self.noise) as i16, if is_new_scene { 256 } else { LEAST_SHARE });
        let slope = 256 / still + 1;
        for i in 0..COUNT {
            // Room that the model is sure of is hidden at once, even if it has the person's colour.
            let retreat = 4 * (level(person[i]) - found[i]) - 640;
            changes[i] = ((changes[i] - still).min(still) * slope).max(retreat).max(least).min(256);
        }

        let (shares, settled, cells) = (changes, &mut self.settled[..COUNT], &mut cells[..COUNT]);
        for i in 0..COUNT {
            settled[i] = approach(&mut person[i], found[i], shares[i]);
        }
        Refine::settle(settled);
        for (means, new) in [(a, &mut *new_a), (b, &mut *new_b), (c, &mut *new_c)] {
            for i in 0..COUNT {
                new[i] = approach(&mut means[i], new[i], shares[i]).into();
            }
        }
        for i in 0..COUNT {
            cells[i] = u32::from_le_bytes([new_a[i] as u8, new_b[i] as u8, new_c[i] as u8, settled[i]]);
        }
    }
}

impl Segmenter for Tracker {
    fn segment(&self, sight: &Frame, to_rgb: &Affine, cells: &mut Frame) {
        let sight = bytemuck::cast_slice(&sight.plane(0).1[..4 * COUNT]);
        for (_, cells) in cells.planes_mut() {
            let cells: &mut [u32] = bytemuck::cast_slice_mut(&mut cells[..4 * COUNT]);
            // With no model there is no person, so the whole frame is covered.
            let Some(network) = self.store.network() else { return cells.fill(0) };
            let (mut state, level, start) = (self.state.lock(), Level::new(), Instant::now());
            let state = state.get_or_insert_with(|| State::new(network));
            dispatch!(level, _ => state.look(level, network, sight, to_rgb));
            *self.store.latest_run.lock() = Some(start.elapsed());
            dispatch!(level, _ => state.remember(sight, cells));
        }
    }
}
