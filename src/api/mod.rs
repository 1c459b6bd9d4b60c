//! Filtering frames from another Rust program.

#[cfg(test)]
mod tests;
mod video;

use std::sync::Arc;

use crate::backend::{Accelerator, Backend, Choice, Engine, cpu};
use crate::error::{Error, Result};
use crate::filter::{Chain, Recipe, Resources};
use crate::frame::{self, Layout, Memory, PixelFormat, PlaneRef};
use crate::model::Store;
use crate::plan::{Plan, Values};
pub use video::{Plane, PlaneMut, VideoFormat};

/// No pixel format has more.
const MAX_PLANES: usize = 3;

/// A chain of filters, ready for frames of one size and format. A result has the input's pixel format,
/// except that `mask` makes it gray and `background=transparent` makes it RGBA.
///
/// It takes the frames that it is given for one stream, since `background` holds its mask steady between them.
pub struct Filter {
    engine: Engine,
    resources: Resources,
    thread_count: usize,
    chain: Chain,
    plan: Arc<Plan>,
    values: Values,
    output: Layout,
    /// For each plane, a copy of the last rows, which a vector load could not read in place.
    last_rows: [Vec<u8>; MAX_PLANES],
}

/// Loads a chain and plans it.
fn prepare(
    text: &str,
    input: Layout,
    resources: &Resources,
    thread_count: usize,
) -> Result<(Chain, Arc<Plan>)> {
    let chain = Recipe::typed(text)?.load(resources)?;
    let plan = chain.plan(input, None)?;
    cpu::check_memory(&plan, thread_count)?;
    Ok((chain, plan))
}

fn check_length(role: &str, length: usize, layout: Layout) -> Result<()> {
    if length == layout.frame_bytes() {
        return Ok(());
    }
    Err(Error::usage(format!(
        "the {role} has {length} bytes, but a {layout} frame has {}",
        layout.frame_bytes()
    )))
}

impl Filter {
    /// Prepares `chain`, which is written as for `softlens -f`, for frames with the tags of [`VideoFormat::new`].
    ///
    /// This reads the files that the chain names. It fetches the models that the chain needs, unless they are cached.
    /// It fails if the chain needs more memory than the system gives.
    pub fn new(
        chain: &str,
        size: (usize, usize),
        format: PixelFormat,
        backend: Backend,
    ) -> Result<Self> {
        Self::with_format(chain, VideoFormat::new(size, format)?, backend)
    }

    /// As [`Filter::new`], for frames with any colour tags.
    pub fn with_format(chain: &str, input: VideoFormat, backend: Backend) -> Result<Self> {
        Self::with_models(chain, input, backend, Store::new(None, false))
    }

    fn with_models(
        chain: &str,
        input: VideoFormat,
        backend: Backend,
        model: Store,
    ) -> Result<Self> {
        let accelerator = Accelerator::default();
        let resources = Resources {
            compiler: Arc::new(accelerator.clone()),
            model,
        };
        let choice = Choice {
            kind: backend,
            ..Choice::default()
        };
        let thread_count = choice.thread_count();
        let (chain, plan) = prepare(chain, input.0, &resources, thread_count)?;
        Ok(Self {
            engine: Engine::new(&choice, &accelerator, &Memory::default())?,
            resources,
            thread_count,
            chain,
            values: plan.values.clone(),
            output: plan.layouts()[0],
            plan,
            last_rows: Default::default(),
        })
    }

    /// Changes the chain from the next frame on. If it fails, nothing changes.
    ///
    /// A filter that is in both chains keeps what it knows of earlier frames. The result may get another format.
    pub fn set_chain(&mut self, chain: &str) -> Result<()> {
        let (chain, plan) = prepare(chain, self.plan.input, &self.resources, self.thread_count)?;
        self.chain = chain;
        self.values.clone_from(&plan.values);
        if !plan.has_shape_of(&self.plan) {
            self.output = plan.layouts()[0];
            self.plan = plan;
        }
        Ok(())
    }

    /// Changes one number of a filter such as `adjust` or `zoom` from the next frame on. This rebuilds and allocates nothing.
    ///
    /// `name` is `FILTER.PARAMETER`, as in `adjust.exposure`, or `FILTER` for its first parameter. It means the
    /// first such filter in the chain. If there is none, or the value is out of range, it fails and nothing changes.
    pub fn set_value(&mut self, name: &str, value: f64) -> Result<()> {
        self.chain.set_value(name, value)?;
        self.chain.write_values(&self.plan, &mut self.values);
        Ok(())
    }

    /// Says where the next frame lies in its stream. Without this, frames are taken to come 30 times a second.
    ///
    /// It sets the pace of `light`, of `follow` and of a video background.
    pub fn set_time(&mut self, time: std::time::Duration) {
        self.engine.frame_time = time;
    }

    /// The chain with its present values, written as for `softlens -f`.
    pub fn chain(&self) -> String {
        self.chain.to_string()
    }

    /// The size, pixel format and colour tags of a result.
    pub fn output_format(&self) -> VideoFormat {
        VideoFormat(self.output)
    }

    /// The width and height of a result.
    pub fn output_size(&self) -> (usize, usize) {
        self.output_format().size()
    }

    /// The length of a result with no padding.
    pub fn output_bytes(&self) -> usize {
        self.output.frame_bytes()
    }

    /// Filters one frame whose rows and planes lie end to end, into another such.
    ///
    /// It fails if either slice is not exactly one frame long, or if memory runs out.
    pub fn apply(&mut self, mut input: &[u8], mut output: &mut [u8]) -> Result<()> {
        const CHECKED: &str = "the length was checked";
        check_length("input", input.len(), self.plan.input)?;
        check_length("output", output.len(), self.output)?;
        let mut input_planes = Vec::new();
        for shape in self.plan.input.planes() {
            let bytes = input
                .split_off(..shape.row_bytes * shape.rows)
                .expect(CHECKED);
            input_planes.push(Plane {
                bytes,
                stride_bytes: shape.row_bytes,
            });
        }
        let mut output_planes = Vec::new();
        for shape in self.output.planes() {
            let bytes = output
                .split_off_mut(..shape.row_bytes * shape.rows)
                .expect(CHECKED);
            output_planes.push(PlaneMut {
                bytes,
                stride_bytes: shape.row_bytes,
            });
        }
        self.apply_planes(&input_planes, &mut output_planes)
    }

    /// Filters one frame whose planes lie anywhere, with any strides. The CPU reads and writes them in place.
    ///
    /// It fails if a plane is missing or too short, or if memory runs out.
    pub fn apply_planes(&mut self, input: &[Plane], output: &mut [PlaneMut]) -> Result<()> {
        let input_extents = input
            .iter()
            .map(|plane| (plane.bytes.len(), plane.stride_bytes));
        let input_shapes = VideoFormat(self.plan.input).check_planes("input", input_extents)?;
        let output_extents = output
            .iter()
            .map(|plane| (plane.bytes.len(), plane.stride_bytes));
        let output_shapes = self
            .output_format()
            .check_planes("output", output_extents)?;

        let mut sources = Vec::new();
        for ((shape, plane), spare) in input_shapes.into_iter().zip(input).zip(&mut self.last_rows)
        {
            sources.push(PlaneRef::with_slack(shape, plane.bytes, spare));
        }
        let mut targets = Vec::new();
        for (shape, plane) in output_shapes.into_iter().zip(output) {
            targets.push(frame::PlaneMut {
                shape,
                bytes: plane.bytes,
            });
        }
        self.engine.change_back_end_if_due();
        self.engine
            .run_borrowed(&self.plan, &self.values, &sources, targets)
    }
}
