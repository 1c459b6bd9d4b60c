//! `mirror`: swaps left and right.

use std::{fmt, sync::Arc};

use super::Filter;
use crate::error::Result;
use crate::plan::{Graph, Picture, Turn};

struct Mirror;

pub(super) fn parse(value: Option<&str>) -> Result<Arc<dyn Filter>> {
    super::no_value(value)?;
    Ok(Arc::new(Mirror))
}

impl Filter for Mirror {
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        Ok(graph.turn(picture, Turn { transpose: false, flip_x: true, flip_y: false }))
    }
}

impl fmt::Display for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("mirror")
    }
}
