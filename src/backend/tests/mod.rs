//! Every back end against the scalar reference, and the reference against float64.

mod accuracy;
mod answers;
mod background;
mod history;
mod parity;
mod values;

use std::sync::Arc;

use super::cpu::{Cpu, instruction_sets};
use super::opencl::{self, OpenCl};
use super::{Accelerator, Engine};
use crate::filter::{Chain, Recipe, Resources};
use crate::frame::{Frame, Layout, Memory, PixelFormat, Size};
use crate::plan::{Graph, Plan};

fn layout(width: usize, height: usize, format: PixelFormat) -> Layout {
    Layout::untagged(Size { width, height }, format)
}

/// The chain's result in each of the formats.
pub fn plan(input: Layout, chain: &str, formats: &[PixelFormat]) -> Arc<Plan> {
    let resources = Resources {
        compiler: Arc::new(Accelerator::default()),
        model: crate::scene::tests::store(),
    };
    let chain = Recipe::typed(chain).unwrap().load(&resources).unwrap();
    let mut graph = Graph::new(input);
    let picture = chain.lower(&mut graph).unwrap();
    let products: Vec<_> = formats
        .iter()
        .map(|&format| graph.deliver(&picture, picture.layout.with_format(format)))
        .collect();
    Arc::new(graph.finish(&products))
}

fn frame(layout: Layout, bytes: &[u8]) -> Arc<Frame> {
    let mut frame = Frame::new(layout);
    // Padding that leaked into a result would show.
    frame.planes_mut().for_each(|(_, plane)| plane.fill(0xa5));
    frame.read_from(&mut &bytes[..]).unwrap();
    Arc::new(frame)
}

fn noise(layout: Layout, random: &mut fastrand::Rng) -> Arc<Frame> {
    let mut bytes = vec![0; layout.frame_bytes()];
    random.fill(&mut bytes);
    frame(layout, &bytes)
}

fn cpu_engine() -> Engine {
    Engine::on_cpu(
        Cpu::new(instruction_sets()[0], 1).unwrap(),
        &Accelerator::default(),
        &Memory::default(),
    )
}

fn opencl_engine() -> Engine {
    let mut engine = cpu_engine();
    engine.adopt(OpenCl::new(Accelerator::default().context().unwrap()).unwrap());
    engine
}

fn finish(engine: &mut Engine) -> Vec<Vec<u8>> {
    engine
        .finish()
        .unwrap()
        .frames
        .iter()
        .map(|frame| frame.to_vec())
        .collect()
}

/// Each output's bytes. The engine must not fall back to another back end.
fn run(engine: &mut Engine, plan: &Arc<Plan>, input: &Arc<Frame>) -> Vec<Vec<u8>> {
    let before = engine.current();
    engine.submit(plan, &plan.values, input.clone());
    let outputs = finish(engine);
    assert_eq!(engine.current(), before);
    outputs
}
