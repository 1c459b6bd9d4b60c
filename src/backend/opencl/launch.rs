//! An op as a kernel with its arguments set and its work size chosen.

use std::ops::Range;

use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, ClMem, Image};

use super::context::{Context, GROUP, constants};
use crate::error::Result;
use crate::plan::{Axis, NodeId, Op, Plan, Table};

pub struct Launch {
    kernel: Kernel,
    arguments: u32,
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
        images: &[Option<Image>],
    ) -> Result<Self> {
        let node = &plan.nodes[id];
        let image = |id: NodeId| images[id].as_ref().expect("a node with rows has an image").get();
        // A kernel that takes more planes than the op has gets the last one again.
        let input = |i: usize| node.inputs[i.min(node.inputs.len() - 1)];
        let width = |i: usize| plan.nodes[input(i)].size.width as i32;
        let start = |name: &str, planes: usize| -> Result<Self> {
            let texels = node.size.width.div_ceil(4);
            let launch = Self::sized(context, name, texels, rows.clone())?;
            let launch = launch.with(image(id))?.with(texels as i32)?.with(rows.end as i32)?;
            (0..planes).try_fold(launch, |launch, i| launch.with(image(input(i))))
        };
        match &node.op {
            Op::Input(_) | Op::Flat(_) => unreachable!("these are not computed"),
            Op::Extract { step, offset } => {
                start("gather", 1)?.with([*offset as i32, 0])?.with([*step as i32, 0])?.with([0, 1])
            }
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
                let place =
                    [corner.0 as i32, corner.1 as i32, width(0), plan.nodes[input(0)].size.height as i32];
                start("pad", 1)?.with(place)?.with(i32::from(*fill))
            }
            Op::Interleave => {
                start("interleave", 4)?.with(node.inputs.len() as i32)?.with([0, 1, 2, 3].map(width))
            }
            Op::Mix(mix) => {
                start("mix_planes", 3)?.with([mix.weights[0], mix.weights[1], mix.weights[2], mix.bias])
            }
            Op::Convolve(taps) => start("convolve", 1)?
                .with(width(0))?
                .with_table(context, &[&taps.down[..], &taps.across].concat())?
                .with(taps.down.len() as i32 - 1)?
                .with(taps.across.len() as i32 - 1)?
                .with(i32::from(taps.down_bias)),
            Op::Resample(axis, table) => {
                let (name, (first, taps, quads)) = match axis {
                    Axis::X => ("resample_across", in_quads(&table.aligned(4))),
                    Axis::Y => ("resample_down", in_quads(table)),
                };
                let launch = start(name, 1)?
                    .with_table(context, &first)?
                    .with_table(context, &taps)?
                    .with(quads as i32)?
                    .with(table.shift(plan.nodes[input(0)].depth, node.depth))?
                    .with(node.depth.max())?;
                if *axis == Axis::X { launch.with(width(0)) } else { Ok(launch) }
            }
        }
    }

    /// A work-item for each texel of the rows, rounded up to whole groups of a size that the device takes.
    fn sized(context: &Context, name: &str, texels: usize, rows: Range<usize>) -> Result<Self> {
        let kernel = Kernel::create(&context.program, name)?;
        let most = kernel.get_work_group_size(context.device.handle.id())?;
        let sides = context.device.handle.max_work_item_sizes()?;
        let across = GROUP[0].min(most).min(sides[0]);
        let local = [across, GROUP[1].min(most / across).min(sides[1])];
        let global = [texels.next_multiple_of(local[0]), rows.len().next_multiple_of(local[1])];
        Ok(Self { kernel, arguments: 0, tables: Vec::new(), offset: [0, rows.start], global, local })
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

    pub fn enqueue(&self, queue: &CommandQueue) -> Result<()> {
        let (offset, global, local) = (self.offset.as_ptr(), self.global.as_ptr(), self.local.as_ptr());
        // SAFETY: every argument is set, and each size has two dimensions.
        unsafe { queue.enqueue_nd_range_kernel(self.kernel.get(), 2, offset, global, local, &[]) }?;
        Ok(())
    }
}

/// The first positions and the taps, padded with zeros to fours of results and of taps, and the fours
/// of taps for each result.
fn in_quads(table: &Table) -> (Vec<i32>, Vec<i16>, usize) {
    let (results, count) = (table.results().next_multiple_of(4), table.count.next_multiple_of(4));
    let (mut first, mut taps) = (table.first.clone(), vec![0; results * count]);
    first.resize(results, 0);
    for (padded, row) in taps.chunks_mut(count).zip(table.taps.chunks(table.count)) {
        padded[..row.len()].copy_from_slice(row);
    }
    (first, taps, count / 4)
}
