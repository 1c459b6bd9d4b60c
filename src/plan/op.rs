//! The ops. Each makes one plane of single samples from others; `reference` spells out their arithmetic.

use std::ops::Range;
use std::sync::Arc;

use super::matte::Refine;
use super::noise::Band;
use super::{Axis, Depth, Held, Mix, Slot, Supplier, Table, Taps, UserKernel};
use crate::frame::{Frame, Size};

/// A node's place in its graph or plan.
pub type NodeId = usize;

/// Moves samples without changing them. The result is a window on the source that starts at `origin`
/// and is walked backwards along the flipped axes of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Remap {
    pub origin: (usize, usize),
    pub flip_x: bool,
    pub flip_y: bool,
    /// The result's rows are the source's columns.
    pub transpose: bool,
}

impl Remap {
    /// Where the result's sample (x, y) comes from.
    pub fn source(self, x: usize, y: usize) -> (usize, usize) {
        let (x, y) = if self.transpose { (y, x) } else { (x, y) };
        let walk = |start: usize, steps: usize, flip: bool| {
            if flip { start - steps } else { start + steps }
        };
        (
            walk(self.origin.0, x, self.flip_x),
            walk(self.origin.1, y, self.flip_y),
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// That plane of the input frame, as bytes.
    Input(usize),
    /// That plane of a frame that is the same every time.
    Constant(Held<Frame>, usize),
    /// That plane of a frame that the supplier gives anew for each frame.
    Supplied(Held<dyn Supplier>, usize),
    /// That one of the plan's history planes, as the frame before left it.
    Stored(usize),
    /// One value everywhere.
    Flat(u8),
    /// Every `step`th byte, from `offset` on.
    Extract {
        step: usize,
        offset: usize,
    },
    /// A byte from each input in turn. An input that runs out repeats its last.
    Interleave,
    Mix(Mix),
    /// A mix whose weights come with the frame.
    FrameMix(Slot),
    Remap(Remap),
    /// The input with its top left corner at `corner`, on a ground of `fill`.
    Pad {
        corner: (usize, usize),
        fill: u8,
    },
    /// A short symmetric filter down the columns, then along the rows.
    Convolve(Arc<Taps>),
    /// One pass of a long or a size-changing filter. Along a row, every first position is even.
    Resample(Axis, Arc<Table>),
    /// One pass of enlarging a window that comes with the frame. Down the columns it may read any row.
    Zoom(Axis, Slot),
    /// A user's kernel, over a plane whose pixels have one, two or four samples.
    Kernel {
        kernel: Arc<UserKernel>,
        channels: usize,
    },
    /// The scene's cells, from the planes of a frame. `look` numbers the plan's looks.
    Scene {
        look: usize,
    },
    /// The matte. Its inputs are what `Scene` gave, and a picture's three components.
    Refine(Refine),
    /// Multiplies samples, the first input, by weights, the second.
    Weigh,
    /// Divides a blur of weighed samples by the same blur of their weights.
    Normalise,
    /// Lays the person over the room by an opacity, in that order. Row `y` reads opacity row `y * rows_apart`.
    Blend {
        rows_apart: usize,
    },
    /// The blur of `fine`, with its taps so far apart. It takes bytes or fine samples.
    Smooth {
        spacing: usize,
    },
    /// The size of the blurred difference between a plane and its running mean. It has only the plane's even rows.
    Change,
    /// The next running mean, from a plane, its running mean and their `Change`. The slot has the noise.
    Average(Slot),
    /// Takes a band's noise out of the first input. The band is the second input less the third, and its detail is
    /// the second less the fourth. An odd row has the detail of the row above. The slot has the noise.
    Shrink(Band, Slot),
    /// Tints a plane and multiplies it by a gain. The inputs are the plane, a wide blur of it, and luma.
    Tone {
        curve: Slot,
        tint: Slot,
    },
}

impl Op {
    /// The spacing of the taps with which `Change` blurs.
    pub const CHANGE_SPACING: usize = 1;
    /// The same for `Average`, which blurs the change again. Down the columns that is one row of the change.
    pub const MOTION_SPACING: usize = 2;

    /// The slots whose values it reads.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        let slots = match *self {
            Self::FrameMix(slot)
            | Self::Zoom(_, slot)
            | Self::Average(slot)
            | Self::Shrink(_, slot) => [Some(slot), None],
            Self::Tone { curve, tint } => [Some(curve), Some(tint)],
            _ => [None, None],
        };
        slots.into_iter().flatten()
    }

    /// Whether its plane is new on every frame, and comes from the host's memory.
    pub fn comes_with_frame(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Supplied(..) | Self::Stored(_))
    }
}

/// A plane, and how it is made.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    pub inputs: Vec<NodeId>,
    pub size: Size,
    pub depth: Depth,
}

impl Node {
    /// Whether a back end has arithmetic to do for it.
    pub fn is_computed(&self) -> bool {
        !self.op.comes_with_frame() && !matches!(self.op, Op::Constant(..) | Op::Flat(_))
    }

    /// The size in bytes of a frame that holds its plane.
    pub fn frame_size(&self) -> Size {
        self.depth.frame_size(self.size)
    }

    /// Whether it is made at once, from the whole of its inputs.
    pub fn is_whole(&self) -> bool {
        matches!(self.op, Op::Kernel { .. } | Op::Scene { .. })
    }

    /// Whether it can be computed a few rows at a time.
    pub fn is_row_wise(&self) -> bool {
        self.is_computed() && !self.is_whole()
    }

    /// The rows of an input, `height` rows tall, that these `rows` of the node depend on.
    pub fn rows_read(&self, rows: Range<usize>, height: usize) -> Range<usize> {
        let (top, bottom) = (rows.start, rows.end - 1);
        let around = |radius: usize| (top.saturating_sub(radius), bottom + radius);
        let (first, last) = match &self.op {
            Op::Convolve(taps) => around(taps.down.len() - 1),
            Op::Smooth { spacing } => around(*spacing),
            Op::Change => (
                (2 * top).saturating_sub(Op::CHANGE_SPACING),
                2 * bottom + Op::CHANGE_SPACING,
            ),
            Op::Average(_) if height < self.size.height => {
                ((top / 2).saturating_sub(1), bottom / 2 + 1)
            }
            Op::Shrink(band, _) => (
                (top & !1).saturating_sub(band.spacing),
                bottom + band.spacing,
            ),
            Op::Resample(Axis::Y, table) => (
                table.source(top, 0, height),
                table.source(bottom, table.count - 1, height),
            ),
            Op::Zoom(Axis::Y, _) => (0, height),
            Op::Remap(remap) => {
                let (a, b) = (
                    remap.source(0, top).1,
                    remap.source(self.size.width - 1, bottom).1,
                );
                (a.min(b), a.max(b))
            }
            Op::Pad { corner, .. } => (
                top.saturating_sub(corner.1),
                bottom.saturating_sub(corner.1),
            ),
            // The cells are made whole, so only the components matter.
            Op::Refine(refine) if height < self.size.height => {
                (top >> refine.subsampling.1, bottom >> refine.subsampling.1)
            }
            Op::Blend { rows_apart } if height > self.size.height => {
                (top * rows_apart, bottom * rows_apart)
            }
            _ => (top, bottom),
        };
        first.min(height - 1)..last.min(height - 1) + 1
    }
}
