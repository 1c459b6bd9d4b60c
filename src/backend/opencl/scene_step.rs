//! The scene runs on the host. So in the middle of a lane the shrunk picture comes down, and the cells go up.

use super::launch::Launch;
use super::queue::Queue;
use super::transfer::Transfer;
use crate::backend::job::Observe;
use crate::error::Result;
use crate::frame::Frame;
use crate::plan::{Affine, Values};

pub struct SceneStep {
    /// The look's number in the plan.
    pub look: usize,
    pub to_rgb: Affine,
    pub download_sight: Transfer,
    pub sight: Frame,
    pub upload_cells: Transfer,
    pub cells: Frame,
    /// The launches that do not need the cells. The device runs them while the host looks.
    pub meanwhile: Vec<Launch>,
}

impl SceneStep {
    /// # Safety
    /// Each frame must be one plane of its transfer's size. `self`, and the images that its transfers and launches
    /// name, must stay alive until `queue` has finished. It must not be run again before then.
    pub unsafe fn run(
        &mut self,
        queue: &mut Queue,
        values: &Values,
        observe: Observe,
    ) -> Result<()> {
        let (_, sight_bytes) = self.sight.planes_mut().next().expect("it is one plane");
        // SAFETY: the frame fits the transfer, and is not touched before the wait.
        unsafe { queue.download(&self.download_sight, sight_bytes.as_mut_ptr()) }?;
        queue.wait()?;

        for launch in &self.meanwhile {
            // SAFETY: the caller keeps the images.
            unsafe { launch.enqueue(queue, values) }?;
        }
        queue.flush()?;
        observe(self.look, &self.sight, &self.to_rgb, &mut self.cells);

        let (_, cell_bytes) = self.cells.plane(0);
        // SAFETY: the frame fits the transfer, and the caller keeps it unchanged until the queue has finished.
        unsafe { queue.upload(&self.upload_cells, cell_bytes.as_ptr()) }
    }
}
