//! Keeps a plan that fits the chain, the input's layout and what each output needs.

use std::sync::Arc;

use super::channel::Outlet;
use super::output::Filtered;
use crate::error::Result;
use crate::filter::Chain;
use crate::frame::{Layout, Rate};
use crate::plan::{Graph, Plan};
use crate::sink::{Fit, Role};

/// A change that applies between two frames.
pub enum Command {
    ToggleOriginal,
    StepBlur(i32),
    Refit,
}

/// The filter thread's end of an output.
pub struct Port {
    pub role: Role,
    pub fit: Fit,
    /// A file or stream keeps its first layout; later pictures are fitted into it.
    pub fixed: Option<Layout>,
    pub to_output: Outlet<Filtered>,
}

pub struct Planner {
    chain: Chain,
    blur_steps: i32,
    shows_original: bool,
    pub ports: Vec<Port>,
    plan: Option<Arc<Plan>>,
}

impl Planner {
    pub fn new(chain: Chain, ports: Vec<Port>) -> Self {
        Self { chain, blur_steps: 0, shows_original: false, ports, plan: None }
    }

    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    pub fn apply(&mut self, command: Command) {
        match command {
            Command::ToggleOriginal => self.shows_original ^= true,
            Command::StepBlur(step) => {
                let [old, new] = [0, step].map(|step| self.chain.stepped(self.blur_steps + step).to_string());
                self.blur_steps += if old == new { 0 } else { step };
            }
            Command::Refit => {}
        }
        self.plan = None;
    }

    pub fn plan(&mut self, input: Layout, rate: Rate) -> Result<Arc<Plan>> {
        if let Some(plan) = self.plan.as_ref().filter(|plan| plan.input == input) {
            return Ok(plan.clone());
        }
        let mut graph = Graph::new(input);
        let mut products = Vec::new();
        for port in &mut self.ports {
            // Keys at the window may strengthen what the other outputs get, but never weaken it.
            let chain = match port.role {
                Role::Display if self.shows_original => Chain::none(),
                Role::Display => self.chain.stepped(self.blur_steps),
                _ => self.chain.stepped(self.blur_steps.max(0)),
            };
            let picture = chain.lower(&mut graph)?;
            let layout = port.fixed.map_or_else(|| (port.fit)(picture.layout, rate), Ok)?;
            port.fixed = (port.role != Role::Display).then_some(layout);
            products.push(graph.deliver(&picture, layout));
        }
        Ok(self.plan.insert(Arc::new(graph.finish(&products))).clone())
    }
}
