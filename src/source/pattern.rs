//! The built-in picture: colour bars, a gray ramp and checks, scrolling sideways.

use super::{Next, Payload, Source, Stream, Wanted};
use crate::error::{Error, Result};
use crate::frame::{Encoding, Layout, PixelFormat, Pool, Size};

const BAR_COUNT: usize = 8;
/// How many checks would fill the picture's height.
const CHECKS_DOWN: usize = 18;
/// The picture scrolls by one step a frame for every so many pixels of its width.
const WIDTH_PER_STEP: usize = 640;
/// An even step keeps luma and chroma together.
const STEP_PIXELS: usize = 2;

/// Every row of the picture is one of these.
#[derive(Clone, Copy)]
enum RowKind {
    Bars,
    Ramp,
    ChecksFromWhite,
    ChecksFromBlack,
}

impl RowKind {
    /// In the order of their declaration, so that a kind is its own index.
    const ALL: [Self; 4] = [
        Self::Bars,
        Self::Ramp,
        Self::ChecksFromWhite,
        Self::ChecksFromBlack,
    ];

    /// The bars take the top half, the ramp a sixth, and the checks the rest.
    fn at(y: usize, size: Size) -> Self {
        let sixth = y * 6 / size.height;
        match sixth {
            0..3 => Self::Bars,
            3 => Self::Ramp,
            _ if is_in_even_check(y, size) => Self::ChecksFromWhite,
            _ => Self::ChecksFromBlack,
        }
    }

    /// Red, green and blue, from 0 to 1.
    fn colour(self, x: usize, size: Size) -> [f64; 3] {
        match self {
            Self::Bars => {
                // Each bit of a bar's number switches one of red, green and blue off.
                let bar = x * BAR_COUNT / size.width;
                [0b010, 0b100, 0b001].map(|bit| f64::from(bar & bit == 0))
            }
            Self::Ramp => [x as f64 / size.width as f64; 3],
            Self::ChecksFromWhite => [f64::from(is_in_even_check(x, size)); 3],
            Self::ChecksFromBlack => [f64::from(!is_in_even_check(x, size)); 3],
        }
    }

    /// This row in a plane whose bytes repeat the components in `group`.
    fn draw(self, layout: Layout, group: &[usize], row_bytes: usize) -> Vec<u8> {
        let mut row = Vec::with_capacity(row_bytes);
        for at in 0..row_bytes {
            let place_in_group = at % group.len();
            let x = (at - place_in_group) * layout.size.width / row_bytes;
            let levels = self.colour(x, layout.size).map(|share| 255.0 * share);
            row.push(layout.sample(group[place_in_group], levels));
        }
        row
    }
}

/// `position` is in pixels, across or down.
fn is_in_even_check(position: usize, size: Size) -> bool {
    let side = (size.height / CHECKS_DOWN).max(1);
    (position / side).is_multiple_of(2)
}

struct Pattern {
    stream: Stream,
    layout: Layout,
    /// For each plane and kind of row, that row twice over, so that any scroll is one copy.
    rows: Vec<[Vec<u8>; RowKind::ALL.len()]>,
    frames_made: usize,
}

pub fn open(wanted: &Wanted) -> Result<Box<dyn Source>> {
    let Encoding::Raw(format) = wanted
        .encoding
        .unwrap_or(Encoding::Raw(PixelFormat::Yuv420p))
    else {
        return Err(
            Error::usage("the pattern does not come as mjpeg").remedy("leave out --input-format")
        );
    };
    let layout = wanted.retag(Layout::untagged(
        wanted.size.unwrap_or(Size::DEFAULT),
        format,
    ));
    let mut rows = Vec::new();
    for (shape, group) in layout.planes().zip(format.planes()) {
        rows.push(RowKind::ALL.map(|kind| kind.draw(layout, group, shape.row_bytes).repeat(2)));
    }
    let stream = Stream::new(format!("pattern: {layout}"), Some(layout), wanted.rate);
    Ok(Box::new(Pattern {
        stream,
        layout,
        rows,
        frames_made: 0,
    }))
}

impl Source for Pattern {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        let Layout { size, format, .. } = self.layout;
        let pixels_per_frame = STEP_PIXELS * size.width.div_ceil(WIDTH_PER_STEP);
        let scroll = self.frames_made * pixels_per_frame % size.width.next_multiple_of(STEP_PIXELS);
        let mut frame = pool.try_take(self.layout)?;
        for (((shape, bytes), rows), group) in
            frame.planes_mut().zip(&self.rows).zip(format.planes())
        {
            let highest_component = group.iter().copied().max().unwrap_or(0);
            let (across, down) = format.subsampling(highest_component);
            let scroll_bytes = scroll / across * group.len();
            for (y, row) in bytes
                .chunks_mut(shape.stride_bytes)
                .take(shape.rows)
                .enumerate()
            {
                let kind = RowKind::at(y * down, size);
                let source = &rows[kind as usize][scroll_bytes..];
                row[..shape.row_bytes].copy_from_slice(&source[..shape.row_bytes]);
            }
        }
        self.frames_made += 1;
        Ok(Payload::Raw(frame).into())
    }
}
