//! One piece of a plan, ready to enqueue: its uploads, kernels and downloads.

use std::ops::Range;
use std::sync::Arc;

use opencl3::memory::Image;

use super::images::Images;
use super::launch::Launch;
use super::pinned::Pinned;
use super::queue::Queue;
use super::scene_step::{SceneStep, SightPlane};
use super::transfer::Transfer;
use super::user::UserLaunch;
use super::{Context, ops, passes, schedule};
use crate::backend::job::{Given, Observe};
use crate::error::Result;
use crate::frame::{Frame, Layout, Memory, Pool};
use crate::plan::{NodeId, Op, Plan, Strip, Values};

enum Step {
    /// `node` is a plane that comes with the frame.
    Upload {
        transfer: Transfer,
        node: NodeId,
    },
    Launch(Launch),
    User(Box<UserLaunch>),
    /// Each has the place of a scene in `scenes`.
    FetchForScene(usize),
    Look(usize),
    /// To that plane of that product.
    Download {
        transfer: Transfer,
        product: usize,
        plane: usize,
    },
}

/// A lane has images of its own, because OpenCL leaves writes to one image from two queues undefined.
pub struct Lane {
    steps: Vec<Step>,
    images: Images,
    scenes: Vec<SceneStep>,
    /// The frame's, with the scene's answers so far.
    values: Values,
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
            scenes: Vec::new(),
            values: Values::default(),
        };
        let needed_rows = plan.rows_needed(piece);
        // A look is put off until a node needs it, so that the device has work while the host looks.
        let mut waiting_look = None;

        for (id, node) in plan.nodes.iter().enumerate() {
            let rows = needed_rows[id].clone();
            if rows.is_empty() || absorbed[id] {
                continue;
            }
            if needs_a_look(plan, id) {
                lane.steps.extend(waiting_look.take());
            }
            match &node.op {
                Op::Kernel { kernel, channels } => {
                    let user = UserLaunch::new(context, kernel, node.size, *channels)?;
                    lane.add_kernel(context, plan, id, user)?;
                }
                Op::Scene { look } => {
                    let index = lane.add_scene(context, plan, id, *look)?;
                    lane.steps.push(Step::FetchForScene(index));
                    waiting_look = Some(Step::Look(index));
                }
                _ => {
                    lane.add_image(context, plan, id, rows.clone())?;
                    if node.is_computed() {
                        let launch = ops::compute(context, plan, id, rows, &lane.images)?;
                        lane.steps.push(Step::Launch(launch));
                    }
                }
            }
        }
        lane.steps.extend(waiting_look);
        lane.add_downloads(plan, piece);
        Ok(lane)
    }

    /// Downloads the piece's rows to every product that has them.
    fn add_downloads(&mut self, plan: &Plan, piece: &Strip) {
        for (id, rows) in piece.iter().filter(|(_, rows)| !rows.is_empty()) {
            // A user's kernel that has no plane's image was downloaded from its own.
            let Some(image) = self.images.get(*id) else {
                continue;
            };
            for (product, plane) in plan.destinations(*id) {
                let transfer = Transfer::of_plane(image, &plan.nodes[*id], rows.clone());
                self.steps.push(Step::Download {
                    transfer,
                    product,
                    plane,
                });
            }
        }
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
        if node.op.comes_with_frame() {
            let transfer = Transfer::of_plane(image, node, rows);
            self.steps.push(Step::Upload { transfer, node: id });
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

    /// Returns the scene's place in `scenes`.
    fn add_scene(
        &mut self,
        context: &Arc<Context>,
        plan: &Plan,
        id: NodeId,
        look: usize,
    ) -> Result<usize> {
        let pinned = Memory::default();
        pinned.set_lender(Some(Arc::new(Pinned(context.clone()))));
        let pinned_plane = |size| Pool::new(&pinned).try_take(Layout::plane(size));

        let node = &plan.nodes[id];
        let mut planes = Vec::new();
        for &input in &node.inputs {
            let source = &plan.nodes[input];
            planes.push(match source.op {
                Op::Flat(value) => {
                    let mut frame = Frame::try_new(Layout::plane(source.size))?;
                    frame.plane_muts().for_each(|mut plane| plane.fill(value));
                    SightPlane::Flat(frame)
                }
                _ if source.is_computed() => {
                    let image = self
                        .images
                        .get(input)
                        .expect("every computed node has been added");
                    let transfer = Transfer::of_plane(image, source, 0..source.size.height);
                    SightPlane::Downloaded(transfer, pinned_plane(source.size)?)
                }
                _ => SightPlane::Given(input),
            });
        }
        let mut upload_cells = None;
        if plan.readers(id).next().is_some() {
            let image = self.add_image(context, plan, id, 0..node.size.height)?;
            upload_cells = Some(Transfer::of_plane(image, node, 0..node.size.height));
        }
        self.scenes.push(SceneStep {
            look,
            planes,
            cells: pinned_plane(node.size)?,
            upload_cells,
        });
        Ok(self.scenes.len() - 1)
    }

    /// At either end of a plan the transfers use the kernel's own images. Elsewhere planes are converted.
    fn add_kernel(
        &mut self,
        context: &Context,
        plan: &Plan,
        id: NodeId,
        user: UserLaunch,
    ) -> Result<()> {
        let node = &plan.nodes[id];
        let input = node.inputs[0];

        let is_first =
            matches!(plan.nodes[input].op, Op::Input(_)) && plan.readers(input).count() == 1;
        let before = if is_first && user.source.is_exact {
            Step::Upload {
                transfer: Transfer::of_pixels(&user.source),
                node: input,
            }
        } else {
            let plane = self.whole_input(context, plan, id)?;
            Step::Launch(ops::to_pixels(context, plane, &user.source)?)
        };

        let is_last = plan.readers(id).next().is_none();
        let mut after = Vec::new();
        if is_last && user.result.is_exact {
            for (product, plane) in plan.destinations(id) {
                let transfer = Transfer::of_pixels(&user.result);
                after.push(Step::Download {
                    transfer,
                    product,
                    plane,
                });
            }
        } else {
            let plane = self.add_image(context, plan, id, 0..node.size.height)?;
            after.push(Step::Launch(ops::from_pixels(
                context,
                &user.result,
                plane,
            )?));
        }

        self.steps.push(before);
        self.steps.push(Step::User(Box::new(user)));
        self.steps.extend(after);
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
        let values = &mut self.values;
        values.0.clone_from(&given.job.values.0);
        for step in &mut self.steps {
            match step {
                Step::Upload { transfer, node } => {
                    let plane = given.plane(*node).expect("only a given plane is uploaded");
                    // SAFETY: the rows lie inside the plane, which the caller keeps.
                    unsafe { queue.upload(transfer, plane.bytes.as_ptr()) }?;
                }
                Step::Launch(launch) => {
                    // SAFETY: the lane owns every image that its launches were made from.
                    unsafe { launch.enqueue(queue, values) }?;
                }
                Step::FetchForScene(index) => {
                    // SAFETY: the caller keeps the lane, which has the scene and its images.
                    unsafe { self.scenes[*index].fetch(queue) }?;
                }
                Step::Look(index) => {
                    // SAFETY: the caller keeps the lane, and does not enqueue it again before the queue has finished.
                    unsafe { self.scenes[*index].look(queue, given, values, observe) }?;
                }
                Step::User(launch) => launch.enqueue(queue, given.job.frame_index)?,
                Step::Download {
                    transfer,
                    product,
                    plane,
                } => {
                    // SAFETY: the rows lie inside the plane, which the caller keeps, and no other lane writes them.
                    unsafe { queue.download(transfer, targets[*product][*plane]) }?;
                }
            }
        }
        queue.flush()
    }
}

/// Whether node `id` reads what a look gives, or is itself a look, which must come after the earlier ones.
fn needs_a_look(plan: &Plan, id: NodeId) -> bool {
    let node = &plan.nodes[id];
    let is_scene = |id: NodeId| matches!(plan.nodes[id].op, Op::Scene { .. });
    is_scene(id)
        || node.inputs.iter().copied().any(is_scene)
        || node.op.slots().any(|slot| plan.is_answer(slot))
}
