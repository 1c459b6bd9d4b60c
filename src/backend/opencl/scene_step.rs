//! The scene runs on the host. So in the middle of a lane its planes may have to come down, and its cells go up.

use super::queue::Queue;
use super::transfer::Transfer;
use crate::backend::job::{Given, Observe};
use crate::error::Result;
use crate::frame::Frame;
use crate::plan::{NodeId, Values};

/// One of the planes that the scene looks at.
pub enum SightPlane {
    /// The host has it already, as it has the input's.
    Given(NodeId),
    Flat(Frame),
    /// The frame is one plane of the transfer's size.
    Downloaded(Transfer, Frame),
}

pub struct SceneStep {
    /// The look's number in the plan.
    pub look: usize,
    pub planes: Vec<SightPlane>,
    /// One plane of the transfer's size.
    pub cells: Frame,
    /// `None` if no node reads the cells.
    pub upload_cells: Option<Transfer>,
}

impl SceneStep {
    /// Brings down the planes that the device has made.
    ///
    /// # Safety
    /// `self`, and the images that its transfers name, must stay alive until `queue` has finished.
    pub unsafe fn fetch(&mut self, queue: &mut Queue) -> Result<()> {
        let mut has_downloads = false;
        for plane in &mut self.planes {
            if let SightPlane::Downloaded(transfer, frame) = plane {
                let (_, bytes) = frame.planes_mut().next().expect("it is one plane");
                // SAFETY: the frame fits the transfer, and is not touched before the wait.
                unsafe { queue.download(transfer, bytes.as_mut_ptr()) }?;
                has_downloads = true;
            }
        }
        if has_downloads {
            queue.wait()?;
        }
        Ok(())
    }

    /// Looks at the planes, while the device runs what has been enqueued since `fetch`.
    ///
    /// # Safety
    /// As for `fetch`. It must not be run again before `queue` has finished.
    pub unsafe fn look(
        &mut self,
        queue: &mut Queue,
        given: &Given,
        values: &mut Values,
        observe: Observe,
    ) -> Result<()> {
        queue.flush()?;
        let mut planes = Vec::new();
        for plane in &self.planes {
            planes.push(match plane {
                SightPlane::Given(node) => given.plane(*node).expect("the host has it"),
                SightPlane::Flat(frame) | SightPlane::Downloaded(_, frame) => frame.plane_ref(0),
            });
        }
        observe(self.look, &planes, &mut self.cells, values)?;

        if let Some(transfer) = &self.upload_cells {
            let (_, bytes) = self.cells.plane(0);
            // SAFETY: the frame fits the transfer, and the caller keeps it unchanged until the queue has finished.
            unsafe { queue.upload(transfer, bytes.as_ptr()) }?;
        }
        Ok(())
    }
}
