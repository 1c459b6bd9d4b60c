//! `mirror`: swaps left and right.

use std::fmt;

use super::Filter;
use super::parameter::Definition;
use crate::error::Result;
use crate::plan::{Graph, Picture, Turn};

pub(super) const DEFINITION: Definition = Definition {
    name: "mirror",
    aliases: &[],
    syntax: "mirror",
    summary: "Left and right swapped",
    parameters: &[],
    parse,
};

#[derive(Clone)]
struct Mirror;

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    super::no_value(value)?;
    Ok(Box::new(Mirror))
}

impl Filter for Mirror {
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        Ok(graph.turn(
            picture,
            Turn {
                transpose: false,
                flip_x: true,
                flip_y: false,
            },
        ))
    }
}

impl fmt::Display for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("mirror")
    }
}
