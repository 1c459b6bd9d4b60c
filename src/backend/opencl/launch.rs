//! A built-in kernel with its arguments set and its work size chosen.

use std::ops::Range;

use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, ClMem, Image};

use super::context::{Context, constants};
use super::geometry::GROUP;
use super::queue::Queue;
use crate::error::Result;
use crate::plan::{Slot, Value, Values};

/// How the result is shared out among work-groups. Each pair is across, then down.
#[derive(Clone, Copy)]
pub struct Grouping {
    /// The work-items of a group, where the device allows so many.
    pub items: [usize; 2],
    /// The texels or rows that a group makes. With `None` it makes one for each work-item.
    pub tile: [Option<usize>; 2],
}

impl Grouping {
    pub const TEXEL_PER_ITEM: Self = Self {
        items: GROUP,
        tile: [None; 2],
    };
}

/// An argument that is set anew for each frame.
#[derive(Clone, Copy)]
struct FrameArgument {
    index: u32,
    slot: Slot,
}

/// Each `with` sets the next argument, so a chain of them reads like the kernel's list of parameters.
pub struct Launch {
    kernel: Kernel,
    next_argument: u32,
    per_frame: Vec<FrameArgument>,
    /// A kernel does not keep its arguments alive.
    tables: Vec<Buffer<u8>>,
    offset: [usize; 2],
    global: [usize; 2],
    local: [usize; 2],
}

impl Launch {
    /// Kernel `name`, with enough work-groups to make `rows` of `result`, whose rows have so many `texels`.
    /// It has the arguments that every built-in kernel starts with, which texel.cl calls `RESULT`.
    pub fn new(
        context: &Context,
        name: &str,
        grouping: Grouping,
        result: &Image,
        texels: usize,
        rows: Range<usize>,
    ) -> Result<Self> {
        let kernel = Kernel::create(context.built_in()?, name)?;
        let max_items = kernel.get_work_group_size(context.device.handle.id())?;
        let max_sides = context.device.handle.max_work_item_sizes()?;
        let items_across = grouping.items[0].min(max_items).min(max_sides[0]);
        let items_down = grouping.items[1]
            .min(max_items / items_across)
            .min(max_sides[1]);
        let groups_across = texels.div_ceil(grouping.tile[0].unwrap_or(items_across));
        let groups_down = rows.len().div_ceil(grouping.tile[1].unwrap_or(items_down));

        let launch = Self {
            kernel,
            next_argument: 0,
            per_frame: Vec::new(),
            tables: Vec::new(),
            offset: [0, rows.start],
            global: [groups_across * items_across, groups_down * items_down],
            local: [items_across, items_down],
        };
        launch
            .with_image(result)?
            .with(texels as i32)?
            .with(rows.end as i32)
    }

    /// Sets a number, or a vector of numbers.
    pub fn with<T: bytemuck::Pod>(self, value: T) -> Result<Self> {
        self.set_next(value)
    }

    pub fn with_image(self, image: &Image) -> Result<Self> {
        self.set_next(image.get())
    }

    /// Copies `values` to the device, and passes them as a buffer.
    pub fn with_table<T: bytemuck::Pod>(mut self, context: &Context, values: &[T]) -> Result<Self> {
        let table = constants(&context.handle, bytemuck::cast_slice(values))?;
        let handle = table.get();
        self.tables.push(table);
        self.set_next(handle)
    }

    /// Leaves the next argument to be set for each frame, to the value in `slot`.
    pub fn with_slot(mut self, slot: Slot) -> Self {
        self.per_frame.push(FrameArgument {
            index: self.next_argument,
            slot,
        });
        self.next_argument += 1;
        self
    }

    fn set_next<T: Copy>(mut self, value: T) -> Result<Self> {
        // SAFETY: the driver checks the value's size and copies it. Only our own kernels get here, and `ops` passes
        // the handle of a live image or buffer wherever they take one.
        unsafe { self.kernel.set_arg(self.next_argument, &value) }?;
        self.next_argument += 1;
        Ok(self)
    }

    /// # Safety
    /// Every image that this launch was given must still exist.
    pub unsafe fn enqueue(&self, queue: &mut Queue, values: &Values) -> Result<()> {
        for &FrameArgument { index, slot } in &self.per_frame {
            match values.0[slot] {
                // SAFETY: the parameter is a short16, and the driver copies the value.
                Value::Curve(curve) => unsafe { self.kernel.set_arg(index, &curve.0) },
                // SAFETY: the parameter is an int4, and the driver copies the value.
                value => unsafe { self.kernel.set_arg(index, &as_int4(value)) },
            }?;
        }
        // SAFETY: `self` owns the tables, and the caller keeps the images.
        unsafe { queue.launch(&self.kernel, self.offset, self.global, Some(self.local)) }
    }
}

/// A value as the kernels take it.
pub fn as_int4(value: Value) -> [i32; 4] {
    match value {
        Value::Mix(mix) => [mix.weights[0], mix.weights[1], mix.weights[2], mix.bias],
        Value::Window(window) => [window.start, window.step, 0, 0],
        Value::Noise(noise) => [
            noise.sigma_at_black,
            noise.tilt,
            noise.root_per_motion,
            noise.least_root,
        ]
        .map(i32::from),
        Value::Tint(tint) => [tint.pivot, tint.black, tint.white, tint.per_luma].map(i32::from),
        Value::Curve(_) | Value::Setting(_) => unreachable!("no kernel takes this as an int4"),
    }
}
