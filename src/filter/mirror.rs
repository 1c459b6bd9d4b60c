//! `mirror`: swaps left and right.

use std::{fmt, sync::Arc};

use super::Filter;
use crate::error::Result;
use crate::plan::{Graph, Op, Picture, Remap};

struct Mirror;

pub(super) fn parse(value: Option<&str>) -> Result<Arc<dyn Filter>> {
    super::no_value(value)?;
    Ok(Arc::new(Mirror))
}

impl Filter for Mirror {
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        Ok(picture.map(|_, plane| {
            let size = graph.size(plane);
            let remap = Remap { origin: (size.width - 1, 0), flip_x: true, ..Remap::default() };
            graph.transform(Op::Remap(remap), plane, size)
        }))
    }
}

impl fmt::Display for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("mirror")
    }
}
