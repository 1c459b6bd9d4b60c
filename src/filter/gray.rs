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
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let luma = graph.luma(&picture);
        let model = picture.layout.format.model();
        Ok(picture.map(|component, plane| match (model, component) {
            (Model::Yuv, 1 | 2) => graph.flat(128, graph.size(plane)),
            (Model::Rgb, 0..3) => luma,
            _ => plane,
        }))
    }
}

impl fmt::Display for Gray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("gray")
    }
}
