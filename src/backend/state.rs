//! What lasts from one frame to the next: the filters' history planes, and the scene.
//!
//! A frame may be computed twice, first by a GPU that fails or hangs and then by the CPU. So all is filed under the
//! frame's number, and computing a frame again advances nothing.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::job::Job;
use super::opencl::SLOTS;
use crate::error::Result;
use crate::frame::{Frame, PlaneRef};
use crate::plan::{HistoryKey, HistoryPlane, Observer, Op, Plan, Sight, Values};

/// A history plane as one frame left it.
struct StoredPlane {
    frame_index: u32,
    key: HistoryKey,
    plane: Arc<Frame>,
}

/// What the scene gave for one frame.
struct Observation {
    frame_index: u32,
    cells: Frame,
    values: Values,
}

/// One of a plan's looks at the scene, frame after frame.
struct SceneState {
    observer: Box<dyn Observer>,
    /// For the frames that may have to be computed again, oldest first.
    recent: VecDeque<Observation>,
}

impl SceneState {
    fn observation_of(&self, frame_index: u32) -> Option<&Observation> {
        self.recent
            .iter()
            .find(|known| known.frame_index == frame_index)
    }

    /// Keeps a copy, in the memory of the oldest copy once that can no longer be needed.
    fn remember(&mut self, frame_index: u32, cells: &Frame, values: &Values) {
        let mut copy = if self.recent.len() == SLOTS {
            self.recent.pop_front().expect("there are slots")
        } else {
            Observation {
                frame_index,
                cells: Frame::new(cells.layout()),
                values: Values::default(),
            }
        };
        copy.frame_index = frame_index;
        copy.cells.copy_from(cells);
        copy.values.0.clone_from(&values.0);
        self.recent.push_back(copy);
    }

    /// Whether it has seen that frame, or a later one that is already in flight.
    fn has_looked_since(&self, frame_index: u32) -> bool {
        let Some(latest) = self.recent.back() else {
            return false;
        };
        // For an earlier frame the difference wraps round to a huge number.
        let frames_ahead = latest.frame_index.wrapping_sub(frame_index) as usize;
        frames_ahead < SLOTS
    }
}

#[derive(Default)]
pub struct State {
    history: Vec<StoredPlane>,
    /// By the look's number.
    scenes: Vec<SceneState>,
}

impl State {
    pub fn forget_history(&mut self) {
        self.history.clear();
    }

    /// The job for a frame. If the plan has history, the frame before must have been finished.
    pub fn begin(
        &mut self,
        plan: &Arc<Plan>,
        values: &Values,
        frame_index: u32,
        time: Duration,
    ) -> Result<Job> {
        let previous_index = frame_index.wrapping_sub(1);
        self.history
            .retain(|stored| stored.frame_index == previous_index);

        let mut job = Job {
            plan: plan.clone(),
            values: values.clone(),
            history: Vec::new(),
            supplied: Vec::new(),
            frame_index,
            time,
        };
        for (id, node) in plan.nodes.iter().enumerate() {
            if let Op::Supplied(supplier, _) = &node.op {
                job.supplied.push((id, supplier.0.frame_at(time)?));
            }
        }
        for plane in &plan.history {
            let stored = self.history.iter().find(|stored| stored.key == plane.key);
            job.values.0[plane.slot] = HistoryPlane::choice(stored.is_some());
            job.history.push(match stored {
                Some(stored) => stored.plane.clone(),
                None => Arc::new(Frame::try_new(plan.products[plane.product].layout)?),
            });
        }
        Ok(job)
    }

    /// Fills `cells` and `values` for look number `look` of the job's plan. A frame that was seen before gets the
    /// same answers again.
    pub fn observe(
        &mut self,
        job: &Job,
        look: usize,
        planes: &[PlaneRef],
        cells: &mut Frame,
        values: &mut Values,
    ) -> Result<()> {
        while self.scenes.len() <= look {
            let new_observer = &job.plan.looks[self.scenes.len()].new_observer.0;
            self.scenes.push(SceneState {
                observer: new_observer(),
                recent: VecDeque::new(),
            });
        }
        let scene = &mut self.scenes[look];
        if let Some(known) = scene.observation_of(job.frame_index) {
            cells.copy_from(&known.cells);
            values.0.clone_from(&known.values.0);
            return Ok(());
        }
        let look = &job.plan.looks[look];
        let sight = Sight {
            layout: look.layout,
            planes,
            time: job.time,
        };
        scene
            .observer
            .observe(sight, &look.questions, cells, values)?;
        scene.remember(job.frame_index, cells, values);
        Ok(())
    }

    /// Stores a finished job's history planes, and forgets the scenes that it did not need. `product` gives a
    /// product's frame by its number.
    pub fn finish(&mut self, job: &Job, product: impl Fn(usize) -> Arc<Frame>) {
        for plane in &job.plan.history {
            self.history.push(StoredPlane {
                frame_index: job.frame_index,
                key: plane.key,
                plane: product(plane.product),
            });
        }
        while let Some(scene) = self.scenes.last()
            && !scene.has_looked_since(job.frame_index)
        {
            self.scenes.pop();
        }
    }
}
