//! A frame's number, drawn as a few large black and white cells so that gray, scaling and blur keep it.
//!
//! The top left corner is white and the other three are black, which gives the threshold and shows a
//! mirror image. The other cells hold the number's low bits and a checksum.

use crc::{CRC_6_GSM, Crc};

use crate::frame::{Frame, Size};

const COLUMNS: usize = 6;
const ROWS: usize = 4;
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

fn word(number: u32) -> u32 {
    let number = number % PERIOD;
    number | u32::from(Crc::<u8>::new(&CRC_6_GSM).checksum(&number.to_le_bytes())) << NUMBER_BITS
}

fn data_cells() -> impl Iterator<Item = usize> {
    (0..COLUMNS * ROWS).filter(|cell| !CORNERS.contains(cell))
}

/// Draws on a planar YUV frame.
pub fn draw(number: u32, frame: &mut Frame) {
    let mut white = [false; COLUMNS * ROWS];
    white[0] = true;
    data_cells()
        .enumerate()
        .for_each(|(bit, cell)| white[cell] = word(number) >> bit & 1 == 1);
    let Size { width, height } = frame.layout().size;
    let mut planes = frame.planes_mut();
    let (shape, luma) = planes.next().expect("there is a plane");
    for (y, row) in luma.chunks_mut(shape.stride_bytes).take(height).enumerate() {
        for column in 0..COLUMNS {
            let level = if white[y * ROWS / height * COLUMNS + column] {
                235
            } else {
                16
            };
            row[width * column / COLUMNS..width * (column + 1) / COLUMNS].fill(level);
        }
    }
    planes.for_each(|(_, chroma)| chroma.fill(128));
}

/// The frame's number modulo `PERIOD`, if it can be read.
pub fn read(frame: &Frame) -> Option<u32> {
    let levels = super::cells(frame, COLUMNS, ROWS);
    let brightest = (0..4).max_by(|&a, &b| levels[CORNERS[a]].total_cmp(&levels[CORNERS[b]]))?;
    let white = levels[CORNERS[brightest]];
    let black = (CORNERS.iter().map(|&corner| levels[corner]).sum::<f64>() - white) / 3.0;
    let level = |cell: usize| {
        let (x, y) = (cell % COLUMNS, cell / COLUMNS);
        levels[if brightest >= 2 { ROWS - 1 - y } else { y } * COLUMNS
            + if brightest % 2 == 1 {
                COLUMNS - 1 - x
            } else {
                x
            }]
    };
    let seen = data_cells()
        .enumerate()
        .map(|(bit, cell)| u32::from(2.0 * level(cell) > white + black) << bit)
        .sum();
    (white - black > MIN_CONTRAST && seen == word(seen)).then_some(seen % PERIOD)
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
