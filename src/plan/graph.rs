//! Builds a plan: shares equal work, folds flat planes, and leaves out what no output needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::background::Look;
use super::history::Remembered;
use super::matte::Held;
use super::{
    Axis, Depth, FilterKey, FilterSlots, HistoryPlane, Mix, Node, NodeId, Op, Plan, Product, Table,
    Values,
};
use crate::frame::{Layout, Size};

/// A plan under construction.
pub struct Graph {
    input: Layout,
    nodes: Vec<Node>,
    /// The filter that is adding its ops.
    pub(super) filter: FilterKey,
    pub(super) values: Values,
    pub(super) filter_slots: Vec<FilterSlots>,
    pub(super) history: Vec<Remembered>,
    pub(super) looks: Vec<Look>,
}

impl Graph {
    pub fn new(input: Layout) -> Self {
        Self {
            input,
            nodes: Vec::new(),
            filter: FilterKey::default(),
            values: Values::default(),
            filter_slots: Vec::new(),
            history: Vec::new(),
            looks: Vec::new(),
        }
    }

    /// The values and the history that are added from now on belong to that filter.
    pub fn begin_filter(&mut self, filter: FilterKey) {
        self.filter = filter;
    }

    pub fn input(&self) -> Layout {
        self.input
    }

    pub(super) fn node(&self, plane: NodeId) -> &Node {
        &self.nodes[plane]
    }

    pub fn size(&self, plane: NodeId) -> Size {
        self.nodes[plane].size
    }

    pub fn flat_value(&self, plane: NodeId) -> Option<u8> {
        match self.nodes[plane].op {
            Op::Flat(value) => Some(value),
            _ => None,
        }
    }

    fn intern(&mut self, node: Node) -> NodeId {
        self.nodes
            .iter()
            .position(|other| *other == node)
            .unwrap_or_else(|| {
                self.nodes.push(node);
                self.nodes.len() - 1
            })
    }

    pub fn add(&mut self, op: Op, inputs: &[NodeId], size: Size) -> NodeId {
        self.intern(Node {
            op,
            inputs: inputs.to_vec(),
            size,
            depth: Depth::Byte,
        })
    }

    pub(super) fn add_wide(&mut self, op: Op, inputs: &[NodeId], size: Size) -> NodeId {
        self.intern(Node {
            op,
            inputs: inputs.to_vec(),
            size,
            depth: Depth::Wide,
        })
    }

    pub fn flat(&mut self, value: u8, size: Size) -> NodeId {
        self.add(Op::Flat(value), &[], size)
    }

    /// Adds an op of one input that leaves a flat plane flat.
    pub fn transform(&mut self, op: Op, plane: NodeId, size: Size) -> NodeId {
        match self.flat_value(plane) {
            Some(value) => self.flat(value, size),
            None => self.add(op, &[plane], size),
        }
    }

    /// Runs the passes in turn, with wide samples between them.
    pub fn resample(&mut self, plane: NodeId, passes: Vec<(Axis, Table)>) -> NodeId {
        self.resample_to(Depth::Byte, plane, passes)
    }

    pub(super) fn resample_to(
        &mut self,
        depth: Depth,
        mut plane: NodeId,
        passes: Vec<(Axis, Table)>,
    ) -> NodeId {
        let count = passes.len();
        for (pass, (axis, table)) in passes.into_iter().enumerate() {
            let size = match axis {
                Axis::X => Size {
                    width: table.results(),
                    ..self.size(plane)
                },
                Axis::Y => Size {
                    height: table.results(),
                    ..self.size(plane)
                },
            };
            let op = Op::Resample(
                axis,
                Arc::new(if axis == Axis::X {
                    table.aligned(2)
                } else {
                    table
                }),
            );
            plane = if (pass + 1 == count && depth == Depth::Byte)
                || self.flat_value(plane).is_some()
            {
                self.transform(op, plane, size)
            } else {
                self.add_wide(op, &[plane], size)
            };
        }
        plane
    }

    /// `offset` plus the weighted sum of up to three planes of one size, rounded to the nearest level.
    pub fn mix(&mut self, terms: &[(NodeId, f64)], mut offset: f64) -> NodeId {
        let size = self.size(terms[0].0);
        let mut varying: Vec<(NodeId, f64)> = Vec::new();
        for &(plane, weight) in terms {
            if let Some(value) = self.flat_value(plane) {
                offset += weight * f64::from(value);
            } else if let Some(term) = varying.iter_mut().find(|term| term.0 == plane) {
                term.1 += weight;
            } else {
                varying.push((plane, weight));
            }
        }
        let fixed = |value: f64| (value * f64::from(1 << Mix::FIXED_SHIFT)).round() as i32;
        varying.retain(|term| fixed(term.1) != 0);
        // The extra 0.0005 outweighs the rounding of the weights, so sums of thousandths round exactly.
        let bias = fixed(offset + 0.5005);
        let weights = [0, 1, 2].map(|i| varying.get(i).map_or(0, |term| fixed(term.1)));
        let mix = Mix {
            weights,
            bias,
            shift: Mix::FIXED_SHIFT,
        };
        let inputs: Vec<NodeId> = varying.iter().map(|term| term.0).collect();
        match inputs[..] {
            [] => self.flat(mix.apply([0; 3]), size),
            [plane] if (0..=255).all(|value| mix.apply([value, 0, 0]) == value) => plane,
            _ => self.add(Op::Mix(mix), &inputs, size),
        }
    }

    /// The plan that gives each output its product.
    pub fn finish(self, outputs: &[Product]) -> Plan {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut products: Vec<Product> = Vec::new();
        let mut deliver = |output: &Product| {
            let untouched = output
                .planes
                .iter()
                .enumerate()
                .all(|(i, &id)| self.nodes[id].op == Op::Input(i));
            (!untouched || output.layout != self.input).then(|| {
                products
                    .iter()
                    .position(|product| product == output)
                    .unwrap_or_else(|| {
                        products.push(output.clone());
                        products.len() - 1
                    })
            })
        };
        let deliveries = outputs.iter().map(&mut deliver).collect();
        let mut kept = Kept {
            new_ids: vec![None; self.nodes.len()],
            nodes: Vec::new(),
        };
        for plane in products.iter_mut().flat_map(|product| &mut product.planes) {
            *plane = kept.keep(&self.nodes, *plane);
        }
        let history = kept.keep_history(&self.nodes, &self.history, &mut products);
        let mut observers = Vec::new();
        for node in &mut kept.nodes {
            if let Op::Scene { look, .. } = &mut node.op {
                observers.push(Held(self.looks[*look].new_observer.clone()));
                *look = observers.len() - 1;
            }
        }
        Plan {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            input: self.input,
            nodes: kept.nodes,
            products,
            deliveries,
            values: self.values,
            filter_slots: self.filter_slots,
            history,
            observers,
        }
    }
}

/// The needed nodes in depth-first order, so that a plane is read while it is still in cache.
struct Kept {
    new_ids: Vec<Option<NodeId>>,
    nodes: Vec<Node>,
}

impl Kept {
    /// Adds a product for each history plane that is read, and numbers those planes anew.
    fn keep_history(
        &mut self,
        all: &[Node],
        remembered: &[Remembered],
        products: &mut Vec<Product>,
    ) -> Vec<HistoryPlane> {
        let mut history = Vec::new();
        let mut waiting: Vec<&Remembered> = remembered.iter().collect();
        // Making one history plane may read another.
        while let Some(index) = waiting
            .iter()
            .position(|plane| self.new_ids[plane.stored].is_some())
        {
            let plane = waiting.remove(index);
            let stored = self.keep(all, plane.stored);
            self.nodes[stored].op = Op::Stored(history.len());
            history.push(HistoryPlane {
                key: plane.key,
                slot: plane.slot,
                product: products.len(),
            });
            products.push(Product {
                layout: Layout::plane(plane.key.size),
                planes: vec![self.keep(all, plane.next)],
            });
        }
        history
    }

    fn keep(&mut self, all: &[Node], id: NodeId) -> NodeId {
        self.new_ids[id].unwrap_or_else(|| {
            let inputs = all[id]
                .inputs
                .iter()
                .map(|&input| self.keep(all, input))
                .collect();
            self.nodes.push(Node {
                inputs,
                ..all[id].clone()
            });
            *self.new_ids[id].insert(self.nodes.len() - 1)
        })
    }
}
