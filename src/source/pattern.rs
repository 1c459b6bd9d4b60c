//! The built-in picture: colour bars, a gray ramp and checks, scrolling sideways.

use super::{Next, Payload, Source, Stream, Wanted};
use crate::error::{Error, Result};
use crate::frame::{Encoding, Layout, PixelFormat, Pool, Size};

/// How many kinds of row there are: bars, the ramp, and two of checks.
const KINDS: usize = 4;

struct Pattern {
    stream: Stream,
    layout: Layout,
    /// For each plane and kind of row, that row twice over, so that any scroll is one copy.
    rows: Vec<[Vec<u8>; KINDS]>,
    frames_made: usize,
}

/// Red, green and blue, from 0 to 1.
fn colour(kind: usize, x: usize, size: Size) -> [f64; 3] {
    match kind {
        0 => [2, 4, 1].map(|bit| f64::from((x * 8 / size.width) & bit == 0)),
        1 => [x as f64 / size.width as f64; 3],
        _ => [f64::from((x / check_side(size) + kind).is_multiple_of(2)); 3],
    }
}

fn check_side(size: Size) -> usize {
    (size.height / 18).max(1)
}

fn kind_of_row(y: usize, size: Size) -> usize {
    match y * 6 / size.height {
        0..3 => 0,
        3 => 1,
        _ => 2 + y / check_side(size) % 2,
    }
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
    let rows = layout.planes().zip(format.planes()).map(|(shape, group)| {
        std::array::from_fn(|kind| {
            let byte = |at: usize| {
                let x = (at - at % group.len()) * layout.size.width / shape.row_bytes;
                layout.sample(
                    group[at % group.len()],
                    colour(kind, x, layout.size).map(|share| 255.0 * share),
                )
            };
            (0..shape.row_bytes)
                .map(byte)
                .collect::<Vec<u8>>()
                .repeat(2)
        })
    });
    let stream = Stream::new(format!("pattern: {layout}"), Some(layout), wanted.rate);
    Ok(Box::new(Pattern {
        stream,
        layout,
        rows: rows.collect(),
        frames_made: 0,
    }))
}

impl Source for Pattern {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        let Layout { size, format, .. } = self.layout;
        // An even step keeps luma and chroma together.
        let scroll =
            self.frames_made * 2 * size.width.div_ceil(640) % size.width.next_multiple_of(2);
        let mut frame = pool.try_take(self.layout)?;
        for (((shape, bytes), rows), group) in
            frame.planes_mut().zip(&self.rows).zip(format.planes())
        {
            let (across, down) = format.subsampling(group.iter().copied().max().unwrap_or(0));
            for (y, row) in bytes
                .chunks_mut(shape.stride_bytes)
                .take(shape.rows)
                .enumerate()
            {
                let source = &rows[kind_of_row(y * down, size)][scroll / across * group.len()..];
                row[..shape.row_bytes].copy_from_slice(&source[..shape.row_bytes]);
            }
        }
        self.frames_made += 1;
        Ok(Payload::Raw(frame).into())
    }
}
