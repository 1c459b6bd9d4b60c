//! Where a plan has to be cut into phases, and where that only spares the threads from repeating each other's work.

use crate::plan::{Axis, Node, NodeId, Op, Plan};

/// A filter reaches far if it reads more than one part in so many of a thread's strip.
const STRIP_PARTS: usize = 4;

/// Decides which nodes get their input as a whole plane. The plans that it is given count a plane that has been
/// made as an input.
#[derive(Clone, Copy)]
pub enum Cuts {
    Needed,
    /// Also before each filter that reaches far into other strips. Otherwise each thread would make its neighbours'
    /// rows again, through all the ops before it.
    BeforeFarReach {
        threads: usize,
    },
}

/// A zoom's window moves, so the rows that it reads cannot be scheduled.
fn reads_any_row(node: &Node) -> bool {
    matches!(node.op, Op::Zoom(Axis::Y, _))
}

impl Cuts {
    fn reaches_far(self, plan: &Plan, node: &Node) -> bool {
        let (Self::BeforeFarReach { threads }, Op::Resample(Axis::Y, table)) = (self, &node.op)
        else {
            return false;
        };
        table.count * STRIP_PARTS * threads > plan.nodes[node.inputs[0]].size.height
    }

    /// Without one, these cuts are only the needed ones.
    pub fn finds_far_reach(self, plan: &Plan) -> bool {
        plan.nodes.iter().any(|node| self.reaches_far(plan, node))
    }

    fn comes_before(self, plan: &Plan, node: &Node) -> bool {
        let wants_whole_input = reads_any_row(node) || self.reaches_far(plan, node);
        node.is_whole() || (wants_whole_input && plan.nodes[node.inputs[0]].is_row_wise())
    }

    /// The planes that must be made whole before `reader`. `None` if no phase ends there.
    pub fn planes_before(self, plan: &Plan, reader: NodeId) -> Option<Vec<NodeId>> {
        let node = &plan.nodes[reader];
        if !self.comes_before(plan, node) {
            return None;
        }
        let mut planes = node.inputs.clone();
        if self.reaches_far(plan, node) {
            planes.extend(
                self.ready_far_inputs(plan)
                    .filter(|&input| input != node.inputs[0]),
            );
        }
        Some(planes)
    }

    /// The inputs of all filters that reach far, as far as they wait for no other cut. One phase makes them together.
    fn ready_far_inputs(self, plan: &Plan) -> impl Iterator<Item = NodeId> {
        let has_look_left = plan
            .nodes
            .iter()
            .any(|node| matches!(node.op, Op::Scene { .. }));
        let mut waits: Vec<bool> = Vec::new();
        let mut inputs = Vec::new();
        for node in &plan.nodes {
            let input_waits = node.inputs.iter().any(|&input| waits[input]);
            let needs_answers = has_look_left && node.op.slots().any(|slot| plan.is_answer(slot));
            let is_after_cut = self.comes_before(plan, node);
            if is_after_cut
                && !input_waits
                && self.reaches_far(plan, node)
                && !inputs.contains(&node.inputs[0])
            {
                inputs.push(node.inputs[0]);
            }
            waits.push(input_waits || needs_answers || is_after_cut);
        }
        inputs.into_iter()
    }
}
