//! An op as a kernel with its arguments set and its work size chosen.

use std::ops::Range;

use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, ClMem, Image};

use super::context::{Context, constants};
use super::geometry::GROUP;
use super::images::Images;
use super::passes::Pass;
use super::pixels::Pixels;
use super::queue::Queue;
use crate::error::Result;
use crate::plan::{Axis, NodeId, Op, Plan, Slot, Value, Values, Window};

pub struct Launch {
    kernel: Kernel,
    arguments: u32,
    /// The argument that is set for each frame, and the slot of its value.
    per_frame: Option<(u32, Slot)>,
    /// A kernel does not keep its arguments alive.
    tables: Vec<Buffer<u8>>,
    offset: [usize; 2],
    global: [usize; 2],
    local: [usize; 2],
}

impl Launch {
    /// Computes `rows` of node `id`. `images` reaches up to that node.
    pub fn new(
        context: &Context,
        plan: &Plan,
        id: NodeId,
        rows: Range<usize>,
        images: &Images,
    ) -> Result<Self> {
        let node = &plan.nodes[id];
        let image = |id: NodeId| images.get(id).expect("a node with rows has an image").get();
        // A kernel that takes more planes than the op has gets the last one again.
        let input = |i: usize| node.inputs[i.min(node.inputs.len() - 1)];
        let width = |i: usize| plan.nodes[input(i)].size.width as i32;
        let texels = node.size.width.div_ceil(4);
        let begin = |name: &str, group, tile| {
            Self::sized(context, name, (group, tile), texels, rows.clone())?
                .with(image(id))?
                .with(texels as i32)?
                .with(rows.end as i32)
        };
        let start = |name: &str, planes: usize| {
            (0..planes).try_fold(begin(name, GROUP, [None; 2])?, |launch, i| {
                launch.with(image(input(i)))
            })
        };
        match &node.op {
            Op::Input(_)
            | Op::Constant(..)
            | Op::Stored(_)
            | Op::Flat(_)
            | Op::Kernel { .. }
            | Op::Scene { .. } => {
                unreachable!("these are not computed by rows")
            }
            Op::Extract { step, offset } => start("gather", 1)?
                .with([*offset as i32, 0])?
                .with([*step as i32, 0])?
                .with([0, 1]),
            Op::Remap(remap) => {
                let sign = |flip: bool| if flip { -1 } else { 1 };
                let mut steps = [[sign(remap.flip_x), 0], [0, sign(remap.flip_y)]];
                steps.rotate_left(remap.transpose.into());
                start("gather", 1)?
                    .with([remap.origin.0 as i32, remap.origin.1 as i32])?
                    .with(steps[0])?
                    .with(steps[1])
            }
            Op::Pad { corner, fill } => {
                let place = [
                    corner.0 as i32,
                    corner.1 as i32,
                    width(0),
                    plan.nodes[input(0)].size.height as i32,
                ];
                start("pad", 1)?.with(place)?.with(i32::from(*fill))
            }
            Op::Interleave => start("interleave", 4)?
                .with(node.inputs.len() as i32)?
                .with([0, 1, 2, 3].map(width)),
            Op::Mix(mix) => start("mix_planes", 3)?
                .with(as_argument(Value::Mix(*mix)))?
                .with(mix.shift),
            Op::FrameMix(slot) => start("mix_planes", 3)?
                .with_slot(*slot)
                .with(plan.values.mix(*slot).shift),
            Op::Zoom(axis, slot) => start(
                if *axis == Axis::X {
                    "zoom_across"
                } else {
                    "zoom_down"
                },
                1,
            )?
            .with(width(0))?
            .with_slot(*slot)
            .with_table(context, &Window::phases().taps)?
            .with(Window::phases().shift(plan.nodes[input(0)].depth, node.depth))?
            .with(node.depth.max()),
            Op::Refine(refine) => start("refine", 4)?
                .with([node.size.width as i32, node.size.height as i32])?
                .with([refine.subsampling.0, refine.subsampling.1])?
                .with(refine.difference_shift),
            Op::Weigh => start("weigh", 2),
            Op::Normalise => start("normalise", 2),
            Op::Blend { rows_apart } => start("blend", 3)?.with(*rows_apart as i32),
            Op::Convolve(taps) => start("convolve", 1)?
                .with(width(0))?
                .with_table(context, &[&taps.down[..], &taps.across].concat())?
                .with(taps.down.len() as i32 - 1)?
                .with(taps.across.len() as i32 - 1)?
                .with(i32::from(taps.down_bias)),
            Op::Resample(..) => {
                let last = Pass::of(plan, id).expect("it resamples");
                // A pass that has no image of its own runs in this launch.
                let Some(first) =
                    Pass::of(plan, last.source).filter(|_| images.get(last.source).is_none())
                else {
                    let name = if last.axis == Axis::X {
                        "resample_across"
                    } else {
                        "resample_down"
                    };
                    return start(name, 1)?.with(width(0))?.with_pass(context, &last);
                };
                let tile = last.tile().expect("the first pass was absorbed");
                let launch = match last.axis {
                    Axis::X => begin(
                        "resample_down_across",
                        [GROUP[0] * GROUP[1], 1],
                        [Some(tile), None],
                    ),
                    Axis::Y => begin("resample_across_down", GROUP, [None, Some(tile)]),
                };
                let launch = launch?
                    .with(image(first.source))?
                    .with(plan.nodes[first.source].size.width as i32)?;
                launch
                    .with_pass(context, &first)?
                    .with_pass(context, &last)?
                    .with(tile as i32)
            }
        }
    }

    pub fn to_pixels(context: &Context, plane: &Image, pixels: &Pixels) -> Result<Self> {
        Self::converting(
            context,
            "to_pixels",
            [&pixels.image, plane],
            pixels.size.width,
            pixels,
        )
    }

    pub fn from_pixels(context: &Context, pixels: &Pixels, plane: &Image) -> Result<Self> {
        let texels = (pixels.size.width * pixels.channels).div_ceil(4);
        Self::converting(
            context,
            "from_pixels",
            [plane, &pixels.image],
            texels,
            pixels,
        )
    }

    fn converting(
        context: &Context,
        name: &str,
        [to, from]: [&Image; 2],
        texels: usize,
        pixels: &Pixels,
    ) -> Result<Self> {
        Self::sized(
            context,
            name,
            (GROUP, [None; 2]),
            texels,
            0..pixels.size.height,
        )?
        .with(to.get())?
        .with(texels as i32)?
        .with(pixels.size.height as i32)?
        .with(from.get())?
        .with(pixels.channels as i32)?
        .with(i32::from(pixels.integers))
    }

    /// Enough work-groups to cover the texels of the rows, each as near to `group` as the device allows.
    /// A group covers `tile` along an axis, or else one texel or row for each work-item.
    fn sized(
        context: &Context,
        name: &str,
        (group, tile): ([usize; 2], [Option<usize>; 2]),
        texels: usize,
        rows: Range<usize>,
    ) -> Result<Self> {
        let kernel = Kernel::create(context.built_in()?, name)?;
        let most = kernel.get_work_group_size(context.device.handle.id())?;
        let sides = context.device.handle.max_work_item_sizes()?;
        let across = group[0].min(most).min(sides[0]);
        let local = [across, group[1].min(most / across).min(sides[1])];
        let global = [0, 1].map(|axis| {
            [texels, rows.len()][axis].div_ceil(tile[axis].unwrap_or(local[axis])) * local[axis]
        });
        Ok(Self {
            kernel,
            arguments: 0,
            per_frame: None,
            tables: Vec::new(),
            offset: [0, rows.start],
            global,
            local,
        })
    }

    fn with_pass(self, context: &Context, pass: &Pass) -> Result<Self> {
        self.with_table(context, &pass.first)?
            .with_table(context, &pass.taps)?
            .with(pass.quads as i32)?
            .with(pass.shift)?
            .with(pass.max)
    }

    fn with<T: Copy>(mut self, value: T) -> Result<Self> {
        // SAFETY: the driver copies the value and checks its size; the images and tables that are passed
        // live as long as the lane.
        unsafe { self.kernel.set_arg(self.arguments, &value) }?;
        self.arguments += 1;
        Ok(self)
    }

    fn with_table<T: bytemuck::Pod>(mut self, context: &Context, values: &[T]) -> Result<Self> {
        let table = constants(&context.handle, bytemuck::cast_slice(values))?;
        let handle = table.get();
        self.tables.push(table);
        self.with(handle)
    }

    /// Leaves the next argument to be set for each frame.
    fn with_slot(mut self, slot: Slot) -> Self {
        self.per_frame = Some((self.arguments, slot));
        self.arguments += 1;
        self
    }

    /// # Safety
    /// The images that this launch was made from must still exist.
    pub unsafe fn enqueue(&self, queue: &mut Queue, values: &Values) -> Result<()> {
        if let Some((argument, slot)) = self.per_frame {
            // SAFETY: the parameter is an int4, and the driver copies the value.
            unsafe { self.kernel.set_arg(argument, &as_argument(values.0[slot])) }?;
        }
        // SAFETY: `self` owns the tables, and the caller keeps the images.
        unsafe { queue.launch(&self.kernel, self.offset, self.global, Some(self.local)) }
    }
}

/// A value as the kernels take it.
fn as_argument(value: Value) -> [i32; 4] {
    match value {
        Value::Mix(mix) => [mix.weights[0], mix.weights[1], mix.weights[2], mix.bias],
        Value::Window(window) => [window.start, window.step, 0, 0],
    }
}
