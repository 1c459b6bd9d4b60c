//! All that a back end is given for one frame.

use std::sync::Arc;
use std::time::Duration;

use crate::error::Result;
use crate::frame::{Frame, PlaneMut, PlaneRef};
use crate::plan::{NodeId, Op, Plan, Values};

/// What is to be done with one frame. The frame's picture is passed beside it.
#[derive(Clone)]
pub struct Job {
    pub plan: Arc<Plan>,
    pub values: Values,
    /// The plan's history planes, as the frame before left them.
    pub history: Vec<Arc<Frame>>,
    /// For each node that is `Op::Supplied`, the frame that has its plane.
    pub supplied: Vec<(NodeId, Arc<Frame>)>,
    /// The frame's number in its stream.
    pub frame_index: u32,
    /// Its place in that stream.
    pub time: Duration,
}

impl Job {
    /// For a plan that needs nothing but its input frame.
    pub fn alone(plan: Arc<Plan>, frame_index: u32) -> Self {
        Self {
            values: plan.values.clone(),
            plan,
            history: Vec::new(),
            supplied: Vec::new(),
            frame_index,
            time: Duration::ZERO,
        }
    }
}

/// Asks the scene about a frame. The arguments are the look's number in the plan, the planes to look at, and the
/// cells and the values to fill.
pub type Observe<'a> =
    &'a mut (dyn FnMut(usize, &[PlaneRef], &mut Frame, &mut Values) -> Result<()> + Send);

/// The planes that exist whole, and need no arithmetic.
pub struct Given<'a> {
    pub job: &'a Job,
    pub input: &'a [PlaneRef<'a>],
    /// What the back end has made whole, and still needs.
    pub made: Vec<(NodeId, Frame)>,
}

impl<'a> Given<'a> {
    pub fn new(job: &'a Job, input: &'a [PlaneRef<'a>]) -> Self {
        Self {
            job,
            input,
            made: Vec::new(),
        }
    }

    /// The plane of node `id`, if it exists whole.
    pub fn plane(&self, id: NodeId) -> Option<PlaneRef<'_>> {
        match &self.job.plan.nodes[id].op {
            Op::Input(plane) => Some(self.input[*plane]),
            Op::Constant(frame, plane) => Some(frame.0.plane_ref(*plane)),
            Op::Supplied(_, plane) => {
                let (_, frame) = self.job.supplied.iter().find(|(node, _)| *node == id)?;
                Some(frame.plane_ref(*plane))
            }
            Op::Stored(index) => Some(self.job.history[*index].plane_ref(0)),
            _ => {
                let (_, frame) = self.made.iter().find(|(node, _)| *node == id)?;
                Some(frame.plane_ref(0))
            }
        }
    }

    /// Writes node `id` to `target` if that takes no arithmetic: it is a copy, or flat.
    pub fn copy_or_fill(&self, id: NodeId, target: &mut Destination) {
        if let Some(source) = self.plane(id) {
            target.plane.copy_from(source);
        } else if let Op::Flat(value) = self.job.plan.nodes[id].op
            && !target.has_flat_content
        {
            target.plane.fill(value);
        }
    }
}

/// A plane that a back end writes.
pub struct Destination<'a> {
    pub plane: PlaneMut<'a>,
    /// Whether the same plan wrote it last, so that it need not be filled again if it is flat.
    pub has_flat_content: bool,
}

/// Every plane of `frames`. A frame bears the stamp of the plan that wrote it last.
pub fn destinations<'a>(
    frames: &'a mut [Frame],
    plan: &Plan,
) -> impl Iterator<Item = Destination<'a>> {
    let plan_id = plan.id;
    frames.iter_mut().flat_map(move |frame| {
        let has_flat_content = frame.stamp() == Some(plan_id);
        frame.plane_muts().map(move |plane| Destination {
            plane,
            has_flat_content,
        })
    })
}
