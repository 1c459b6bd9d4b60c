//! Finds the person in each frame, and keeps the mask steady where the picture is still.

use fearless_simd::{Level, dispatch};
use parking_lot::Mutex;

use crate::frame::Frame;
use crate::model::{Network, Store, Workspace};
use crate::plan::Affine;
use crate::plan::matte::{CELLS, Refine, Segmenter};

const COUNT: usize = CELLS.width * CELLS.height;
/// The share that a new frame has in a cell that has not changed.
const LEAST_SHARE: f32 = 0.1;
/// A change, in levels over three components, that is never noise.
const MAX_NOISE: f32 = 40.0;
/// In an empty room the model still makes faint guesses. They count in full only once it is sure of so many cells.
const SURE_CELLS: f32 = 60.0;

/// The running means of each cell's three components, and of its probability.
type Memory = [Vec<f32>; 4];

struct State {
    workspace: Workspace,
    /// `None` before the first frame.
    memory: Option<Memory>,
    /// The mean change of a cell in the stillest of the latest frames.
    noise: f32,
    probabilities: Vec<f32>,
    shares: Vec<f32>,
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
fn component(cell: u32, index: usize) -> f32 {
    (cell >> (8 * index) & 255) as i32 as f32
}

/// The nearest byte to a value from 0 to 255. A cast would saturate, which does not vectorise.
#[inline(always)]
fn nearest(value: f32) -> u32 {
    (value + 8_388_608.0).to_bits() & 255
}

impl State {
    #[inline(always)]
    fn show(&mut self, sight: &[u32], to_rgb: &Affine) {
        let weights = to_rgb.map(|row| row.map(|weight| weight as f32 / 255.0));
        for (y, cells) in sight.chunks_exact(CELLS.width).enumerate() {
            for (rgb, &cell) in self.workspace.picture_row(y).as_chunks_mut::<3>().0.iter_mut().zip(cells) {
                for (value, w) in rgb.iter_mut().zip(weights) {
                    *value = (w[0] * component(cell, 0)
                        + w[1] * component(cell, 1)
                        + w[2] * component(cell, 2)
                        + w[3])
                        .clamp(0.0, 1.0);
                }
            }
        }
    }

    /// Only a cell that looks as it did keeps some of its old probability, so nothing trails behind motion.
    #[inline(always)]
    fn remember(&mut self, sight: &[u32], cells: &mut [u32]) {
        let is_first = self.memory.is_none();
        let memory = self.memory.get_or_insert_with(|| [(); 4].map(|()| vec![0.0; COUNT]));
        let [a, b, c, person] = memory.each_mut().map(|means| &mut means[..COUNT]);
        let (sight, new, shares) = (&sight[..COUNT], &self.probabilities[..COUNT], &mut self.shares[..COUNT]);
        let (mut total, mut sure) = (0, 0);
        for i in 0..COUNT {
            shares[i] = (component(sight[i], 0) - a[i]).abs()
                + (component(sight[i], 1) - b[i]).abs()
                + (component(sight[i], 2) - c[i]).abs();
            total += nearest(shares[i].min(MAX_NOISE));
            sure += u32::from(new[i] > 0.95);
        }
        let trust = (sure as f32 / SURE_CELLS).min(1.0);
        let change = total as f32 / COUNT as f32;
        self.noise = change.min(self.noise + 0.2);
        // After a cut, or when the camera moves, nothing is kept.
        let is_new_scene = is_first || change > (2.0 * self.noise + 8.0).min(0.75 * MAX_NOISE);
        let (still, least) = (3.0 + 2.0 * self.noise, if is_new_scene { 1.0 } else { LEAST_SHARE });
        let (settled, cells) = (&mut self.settled[..COUNT], &mut cells[..COUNT]);
        for i in 0..COUNT {
            // Room that the model is sure of is hidden at once, even if it has the person's colour.
            let share =
                (shares[i] / still - 1.0).max(4.0 * (person[i] - trust * new[i]) - 2.5).max(least).min(1.0);
            a[i] += share * (component(sight[i], 0) - a[i]);
            b[i] += share * (component(sight[i], 1) - b[i]);
            c[i] += share * (component(sight[i], 2) - c[i]);
            person[i] += share * (trust * new[i] - person[i]);
            cells[i] = nearest(a[i]) | nearest(b[i]) << 8 | nearest(c[i]) << 16;
            settled[i] = nearest(255.0 * person[i]) as u8;
        }
        Refine::settle(settled);
        cells.iter_mut().zip(settled).for_each(|(cell, probability)| *cell |= u32::from(*probability) << 24);
    }

    fn segment(&mut self, network: &Network, sight: &[u32], to_rgb: &Affine, cells: &mut [u32]) {
        let level = Level::new();
        dispatch!(level, _ => self.show(sight, to_rgb));
        for (row, found) in
            self.probabilities.chunks_exact_mut(CELLS.width).zip(network.run(level, &mut self.workspace))
        {
            row.copy_from_slice(found);
        }
        dispatch!(level, _ => self.remember(sight, cells));
    }
}

impl Segmenter for Tracker {
    fn segment(&self, sight: &Frame, to_rgb: &Affine, cells: &mut Frame) {
        let sight = bytemuck::cast_slice(&sight.plane(0).1[..4 * COUNT]);
        for (_, cells) in cells.planes_mut() {
            let cells: &mut [u32] = bytemuck::cast_slice_mut(&mut cells[..4 * COUNT]);
            // With no model there is no person, so the whole frame is covered.
            let Some(network) = self.store.network() else { return cells.fill(0) };
            let new = || State {
                workspace: Workspace::new(network),
                memory: None,
                noise: MAX_NOISE,
                probabilities: vec![0.0; COUNT],
                shares: vec![0.0; COUNT],
                settled: vec![0; COUNT],
            };
            self.state.lock().get_or_insert_with(new).segment(network, sight, to_rgb, cells);
        }
    }
}
