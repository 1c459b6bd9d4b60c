//! Turns a graph into a plan, and leaves out what no output needs.

use std::sync::atomic::{AtomicU64, Ordering};

use super::graph::PendingLook;
use super::history::PendingHistory;
use super::{Graph, HistoryPlane, Node, NodeId, Op, Plan, Product};
use crate::frame::Layout;

impl Graph {
    /// The plan that gives each output its product.
    pub fn finish(self, outputs: &[Product]) -> Plan {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let mut products = Vec::new();
        let mut deliveries = Vec::new();
        for output in outputs {
            if self.is_input_frame(output) {
                deliveries.push(None);
            } else {
                deliveries.push(Some(find_or_add(&mut products, output)));
            }
        }

        let mut needed = NeededNodes {
            looks: &self.looks,
            new_ids: vec![None; self.nodes.len()],
            nodes: Vec::new(),
        };
        for plane in products.iter_mut().flat_map(|product| &mut product.planes) {
            *plane = needed.keep(&self.nodes, *plane);
        }
        let history = needed.keep_history(&self.nodes, &self.history, &mut products);

        // The looks that are still needed are numbered anew.
        let mut looks = Vec::new();
        for node in &mut needed.nodes {
            if let Op::Scene { look } = &mut node.op {
                looks.push(self.looks[*look].look.clone());
                *look = looks.len() - 1;
            }
        }
        Plan {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            input: self.input,
            nodes: needed.nodes,
            products,
            deliveries,
            values: self.values,
            filter_slots: self.filter_slots,
            history,
            looks,
        }
    }

    /// Whether `output` is the input frame with nothing changed.
    pub(super) fn is_input_frame(&self, output: &Product) -> bool {
        let mut planes = output.planes.iter().enumerate();
        output.layout == self.input
            && planes.all(|(index, &id)| self.nodes[id].op == Op::Input(index))
    }
}

impl Plan {
    /// A plan of one node's op alone. Its input and its product are gray frames of the planes' bytes.
    pub fn isolate(&self, id: NodeId) -> Self {
        let node = &self.nodes[id];
        let mut graph = Graph::new(Layout::plane(self.nodes[node.inputs[0]].size));
        let input = graph.input_picture().components;
        let planes = vec![graph.add(node.op.clone(), &input, node.size)];
        graph.finish(&[Product {
            layout: Layout::plane(node.size),
            planes,
        }])
    }
}

/// Returns the index of `product`, so that outputs that want the same frame share it.
fn find_or_add(products: &mut Vec<Product>, product: &Product) -> usize {
    if let Some(index) = products.iter().position(|known| known == product) {
        return index;
    }
    products.push(product.clone());
    products.len() - 1
}

/// The needed nodes in depth-first order, so that a plane is read while it is still in cache.
struct NeededNodes<'a> {
    looks: &'a [PendingLook],
    new_ids: Vec<Option<NodeId>>,
    nodes: Vec<Node>,
}

impl NeededNodes<'_> {
    /// Adds a product for each history plane that is read, and numbers those planes anew.
    fn keep_history(
        &mut self,
        all: &[Node],
        pending: &[PendingHistory],
        products: &mut Vec<Product>,
    ) -> Vec<HistoryPlane> {
        let mut history = Vec::new();
        let mut waiting: Vec<&PendingHistory> = pending.iter().collect();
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
                layout: Layout::plane(plane.key.depth.frame_size(plane.key.size)),
                planes: vec![self.keep(all, plane.next)],
            });
        }
        history
    }

    /// Keeps a node after all that it reads, and returns its id in the plan.
    fn keep(&mut self, all: &[Node], id: NodeId) -> NodeId {
        if let Some(new_id) = self.new_ids[id] {
            return new_id;
        }
        let node = &all[id];
        // A look comes before the nodes that read its answers.
        for pending in self.looks {
            if node.op.slots().any(|slot| pending.look.fills(slot)) {
                self.keep(all, pending.cells);
            }
        }
        let inputs = node
            .inputs
            .iter()
            .map(|&input| self.keep(all, input))
            .collect();
        let new_id = self.nodes.len();
        self.nodes.push(Node {
            inputs,
            ..node.clone()
        });
        self.new_ids[id] = Some(new_id);
        new_id
    }
}
