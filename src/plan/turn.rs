//! Quarter turns and flips of a whole picture.

use super::{Graph, Op, Picture, Remap};
use crate::frame::{Fields, Layout, PixelFormat, Size};

/// The source is walked backwards along its flipped axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// The result's rows are the source's columns.
    pub transpose: bool,
    pub flip_x: bool,
    pub flip_y: bool,
}

impl Graph {
    pub fn turn(&mut self, mut picture: Picture, turn: Turn) -> Picture {
        let Turn {
            transpose,
            flip_x,
            flip_y,
        } = turn;
        let format = picture.layout.format;
        // Turned 4:2:2 chroma fits no format, so it goes by way of 4:4:4.
        if transpose && format.subsampling(1) == (2, 1) {
            picture = self.convert(&picture, picture.layout.with_format(PixelFormat::Yuv444p));
        }
        let turn_size = |size: Size| {
            if transpose {
                Size {
                    width: size.height,
                    height: size.width,
                }
            } else {
                size
            }
        };
        let (across, down) = picture.layout.pixel_aspect;
        picture.layout = Layout {
            size: turn_size(picture.layout.size),
            pixel_aspect: if transpose {
                (down, across)
            } else {
                (across, down)
            },
            fields: if transpose || flip_y {
                Fields::Progressive
            } else {
                picture.layout.fields
            },
            ..picture.layout
        };
        let turned = picture.map_moving(|_, plane| {
            let size = self.size(plane);
            let origin = (
                usize::from(flip_x) * (size.width - 1),
                usize::from(flip_y) * (size.height - 1),
            );
            self.transform(
                Op::Remap(Remap {
                    origin,
                    flip_x,
                    flip_y,
                    transpose,
                }),
                plane,
                turn_size(size),
            )
        });
        self.convert(&turned, turned.layout.with_format(format))
    }
}
