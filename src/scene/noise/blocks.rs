//! The grid of small blocks that the noise is read from.

use crate::frame::Size;
use crate::plan::Sight;

pub const SIDE: usize = 8;
/// The most blocks across and down.
pub const GRID: Size = Size {
    width: 24,
    height: 14,
};

pub type Block = [[i16; SIDE]; SIDE];

/// The blocks of one component. There are none in a picture smaller than a block.
pub fn read_blocks(sight: Sight, component: usize) -> Vec<Block> {
    let format = sight.layout.format;
    let size = sight.layout.component_size(component);
    let plane = sight.planes[format.plane_of(component)];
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

pub fn difference(new: &Block, old: &Block) -> Block {
    std::array::from_fn(|y| std::array::from_fn(|x| new[y][x] - old[y][x]))
}
