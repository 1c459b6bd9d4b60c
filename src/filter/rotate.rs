//! `rotate=90`: quarter turns, clockwise.

use std::fmt;

use super::Filter;
use super::parameter::{Definition, Kind, Parameter};
use crate::error::{Error, Result};
use crate::plan::{Graph, Picture, Turn};

pub(super) const DEFINITION: Definition = Definition {
    name: "rotate",
    aliases: &[],
    syntax: "rotate=DEGREES",
    summary: "Quarter turns, clockwise",
    parameters: &[Parameter {
        name: "degrees",
        kind: Kind::Word,
        help: "a multiple of 90",
        example: "rotate=90",
    }],
    parse,
};

#[derive(Clone)]
struct Rotate {
    quarters: i32,
}

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    match value.and_then(|degrees| degrees.parse::<f64>().ok()) {
        Some(degrees) if degrees % 90.0 == 0.0 => Ok(Box::new(Rotate {
            quarters: (degrees / 90.0).rem_euclid(4.0) as i32,
        })),
        _ => Err(Error::usage("the angle must be a multiple of 90 degrees")
            .remedy("for example: rotate=90")),
    }
}

impl Filter for Rotate {
    fn resizes(&self) -> bool {
        true
    }

    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        if self.quarters == 0 {
            return Ok(picture);
        }
        let turn = Turn {
            transpose: self.quarters % 2 == 1,
            flip_x: self.quarters >= 2,
            flip_y: self.quarters <= 2,
        };
        Ok(graph.turn(picture, turn))
    }
}

impl fmt::Display for Rotate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rotate={}", 90 * self.quarters)
    }
}
