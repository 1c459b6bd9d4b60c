//! `gray`: takes the colour out and keeps the format.

use std::fmt;

use super::Filter;
use super::parameter::Definition;
use crate::error::Result;
use crate::frame::Model;
use crate::plan::{Graph, Picture};

pub(super) const DEFINITION: Definition = Definition {
    name: "gray",
    aliases: &["grey", "grayscale", "greyscale"],
    syntax: "gray",
    summary: "No colour",
    parameters: &[],
    parse,
};

#[derive(Clone)]
struct Gray;

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    super::no_value(value)?;
    Ok(Box::new(Gray))
}

impl Filter for Gray {
    fn lower(&self, graph: &mut Graph, mut picture: Picture) -> Result<Picture> {
        let luma = graph.luma(&picture);
        let planes = &mut picture.components;
        match picture.layout.format.model() {
            Model::Gray => {}
            Model::Yuv => planes[1..].fill(graph.flat(128, picture.layout.component_size(1))),
            Model::Rgb => planes[..3].fill(luma),
        }
        Ok(picture)
    }
}

impl fmt::Display for Gray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("gray")
    }
}
