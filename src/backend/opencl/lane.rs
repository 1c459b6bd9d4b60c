//! One piece of a plan, ready to enqueue: its uploads, kernels and downloads.

use std::ops::Range;
use std::sync::Arc;

use opencl3::memory::Image;

use super::images::Images;
use super::launch::Launch;
use super::pinned::Pinned;
use super::queue::Queue;
use super::scene_step::SceneStep;
use super::transfer::Transfer;
use super::user::UserLaunch;
use super::{Context, ops, passes, schedule};
use crate::backend::job::{Given, Observe};
use crate::error::Result;
use crate::frame::{Layout, Memory, Pool};
use crate::plan::{Affine, NodeId, Op, Plan, Strip};

enum Step {
    /// `node` is a plane of the input or of the history.
    Upload {
        transfer: Transfer,
        node: NodeId,
    },
    Launch(Launch),
    User(Box<UserLaunch>),
    Scene(Box<SceneStep>),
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
        let needed_rows = plan.rows_needed(piece);
        let needs_scene = nodes_that_need_the_scene(plan);

        for (id, node) in plan.nodes.iter().enumerate() {
            let rows = needed_rows[id].clone();
            if rows.is_empty() || absorbed[id] {
                continue;
            }
            match &node.op {
                Op::Kernel { kernel, channels } => {
                    let user = UserLaunch::new(context, kernel, node.size, *channels)?;
                    lane.add_kernel(context, plan, id, user)?;
                }
                Op::Scene { look, to_rgb } => lane.add_scene(context, plan, id, *look, to_rgb)?,
                _ => {
                    lane.add_image(context, plan, id, rows.clone())?;
                    if node.is_computed() {
                        let launch = ops::compute(context, plan, id, rows, &lane.images)?;
                        lane.add_launch(launch, needs_scene[id]);
                    }
                }
            }
        }
        lane.add_downloads(plan, piece);
        Ok(lane)
    }

    /// A launch that comes right after the scene, and does not need it, runs while the host looks.
    fn add_launch(&mut self, launch: Launch, needs_scene: bool) {
        match self.steps.last_mut() {
            Some(Step::Scene(scene)) if !needs_scene => scene.meanwhile.push(launch),
            _ => self.steps.push(Step::Launch(launch)),
        }
    }

    /// Downloads the piece's rows to every product that has them.
    fn add_downloads(&mut self, plan: &Plan, piece: &Strip) {
        for (id, rows) in piece.iter().filter(|(_, rows)| !rows.is_empty()) {
            // A user's kernel that has no plane's image was downloaded from its own.
            let Some(image) = self.images.get(*id) else {
                continue;
            };
            for (product, plane) in plan.destinations(*id) {
                let transfer = Transfer::of_plane(image, plan.nodes[*id].size, rows.clone());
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
        if matches!(node.op, Op::Input(_) | Op::Stored(_)) {
            let transfer = Transfer::of_plane(image, node.size, rows);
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

    fn add_scene(
        &mut self,
        context: &Arc<Context>,
        plan: &Plan,
        id: NodeId,
        look: usize,
        to_rgb: &Affine,
    ) -> Result<()> {
        let size = plan.nodes[id].size;
        let sight_image = self.whole_input(context, plan, id)?;
        let download_sight = Transfer::of_plane(sight_image, size, 0..size.height);
        let cells_image = self.add_image(context, plan, id, 0..size.height)?;
        let upload_cells = Transfer::of_plane(cells_image, size, 0..size.height);

        let pinned = Memory::default();
        pinned.set_lender(Some(Arc::new(Pinned(context.clone()))));
        let pool = Pool::new(&pinned);
        self.steps.push(Step::Scene(Box::new(SceneStep {
            look,
            to_rgb: *to_rgb,
            download_sight,
            sight: pool.try_take(Layout::plane(size))?,
            upload_cells,
            cells: pool.try_take(Layout::plane(size))?,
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
        let values = &given.job.values;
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
                Step::Scene(scene) => {
                    // SAFETY: `add_scene` gave the frames their size, and the caller keeps the lane.
                    unsafe { scene.run(queue, values, observe) }?;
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

/// For each node, whether it is the scene's cells or is made from them.
fn nodes_that_need_the_scene(plan: &Plan) -> Vec<bool> {
    let mut needs_scene: Vec<bool> = Vec::new();
    for node in &plan.nodes {
        let is_scene = matches!(node.op, Op::Scene { .. });
        let follows_scene = node.inputs.iter().any(|&input| needs_scene[input]);
        needs_scene.push(is_scene || follows_scene);
    }
    needs_scene
}
