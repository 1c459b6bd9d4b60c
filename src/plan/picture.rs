//! A picture as filters see it, one plane a component, and its way from and to a frame's planes.

use super::{Graph, NodeId, Op, Product};
use crate::frame::{Layout, Model, PlaneShape, Size};

#[derive(Clone, Debug)]
pub struct Picture {
    pub layout: Layout,
    /// Y, U, V; or R, G, B and perhaps alpha; or gray alone.
    pub components: Vec<NodeId>,
    /// `None` until a filter has asked about the scene.
    pub seen: Option<Seen>,
}

/// The scene's latest look at a picture, and what has become of the picture since.
#[derive(Clone, Copy, Debug)]
pub struct Seen {
    /// The look's number in the graph.
    pub look: usize,
    /// Where the person is now. It has the size of the first component.
    pub matte: NodeId,
    /// No pixel has moved, and the format is the same.
    pub is_in_place: bool,
    /// The person is as bright as then, and has the same colour.
    pub has_same_levels: bool,
    pub has_same_noise: bool,
}

impl Picture {
    /// Replaces each component; `change` is given its index and its plane.
    pub fn map(self, change: impl FnMut(usize, NodeId) -> NodeId) -> Self {
        let mut picture = self.map_keeping_levels(change);
        if let Some(seen) = &mut picture.seen {
            seen.has_same_levels = false;
        }
        picture
    }

    /// As `map`, for a change that leaves the person's brightness and colour as they are.
    pub fn map_keeping_levels(mut self, mut change: impl FnMut(usize, NodeId) -> NodeId) -> Self {
        for (index, plane) in self.components.iter_mut().enumerate() {
            *plane = change(index, *plane);
        }
        if let Some(seen) = &mut self.seen {
            seen.has_same_noise = false;
        }
        self
    }

    /// As `map`, for a change that moves pixels. The matte moves with them, as the first component does.
    pub fn map_moving(mut self, mut change: impl FnMut(usize, NodeId) -> NodeId) -> Self {
        if let Some(seen) = &mut self.seen {
            seen.matte = change(0, seen.matte);
            seen.is_in_place = false;
        }
        self.map_keeping_levels(change)
    }

    /// How many of the components hold colour or brightness, and not alpha.
    pub fn colour_count(&self) -> usize {
        self.components.len().min(3)
    }
}

fn in_bytes(shape: PlaneShape) -> Size {
    Size {
        width: shape.row_bytes,
        height: shape.rows,
    }
}

impl Graph {
    /// A picture's brightness. For RGB it has the weights of BT.601.
    pub fn luma(&mut self, picture: &Picture) -> NodeId {
        let planes = &picture.components;
        if picture.layout.format.model() != Model::Rgb {
            return planes[0];
        }
        self.mix(
            &[(planes[0], 0.299), (planes[1], 0.587), (planes[2], 0.114)],
            0.0,
        )
    }

    /// The components of the input frame.
    pub fn input_picture(&mut self) -> Picture {
        self.picture_of(self.input(), Op::Input)
    }

    /// The components of a frame whose planes `op_of` gives by their numbers.
    pub(super) fn picture_of(&mut self, layout: Layout, op_of: impl Fn(usize) -> Op) -> Picture {
        let mut planes = Vec::new();
        for (index, shape) in layout.planes().enumerate() {
            planes.push(self.add(op_of(index), &[], in_bytes(shape)));
        }
        self.unpack(&Product { layout, planes })
    }

    pub fn unpack(&mut self, Product { layout, planes }: &Product) -> Picture {
        let mut components = vec![0; layout.format.components()];
        for (&plane, group) in planes.iter().zip(layout.format.planes()) {
            for &component in *group {
                let (step, offset) = layout.format.place_of(component);
                components[component] = match step {
                    1 => plane,
                    _ => self.transform(
                        Op::Extract { step, offset },
                        plane,
                        layout.component_size(component),
                    ),
                };
            }
        }
        Picture {
            layout: *layout,
            components,
            seen: None,
        }
    }

    pub fn pack(&mut self, picture: &Picture) -> Product {
        let layout = picture.layout;
        let planes = layout
            .planes()
            .zip(layout.format.planes())
            .map(|(shape, group)| {
                let parts: Vec<NodeId> = group
                    .iter()
                    .map(|&component| picture.components[component])
                    .collect();
                self.interleave(&parts, in_bytes(shape))
            });
        Product {
            layout,
            planes: planes.collect(),
        }
    }

    /// A plane of `size` bytes that repeats a group of one sample from each of `parts`.
    fn interleave(&mut self, parts: &[NodeId], size: Size) -> NodeId {
        if let Some(whole) = self.extracted_from(parts, size) {
            return whole;
        }
        let all_same = parts.iter().all(|&part| part == parts[0]);
        if all_same && let Some(value) = self.flat_value(parts[0]) {
            return self.flat(value, size);
        }
        // Packed 4:2:2 is luma interleaved with already interleaved chroma.
        let half = Size {
            width: size.width / 2,
            ..size
        };
        let is_twice_in_group =
            |graph: &Self, luma: NodeId| graph.size(luma).width > size.width / 4;
        let parts = match *parts {
            [plane] => return plane,
            [luma, u, _, v] if is_twice_in_group(self, luma) => {
                vec![luma, self.interleave(&[u, v], half)]
            }
            [u, luma, v, _] if is_twice_in_group(self, luma) => {
                vec![self.interleave(&[u, v], half), luma]
            }
            _ => parts.to_vec(),
        };
        self.add(Op::Interleave, &parts, size)
    }

    /// The plane that `parts` were extracted from, if interleaving them would only rebuild it.
    fn extracted_from(&self, parts: &[NodeId], size: Size) -> Option<NodeId> {
        let whole = *self.node(parts[0]).inputs.first()?;
        let in_place = |(position, &part): (usize, &NodeId)| {
            let node = self.node(part);
            let Op::Extract { step, offset } = node.op else {
                return false;
            };
            node.inputs == [whole] && position % step == offset && parts.len().is_multiple_of(step)
        };
        (self.size(whole) == size && parts.iter().enumerate().all(in_place)).then_some(whole)
    }
}
