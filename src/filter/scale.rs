//! `scale=WxH`: antialiased bicubic resizing. The pixel aspect changes so that the picture keeps its shape.

use std::{fmt, sync::Arc};

use num_rational::Ratio;

use super::Filter;
use crate::error::Result;
use crate::frame::{Fields, Layout, Size};
use crate::plan::{Graph, Picture};

struct Scale(Size);

pub(super) fn parse(value: Option<&str>) -> Result<Arc<dyn Filter>> {
    Ok(Arc::new(Scale(value.unwrap_or_default().parse()?)))
}

impl Filter for Scale {
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let (Layout { size: old, pixel_aspect: (across, down), fields, .. }, size) = (picture.layout, self.0);
        let wide = u64::from(across) * (old.width * size.height) as u64;
        let tall = u64::from(down) * (old.height * size.width) as u64;
        let (wide, tall) = if tall == 0 { (0, 0) } else { Ratio::new(wide, tall).into_raw() };
        // Containers keep each term in 16 bits.
        let excess = wide.max(tall).div_ceil(u16::MAX.into()).max(1);
        let pixel_aspect = (wide.div_ceil(excess) as u32, tall.div_ceil(excess) as u32);
        let fields = if size.height == old.height { fields } else { Fields::Progressive };
        Ok(graph.convert(&picture, Layout { size, pixel_aspect, fields, ..picture.layout }))
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scale={}", self.0)
    }
}
