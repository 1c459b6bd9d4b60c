//! A coarse view of a frame: the brightness of each cell of a grid.

use crate::frame::Frame;

/// A cell is sampled at so many points across, and as many down.
const SAMPLES_PER_SIDE: usize = 4;
// These are shares of a cell's side. The samples keep to its middle, which a blur changes least.
const FIRST_SAMPLE: f64 = 0.41;
const SAMPLE_SPACING: f64 = 0.06;

/// Where one cell is sampled along an axis of `pixels` that is cut into `cells`.
fn sample_positions(cell: usize, cells: usize, pixels: usize) -> [usize; SAMPLES_PER_SIDE] {
    std::array::from_fn(|sample| {
        let in_cells = cell as f64 + FIRST_SAMPLE + SAMPLE_SPACING * sample as f64;
        (in_cells / cells as f64 * pixels as f64) as usize
    })
}

/// The mean brightness of the middle of each cell, row by row.
pub fn cell_levels(frame: &Frame, columns: usize, rows: usize) -> Vec<f64> {
    let layout = frame.layout();
    let (shape, bytes) = frame.plane(0);
    let (step, offset) = layout.format.place_of(0);
    let mut levels = Vec::with_capacity(columns * rows);
    for row in 0..rows {
        for column in 0..columns {
            let mut sum = 0.0;
            for y in sample_positions(row, rows, layout.size.height) {
                for x in sample_positions(column, columns, layout.size.width) {
                    sum += f64::from(bytes[y * shape.stride_bytes + x * step + offset]);
                }
            }
            levels.push(sum / (SAMPLES_PER_SIDE * SAMPLES_PER_SIDE) as f64);
        }
    }
    levels
}
