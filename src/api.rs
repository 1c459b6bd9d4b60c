//! Filtering frames from another Rust program.

use std::sync::Arc;

use crate::backend::{Accelerator, Backend, Choice, Engine, cpu};
use crate::error::{Error, Result};
use crate::filter::{Recipe, Resources};
use crate::frame::{Layout, Memory, PixelFormat, Pool, Size};
use crate::model::Store;
use crate::plan::Plan;

/// A chain of filters, ready for frames of one size and format.
///
/// Frames are bytes with no padding, plane after plane. YUV is limited range, and BT.709 from 720 rows up.
/// A result has the input's format.
pub struct Filter {
    engine: Engine,
    plan: Arc<Plan>,
    pool: Pool,
    output: Layout,
}

impl Filter {
    /// Prepares `chain`, which is written as for `softlens -f`.
    ///
    /// This reads the files that the chain names. For `background` it fetches the model, unless that is cached.
    /// It fails if the chain needs more memory than the system gives.
    pub fn new(
        chain: &str,
        (width, height): (usize, usize),
        format: PixelFormat,
        backend: Backend,
    ) -> Result<Self> {
        let (input, accelerator, memory) =
            (Layout::untagged(Size::new(width, height)?, format), Accelerator::default(), Memory::default());
        let resources = Resources { compiler: Arc::new(accelerator.clone()), model: Store::new(None, false) };
        let plan = Recipe::typed(chain)?.load(&resources)?.plan(input, None)?;
        let choice = Choice { kind: backend, ..Choice::default() };
        cpu::check_memory(&plan, choice.thread_count())?;
        let engine = Engine::new(&choice, &accelerator, &memory)?;
        Ok(Self { engine, output: plan.layouts()[0], plan, pool: Pool::new(&memory) })
    }

    /// The width and height of a result.
    pub fn output_size(&self) -> (usize, usize) {
        (self.output.size.width, self.output.size.height)
    }

    /// The length of a result.
    pub fn output_bytes(&self) -> usize {
        self.output.frame_bytes()
    }

    /// Filters one frame. It fails if either slice is not exactly one frame long, or if memory runs out.
    pub fn apply(&mut self, mut input: &[u8], mut output: &mut [u8]) -> Result<()> {
        for (name, length, layout) in
            [("input", input.len(), self.plan.input), ("output", output.len(), self.output)]
        {
            if length != layout.frame_bytes() {
                return Err(Error::usage(format!(
                    "the {name} has {length} bytes, but a {layout} frame has {}",
                    layout.frame_bytes()
                )));
            }
        }
        self.engine.adopt_gpu_if_ready();
        let mut frame = self.pool.try_take(self.plan.input)?;
        frame.read_from(&mut input).expect("the length was checked");
        self.engine.submit(&self.plan, Arc::new(frame));
        for piece in self.engine.finish()?.frames[0].pieces() {
            output.split_off_mut(..piece.len()).expect("the length was checked").copy_from_slice(&piece);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_odd_sizes_get_through_and_wrong_lengths_are_named() {
        for backend in [Backend::Cpu, Backend::Opencl] {
            let (mut filter, mut result) =
                (Filter::new("rotate=90", (3, 2), PixelFormat::Gray, backend).unwrap(), [0; 6]);
            filter.apply(&[1, 2, 3, 4, 5, 6], &mut result).unwrap();
            assert_eq!((filter.output_size(), result), ((2, 3), [4, 1, 5, 2, 6, 3]));
            assert!(
                filter.apply(&[0; 7], &mut result).unwrap_err().to_string().contains("input has 7 bytes")
            );
        }
    }
}
