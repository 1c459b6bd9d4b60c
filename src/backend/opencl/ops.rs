//! Which built-in kernel computes each op, and with what arguments. The order of these is that in `kernels/`.

use std::ops::Range;

use opencl3::memory::Image;

use super::context::Context;
use super::geometry::{GROUP, TEXEL_SAMPLES};
use super::images::Images;
use super::launch::{Grouping, Launch, as_int4};
use super::passes::Pass;
use super::pixels::Pixels;
use crate::error::Result;
use crate::frame::Size;
use crate::plan::{Axis, Depth, Node, NodeId, Op, Plan, Remap, Slot, Value, Window};

/// The launch that computes `rows` of node `id`. `images` reaches up to that node.
pub fn compute(
    context: &Context,
    plan: &Plan,
    id: NodeId,
    rows: Range<usize>,
    images: &Images,
) -> Result<Launch> {
    let target = NodeRows {
        context,
        plan,
        images,
        id,
        node: &plan.nodes[id],
        rows,
    };
    target.launch()
}

/// The launch that turns a plane into the source of a user's kernel.
pub fn to_pixels(context: &Context, plane: &Image, pixels: &Pixels) -> Result<Launch> {
    let Size { width, height } = pixels.size;
    Launch::new(
        context,
        "to_pixels",
        Grouping::TEXEL_PER_ITEM,
        &pixels.image,
        width,
        0..height,
    )?
    .with_image(plane)?
    .with(pixels.channels as i32)?
    .with(i32::from(pixels.integers))
}

/// The launch that turns the result of a user's kernel into a plane.
pub fn from_pixels(context: &Context, pixels: &Pixels, plane: &Image) -> Result<Launch> {
    let Size { width, height } = pixels.size;
    let texels = (width * pixels.channels).div_ceil(TEXEL_SAMPLES);
    Launch::new(
        context,
        "from_pixels",
        Grouping::TEXEL_PER_ITEM,
        plane,
        texels,
        0..height,
    )?
    .with_image(&pixels.image)?
    .with(pixels.channels as i32)?
    .with(i32::from(pixels.integers))
}

/// Some rows of one node, with all that it takes to make their launch.
struct NodeRows<'a> {
    context: &'a Context,
    plan: &'a Plan,
    images: &'a Images,
    id: NodeId,
    node: &'a Node,
    rows: Range<usize>,
}

impl NodeRows<'_> {
    fn launch(&self) -> Result<Launch> {
        let node = self.node;
        match &node.op {
            Op::Input(_)
            | Op::Constant(..)
            | Op::Supplied(..)
            | Op::Stored(_)
            | Op::Flat(_)
            | Op::Kernel { .. }
            | Op::Scene { .. } => {
                unreachable!("these are not computed by rows")
            }
            Op::Extract { step, offset } => {
                self.gather([*offset as i32, 0], [*step as i32, 0], [0, 1])
            }
            Op::Remap(remap) => self.remap(*remap),
            Op::Pad { corner, fill } => {
                let inner = self.plan.nodes[self.input(0)].size;
                let place =
                    [corner.0, corner.1, inner.width, inner.height].map(|samples| samples as i32);
                self.start("pad", 1)?.with(place)?.with(i32::from(*fill))
            }
            Op::Interleave => {
                let widths = [0, 1, 2, 3].map(|index| self.input_width(index));
                self.start("interleave", 4)?
                    .with(node.inputs.len() as i32)?
                    .with(widths)
            }
            Op::Mix(mix) => self
                .start("mix_planes", 3)?
                .with(as_int4(Value::Mix(*mix)))?
                .with(mix.shift),
            // Every mix that comes with a frame has the same shift.
            Op::FrameMix(slot) => self
                .start("mix_planes", 3)?
                .with_slot(*slot)
                .with(self.plan.values.mix(*slot).shift),
            Op::Zoom(axis, slot) => self.zoom(*axis, *slot),
            Op::Refine(refine) => self
                .start("refine", 4)?
                .with([node.size.width as i32, node.size.height as i32])?
                .with([refine.subsampling.0, refine.subsampling.1])?
                .with(refine.difference_shift),
            Op::Weigh => self.start("weigh", 2),
            Op::Normalise => self.start("normalise", 2),
            Op::Blend { rows_apart } => self.start("blend", 3)?.with(*rows_apart as i32),
            Op::Convolve(taps) => self
                .start("convolve", 1)?
                .with(self.input_width(0))?
                .with_table(self.context, &[&taps.down[..], &taps.across].concat())?
                .with(taps.down.len() as i32 - 1)?
                .with(taps.across.len() as i32 - 1)?
                .with(i32::from(taps.down_bias)),
            Op::Resample(..) => self.resample(),
            Op::Smooth { spacing } => {
                let takes_bytes = self.plan.nodes[self.input(0)].depth == Depth::Byte;
                self.start_small_blur("smooth_plane", *spacing)?
                    .with(i32::from(takes_bytes))
            }
            Op::Change => self.start_small_blur("change_from_mean", Op::CHANGE_SPACING),
            Op::Average(slot) => Ok(self
                .start_small_blur("average", Op::MOTION_SPACING)?
                .with_slot(*slot)),
            Op::Shrink(band, slot) => self
                .start_small_blur("shrink_band", band.spacing)?
                .with_slot(*slot)
                .with([band.noise_weight, band.detail_weight].map(i32::from))?
                .with(i32::from(node.depth == Depth::Byte)),
            Op::Tone { curve, tint } => {
                Ok(self.start("tone", 3)?.with_slot(*curve).with_slot(*tint))
            }
        }
    }

    fn image(&self, id: NodeId) -> &Image {
        self.images.get(id).expect("a node with rows has an image")
    }

    /// A kernel that takes more planes than the op has gets the last one again.
    fn input(&self, index: usize) -> NodeId {
        self.node.inputs[index.min(self.node.inputs.len() - 1)]
    }

    fn input_width(&self, index: usize) -> i32 {
        self.plan.nodes[self.input(index)].size.width as i32
    }

    /// Kernel `name`, which has been given its result and nothing else.
    fn start_grouped(&self, name: &str, grouping: Grouping) -> Result<Launch> {
        let texels = self.node.size.width.div_ceil(TEXEL_SAMPLES);
        Launch::new(
            self.context,
            name,
            grouping,
            self.image(self.id),
            texels,
            self.rows.clone(),
        )
    }

    /// Kernel `name`, which has been given its result and so many input planes.
    fn start(&self, name: &str, input_count: usize) -> Result<Launch> {
        let mut launch = self.start_grouped(name, Grouping::TEXEL_PER_ITEM)?;
        for index in 0..input_count {
            launch = launch.with_image(self.image(self.input(index)))?;
        }
        Ok(launch)
    }

    /// Kernel `name`, which has been given all the node's inputs, their width and the spacing of its blur's taps.
    fn start_small_blur(&self, name: &str, spacing: usize) -> Result<Launch> {
        self.start(name, self.node.inputs.len())?
            .with(self.input_width(0))?
            .with(spacing as i32)
    }

    /// The result's sample (x, y) is the input's at `origin + x * step_across + y * step_down`.
    fn gather(
        &self,
        origin: [i32; 2],
        step_across: [i32; 2],
        step_down: [i32; 2],
    ) -> Result<Launch> {
        self.start("gather", 1)?
            .with(origin)?
            .with(step_across)?
            .with(step_down)
    }

    fn remap(&self, remap: Remap) -> Result<Launch> {
        let origin = [remap.origin.0 as i32, remap.origin.1 as i32];
        let along_row = [if remap.flip_x { -1 } else { 1 }, 0];
        let along_column = [0, if remap.flip_y { -1 } else { 1 }];
        if remap.transpose {
            self.gather(origin, along_column, along_row)
        } else {
            self.gather(origin, along_row, along_column)
        }
    }

    fn zoom(&self, axis: Axis, slot: Slot) -> Result<Launch> {
        let name = match axis {
            Axis::X => "zoom_across",
            Axis::Y => "zoom_down",
        };
        let phases = Window::phases();
        let source_depth = self.plan.nodes[self.input(0)].depth;
        self.start(name, 1)?
            .with(self.input_width(0))?
            .with_slot(slot)
            .with_table(self.context, &phases.taps)?
            .with(phases.shift(source_depth, self.node.depth))?
            .with(self.node.depth.max())
    }

    fn resample(&self) -> Result<Launch> {
        let pass = Pass::of(self.plan, self.id).expect("it resamples");
        // An earlier pass that has no image of its own was absorbed, and runs in this launch.
        if self.images.get(pass.source).is_none()
            && let Some(absorbed) = Pass::of(self.plan, pass.source)
        {
            return self.resample_twice(&absorbed, &pass);
        }
        let name = match pass.axis {
            Axis::X => "resample_across",
            Axis::Y => "resample_down",
        };
        let launch = self.start(name, 1)?.with(self.input_width(0))?;
        self.add_pass(launch, &pass)
    }

    fn resample_twice(&self, first: &Pass, second: &Pass) -> Result<Launch> {
        let tile = second.tile().expect("the first pass was absorbed");
        let launch = match second.axis {
            Axis::X => {
                let one_row = Grouping {
                    items: [GROUP[0] * GROUP[1], 1],
                    tile: [Some(tile), None],
                };
                self.start_grouped("resample_down_across", one_row)?
            }
            Axis::Y => {
                let several_rows = Grouping {
                    items: GROUP,
                    tile: [None, Some(tile)],
                };
                self.start_grouped("resample_across_down", several_rows)?
            }
        };
        let source_width = self.plan.nodes[first.source].size.width as i32;
        let launch = launch
            .with_image(self.image(first.source))?
            .with(source_width)?;
        let launch = self.add_pass(launch, first)?;
        let launch = self.add_pass(launch, second)?;
        launch.with(tile as i32)
    }

    fn add_pass(&self, launch: Launch, pass: &Pass) -> Result<Launch> {
        launch
            .with_table(self.context, &pass.first)?
            .with_table(self.context, &pass.taps)?
            .with(pass.quads as i32)?
            .with(pass.shift)?
            .with(pass.max)
    }
}
