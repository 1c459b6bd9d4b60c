//! `crop=WxH[+X+Y]`: a part of the picture; its middle if no corner is given.

use std::fmt;

use super::parameter::{Definition, Kind, Parameter};
use super::{Cover, Filter};
use crate::error::{Error, Result};
use crate::frame::{Fields, Size};
use crate::plan::{Graph, Op, Picture, Remap};

pub(super) const DEFINITION: Definition = Definition {
    name: "crop",
    aliases: &[],
    syntax: "crop=WxH+X+Y",
    summary: "A part of the picture",
    parameters: &[
        Parameter {
            name: "size",
            kind: Kind::Size,
            help: "in pixels",
            example: "crop=640x480",
        },
        Parameter {
            name: "corner",
            kind: Kind::Word,
            help: "the top left one; without it, the middle is taken",
            example: "crop=640x480+100+0",
        },
    ],
    parse,
};

#[derive(Clone)]
struct Crop {
    size: Size,
    corner: Option<(u16, u16)>,
}

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    let malformed =
        || Error::usage("it takes WxH or WxH+X+Y").remedy("for example: crop=640x480+100+0");
    let offset = |text: &str| text.trim().parse().map_err(|_| malformed());
    let parts: Vec<&str> = value.ok_or_else(malformed)?.split('+').collect();
    let crop = match parts[..] {
        [size] => Crop {
            size: size.parse()?,
            corner: None,
        },
        [size, x, y] => Crop {
            size: size.parse()?,
            corner: Some((offset(x)?, offset(y)?)),
        },
        _ => return Err(malformed()),
    };
    Ok(Box::new(crop))
}

impl Filter for Crop {
    fn cover(&self) -> Cover {
        Cover::unknown(self.to_string())
    }

    fn resizes(&self) -> bool {
        true
    }

    fn lower(&self, graph: &mut Graph, mut picture: Picture) -> Result<Picture> {
        let whole = picture.layout.size;
        let format = picture.layout.format;
        // A centred crop starts on a whole chroma sample, so that colour does not shift.
        let middle =
            |outer: usize, inner: usize, step: usize| outer.saturating_sub(inner) / 2 / step * step;
        let (across, down) = format.subsampling(1);
        let (left, top) = match self.corner {
            Some((x, y)) => (x.into(), y.into()),
            None => (
                middle(whole.width, self.size.width, across),
                middle(whole.height, self.size.height, down),
            ),
        };
        if left + self.size.width > whole.width || top + self.size.height > whole.height {
            return Err(Error::usage(format!(
                "that reaches outside the {whole} picture"
            )));
        }
        picture.layout.size = self.size;
        // Starting on an odd row swaps the two fields of an interlaced frame.
        picture.layout.fields = match picture.layout.fields {
            Fields::TopFirst if top % 2 == 1 => Fields::BottomFirst,
            Fields::BottomFirst if top % 2 == 1 => Fields::TopFirst,
            same => same,
        };
        let layout = picture.layout;
        Ok(picture.map_moving(|component, plane| {
            let (across, down) = format.subsampling(component);
            let remap = Remap {
                origin: (left / across, top / down),
                ..Remap::default()
            };
            graph.transform(Op::Remap(remap), plane, layout.component_size(component))
        }))
    }
}

impl fmt::Display for Crop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "crop={}", self.size)?;
        if let Some((x, y)) = self.corner {
            write!(f, "+{x}+{y}")?;
        }
        Ok(())
    }
}
