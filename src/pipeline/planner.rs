//! Keeps a plan that fits the chain, the input's layout and what each output needs.
//!
//! A change is planned on the thread that asks for it. The filter thread only picks up the result, between
//! two frames.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};
use log::warn;
use parking_lot::Mutex;

use super::plan_request::PlanRequest;
use crate::error::{Error, Result};
use crate::filter::Chain;
use crate::frame::{Frame, Layout, Rate};
use crate::plan::{Graph, Plan, Values};
use crate::sink::{Fit, Role, ViewChange, png};

/// The layout in which one output gets its frames.
#[derive(Clone, Copy)]
pub struct OutputLayout {
    pub index: usize,
    pub layout: Layout,
}

/// The chains as the outputs get them now, with the effect of the window's keys.
pub struct ChainsInUse {
    pub outputs: String,
    /// `None` if it is the same.
    pub window: Option<String>,
    /// Whether `outputs` does.
    pub hides_room: bool,
}

/// A plan, and who gets its deliveries.
pub struct RoutedPlan {
    pub plan: Arc<Plan>,
    /// They may be newer than the plan's own.
    pub values: Values,
    /// The output that each delivery is for.
    pub outputs: Vec<usize>,
    /// Who gets the delivery after those, if there is one.
    pub snapshot: Option<Sender<Arc<Frame>>>,
}

/// What one output needs.
struct Needs {
    index: usize,
    name: String,
    role: Role,
    fit: Fit,
    /// A file or stream keeps its first layout; later pictures are fitted into it.
    fixed: Option<Layout>,
}

impl Needs {
    fn keeps_its_layout(&self) -> bool {
        matches!(self.role, Role::Recording | Role::Stream | Role::Null)
    }

    /// The layout in which this output gets `picture`, the result of `chain`.
    fn layout(&mut self, picture: Layout, rate: Rate, chain: &Chain) -> Result<Layout> {
        let layout = match self.fixed {
            Some(fixed) => fixed,
            None => (self.fit)(picture, rate)?,
        };
        self.check_alpha(chain, Some(layout))?;
        if self.fixed.is_none() && self.keeps_its_layout() {
            self.fixed = Some(layout);
            if picture.format.has_alpha() && !layout.format.has_alpha() {
                warn!("{}: the alpha channel is left out", self.name);
            }
        }
        Ok(layout)
    }

    /// Refuses a chain whose alpha this output would lose. While the layout is not known, only its role can tell.
    fn check_alpha(&self, chain: &Chain, layout: Option<Layout>) -> Result<()> {
        let Some(filter) = chain.filter_that_needs_alpha() else {
            return Ok(());
        };
        let holds_alpha =
            self.keeps_its_layout() && layout.is_none_or(|layout| layout.format.has_alpha());
        if holds_alpha || self.role == Role::Null {
            return Ok(());
        }
        let cause = format!("{} cannot hold the alpha of {filter}", self.name);
        let remedy = match self.fixed {
            Some(_) => {
                "an output keeps the format that it began with: start with this chain, or use background=color:00b140"
            }
            None => "write PNG pictures or raw rgba frames, or use background=color:00b140",
        };
        Err(Error::usage(cause).remedy(remedy))
    }
}

/// What the next plan is made from.
struct Planning {
    request: PlanRequest,
    /// Those that have not ended.
    outputs: Vec<Needs>,
    /// Of the latest frame.
    input: Option<(Layout, Rate)>,
    /// The one that was made last. It is kept while only values change, and so is all that the back end built for it.
    last_plan: Option<Arc<Plan>>,
}

impl Planning {
    /// Refuses what can be refused with no picture.
    fn check_outputs(&self, chain: &Chain) -> Result<()> {
        for output in &self.outputs {
            output.check_alpha(chain, output.fixed)?;
        }
        Ok(())
    }

    fn make_plan(
        &mut self,
        request: &PlanRequest,
        input: Layout,
        rate: Rate,
    ) -> Result<Arc<RoutedPlan>> {
        let mut graph = Graph::new(input);
        let filtered = request.chain_for_outputs().lower(&mut graph)?;
        let mut products = Vec::new();
        for output in &mut self.outputs {
            let picture = if output.role == Role::Display && request.window_differs() {
                request.chain_for_window().lower(&mut graph)?
            } else {
                filtered.clone()
            };
            let offered = match output.role {
                Role::VirtualCamera => request.configured_layout(input),
                _ => picture.layout,
            };
            let layout = output.layout(offered, rate, &request.chain)?;
            products.push(graph.deliver(&picture, layout));
        }
        if request.snapshot.is_some() {
            products.push(graph.deliver(&filtered, png::layout(filtered.layout, None)));
        }
        let new_plan = graph.finish(&products);
        let values = new_plan.values.clone();
        let plan = match self.last_plan.take() {
            Some(last_plan) if last_plan.has_shape_of(&new_plan) => last_plan,
            _ => Arc::new(new_plan),
        };
        self.last_plan = Some(plan.clone());
        Ok(Arc::new(RoutedPlan {
            plan,
            values,
            outputs: self.outputs.iter().map(|output| output.index).collect(),
            snapshot: request.snapshot.clone(),
        }))
    }
}

pub struct Planner {
    /// Locked for as long as it takes to make a plan.
    planning: Mutex<Planning>,
    /// Locked only for a moment, because the filter thread reads it for every frame.
    current: Mutex<Option<Arc<RoutedPlan>>>,
    announce_change: Sender<()>,
    /// Has an item after a change, for a filter thread that has no further frame to wake it.
    pub(super) changes: Receiver<()>,
}

impl Planner {
    /// `configured` is the chain of the flags and the config file. It need not be loaded.
    pub fn new(chain: Chain, configured: Chain) -> Self {
        let request = PlanRequest {
            chain,
            configured,
            blur_steps: 0,
            shows_original: false,
            snapshot: None,
        };
        let planning = Planning {
            request,
            outputs: Vec::new(),
            input: None,
            last_plan: None,
        };
        let (announce_change, changes) = bounded(1);
        Self {
            planning: Mutex::new(planning),
            current: Mutex::new(None),
            announce_change,
            changes,
        }
    }

    pub fn request(&self) -> PlanRequest {
        let planning = self.planning.lock();
        planning.request.clone()
    }

    pub fn chains_in_use(&self) -> ChainsInUse {
        let planning = self.planning.lock();
        let is_window = |output: &Needs| output.role == Role::Display;
        let chain = planning.request.chain_for_outputs();
        let outputs = chain.to_string();
        let hides_room = chain.cover().hides_room();
        if !planning.request.window_differs() || !planning.outputs.iter().any(is_window) {
            return ChainsInUse {
                outputs,
                window: None,
                hides_room,
            };
        }
        let window = planning.request.chain_for_window().to_string();
        if planning.outputs.iter().all(is_window) {
            return ChainsInUse {
                outputs: window,
                window: None,
                // The keys have weakened the only picture that there is.
                hides_room: false,
            };
        }
        ChainsInUse {
            outputs,
            window: Some(window),
            hides_room,
        }
    }

    /// `None` before the first frame.
    pub fn input(&self) -> Option<Layout> {
        let planning = self.planning.lock();
        planning.input.map(|(layout, _)| layout)
    }

    /// Every frame that starts after this call has the change. If it fails, nothing changes.
    pub fn change(&self, edit: impl FnOnce(&mut PlanRequest)) -> Result<()> {
        let mut planning = self.planning.lock();
        let mut request = planning.request.clone();
        edit(&mut request);
        planning.check_outputs(&request.chain)?;
        let routed = match planning.input {
            Some((input, rate)) => Some(planning.make_plan(&request, input, rate)?),
            None => None,
        };
        planning.request = request;
        self.publish(routed);
        let _ = self.announce_change.try_send(());
        Ok(())
    }

    /// Carries out what an output asks for, on that output's thread. A failure is logged.
    pub fn change_view(&self, change: ViewChange) {
        let changed = self.change(|request| match change {
            ViewChange::ToggleOriginal => request.shows_original = !request.shows_original,
            ViewChange::StepBlur(step) => request.step_blur(step),
            // Making a plan asks every output for its layout again.
            ViewChange::Refit => {}
        });
        if let Err(error) = changed {
            warn!("{error}");
        }
    }

    /// Outputs are added before the first frame.
    pub(super) fn add_output(&self, index: usize, name: String, role: Role, fit: Fit) {
        let mut planning = self.planning.lock();
        planning.outputs.push(Needs {
            index,
            name,
            role,
            fit,
            fixed: None,
        });
    }

    /// Stops making pictures for an output that has ended.
    pub fn remove_output(&self, index: usize) {
        let mut planning = self.planning.lock();
        planning.outputs.retain(|output| output.index != index);
        self.publish(None);
    }

    /// The plan in force, or a new one if there is none for this layout.
    pub(super) fn plan_for(&self, input: Layout, rate: Rate) -> Result<Arc<RoutedPlan>> {
        let current = self.current.lock().clone();
        if let Some(routed) = current.filter(|routed| routed.plan.input == input) {
            return Ok(routed);
        }
        let mut planning = self.planning.lock();
        planning.input = Some((input, rate));
        self.publish(None);
        let request = planning.request.clone();
        let routed = planning.make_plan(&request, input, rate)?;
        self.publish(Some(routed.clone()));
        Ok(routed)
    }

    /// The outputs' layouts while there is no picture. `input` may be a guess, so the chain need not fit it.
    pub(super) fn placeholder_layouts(
        &self,
        input: Layout,
        rate: Rate,
    ) -> Result<Vec<OutputLayout>> {
        if let Ok(routed) = self.plan_for(input, rate) {
            return Ok(routed.layouts());
        }
        let mut planning = self.planning.lock();
        planning.check_outputs(&planning.request.chain)?;
        let configured = planning.request.configured_layout(input);
        let mut layouts = Vec::new();
        for output in &mut planning.outputs {
            // No filter is applied to a placeholder.
            let layout = output.layout(configured, rate, &Chain::default())?;
            layouts.push(OutputLayout {
                index: output.index,
                layout,
            });
        }
        Ok(layouts)
    }

    fn publish(&self, routed: Option<Arc<RoutedPlan>>) {
        let mut current = self.current.lock();
        let old = std::mem::replace(&mut *current, routed);
        // Freeing a plan takes time, for which the filter thread should not wait.
        drop(current);
        drop(old);
    }
}

impl RoutedPlan {
    pub fn layouts(&self) -> Vec<OutputLayout> {
        let pairs = self.outputs.iter().zip(self.plan.layouts());
        pairs
            .map(|(&index, layout)| OutputLayout { index, layout })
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
        let planner = Planner::new(chain.parse().unwrap(), configured.parse().unwrap());
        for (index, &role) in roles.iter().enumerate() {
            let format = if role == Role::Display {
                PixelFormat::Bgra
            } else {
                PixelFormat::Yuv420p
            };
            let fit = Box::new(move |picture: Layout, _| Ok(picture.with_format(format)));
            planner.add_output(index, String::new(), role, fit);
        }
        planner
    }

    fn routed(planner: &Planner) -> Arc<RoutedPlan> {
        planner
            .plan_for(Layout::untagged(INPUT, PixelFormat::Yuv420p), Rate::DEFAULT)
            .unwrap()
    }

    #[test]
    fn a_closed_windows_picture_is_no_longer_computed() {
        let with_window = planner("blur=3", "blur=3", &[Role::Display, Role::Recording]);
        let nodes_alone = routed(&planner("blur=3", "blur=3", &[Role::Recording]))
            .plan
            .nodes
            .len();
        assert!(routed(&with_window).plan.nodes.len() > nodes_alone);
        with_window.remove_output(0);
        assert_eq!(routed(&with_window).plan.nodes.len(), nodes_alone);
        assert_eq!(routed(&with_window).outputs, [1]);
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
                .change(|request| request.chain = chain.parse().unwrap())
                .unwrap();
            routed(&planner)
        };
        let first = routed(&planner);
        let second = set("adjust=warmth=1,zoom=3:x=0,blur=3");
        assert_eq!(second.plan.id, first.plan.id);
        assert_ne!(second.values, first.values);
        assert_ne!(set("adjust,zoom=2,blur=4").plan.id, first.plan.id);
    }

    #[test]
    fn transparency_is_refused_before_there_is_a_picture() {
        for role in [Role::Display, Role::VirtualCamera] {
            let planner = planner("none", "none", &[role]);
            let changed =
                planner.change(|request| request.chain = "background=transparent".parse().unwrap());
            assert!(
                changed
                    .unwrap_err()
                    .to_string()
                    .contains("cannot hold the alpha")
            );
        }

        // The crop does not fit the guess at the input, so no plan is made.
        let idle = planner(
            "crop=999x999,background=transparent",
            "none",
            &[Role::VirtualCamera],
        );
        let guess = Layout::untagged(INPUT, PixelFormat::Yuv420p);
        assert!(idle.placeholder_layouts(guess, Rate::DEFAULT).is_err());
    }

    #[test]
    fn a_virtual_camera_is_sized_by_the_configured_chain() {
        let planner = planner(
            "crop=64x36",
            "rotate=90,background=blur",
            &[Role::VirtualCamera],
        );
        assert_eq!(
            routed(&planner).plan.layouts()[0].size,
            Size {
                width: INPUT.height,
                height: INPUT.width
            }
        );
    }
}
