//! Timing one chain on one back end, from host memory to host memory.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::sweep::{Sweep, SweepFigures};
use crate::backend::Engine;

use crate::backend::opencl::RoundTrip;
use crate::error::Result;
use crate::filter::Chain;
use crate::frame::{Layout, PixelFormat, Pool, heap_block};
use crate::latency::milliseconds;
use crate::model::Store;
use crate::plan::{Op, Plan};

pub struct Case<'a> {
    pub input: Layout,
    pub chain: &'a Chain,
    pub model: &'a Store,
    pub output: Option<PixelFormat>,
    pub samples: &'a [u8],
    pub duration: Duration,
    pub sweep: Option<&'a Sweep>,
}

#[derive(Serialize)]
pub struct Figures {
    /// The median for one frame at a time.
    pub ms: f64,
    /// What the segmentation model takes of that, if the chain has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_ms: Option<f64>,
    pub floor_ms: f64,
    /// Sustained, with every slot in use.
    pub fps: f64,
    pub floor_fps: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<SweepFigures>,
}

/// The bytes that must reach the back end, and those that must come back. A plan with no arithmetic is
/// held against the whole frame.
fn traffic(plan: &Plan) -> (usize, usize) {
    let feeds_arithmetic = |id| plan.readers(id).next().is_some();
    let (mut up, mut down) = (0, 0);
    for (id, node) in plan.nodes.iter().enumerate() {
        up += usize::from(matches!(node.op, Op::Input(_)) && feeds_arithmetic(id))
            * node.size.pixels();
        down +=
            usize::from(node.is_computed()) * plan.destinations(id).count() * node.size.pixels();
    }
    if up * down == 0 {
        (plan.input.frame_bytes(), plan.input.frame_bytes())
    } else {
        (up, down)
    }
}

pub fn median_ms(mut times: Vec<Duration>) -> Option<f64> {
    times.sort();
    times.get(times.len() / 2).copied().map(milliseconds)
}

impl Case<'_> {
    /// The median time of a call in milliseconds, and the calls a second.
    fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<(f64, f64)> {
        (0..3).try_for_each(|_| work())?;
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < 5 || start.elapsed() < self.duration {
            let before = Instant::now();
            work()?;
            times.push(before.elapsed());
        }
        let rate = times.len() as f64 / start.elapsed().as_secs_f64();
        Ok((median_ms(times).unwrap_or_default(), rate))
    }

    /// The figures, and the result's samples.
    pub fn measure(&self, engine: &mut Engine) -> Result<(Figures, Vec<u8>)> {
        let plan = self.chain.plan(self.input, self.output)?;
        let mut frame = Pool::new(engine.memory()).try_take(self.input)?;
        let mut samples = self.samples.iter().cycle();
        for (shape, bytes) in frame.planes_mut() {
            for row in bytes.chunks_mut(shape.stride_bytes).take(shape.rows) {
                row[..shape.row_bytes]
                    .iter_mut()
                    .zip(&mut samples)
                    .for_each(|(byte, sample)| *byte = *sample);
            }
        }
        let frame = Arc::new(frame);

        let mut in_model = Vec::new();
        *self.model.latest_run.lock() = None;
        let (ms, _) = self.time(|| {
            engine.submit(&plan, &plan.values, frame.clone());
            black_box(engine.finish()?);
            in_model.extend(*self.model.latest_run.lock());
            Ok(())
        })?;
        let mut in_flight = 0;
        let (_, fps) = self.time(|| {
            while engine.has_room() {
                engine.submit(&plan, &plan.values, frame.clone());
                in_flight += 1;
            }
            black_box(engine.finish()?);
            in_flight -= 1;
            Ok(())
        })?;
        (0..in_flight).for_each(|_| drop(engine.finish()));
        let sweep = self
            .sweep
            .map(|sweep| sweep.measure(engine, self.chain, &plan, &frame))
            .transpose()?;
        engine.submit(&plan, &plan.values, frame);
        let result = engine.finish()?.frames[0].to_vec();
        let (floor_ms, floor_fps) = self.floor(engine, traffic(&plan))?;
        Ok((
            Figures {
                ms,
                model_ms: median_ms(in_model),
                floor_ms,
                fps,
                floor_fps,
                sweep,
            },
            result,
        ))
    }

    fn floor(&self, engine: &Engine, (up, down): (usize, usize)) -> Result<(f64, f64)> {
        let Some(gpu) = engine.gpu() else {
            let (mut from, mut to) = (heap_block((up + down) / 2), heap_block((up + down) / 2));
            from.fill(1);
            return self.time(|| {
                black_box(&mut to).copy_from_slice(&from);
                Ok(())
            });
        };
        // Three trips at once keep both directions of the bus busy.
        let mut trips = (0..3)
            .map(|_| RoundTrip::new(gpu, up, down))
            .collect::<Result<Vec<_>>>()?;
        let (ms, _) = self.time(|| trips[0].start().and_then(|()| trips[0].finish()))?;
        let (_, fps) = self.time(|| {
            trips.rotate_left(1);
            trips[0].finish().and_then(|()| trips[0].start())
        })?;
        Ok((ms, fps))
    }
}
