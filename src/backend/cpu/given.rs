//! The planes that exist whole while a phase runs.

use crate::frame::{Frame, PlaneShape};
use crate::plan::{NodeId, Op, Plan};

pub struct Given<'a> {
    pub plan: &'a Plan,
    pub input: &'a Frame,
    /// What earlier phases have made, and this or a later one reads.
    pub made: Vec<(NodeId, Frame)>,
}

impl Given<'_> {
    pub fn plane(&self, id: NodeId) -> Option<(PlaneShape, &[u8])> {
        match &self.plan.nodes[id].op {
            Op::Input(plane) => Some(self.input.plane(*plane)),
            Op::Constant(frame, plane) => Some(frame.0.plane(*plane)),
            _ => self.made.iter().find(|made| made.0 == id).map(|made| made.1.plane(0)),
        }
    }
}
