//! Keeps a plan that fits the chain, the input's layout and what each output needs.
//!
//! A change is planned on the thread that asks for it. The filter thread only picks up the result, between
//! two frames.

use std::sync::Arc;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use crate::error::Result;
use crate::filter::Chain;
use crate::frame::{Frame, Layout, Rate};
use crate::plan::{Graph, Plan};
use crate::sink::{Fit, Role, png};

/// What the user wants of the picture.
#[derive(Clone)]
pub struct Wishes {
    pub chain: Chain,
    pub blur_steps: i32,
    pub shows_original: bool,
    /// Who waits for a picture in a PNG's layout.
    pub snapshot: Option<Sender<Arc<Frame>>>,
}

/// A plan, and who gets the delivery after the outputs' own, if it has one.
pub struct Course {
    pub plan: Arc<Plan>,
    pub snapshot: Option<Sender<Arc<Frame>>>,
}

/// What one output needs.
struct Needs {
    role: Role,
    fit: Fit,
    /// A file or stream keeps its first layout; later pictures are fitted into it.
    fixed: Option<Layout>,
}

impl Needs {
    fn layout(&mut self, picture: Layout, rate: Rate) -> Result<Layout> {
        let layout = self.fixed.map_or_else(|| (self.fit)(picture, rate), Ok)?;
        self.fixed = (self.role != Role::Display).then_some(layout);
        Ok(layout)
    }
}

struct Desk {
    wishes: Wishes,
    outputs: Vec<Needs>,
    /// Of the latest frame.
    input: Option<(Layout, Rate)>,
}

impl Desk {
    fn draw_up(&mut self, wishes: &Wishes, (input, rate): (Layout, Rate)) -> Result<Arc<Course>> {
        let (mut graph, mut products) = (Graph::new(input), Vec::new());
        // Keys at the window may strengthen what the other outputs get, but never weaken it.
        let shared = wishes.chain.stepped(wishes.blur_steps.max(0)).lower(&mut graph)?;
        for output in &mut self.outputs {
            let picture = match output.role {
                Role::Display if wishes.shows_original => graph.input_picture(),
                Role::Display if wishes.blur_steps < 0 => {
                    wishes.chain.stepped(wishes.blur_steps).lower(&mut graph)?
                }
                _ => shared.clone(),
            };
            products.push(graph.deliver(&picture, output.layout(picture.layout, rate)?));
        }
        if wishes.snapshot.is_some() {
            products.push(graph.deliver(&shared, png::layout(shared.layout, None)));
        }
        Ok(Arc::new(Course { plan: Arc::new(graph.finish(&products)), snapshot: wishes.snapshot.clone() }))
    }
}

pub struct Planner {
    desk: Mutex<Desk>,
    current: Mutex<Option<Arc<Course>>>,
}

impl Planner {
    pub(super) fn new(chain: Chain, outputs: Vec<(Role, Fit)>) -> Self {
        let wishes = Wishes { chain, blur_steps: 0, shows_original: false, snapshot: None };
        let outputs = outputs.into_iter().map(|(role, fit)| Needs { role, fit, fixed: None }).collect();
        Self { desk: Mutex::new(Desk { wishes, outputs, input: None }), current: Mutex::new(None) }
    }

    pub fn chain(&self) -> Chain {
        self.desk.lock().wishes.chain.clone()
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
        let course = desk.input.map(|input| desk.draw_up(&wishes, input)).transpose()?;
        desk.wishes = wishes;
        let _old = std::mem::replace(&mut *self.current.lock(), course);
        Ok(())
    }

    pub(super) fn course(&self, input: Layout, rate: Rate) -> Result<Arc<Course>> {
        if let Some(course) = self.current.lock().as_ref().filter(|course| course.plan.input == input) {
            return Ok(course.clone());
        }
        let mut desk = self.desk.lock();
        (desk.input, *self.current.lock()) = (Some((input, rate)), None);
        let wishes = desk.wishes.clone();
        let course = desk.draw_up(&wishes, (input, rate))?;
        Ok(self.current.lock().insert(course).clone())
    }

    /// Each output's layout while there is no picture. The chain need not fit a layout that is a guess.
    pub(super) fn layouts(&self, input: Layout, rate: Rate) -> Result<Vec<Layout>> {
        let planned = self.course(input, rate).map(|course| course.plan.layouts());
        planned.or_else(|_| {
            self.desk.lock().outputs.iter_mut().map(|output| output.layout(input, rate)).collect()
        })
    }
}
