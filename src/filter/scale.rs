//! `scale=WxH`: antialiased bicubic resizing. The pixel aspect changes so that the picture keeps its shape.

use std::fmt;

use num_rational::Ratio;

use super::parameter::{Definition, Kind, Parameter};
use super::{Cover, Filter};
use crate::error::Result;
use crate::frame::{Fields, Layout, Matrix, Size};
use crate::plan::{Graph, Picture};

pub(super) const DEFINITION: Definition = Definition {
    name: "scale",
    aliases: &[],
    syntax: "scale=WxH",
    summary: "Another size",
    parameters: &[Parameter {
        name: "size",
        kind: Kind::Size,
        help: "in pixels",
        example: "scale=640x360",
    }],
    parse,
};

#[derive(Clone)]
struct Scale {
    size: Size,
}

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    let size = value.unwrap_or_default().parse()?;
    Ok(Box::new(Scale { size }))
}

impl Filter for Scale {
    fn cover(&self) -> Cover {
        // Shrinking a camera's picture loses as much as a blur of half the new pixel.
        let shrinking = (Size::DEFAULT.pixels() as f64 / self.size.pixels() as f64).sqrt();
        Cover::blur(shrinking / 2.0)
    }

    fn resizes(&self) -> bool {
        true
    }

    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let old = picture.layout;
        let size = self.size;
        let fields = if size.height == old.size.height {
            old.fields
        } else {
            Fields::Progressive
        };
        let layout = Layout {
            size,
            pixel_aspect: pixel_aspect(old, size),
            matrix: matrix(old, size),
            fields,
            ..old
        };
        Ok(graph.convert(&picture, layout))
    }
}

/// The pixel aspect with which a picture of `size` has the shape of `old`. Unknown pixels are taken for square.
fn pixel_aspect(old: Layout, size: Size) -> (u32, u32) {
    let (across, down) = old.pixel_aspect;
    let wide = u64::from(across.max(1)) * (old.size.width * size.height) as u64;
    let tall = u64::from(down.max(1)) * (old.size.height * size.width) as u64;
    let (wide, tall) = Ratio::new(wide, tall).into_raw();
    // Containers keep each term in 16 bits.
    let excess = wide.max(tall).div_ceil(u16::MAX.into());
    (wide.div_ceil(excess) as u32, tall.div_ceil(excess) as u32)
}

/// Players guess a missing matrix from the size, so a picture that crosses their border gets the one they guess.
/// BT.2020 belongs with its own primaries, and stays.
fn matrix(old: Layout, size: Size) -> Matrix {
    let usual = Matrix::untagged(size);
    if usual == Matrix::untagged(old.size) || old.matrix == Matrix::Bt2020 {
        old.matrix
    } else {
        usual
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scale={}", self.size)
    }
}
