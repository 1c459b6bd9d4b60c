//! Keeps a plan that fits the chain, the input's layout and what each output needs.
//!
//! A change is planned on the thread that asks for it. The filter thread only picks up the result, between
//! two frames.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};
use log::warn;
use parking_lot::Mutex;

use crate::error::Result;
use crate::filter::Chain;
use crate::frame::{Frame, Layout, Rate};
use crate::plan::{Graph, Plan, Values};
use crate::sink::{Fit, Role, png};

/// What the user wants of the picture.
#[derive(Clone)]
pub struct Wishes {
    pub chain: Chain,
    /// The chain of the flags and the config file, which gives a virtual camera its size. It is not loaded.
    pub configured: Chain,
    pub blur_steps: i32,
    pub shows_original: bool,
    /// Who waits for a picture in a PNG's layout.
    pub snapshot: Option<Sender<Arc<Frame>>>,
}

impl Wishes {
    /// Keys at the window may strengthen what the other outputs get, but never weaken it.
    fn chain_for_outputs(&self) -> Chain {
        self.chain.stepped(self.blur_steps.max(0))
    }

    fn chain_for_window(&self) -> Chain {
        if self.shows_original {
            Chain::default()
        } else {
            self.chain.stepped(self.blur_steps)
        }
    }

    fn window_differs(&self) -> bool {
        self.shows_original || self.blur_steps < 0
    }
}

/// The chains as the outputs get them now, with the effect of the window's keys.
pub struct ChainsInUse {
    pub outputs: String,
    /// `None` if it is the same.
    pub window: Option<String>,
}

/// A plan, and who gets its deliveries.
pub struct Course {
    pub plan: Arc<Plan>,
    /// They may be newer than the plan's own.
    pub values: Values,
    /// The output that each delivery is for.
    pub outputs: Vec<usize>,
    /// Who gets the delivery after those, if there is one.
    pub snapshot: Option<Sender<Arc<Frame>>>,
}

/// What one output needs.
pub(super) struct Needs {
    index: usize,
    name: String,
    role: Role,
    fit: Fit,
    /// A file or stream keeps its first layout; later pictures are fitted into it.
    fixed: Option<Layout>,
}

impl Needs {
    pub(super) fn new(index: usize, name: String, role: Role, fit: Fit) -> Self {
        Self {
            index,
            name,
            role,
            fit,
            fixed: None,
        }
    }

    fn layout(&mut self, picture: Layout, rate: Rate) -> Result<Layout> {
        if let Some(fixed) = self.fixed {
            return Ok(fixed);
        }
        let layout = (self.fit)(picture, rate)?;
        if matches!(self.role, Role::Recording | Role::Stream) {
            self.fixed = Some(layout);
            if picture.format.has_alpha() && !layout.format.has_alpha() {
                warn!("{}: the alpha channel is left out", self.name);
            }
        }
        Ok(layout)
    }
}

struct Desk {
    wishes: Wishes,
    /// Those that have not ended.
    outputs: Vec<Needs>,
    /// Of the latest frame.
    input: Option<(Layout, Rate)>,
    /// The one that was made last. It is kept while only values change, and so is all that the back end built for it.
    plan: Option<Arc<Plan>>,
}

impl Desk {
    fn draw_up(&mut self, wishes: &Wishes, (input, rate): (Layout, Rate)) -> Result<Arc<Course>> {
        let mut graph = Graph::new(input);
        let filtered = wishes.chain_for_outputs().lower(&mut graph)?;
        let mut products = Vec::new();
        for output in &mut self.outputs {
            let picture = match output.role {
                Role::Display if wishes.window_differs() => {
                    wishes.chain_for_window().lower(&mut graph)?
                }
                _ => filtered.clone(),
            };
            let shape = match output.role {
                Role::VirtualCamera => wishes.configured.result_layout(input).unwrap_or(input),
                _ => picture.layout,
            };
            products.push(graph.deliver(&picture, output.layout(shape, rate)?));
        }
        if wishes.snapshot.is_some() {
            products.push(graph.deliver(&filtered, png::layout(filtered.layout, None)));
        }
        let new_plan = graph.finish(&products);
        let values = new_plan.values.clone();
        let same_shape = self.plan.take().filter(|plan| plan.has_shape_of(&new_plan));
        let plan = same_shape.unwrap_or_else(|| Arc::new(new_plan));
        self.plan = Some(plan.clone());
        Ok(Arc::new(Course {
            plan,
            values,
            outputs: self.outputs.iter().map(|output| output.index).collect(),
            snapshot: wishes.snapshot.clone(),
        }))
    }
}

pub struct Planner {
    desk: Mutex<Desk>,
    current: Mutex<Option<Arc<Course>>>,
    announce_change: Sender<()>,
    /// Has an item after a change, for a filter thread that has no further frame to wake it.
    pub(super) changes: Receiver<()>,
}

impl Planner {
    pub(super) fn new(chain: Chain, configured: Chain, outputs: Vec<Needs>) -> Self {
        let wishes = Wishes {
            chain,
            configured,
            blur_steps: 0,
            shows_original: false,
            snapshot: None,
        };
        let (announce_change, changes) = bounded(1);
        let desk = Mutex::new(Desk {
            wishes,
            outputs,
            input: None,
            plan: None,
        });
        Self {
            desk,
            current: Mutex::new(None),
            announce_change,
            changes,
        }
    }

    pub fn wishes(&self) -> Wishes {
        self.desk.lock().wishes.clone()
    }

    pub fn chains_in_use(&self) -> ChainsInUse {
        let desk = self.desk.lock();
        let is_window = |output: &Needs| output.role == Role::Display;
        let outputs = desk.wishes.chain_for_outputs().to_string();
        if !desk.wishes.window_differs() || !desk.outputs.iter().any(is_window) {
            return ChainsInUse {
                outputs,
                window: None,
            };
        }
        let window = desk.wishes.chain_for_window().to_string();
        if desk.outputs.iter().all(is_window) {
            return ChainsInUse {
                outputs: window,
                window: None,
            };
        }
        ChainsInUse {
            outputs,
            window: Some(window),
        }
    }

    /// `None` before the first frame.
    pub fn input(&self) -> Option<Layout> {
        self.desk.lock().input.map(|(layout, _)| layout)
    }

    /// Every frame that starts after this call has the change. If it fails, nothing changes.
    pub fn change(&self, edit: impl FnOnce(&mut Wishes)) -> Result<()> {
        let mut desk = self.desk.lock();
        let mut wishes = desk.wishes.clone();
        edit(&mut wishes);
        let course = desk
            .input
            .map(|input| desk.draw_up(&wishes, input))
            .transpose()?;
        desk.wishes = wishes;
        // The old plan is dropped outside the lock that the filter thread takes for every frame.
        let _old = std::mem::replace(&mut *self.current.lock(), course);
        let _ = self.announce_change.try_send(());
        Ok(())
    }

    /// Stops making pictures for an output that has ended.
    pub fn remove_output(&self, index: usize) {
        let mut desk = self.desk.lock();
        desk.outputs.retain(|output| output.index != index);
        *self.current.lock() = None;
    }

    pub(super) fn course(&self, input: Layout, rate: Rate) -> Result<Arc<Course>> {
        if let Some(course) = self
            .current
            .lock()
            .as_ref()
            .filter(|course| course.plan.input == input)
        {
            return Ok(course.clone());
        }
        let mut desk = self.desk.lock();
        desk.input = Some((input, rate));
        *self.current.lock() = None;
        let wishes = desk.wishes.clone();
        let course = desk.draw_up(&wishes, (input, rate))?;
        *self.current.lock() = Some(course.clone());
        Ok(course)
    }

    /// Each output's index and layout while there is no picture. The chain need not fit a layout that is a guess.
    pub(super) fn layouts(&self, input: Layout, rate: Rate) -> Result<Vec<(usize, Layout)>> {
        if let Ok(course) = self.course(input, rate) {
            return Ok(course.layouts());
        }
        let mut desk = self.desk.lock();
        let configured = desk.wishes.configured.result_layout(input).unwrap_or(input);
        desk.outputs
            .iter_mut()
            .map(|output| Ok((output.index, output.layout(configured, rate)?)))
            .collect()
    }
}

impl Course {
    /// Each output's index and layout.
    pub fn layouts(&self) -> Vec<(usize, Layout)> {
        self.outputs
            .iter()
            .copied()
            .zip(self.plan.layouts())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{PixelFormat, Size};

    const INPUT: Size = Size {
        width: 320,
        height: 180,
    };

    fn planner(chain: &str, configured: &str, roles: &[Role]) -> Planner {
        let needs = |(index, &role): (usize, &Role)| {
            let format = if role == Role::Display {
                PixelFormat::Bgra
            } else {
                PixelFormat::Yuv420p
            };
            let fit = Box::new(move |picture: Layout, _| Ok(picture.with_format(format)));
            Needs::new(index, String::new(), role, fit)
        };
        Planner::new(
            chain.parse().unwrap(),
            configured.parse().unwrap(),
            roles.iter().enumerate().map(needs).collect(),
        )
    }

    fn course(planner: &Planner) -> Arc<Course> {
        planner
            .course(Layout::untagged(INPUT, PixelFormat::Yuv420p), Rate::DEFAULT)
            .unwrap()
    }

    #[test]
    fn a_closed_windows_picture_is_no_longer_computed() {
        let with_window = planner("blur=3", "blur=3", &[Role::Display, Role::Recording]);
        let nodes_alone = course(&planner("blur=3", "blur=3", &[Role::Recording]))
            .plan
            .nodes
            .len();
        assert!(course(&with_window).plan.nodes.len() > nodes_alone);
        with_window.remove_output(0);
        assert_eq!(course(&with_window).plan.nodes.len(), nodes_alone);
        assert_eq!(course(&with_window).outputs, [1]);
    }

    #[test]
    fn a_chain_with_other_values_keeps_its_plan() {
        let planner = planner(
            "adjust,zoom=2,blur=3",
            "none",
            &[Role::Display, Role::Recording],
        );
        let set = |chain: &str| {
            planner
                .change(|wishes| wishes.chain = chain.parse().unwrap())
                .unwrap();
            course(&planner)
        };
        let first = course(&planner);
        let second = set("adjust=warmth=1,zoom=3:x=0,blur=3");
        assert_eq!(second.plan.id, first.plan.id);
        assert_ne!(second.values, first.values);
        assert_ne!(set("adjust,zoom=2,blur=4").plan.id, first.plan.id);
    }

    #[test]
    fn a_virtual_camera_is_sized_by_the_configured_chain() {
        let planner = planner(
            "crop=64x36",
            "rotate=90,background=blur",
            &[Role::VirtualCamera],
        );
        assert_eq!(
            course(&planner).plan.layouts()[0].size,
            Size {
                width: INPUT.height,
                height: INPUT.width
            }
        );
    }
}
