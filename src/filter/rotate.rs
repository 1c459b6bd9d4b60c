//! `rotate=90`: quarter turns, clockwise.

use std::{fmt, sync::Arc};

use super::Filter;
use crate::error::{Error, Result};
use crate::frame::{Fields, Layout, PixelFormat, Size};
use crate::plan::{Graph, Op, Picture, Remap};

struct Rotate {
    quarters: i32,
}

pub(super) fn parse(value: Option<&str>) -> Result<Arc<dyn Filter>> {
    match value.and_then(|degrees| degrees.parse::<f64>().ok()) {
        Some(degrees) if degrees % 90.0 == 0.0 => {
            Ok(Arc::new(Rotate { quarters: (degrees / 90.0).rem_euclid(4.0) as i32 }))
        }
        _ => Err(Error::usage("the angle must be a multiple of 90 degrees").remedy("for example: rotate=90")),
    }
}

impl Filter for Rotate {
    fn lower(&self, graph: &mut Graph, mut picture: Picture) -> Result<Picture> {
        if self.quarters == 0 {
            return Ok(picture);
        }
        let (format, transpose) = (picture.layout.format, self.quarters % 2 == 1);
        let (flip_x, flip_y) = (self.quarters >= 2, self.quarters <= 2);
        let turn =
            |size: Size| if transpose { Size { width: size.height, height: size.width } } else { size };
        // Turned 4:2:2 chroma fits no format, so it goes by way of 4:4:4.
        if transpose && format.subsampling(1) == (2, 1) {
            picture = graph.convert(&picture, picture.layout.with_format(PixelFormat::Yuv444p));
        }
        let Layout { size, pixel_aspect: (across, down), .. } = picture.layout;
        let pixel_aspect = if transpose { (down, across) } else { (across, down) };
        picture.layout =
            Layout { size: turn(size), pixel_aspect, fields: Fields::Progressive, ..picture.layout };
        let turned = picture.map(|_, plane| {
            let size = graph.size(plane);
            let origin = (usize::from(flip_x) * (size.width - 1), usize::from(flip_y) * (size.height - 1));
            graph.transform(Op::Remap(Remap { origin, flip_x, flip_y, transpose }), plane, turn(size))
        });
        Ok(graph.convert(&turned, turned.layout.with_format(format)))
    }
}

impl fmt::Display for Rotate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rotate={}", 90 * self.quarters)
    }
}
