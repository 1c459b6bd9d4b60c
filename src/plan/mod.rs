//! What is computed for a frame. A plan fixes the arithmetic; back ends only schedule it.

mod affine;
mod background;
mod convert;
mod denoise;
mod depth;
mod feedback;
mod filter_key;
pub mod fine;
mod finish;
mod gaussian;
mod graph;
mod grid;
mod held;
mod history;
mod kernel;
mod light;
mod looks;
pub mod matte;
mod mix;
pub mod noise;
mod op;
mod picture;
mod question;
#[cfg(test)]
pub mod reference;
mod slots;
mod table;
mod taps;
pub mod tone;
mod turn;
mod values;
mod view;
mod window;

use std::ops::Range;

pub use affine::{Affine, compose, to_rgb};
pub use denoise::NOISE_SLOTS_PER_COMPONENT;
pub use depth::Depth;
pub use filter_key::FilterKey;
pub use graph::Graph;
pub use grid::Axis;
pub use held::{Held, Supplier};
pub use history::{HistoryKey, HistoryPlane};
pub use kernel::{Argument, Compiler, KernelSource, ParameterType, Signature, UserKernel};
pub use mix::Mix;
pub use op::{Node, NodeId, Op, Remap};
pub use picture::Picture;
pub use question::{Look, NewObserver, Observer, Question, Sight, Subject, Topic};
pub use table::Table;
pub use taps::Taps;
pub use turn::Turn;
pub use values::{FilterSlots, Slot, Value, Values};
pub use view::View;
pub use window::Window;

use crate::frame::Layout;

/// A frame that a plan makes.
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    pub layout: Layout,
    pub planes: Vec<NodeId>,
}

/// Some rows of some nodes.
pub type Strip = Vec<(NodeId, Range<usize>)>;

/// The ops that turn one input frame into a frame for each output.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Differs between any two plans.
    pub id: u64,
    pub input: Layout,
    /// Every node follows its inputs, and every node is needed.
    pub nodes: Vec<Node>,
    pub products: Vec<Product>,
    /// For each output, its product; `None` where it takes the input frame itself.
    pub deliveries: Vec<Option<usize>>,
    /// The values that the plan was made with. Each frame may come with others.
    pub values: Values,
    pub filter_slots: Vec<FilterSlots>,
    pub history: Vec<HistoryPlane>,
    pub looks: Vec<Look>,
}

impl Plan {
    /// Whether the two differ in nothing but their values, so that either can stand in for the other.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        self.input == other.input
            && self.nodes == other.nodes
            && self.products == other.products
            && self.deliveries == other.deliveries
            && self.filter_slots == other.filter_slots
            && self.history == other.history
            && self.looks.len() == other.looks.len()
            && self
                .looks
                .iter()
                .zip(&other.looks)
                .all(|(own, other)| own.asks_the_same_as(other))
    }

    /// Whether any output depends on more of the input than its first plane.
    pub fn needs_chroma(&self) -> bool {
        self.deliveries.contains(&None)
            || self
                .nodes
                .iter()
                .any(|node| matches!(node.op, Op::Input(1..)))
    }

    /// The layout of the frame that each output gets.
    pub fn layouts(&self) -> Vec<Layout> {
        self.deliveries
            .iter()
            .map(|delivery| delivery.map_or(self.input, |i| self.products[i].layout))
            .collect()
    }

    /// The user kernels that it runs.
    pub fn kernels(&self) -> impl Iterator<Item = (NodeId, &UserKernel)> {
        self.nodes
            .iter()
            .enumerate()
            .filter_map(|(id, node)| match &node.op {
                Op::Kernel { kernel, .. } => Some((id, &**kernel)),
                _ => None,
            })
    }

    /// Whether the scene fills that slot.
    pub fn is_answer(&self, slot: Slot) -> bool {
        self.looks.iter().any(|look| look.fills(slot))
    }

    /// The nodes that have `node` as an input.
    pub fn readers(&self, node: NodeId) -> impl Iterator<Item = &Node> {
        self.nodes
            .iter()
            .filter(move |reader| reader.inputs.contains(&node))
    }

    /// Every (product, plane) that `node` must be written to.
    pub fn destinations(&self, node: NodeId) -> impl Iterator<Item = (usize, usize)> {
        self.products
            .iter()
            .enumerate()
            .flat_map(move |(product, Product { planes, .. })| {
                (0..planes.len())
                    .filter(move |&plane| planes[plane] == node)
                    .map(move |plane| (product, plane))
            })
    }

    /// The node of every plane of every product, in their order.
    pub fn product_planes(&self) -> impl Iterator<Item = NodeId> {
        self.products
            .iter()
            .flat_map(|product| &product.planes)
            .copied()
    }

    /// The planes of products that a back end has to compute.
    pub fn computed_products(&self) -> Vec<NodeId> {
        (0..self.nodes.len())
            .filter(|&id| self.nodes[id].is_computed() && self.destinations(id).next().is_some())
            .collect()
    }

    /// The strip that has every row of `nodes`.
    pub fn all_rows(&self, nodes: &[NodeId]) -> Strip {
        self.strip(nodes, 0, 1)
    }

    /// Strip `index` of `nodes`, when they are cut into `count` from top to bottom.
    pub fn strip(&self, nodes: &[NodeId], index: usize, count: usize) -> Strip {
        let rows = |height: usize| height * index / count..height * (index + 1) / count;
        nodes
            .iter()
            .map(|&node| (node, rows(self.nodes[node].size.height)))
            .collect()
    }

    /// The rows of every node that it takes to compute the `wanted` rows of some, once the nodes that need
    /// their input whole have been made.
    pub fn rows_needed(&self, wanted: &[(NodeId, Range<usize>)]) -> Vec<Range<usize>> {
        fn widen(rows: &mut Range<usize>, more: Range<usize>) {
            *rows = if rows.start == rows.end {
                more
            } else {
                rows.start.min(more.start)..rows.end.max(more.end)
            };
        }
        let mut needed = vec![0..0; self.nodes.len()];
        for (node, rows) in wanted.iter().filter(|(_, rows)| !rows.is_empty()) {
            widen(&mut needed[*node], rows.clone());
        }
        for (id, node) in self.nodes.iter().enumerate().rev() {
            let rows = needed[id].clone();
            if rows.is_empty() || !node.is_row_wise() {
                continue;
            }
            for &input in &node.inputs {
                let read = node.rows_read(rows.clone(), self.nodes[input].size.height);
                widen(&mut needed[input], read);
            }
        }
        needed
    }
}
