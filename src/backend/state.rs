//! What lasts from one frame to the next: the filters' history planes, and the scene.
//!
//! A frame may be computed twice, first by a GPU that fails or hangs and then by the CPU. So all is filed under the
//! frame's number, and computing a frame again advances nothing.

use std::collections::VecDeque;
use std::sync::Arc;

use super::job::Job;
use super::opencl::SLOTS;
use crate::error::Result;
use crate::frame::{Frame, Layout};
use crate::plan::matte::Observer;
use crate::plan::{Affine, HistoryKey, HistoryPlane, Plan, Values};

/// A history plane as one frame left it.
struct Stored {
    frame_index: u32,
    key: HistoryKey,
    plane: Arc<Frame>,
}

/// One look at the scene, frame after frame.
struct Scene {
    observer: Box<dyn Observer>,
    /// The cells of the frames that may have to be computed again.
    recent: VecDeque<(u32, Frame)>,
}

#[derive(Default)]
pub struct State {
    history: Vec<Stored>,
    scenes: Vec<Scene>,
}

impl State {
    /// The job for a frame. If the plan has history, the frame before must have been finished.
    pub fn begin(&mut self, plan: &Arc<Plan>, values: &Values, frame_index: u32) -> Result<Job> {
        self.history
            .retain(|stored| stored.frame_index == frame_index.wrapping_sub(1));
        let mut job = Job {
            plan: plan.clone(),
            values: values.clone(),
            history: Vec::new(),
            frame_index,
        };
        for plane in &plan.history {
            let stored = self.history.iter().find(|stored| stored.key == plane.key);
            job.values.0[plane.slot] = HistoryPlane::choice(stored.is_some());
            job.history.push(match stored {
                Some(stored) => stored.plane.clone(),
                None => Arc::new(Frame::try_new(Layout::plane(plane.key.size))?),
            });
        }
        Ok(job)
    }

    /// Has look number `look` of the job's plan, unless this frame has had it.
    pub fn observe(
        &mut self,
        job: &Job,
        look: usize,
        sight: &Frame,
        to_rgb: &Affine,
        cells: &mut Frame,
    ) {
        while self.scenes.len() <= look {
            let observer = job.plan.observers[self.scenes.len()].0();
            self.scenes.push(Scene {
                observer,
                recent: VecDeque::new(),
            });
        }
        let scene = &mut self.scenes[look];
        if let Some((_, known)) = scene
            .recent
            .iter()
            .find(|(index, _)| *index == job.frame_index)
        {
            return cells.copy_from(known);
        }
        scene.observer.observe(sight, to_rgb, cells);

        let oldest = if scene.recent.len() == SLOTS {
            scene.recent.pop_front()
        } else {
            None
        };
        let mut copy = oldest.map_or_else(|| Frame::new(cells.layout()), |(_, frame)| frame);
        copy.copy_from(cells);
        scene.recent.push_back((job.frame_index, copy));
    }

    /// Stores a finished job's history planes, and forgets the scenes that it did not need. `product` gives a
    /// product's frame by its number.
    pub fn finish(&mut self, job: &Job, product: impl Fn(usize) -> Arc<Frame>) {
        for plane in &job.plan.history {
            let stored = Stored {
                frame_index: job.frame_index,
                key: plane.key,
                plane: product(plane.product),
            };
            self.history.push(stored);
        }
        // A later frame that is already in flight may have looked.
        let has_looked_since = |scene: &Scene| {
            scene
                .recent
                .back()
                .is_some_and(|(index, _)| (index.wrapping_sub(job.frame_index) as usize) < SLOTS)
        };
        while self
            .scenes
            .last()
            .is_some_and(|scene| !has_looked_since(scene))
        {
            self.scenes.pop();
        }
    }
}
