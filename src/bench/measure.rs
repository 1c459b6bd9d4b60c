//! Timing one chain on one back end, from host memory to host memory.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::sweep::{Sweep, SweepFigures};
use super::timing::{Timing, median_ms, time_calls};
use crate::backend::Engine;
use crate::backend::opencl::RoundTrip;
use crate::error::Result;
use crate::filter::Chain;
use crate::frame::{Frame, Layout, PixelFormat, Pool, heap_block};
use crate::model::Store;
use crate::plan::{Op, Plan};

/// So many round trips at once keep both directions of the bus busy.
const TRIPS_IN_FLIGHT: usize = 3;

/// One row of the benchmark, before it is measured.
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
    /// The same from and to a caller's own memory, as the library is used. Every plane is written, and a GPU
    /// gets a copy.
    pub borrowed_ms: f64,
    /// What the segmentation model takes of that, if the chain has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_ms: Option<f64>,
    /// What it takes just to move the same bytes.
    pub floor_ms: f64,
    /// Sustained, with every slot in use.
    pub fps: f64,
    pub floor_fps: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<SweepFigures>,
}

/// The bytes that must reach the back end for each frame, and those that must come back.
struct Traffic {
    up_bytes: usize,
    down_bytes: usize,
}

impl Traffic {
    fn of(plan: &Plan) -> Self {
        let mut up_bytes = 0;
        let mut down_bytes = 0;
        for (id, node) in plan.nodes.iter().enumerate() {
            let is_input = matches!(node.op, Op::Input(_));
            if is_input && plan.readers(id).next().is_some() {
                up_bytes += node.size.pixels();
            }
            if node.is_computed() {
                down_bytes += plan.destinations(id).count() * node.size.pixels();
            }
        }
        // A plan with no arithmetic is compared with moving the whole frame.
        if up_bytes == 0 || down_bytes == 0 {
            up_bytes = plan.input.frame_bytes();
            down_bytes = plan.input.frame_bytes();
        }
        Self {
            up_bytes,
            down_bytes,
        }
    }
}

impl Case<'_> {
    /// Returns the figures, and the samples of the filtered frame.
    pub fn measure(&self, engine: &mut Engine) -> Result<(Figures, Vec<u8>)> {
        let plan = self.chain.plan(self.input, self.output)?;
        let frame = Arc::new(self.input_frame(engine)?);

        let mut model_times = Vec::new();
        *self.model.latest_run.lock() = None;
        let one_at_a_time = time_calls(self.duration, || {
            engine.submit(&plan, &plan.values, frame.clone());
            black_box(engine.finish()?);
            let model_time = *self.model.latest_run.lock();
            model_times.extend(model_time);
            Ok(())
        })?;
        let borrowed = self.time_borrowed(engine, &plan, &frame)?;
        let fps = self.sustained_fps(engine, &plan, &frame)?;
        let sweep = match self.sweep {
            Some(sweep) => Some(sweep.measure(engine, self.chain, &plan, &frame)?),
            None => None,
        };

        engine.submit(&plan, &plan.values, frame);
        let result = engine.finish()?.frames[0].to_vec();

        let floor = self.time_floor(engine, Traffic::of(&plan))?;
        let figures = Figures {
            ms: one_at_a_time.median_ms,
            borrowed_ms: borrowed.median_ms,
            model_ms: median_ms(model_times),
            floor_ms: floor.median_ms,
            fps,
            floor_fps: floor.calls_per_second,
            sweep,
        };
        Ok((figures, result))
    }

    /// A frame in the engine's own memory, filled by repeating the samples.
    fn input_frame(&self, engine: &Engine) -> Result<Frame> {
        let mut frame = Pool::new(engine.memory()).try_take(self.input)?;
        let mut samples = self.samples.iter().cycle();
        for (shape, bytes) in frame.planes_mut() {
            for row in bytes.chunks_mut(shape.stride_bytes).take(shape.rows) {
                for (byte, sample) in row[..shape.row_bytes].iter_mut().zip(&mut samples) {
                    *byte = *sample;
                }
            }
        }
        Ok(frame)
    }

    fn time_borrowed(
        &self,
        engine: &mut Engine,
        plan: &Arc<Plan>,
        frame: &Frame,
    ) -> Result<Timing> {
        let mut input = Frame::try_new(self.input)?;
        input.copy_from(frame);
        let planes = Vec::from_iter(input.plane_refs());
        let mut output = Frame::try_new(plan.layouts()[0])?;
        time_calls(self.duration, || {
            engine.run_borrowed(plan, &plan.values, &planes, output.plane_muts().collect())
        })
    }

    /// The rate when the engine has as many frames in flight as it takes.
    fn sustained_fps(
        &self,
        engine: &mut Engine,
        plan: &Arc<Plan>,
        frame: &Arc<Frame>,
    ) -> Result<f64> {
        let mut in_flight = 0;
        let timing = time_calls(self.duration, || {
            while engine.has_room() {
                engine.submit(plan, &plan.values, frame.clone());
                in_flight += 1;
            }
            black_box(engine.finish()?);
            in_flight -= 1;
            Ok(())
        })?;
        for _ in 0..in_flight {
            let _ = engine.finish();
        }
        Ok(timing.calls_per_second)
    }

    /// Times moving the bytes with no arithmetic: a copy on the CPU, or a round trip to the GPU.
    fn time_floor(&self, engine: &Engine, traffic: Traffic) -> Result<Timing> {
        let Some(gpu) = engine.gpu() else {
            return self.time_copy(traffic);
        };
        let mut trips = Vec::new();
        for _ in 0..TRIPS_IN_FLIGHT {
            trips.push(RoundTrip::new(gpu, traffic.up_bytes, traffic.down_bytes)?);
        }
        let one_at_a_time = time_calls(self.duration, || {
            trips[0].start()?;
            trips[0].finish()
        })?;
        let sustained = time_calls(self.duration, || {
            trips.rotate_left(1);
            trips[0].finish()?;
            trips[0].start()
        })?;
        Ok(Timing {
            median_ms: one_at_a_time.median_ms,
            calls_per_second: sustained.calls_per_second,
        })
    }

    fn time_copy(&self, traffic: Traffic) -> Result<Timing> {
        // A copy both reads and writes each of its bytes, so half the traffic touches as much memory.
        let bytes = (traffic.up_bytes + traffic.down_bytes) / 2;
        let mut from = heap_block(bytes);
        let mut to = heap_block(bytes);
        // Pages that were never written all map to one page of zeros, which would be too quick to read.
        from.fill(1);
        time_calls(self.duration, || {
            black_box(&mut to).copy_from_slice(&from);
            Ok(())
        })
    }
}
