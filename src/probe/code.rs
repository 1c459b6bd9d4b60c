//! A frame's number, drawn as a few large black and white cells so that gray, scaling and blur keep it.
//!
//! The top left corner is white and the other three are black, which gives the threshold and shows a
//! mirror image. The other cells hold the number's low bits and a checksum.

use crc::{CRC_6_GSM, Crc};

use super::grid::cell_levels;
use crate::frame::{Frame, Size};

const COLUMNS: usize = 6;
const ROWS: usize = 4;
/// Top left, top right, bottom left and bottom right.
const CORNERS: [usize; 4] = [0, COLUMNS - 1, COLUMNS * (ROWS - 1), COLUMNS * ROWS - 1];
const NUMBER_BITS: u32 = 14;
/// Numbers come back modulo this.
pub const PERIOD: u32 = 1 << NUMBER_BITS;
pub const MIN_SIZE: Size = Size {
    width: 4 * COLUMNS,
    height: 4 * ROWS,
};
/// Less than this between white and black is no picture of ours.
const MIN_CONTRAST: f64 = 24.0;

const WHITE_LUMA: u8 = 235;
const BLACK_LUMA: u8 = 16;
const NEUTRAL_CHROMA: u8 = 128;

/// The bits that the data cells hold: the number's low bits, and their checksum above them.
fn code_word(number: u32) -> u32 {
    let number = number % PERIOD;
    let checksum = Crc::<u8>::new(&CRC_6_GSM).checksum(&number.to_le_bytes());
    number | (u32::from(checksum) << NUMBER_BITS)
}

fn data_cells() -> impl Iterator<Item = usize> {
    (0..COLUMNS * ROWS).filter(|cell| !CORNERS.contains(cell))
}

/// Draws on a planar YUV frame.
pub fn draw(number: u32, frame: &mut Frame) {
    let word = code_word(number);
    let mut is_white = [false; COLUMNS * ROWS];
    is_white[CORNERS[0]] = true;
    for (bit, cell) in data_cells().enumerate() {
        is_white[cell] = (word >> bit) & 1 == 1;
    }
    let Size { width, height } = frame.layout().size;
    let mut planes = frame.planes_mut();
    let (shape, luma) = planes.next().expect("there is a plane");
    for (y, row) in luma.chunks_mut(shape.stride_bytes).take(height).enumerate() {
        for column in 0..COLUMNS {
            let cell = y * ROWS / height * COLUMNS + column;
            let level = if is_white[cell] {
                WHITE_LUMA
            } else {
                BLACK_LUMA
            };
            row[width * column / COLUMNS..width * (column + 1) / COLUMNS].fill(level);
        }
    }
    for (_, chroma) in planes {
        chroma.fill(NEUTRAL_CHROMA);
    }
}

/// The frame's number modulo `PERIOD`, if it can be read.
pub fn read(frame: &Frame) -> Option<u32> {
    let levels = cell_levels(frame, COLUMNS, ROWS);
    let corners = CORNERS.map(|cell| levels[cell]);
    let brightest = (0..corners.len()).max_by(|&a, &b| corners[a].total_cmp(&corners[b]))?;
    let white = corners[brightest];
    // The mean of the other three corners.
    let black = (corners.iter().sum::<f64>() - white) / 3.0;
    if white - black <= MIN_CONTRAST {
        return None;
    }

    // The white corner was drawn at the top left, so its place shows how the picture was flipped.
    let is_mirrored = brightest % 2 == 1;
    let is_upside_down = brightest >= 2;
    let mut word = 0;
    for (bit, cell) in data_cells().enumerate() {
        let mut x = cell % COLUMNS;
        let mut y = cell / COLUMNS;
        if is_mirrored {
            x = COLUMNS - 1 - x;
        }
        if is_upside_down {
            y = ROWS - 1 - y;
        }
        let is_white = 2.0 * levels[y * COLUMNS + x] > white + black;
        word |= u32::from(is_white) << bit;
    }
    let number = word % PERIOD;
    (word == code_word(number)).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::cpu::convert;
    use crate::filter::Chain;
    use crate::frame::{Layout, PixelFormat};

    #[test]
    fn numbers_survive_gray_scaling_mirrors_and_blur() {
        let mut frame = Frame::new(Layout::untagged(
            Size {
                width: 320,
                height: 180,
            },
            PixelFormat::Yuv420p,
        ));
        assert_eq!(read(&frame), None);
        for chain in [
            "none",
            "gray,blur=10",
            "scale=200x113,blur=10",
            "blur=10,scale=31x17",
            "mirror",
            "rotate=180,scale=700x300",
        ] {
            let chain: Chain = chain.parse().unwrap();
            for number in (0..40_000).step_by(397) {
                draw(number, &mut frame);
                let filtered = convert(
                    &frame,
                    |graph| chain.lower(graph),
                    |layout| layout.with_format(PixelFormat::Uyvy422),
                )
                .unwrap();
                assert_eq!(read(&filtered), Some(number % PERIOD), "{chain}");
            }
        }
    }
}
