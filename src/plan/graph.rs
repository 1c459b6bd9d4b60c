//! Builds a plan: equal work is shared, and flat planes are folded.

use std::sync::Arc;

use super::history::PendingHistory;
use super::picture::Seen;
use super::{Axis, Depth, FilterKey, FilterSlots, Look, Mix, Node, NodeId, Op, Table, Values};
use crate::frame::{Layout, Size};

/// A look of a graph that is not finished, so it may yet be dropped.
pub(super) struct PendingLook {
    /// The filter that first asked.
    pub filter: FilterKey,
    pub cells: NodeId,
    pub seen: Seen,
    pub look: Look,
}

/// One plane of a mix.
struct Term {
    plane: NodeId,
    weight: f64,
}

/// A plan under construction.
pub struct Graph {
    pub(super) input: Layout,
    pub(super) nodes: Vec<Node>,
    /// The filter that is adding its ops.
    pub(super) filter: FilterKey,
    pub(super) values: Values,
    pub(super) filter_slots: Vec<FilterSlots>,
    pub(super) history: Vec<PendingHistory>,
    pub(super) looks: Vec<PendingLook>,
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

    /// Adds `node` unless the graph already has an equal one.
    fn intern(&mut self, node: Node) -> NodeId {
        if let Some(id) = self.nodes.iter().position(|known| *known == node) {
            return id;
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn add(&mut self, op: Op, inputs: &[NodeId], size: Size) -> NodeId {
        self.add_at(Depth::Byte, op, inputs, size)
    }

    /// As `add`, for a plane of any depth.
    pub(super) fn add_at(&mut self, depth: Depth, op: Op, inputs: &[NodeId], size: Size) -> NodeId {
        self.intern(Node {
            op,
            inputs: inputs.to_vec(),
            size,
            depth,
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
            let table = match axis {
                Axis::X => table.aligned(2),
                Axis::Y => table,
            };
            let op = Op::Resample(axis, Arc::new(table));
            let gives_bytes = pass + 1 == count && depth == Depth::Byte;
            plane = if gives_bytes || self.flat_value(plane).is_some() {
                self.transform(op, plane, size)
            } else {
                self.add_at(Depth::Wide, op, &[plane], size)
            };
        }
        plane
    }

    /// `offset` plus the weighted sum of up to three planes of one size, rounded to the nearest level.
    pub fn mix(&mut self, terms: &[(NodeId, f64)], mut offset: f64) -> NodeId {
        let size = self.size(terms[0].0);
        let mut varying: Vec<Term> = Vec::new();
        for &(plane, weight) in terms {
            if let Some(value) = self.flat_value(plane) {
                offset += weight * f64::from(value);
            } else if let Some(term) = varying.iter_mut().find(|term| term.plane == plane) {
                term.weight += weight;
            } else {
                varying.push(Term { plane, weight });
            }
        }
        varying.retain(|term| !Mix::is_negligible(term.weight));
        let weights = [0, 1, 2].map(|i| varying.get(i).map_or(0.0, |term| term.weight));
        let mix = Mix::precise(weights, offset);
        let inputs: Vec<NodeId> = varying.iter().map(|term| term.plane).collect();
        match inputs[..] {
            [] => self.flat(mix.apply([0; 3]), size),
            [plane] if (0..=255).all(|value| mix.apply([value, 0, 0]) == value) => plane,
            _ => self.add(Op::Mix(mix), &inputs, size),
        }
    }
}
