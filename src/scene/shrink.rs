//! Brings a part of a frame to a small size, and a model's answer back to the cells. Both are plans for the CPU.

use super::cells::{Area, Cell};
use crate::backend::cpu::Converter;
use crate::error::Result;
use crate::frame::{Frame, Layout, Size};
use crate::plan::matte::CELL_BYTES;
use crate::plan::{Axis, Graph, NodeId, Op, Product, Remap, Sight, Table};

/// A plan, and the frame that it writes.
struct Prepared {
    area: Area,
    converter: Converter,
    result: Frame,
}

impl Prepared {
    fn new(area: Area, graph: Graph, plane: NodeId) -> Result<Self> {
        let layout = Layout::plane(graph.size(plane));
        let converter = Converter::new(
            graph,
            Product {
                layout,
                planes: vec![plane],
            },
        )?;
        Ok(Self {
            area,
            converter,
            result: Frame::try_new(layout)?,
        })
    }
}

/// Shrinks an area of frames to pixels that are packed as cells are. It plans anew only when the area changes.
pub struct Shrinker {
    size: Size,
    prepared: Option<Prepared>,
}

impl Shrinker {
    pub fn new(size: Size) -> Self {
        Self {
            size,
            prepared: None,
        }
    }

    pub fn run(&mut self, sight: Sight, area: Area) -> Result<&[Cell]> {
        let fits = |prepared: &Prepared| {
            prepared.area == area && prepared.converter.input() == sight.layout
        };
        let prepared = match self.prepared.take().filter(fits) {
            Some(prepared) => prepared,
            None => self.prepare(sight.layout, area)?,
        };
        let prepared = self.prepared.insert(prepared);
        prepared.converter.run(sight.planes, &mut prepared.result)?;
        let bytes = &prepared.result.plane_ref(0).bytes[..CELL_BYTES * self.size.pixels()];
        Ok(bytemuck::cast_slice(bytes))
    }

    fn prepare(&self, layout: Layout, area: Area) -> Result<Prepared> {
        let mut graph = Graph::new(layout);
        // Gray has neutral chroma, and the fourth byte is unused.
        let mut bytes = [128, 128, 128, 0].map(|level| graph.flat(level, self.size));
        for (index, (shape, group)) in layout.planes().zip(layout.format.planes()).enumerate() {
            // The rows are shrunk while the components are still packed, which leaves less to unpack.
            let plane = graph.add(
                Op::Input(index),
                &[],
                Size {
                    width: shape.row_bytes,
                    height: shape.rows,
                },
            );
            let scale = shape.rows as f64 / f64::from(Area::WHOLE.bottom);
            let rows = scale * f64::from(area.top)..scale * f64::from(area.bottom);
            let shorter = graph.resample(
                plane,
                vec![(Axis::Y, Table::area_of_part(rows, self.size.height))],
            );
            for &component in group.iter().filter(|&&component| component < 3) {
                bytes[component] = self.shrink_across(&mut graph, shorter, component, area);
            }
        }
        let packed = graph.add(
            Op::Interleave,
            &bytes,
            Size {
                width: CELL_BYTES * self.size.width,
                ..self.size
            },
        );
        Prepared::new(area, graph, packed)
    }

    /// One component of `plane`, which already has the result's rows.
    fn shrink_across(
        &self,
        graph: &mut Graph,
        mut plane: NodeId,
        component: usize,
        area: Area,
    ) -> NodeId {
        let layout = graph.input();
        let width = layout.component_size(component).width;
        let (step, offset) = layout.format.place_of(component);
        if step > 1 {
            plane = graph.add(
                Op::Extract { step, offset },
                &[plane],
                Size { width, ..self.size },
            );
        }

        let scale = width as f64 / f64::from(Area::WHOLE.right);
        let left = scale * f64::from(area.left);
        let right = scale * f64::from(area.right);
        let first = (left as usize).min(width - 1);
        let end = (right.ceil() as usize).clamp(first + 1, width);
        if end - first < width {
            let remap = Remap {
                origin: (first, 0),
                ..Remap::default()
            };
            plane = graph.add(
                Op::Remap(remap),
                &[plane],
                Size {
                    width: end - first,
                    ..self.size
                },
            );
        }
        let columns = left - first as f64..right - first as f64;
        graph.resample(
            plane,
            vec![(Axis::X, Table::area_of_part(columns, self.size.width))],
        )
    }
}

/// Shrinks a plane that shows an area, to one sample for each of the area's cells.
#[derive(Default)]
pub struct Placer {
    prepared: Option<Prepared>,
}

impl Placer {
    pub fn run(&mut self, plane: &Frame, area: Area) -> Result<&Frame> {
        let prepared = match self
            .prepared
            .take()
            .filter(|prepared| prepared.area == area)
        {
            Some(prepared) => prepared,
            None => {
                let mut graph = Graph::new(plane.layout());
                let whole = graph.input_picture().components[0];
                let placed = graph.shrink(
                    whole,
                    Size {
                        width: area.width() as usize,
                        height: area.height() as usize,
                    },
                );
                Prepared::new(area, graph, placed)?
            }
        };
        let prepared = self.prepared.insert(prepared);
        prepared
            .converter
            .run(&[plane.plane_ref(0)], &mut prepared.result)?;
        Ok(&prepared.result)
    }
}
