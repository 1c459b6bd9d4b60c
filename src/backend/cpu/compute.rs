//! Chooses the function that computes the rows of an op.

use fearless_simd::{Level, dispatch};

use super::view::{Band, View};
use super::zoom_tables::ZoomTables;
use super::{convolve, denoise, matte, pixels, refine, resample, small_blur, tone, transpose};
use crate::backend::job::Given;
use crate::plan::{Node, Op, Values};

/// What the ops of one frame read, beside one another's rows.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The instruction set.
    pub level: Level,
    pub given: &'a Given<'a>,
    /// The job's, with the scene's answers so far.
    pub values: &'a Values,
    pub zoom_tables: &'a ZoomTables,
}

/// Writes `band` of `node`. `sources` has a view for each of its inputs.
pub fn compute(inputs: Inputs, node: &Node, sources: &[View], band: Band) {
    let level = inputs.level;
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
        Op::Convolve(taps) => convolve::run(level, taps, sources[0], band),
        Op::Resample(axis, table) => resample::run(level, *axis, table, sources[0], band),
        Op::Zoom(axis, slot) => resample::run(
            level,
            *axis,
            inputs.zoom_tables.get(*slot),
            sources[0],
            band,
        ),
        Op::Remap(remap) if remap.transpose => {
            dispatch!(level, s => transpose::rotate(s, *remap, sources[0], band))
        }
        Op::Remap(remap) => dispatch!(level, s => pixels::remap(s, *remap, sources[0], band)),
        Op::Extract { step, offset } => {
            dispatch!(level, s => pixels::extract(s, *step, *offset, sources[0], band))
        }
        Op::Pad { corner, fill } => pixels::pad(*corner, *fill, sources[0], band),
        Op::Refine(op) => dispatch!(level, s => refine::run(s, *op, sources, band)),
        Op::Weigh => dispatch!(level, s => matte::weigh(s, sources, band)),
        Op::Normalise => dispatch!(level, s => matte::normalise(s, sources, band)),
        Op::Blend { rows_apart } => {
            dispatch!(level, s => matte::blend(s, *rows_apart, sources, band))
        }
        Op::Smooth { spacing } => small_blur::smooth(level, *spacing, sources[0], band),
        Op::Change => denoise::change(level, sources, band),
        Op::Average(slot) => denoise::average(level, inputs.values.noise(*slot), sources, band),
        Op::Shrink(detail_band, slot) => denoise::shrink(
            level,
            *detail_band,
            inputs.values.noise(*slot),
            sources,
            band,
        ),
        Op::Tone { curve, tint } => tone::run(
            level,
            inputs.values.curve(*curve),
            inputs.values.tint(*tint),
            sources,
            band,
        ),
        Op::Interleave => dispatch!(level, s => pixels::interleave(s, sources, band)),
        Op::FrameMix(slot) => {
            let mix = inputs.values.mix(*slot);
            dispatch!(level, s => pixels::mix(s, mix, sources, band))
        }
        Op::Mix(mix) => dispatch!(level, s => pixels::mix(s, *mix, sources, band)),
    }
}
