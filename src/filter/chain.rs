//! Chains of filters: one parser for every place where a user names a chain.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use super::step::Step;
use super::{Cover, Loader, blur, definition};
use crate::error::{Error, Result};
use crate::frame::{Layout, PixelFormat};
use crate::plan::{Graph, Picture, Plan, Values};

/// Filters, applied from first to last.
#[derive(Clone, Default)]
pub struct Chain {
    steps: Vec<Step>,
}

impl Chain {
    pub const DEFAULT: &str = "gray,blur=2";
    pub const MAX_FILTERS: usize = 64;

    fn push(&mut self, step: Step) {
        let is_alike = |earlier: &&Step| earlier.is(step.definition);
        let occurrence = self.steps.iter().filter(is_alike).count();
        self.steps.push(Step { occurrence, ..step });
    }

    pub(super) fn of_steps(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut chain = Self::default();
        for step in steps {
            chain.push(step);
        }
        chain
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The first filter of that name.
    pub fn find(&self, name: &str) -> Option<&Step> {
        self.steps
            .iter()
            .find(|step| step.definition.is_called(name))
    }

    /// A filter that `loaded` has too is taken from there, so its files are not read again and a video plays on.
    pub(super) fn load(&mut self, loader: &mut Loader, loaded: &Self) -> Result<()> {
        for step in &mut self.steps {
            let is_same =
                |old: &&Step| old.key() == step.key() && old.to_string() == step.to_string();
            if let Some(old) = loaded.steps.iter().find(is_same) {
                loader.notes.files.extend_from_slice(&old.files);
                *step = old.clone();
                continue;
            }
            let earlier_files = loader.notes.files.len();
            step.filter
                .load(loader)
                .map_err(|error| error.about(&step))?;
            step.files = loader.notes.files[earlier_files..].into();
        }
        Ok(())
    }

    /// The same chain, for use outside `folder`, where its relative paths start.
    pub(super) fn with_full_paths(&self, folder: &Path) -> Result<Self> {
        let steps = self.steps.iter().map(|step| step.with_full_path(folder));
        Ok(Self::of_steps(steps.collect::<Result<Vec<_>>>()?))
    }

    /// The graph's input after this chain.
    pub fn lower(&self, graph: &mut Graph) -> Result<Picture> {
        let mut picture = graph.input_picture();
        for step in &self.steps {
            graph.begin_filter(step.key());
            picture = step
                .filter
                .lower(graph, picture)
                .map_err(|error| error.about(&step.filter))?;
        }
        Ok(picture)
    }

    /// A plan with one result, in `format` or else in the chain's own.
    pub fn plan(&self, input: Layout, format: Option<PixelFormat>) -> Result<Arc<Plan>> {
        let mut graph = Graph::new(input);
        let picture = self.lower(&mut graph)?;
        let product = graph.deliver(
            &picture,
            picture
                .layout
                .with_format(format.unwrap_or(picture.layout.format)),
        );
        Ok(Arc::new(graph.finish(&[product])))
    }

    /// Changes a number that may differ from frame to frame. The chain's plans stay good, and nothing is allocated.
    ///
    /// `name` is `FILTER.PARAMETER`, or `FILTER` for its first parameter. It means the first such filter.
    pub fn set_value(&mut self, name: &str, value: f64) -> Result<()> {
        let (filter_name, parameter_name) = match name.split_once('.') {
            Some((filter, parameter)) => (filter, Some(parameter)),
            None => (name, None),
        };
        let definition = definition(filter_name)?;
        let Some(step) = self
            .steps
            .iter_mut()
            .find(|step| step.definition.name == definition.name)
        else {
            return Err(Error::usage(format!(
                "the chain has no {}",
                definition.name
            )));
        };
        let numbers = step.filter.per_frame_numbers();
        if numbers.is_empty() {
            let cause = format!(
                "{} has no value that can change between frames",
                definition.name
            );
            return Err(Error::usage(cause).remedy("set another chain"));
        }
        let position = parameter_name.map_or(Ok(0), |name| definition.position(name))?;
        numbers[position] = definition.parameters[position].check(value)?;
        Ok(())
    }

    /// Brings `values` up to date with the chain's numbers. `plan` was made from this chain.
    pub fn write_values(&self, plan: &Plan, values: &mut Values) {
        for owned in &plan.filter_slots {
            let step = self.steps.iter().find(|step| step.key() == owned.filter);
            let step = step.expect("the plan was made from this chain");
            step.filter
                .write_values(owned.layout, &mut values.0[owned.slots.clone()]);
        }
    }

    pub fn cover(&self) -> Cover {
        let covers = self.steps.iter().map(|step| step.filter.cover());
        covers.fold(Cover::default(), Cover::then)
    }

    /// The filter that an output without alpha would spoil, if there is one.
    pub fn filter_that_needs_alpha(&self) -> Option<String> {
        let step = self.steps.iter().find(|step| step.filter.needs_alpha())?;
        Some(step.filter.to_string())
    }

    /// The layout of the chain's result. The chain need not have been loaded.
    pub fn result_layout(&self, input: Layout) -> Result<Layout> {
        let steps = self
            .steps
            .iter()
            .filter(|step| step.filter.resizes())
            .cloned()
            .collect();
        let picture = Self { steps }.lower(&mut Graph::new(input))?;
        Ok(picture.layout)
    }

    /// The chain with each blur so many steps stronger. One without a blur gains one.
    pub fn stepped(&self, steps: i32) -> Self {
        let mut chain = self.clone();
        let mut has_blur = false;
        for step in &mut chain.steps {
            if let Some(stronger) = step.filter.stepped(steps) {
                step.filter = stronger;
                has_blur = true;
            }
        }
        if steps > 0 && !has_blur {
            let blur = Box::new(blur::Blur::NONE.stronger(steps));
            chain.push(Step::new(&blur::DEFINITION, blur));
        }
        chain
    }
}

impl FromStr for Chain {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Vec<&str> = text
            .split(',')
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .collect();
        if parts.is_empty() {
            return Err(
                Error::usage("the filter chain is empty").remedy("write 'none' for no filter")
            );
        }
        if parts.len() > Self::MAX_FILTERS {
            return Err(
                Error::usage(format!("the chain has {} filters", parts.len()))
                    .remedy(format!("the limit is {}", Self::MAX_FILTERS)),
            );
        }
        let mut chain = Self::default();
        for part in parts {
            if !part.eq_ignore_ascii_case("none") {
                chain.push(Step::parse(part)?);
            }
        }
        Ok(chain)
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.steps.is_empty() {
            return f.pad("none");
        }
        let filters: Vec<String> = self
            .steps
            .iter()
            .map(|step| step.filter.to_string())
            .collect();
        f.pad(&filters.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_read_as_people_type_them() {
        for (typed, meant) in [
            (" Grey , BLUR = Sigma=2.50, ", "gray,blur=2.5"),
            ("none", "none"),
            (
                "Adjust= Warmth = .5 : EXPOSURE=+1:contrast=1",
                "adjust=exposure=1:warmth=0.5",
            ),
            ("adjust=exposure=-0", "adjust"),
            ("zoom, zoom=1.50:Y=0:x=.5", "zoom=2,zoom=1.5:y=0"),
            ("blur,mirror", "blur=2,mirror"),
            ("convolve=1: 2 :1", "convolve=1:2:1"),
        ] {
            assert_eq!(typed.parse::<Chain>().unwrap().to_string(), meant);
        }
    }

    #[test]
    fn bad_chains_name_the_cause() {
        for (typed, cause) in [
            ("blurr=2", "did you mean 'blur'"),
            ("blur=nan", "from 0 to 256"),
            ("blur=257", "from 0 to 256"),
            ("blur=-1", "from 0 to 256"),
            ("blur=2,5", "with a point"),
            ("gray=1", "no value"),
            ("convolve=1:2", "odd"),
            ("convolve=1:2:3", "symmetric"),
            ("convolve=-1:4:-1", "negative"),
            ("convolve=0:0:0", "zero"),
            (" ", "empty"),
            ("adjust=exposur=1", "did you mean 'exposure'"),
            (
                "adjust=contrast=-1",
                "contrast must be a number from 0 to 4",
            ),
            ("adjust=warmth=1:warmth=0", "warmth is given twice"),
            ("zoom=0.5", "from 1 to 16"),
            ("zoom=inf", "from 1 to 16"),
            ("zoom=2:0.3", "'0.3' has no name"),
            ("zoom=2:x=2", "x must be a number from 0 to 1"),
        ] {
            let error = typed.parse::<Chain>().err().unwrap().to_string();
            assert!(error.contains(cause), "{typed}: {error}");
        }
    }

    #[test]
    fn steps_change_only_the_blur() {
        let stepped =
            |chain: &str, steps| chain.parse::<Chain>().unwrap().stepped(steps).to_string();
        assert_eq!(stepped("gray,blur=2", 2), "gray,blur=4");
        assert_eq!(stepped("gray,blur=2", -9), "gray,blur=0");
        assert_eq!(stepped("blur=200", 5), "blur=256");
        assert_eq!(stepped("mirror", 1), "mirror,blur=0.5");
    }
}
