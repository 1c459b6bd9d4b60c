//! One piece of a plan, ready to enqueue: its uploads, kernels and downloads.

use std::ops::Range;
use std::sync::Arc;

use opencl3::memory::Image;

use super::images::Images;
use super::launch::Launch;
use super::pinned::Pinned;
use super::queue::Queue;
use super::transfer::Transfer;
use super::user::UserLaunch;
use super::{Context, passes, schedule};
use crate::backend::job::{Given, Observe};
use crate::error::Result;
use crate::frame::{Frame, Layout, Memory, Pool};
use crate::plan::{Affine, NodeId, Op, Plan, Strip, Values};

enum Step {
    /// From that node, which is a plane of the input or of the history.
    Upload(Transfer, NodeId),
    Launch(Launch),
    User(Box<UserLaunch>),
    Scene(Box<Detour>),
    /// To that plane of that product.
    Download(Transfer, (usize, usize)),
}

/// The way to the host and back, for the scene.
struct Detour {
    look: usize,
    to_rgb: Affine,
    down: (Transfer, Frame),
    up: (Transfer, Frame),
    /// What the device can do meanwhile.
    meanwhile: Vec<Launch>,
}

impl Detour {
    /// # Safety
    /// `self` must stay alive, and must not be run again, until `queue` has finished.
    unsafe fn run(&mut self, queue: &mut Queue, values: &Values, observe: Observe) -> Result<()> {
        for (_, plane) in self.down.1.planes_mut() {
            // SAFETY: the frame has the image's size, and is not touched before the wait.
            unsafe { queue.download(&self.down.0, plane.as_mut_ptr()) }?;
        }
        queue.wait()?;
        for launch in &self.meanwhile {
            // SAFETY: the caller keeps the lane's images.
            unsafe { launch.enqueue(queue, values) }?;
        }
        queue.flush()?;
        observe(self.look, &self.down.1, &self.to_rgb, &mut self.up.1);
        // SAFETY: the frame has the image's size, and the caller keeps it.
        unsafe { queue.upload(&self.up.0, self.up.1.plane(0).1.as_ptr()) }
    }
}

/// A lane has images of its own, because OpenCL leaves writes to one image from two queues undefined.
pub struct Lane {
    steps: Vec<Step>,
    images: Images,
}

impl Lane {
    pub fn for_plan(context: &Arc<Context>, plan: &Plan) -> Result<Vec<Self>> {
        let absorbed = passes::absorbed(plan);
        schedule::pieces(plan, &absorbed)
            .iter()
            .map(|piece| Self::new(context, plan, piece, &absorbed))
            .collect()
    }

    fn new(context: &Arc<Context>, plan: &Plan, piece: &Strip, absorbed: &[bool]) -> Result<Self> {
        let mut lane = Self {
            steps: Vec::new(),
            images: Images::new(plan, absorbed),
        };
        let (needed, mut waits_for_host) = (plan.rows_needed(piece), Vec::new());
        for node in &plan.nodes {
            waits_for_host.push(
                matches!(node.op, Op::Scene { .. })
                    || node.inputs.iter().any(|&input| waits_for_host[input]),
            );
        }
        for (id, node) in plan
            .nodes
            .iter()
            .enumerate()
            .filter(|&(id, _)| !needed[id].is_empty() && !absorbed[id])
        {
            match &node.op {
                Op::Kernel { kernel, channels } => lane.add_kernel(
                    context,
                    plan,
                    id,
                    UserLaunch::new(context, kernel, node.size, *channels)?,
                )?,
                Op::Scene { look, to_rgb } => lane.add_scene(context, plan, id, *look, to_rgb)?,
                _ => {
                    lane.add_image(context, plan, id, needed[id].clone())?;
                    if node.is_computed() {
                        let launch =
                            Launch::new(context, plan, id, needed[id].clone(), &lane.images)?;
                        match lane.steps.last_mut() {
                            Some(Step::Scene(detour)) if !waits_for_host[id] => {
                                detour.meanwhile.push(launch)
                            }
                            _ => lane.steps.push(Step::Launch(launch)),
                        }
                    }
                }
            }
        }
        for (id, rows) in piece.iter().filter(|(_, rows)| !rows.is_empty()) {
            let Some(image) = lane.images.get(*id) else {
                continue;
            };
            for place in plan.destinations(*id) {
                let transfer = Transfer::of_plane(image, plan.nodes[*id].size, rows.clone());
                lane.steps.push(Step::Download(transfer, place));
            }
        }
        Ok(lane)
    }

    /// Gives a node its image. Of an input plane, `rows` are uploaded.
    fn add_image(
        &mut self,
        context: &Context,
        plan: &Plan,
        id: NodeId,
        rows: Range<usize>,
    ) -> Result<&Image> {
        let node = &plan.nodes[id];
        let image = self.images.add(context, plan, id)?;
        if matches!(node.op, Op::Input(_) | Op::Stored(_)) {
            self.steps
                .push(Step::Upload(Transfer::of_plane(image, node.size, rows), id));
        }
        Ok(image)
    }

    /// The image of the input of node `id`, which needs it whole.
    fn whole_input(&mut self, context: &Context, plan: &Plan, id: NodeId) -> Result<&Image> {
        let input = plan.nodes[id].inputs[0];
        if self.images.get(input).is_none() {
            self.add_image(context, plan, input, 0..plan.nodes[input].size.height)?;
        }
        Ok(self.images.get(input).expect("it has just got one"))
    }

    fn add_scene(
        &mut self,
        context: &Arc<Context>,
        plan: &Plan,
        id: NodeId,
        look: usize,
        to_rgb: &Affine,
    ) -> Result<()> {
        let size = plan.nodes[id].size;
        let download =
            Transfer::of_plane(self.whole_input(context, plan, id)?, size, 0..size.height);
        let upload = Transfer::of_plane(
            self.add_image(context, plan, id, 0..size.height)?,
            size,
            0..size.height,
        );

        let pinned = Memory::default();
        pinned.set_lender(Some(Arc::new(Pinned(context.clone()))));
        let pool = Pool::new(&pinned);
        self.steps.push(Step::Scene(Box::new(Detour {
            look,
            to_rgb: *to_rgb,
            down: (download, pool.try_take(Layout::plane(size))?),
            up: (upload, pool.try_take(Layout::plane(size))?),
            meanwhile: Vec::new(),
        })));
        Ok(())
    }

    /// At either end of a plan the transfers use the kernel's own images. Elsewhere planes are converted.
    fn add_kernel(
        &mut self,
        context: &Context,
        plan: &Plan,
        id: NodeId,
        user: UserLaunch,
    ) -> Result<()> {
        let (node, input) = (&plan.nodes[id], plan.nodes[id].inputs[0]);
        let before = match plan.nodes[input].op {
            Op::Input(_) if user.source.is_exact && plan.readers(input).count() == 1 => {
                Step::Upload(Transfer::of_pixels(&user.source), input)
            }
            _ => Step::Launch(Launch::to_pixels(
                context,
                self.whole_input(context, plan, id)?,
                &user.source,
            )?),
        };
        let after = if user.result.is_exact && plan.readers(id).next().is_none() {
            plan.destinations(id)
                .map(|place| Step::Download(Transfer::of_pixels(&user.result), place))
                .collect()
        } else {
            let plane = self.add_image(context, plan, id, 0..node.size.height)?;
            vec![Step::Launch(Launch::from_pixels(
                context,
                &user.result,
                plane,
            )?)]
        };
        self.steps.extend(
            [before, Step::User(Box::new(user))]
                .into_iter()
                .chain(after),
        );
        Ok(())
    }

    /// # Safety
    /// The planes of `given`, and the product planes that `targets` points to, must have the plan's layouts. They and the
    /// lane must stay alive and untouched until `queue` has finished.
    pub unsafe fn enqueue(
        &mut self,
        queue: &mut Queue,
        given: &Given,
        targets: &[Vec<*mut u8>],
        observe: Observe,
    ) -> Result<()> {
        let values = &given.job.values;
        for step in &mut self.steps {
            match step {
                Step::Upload(transfer, node) => {
                    let plane = given.plane(*node).expect("only a given plane is uploaded");
                    // SAFETY: the rows lie inside the plane, which the caller keeps.
                    unsafe { queue.upload(transfer, plane.bytes.as_ptr()) }?;
                }
                Step::Launch(launch) => {
                    // SAFETY: the lane owns every image that its launches were made from.
                    unsafe { launch.enqueue(queue, values) }?;
                }
                Step::Scene(detour) => {
                    // SAFETY: the caller keeps the lane.
                    unsafe { detour.run(queue, values, observe) }?;
                }
                Step::User(launch) => launch.enqueue(queue, given.job.frame_index)?,
                Step::Download(transfer, (product, plane)) => {
                    // SAFETY: the rows lie inside the plane, which the caller keeps, and no other lane writes them.
                    unsafe { queue.download(transfer, targets[*product][*plane]) }?;
                }
            }
        }
        queue.flush()
    }
}
