//! What the outputs show in place of the picture while a run is paused.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::filter::Backdrop;
use crate::frame::{Frame, Layout, PixelFormat, Size};

const GROUND: [f32; 3] = [30.0, 34.0, 44.0];
const DISC: [f32; 3] = [52.0, 59.0, 76.0];
const BARS: [f32; 3] = [226.0, 231.0, 240.0];

// These are in pixels of the drawing, whose origin is its middle.
const DISC_RADIUS: f32 = 110.0;
const BAR_OFFSET: f32 = 26.0;
const BAR_RADIUS: f32 = 13.0;
const BAR_HALF_LENGTH: f32 = 33.0;

pub struct Card {
    picture: Backdrop,
}

impl Card {
    /// A pause sign. It has no words, because calls show people their own picture mirrored.
    pub fn plain() -> Self {
        let size = Size::DEFAULT;
        let mut frame = Frame::filled(
            Layout::untagged(size, PixelFormat::Rgb24),
            GROUND.map(f64::from),
        );
        let (shape, bytes) = frame.planes_mut().next().expect("RGB has one plane");
        let reach = DISC_RADIUS as usize + 1;
        let (middle_x, middle_y) = (size.width / 2, size.height / 2);
        for y in middle_y - reach..middle_y + reach {
            let (row, _) = bytes[y * shape.stride_bytes..].as_chunks_mut();
            let near_disc = row
                .iter_mut()
                .enumerate()
                .skip(middle_x - reach)
                .take(2 * reach);
            for (x, pixel) in near_disc {
                *pixel = colour_at(
                    x as f32 + 0.5 - middle_x as f32,
                    y as f32 + 0.5 - middle_y as f32,
                );
            }
        }
        Self {
            picture: Backdrop::of(frame),
        }
    }

    pub fn read(path: PathBuf) -> Result<Self> {
        Ok(Self {
            picture: Backdrop::read(path)?,
        })
    }

    pub(super) fn frame(&self, layout: Layout) -> Result<Arc<Frame>> {
        self.picture.covering(layout)
    }
}

fn colour_at(x: f32, y: f32) -> [u8; 3] {
    // A pixel whose middle lies on a shape's edge is half covered.
    let coverage = |distance_outside: f32| (0.5 - distance_outside).clamp(0.0, 1.0);
    let disc = coverage(x.hypot(y) - DISC_RADIUS);
    let past_bar_end = (y.abs() - BAR_HALF_LENGTH).max(0.0);
    let bar = coverage((x.abs() - BAR_OFFSET).hypot(past_bar_end) - BAR_RADIUS);
    std::array::from_fn(|channel| {
        let behind = GROUND[channel] + disc * (DISC[channel] - GROUND[channel]);
        (behind + bar * (BARS[channel] - behind)).round() as u8
    })
}
