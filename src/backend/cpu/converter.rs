//! Small plans that other parts of the program run for themselves, on the calling thread.

use std::sync::Arc;

use super::prepared::{Helpers, Prepared};
use super::simd::instruction_sets;
use crate::backend::job::{Given, Job, destinations};
use crate::error::Result;
use crate::frame::{Frame, Layout, PlaneRef, copy_planes};
use crate::plan::{Graph, Picture, Product};

/// A plan with one result, which has no kernel, no history and no look at the scene.
pub struct Converter {
    job: Job,
    prepared: Prepared,
}

impl Converter {
    pub fn new(graph: Graph, product: Product) -> Result<Self> {
        let job = Job::alone(Arc::new(graph.finish(&[product])), 0);
        let prepared = Prepared::new(&job.plan, instruction_sets()[0].level, 1)?;
        Ok(Self { job, prepared })
    }

    /// Fits frames of one layout into another.
    pub fn between(from: Layout, to: Layout) -> Result<Self> {
        let mut graph = Graph::new(from);
        let picture = graph.input_picture();
        let product = graph.deliver(&picture, to);
        Self::new(graph, product)
    }

    pub fn input(&self) -> Layout {
        self.job.plan.input
    }

    pub fn run(&mut self, input: &[PlaneRef], result: &mut Frame) -> Result<()> {
        if self.job.plan.products.is_empty() {
            copy_planes(input.iter().copied(), result.plane_muts());
            return Ok(());
        }
        let helpers = Helpers {
            run_kernel: &mut |_, _| unreachable!("a conversion has no kernel of a user's"),
            observe: &mut |_, _, _, _| unreachable!("a conversion does not look at the scene"),
        };
        let products = destinations(std::slice::from_mut(result), &self.job.plan).collect();
        self.prepared
            .run(Given::new(&self.job, input), products, helpers)
    }
}

/// One frame through a plan made for it alone. `lower` builds the picture, and `fit` chooses the result's layout
/// from the picture's.
pub fn convert(
    input: &Frame,
    lower: impl FnOnce(&mut Graph) -> Result<Picture>,
    fit: impl FnOnce(Layout) -> Layout,
) -> Result<Frame> {
    let mut graph = Graph::new(input.layout());
    let picture = lower(&mut graph)?;
    let product = graph.deliver(&picture, fit(picture.layout));
    let mut result = Frame::try_new(product.layout)?;
    let planes: Vec<_> = input.plane_refs().collect();
    Converter::new(graph, product)?.run(&planes, &mut result)?;
    Ok(result)
}
