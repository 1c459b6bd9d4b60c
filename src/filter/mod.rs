//! The filters. Each is one file with a `DEFINITION`, and one line in `DEFINITIONS`.

mod adjust;
mod background;
mod blur;
mod chain;
mod convolve;
mod cover;
mod crop;
mod denoise;
mod edit;
mod effects;
mod follow;
mod gray;
mod kernel;
mod light;
mod mask;
mod mirror;
mod parameter;
mod recipe;
mod rotate;
mod scale;
mod scene_access;
mod step;
mod zoom;

use std::fmt::{self, Write};

use crate::error::{Error, Result};
use crate::frame::{Layout, Size};
use crate::plan::{Graph, Picture, Value};
pub use background::Backdrop;
pub use chain::Chain;
pub use cover::{Cover, HIDING_SIGMA};
pub use edit::{Change, Draft, Tuning};
pub use effects::{EFFECTS, Effect};
use parameter::Definition;
pub use parameter::Number;
use recipe::Loader;
pub use recipe::{LoadNotes, Recipe, Resources};

/// Every filter, in the order of `--help`.
const DEFINITIONS: &[Definition] = &[
    background::DEFINITION,
    denoise::DEFINITION,
    light::DEFINITION,
    follow::DEFINITION,
    mask::DEFINITION,
    adjust::DEFINITION,
    zoom::DEFINITION,
    gray::DEFINITION,
    blur::DEFINITION,
    convolve::DEFINITION,
    mirror::DEFINITION,
    rotate::DEFINITION,
    crop::DEFINITION,
    scale::DEFINITION,
    kernel::DEFINITION,
];

/// One checked step of a chain. `Display` writes it as a user would. A filter also derives `Clone`.
trait Filter: fmt::Display + CloneFilter + Send + Sync {
    /// Reads the files that it names. A filter that names any is loaded before it is lowered.
    fn load(&mut self, _loader: &mut Loader) -> Result<()> {
        Ok(())
    }

    /// Adds the filter's ops to the graph.
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture>;

    /// Its parameters in the order of its definition, if they may change from frame to frame. What `lower` adds
    /// must not depend on them: they reach the back end through `write_values`.
    fn per_frame_numbers(&mut self) -> &mut [f64] {
        &mut []
    }

    /// Fills the slots that `lower` asked for with `Graph::add_values`, for a picture of `layout`.
    fn write_values(&self, _layout: Layout, _values: &mut [Value]) {}

    /// A parameter as it would be written, if the filter uses it. One whose parameters are all numbers needs
    /// neither this nor `text_with`.
    fn setting(&self, _name: &str) -> Option<String> {
        None
    }

    /// The number that a parameter without a setting has in a picture of `size`.
    fn implied_number(&self, _name: &str, _size: Size) -> Option<f64> {
        None
    }

    /// The filter's text with one parameter changed, if it has that parameter. The value is not checked.
    fn text_with(&self, _name: &str, _value: &str) -> Option<String> {
        None
    }

    /// What it hides of the picture.
    fn cover(&self) -> Cover {
        Cover::default()
    }

    /// Whether its result may have another size than its input.
    fn resizes(&self) -> bool {
        false
    }

    /// Whether its result is of no use to an output that has no alpha.
    fn needs_alpha(&self) -> bool {
        false
    }

    /// This filter with its blur so many steps stronger, if it is one that blurs.
    fn stepped(&self, _steps: i32) -> Option<Box<dyn Filter>> {
        None
    }
}

/// Lets a boxed filter be cloned.
trait CloneFilter {
    fn clone_filter(&self) -> Box<dyn Filter>;
}

impl<T: Filter + Clone + 'static> CloneFilter for T {
    fn clone_filter(&self) -> Box<dyn Filter> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Filter> {
    fn clone(&self) -> Self {
        (**self).clone_filter()
    }
}

fn no_value(value: Option<&str>) -> Result<()> {
    match value {
        None => Ok(()),
        Some(_) => Err(Error::usage("this filter takes no value").remedy("write its name alone")),
    }
}

fn definition(name: &str) -> Result<&'static Definition> {
    DEFINITIONS
        .iter()
        .find(|definition| definition.is_called(name))
        .ok_or_else(|| {
            let mut known = vec!["none"];
            known.extend(DEFINITIONS.iter().map(|definition| definition.name));
            Error::unknown("filter", name, &known)
        })
}

/// The list of filters for `--help`.
pub fn help() -> String {
    let mut text = String::from("Filters:\n");
    for Definition {
        syntax,
        summary,
        parameters,
        ..
    } in DEFINITIONS
    {
        // Writing to a string cannot fail.
        let _ = writeln!(text, "  {syntax}\n      {summary}");
        for parameter in *parameters {
            let _ = writeln!(text, "      {parameter}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::parameter::Kind;
    use super::*;

    /// The manual's table has a row for each number, which starts with its name, its range and its default.
    #[test]
    fn the_manual_has_every_filter_and_every_number() {
        let manual = include_str!("../../docs/filters.md");
        for definition in DEFINITIONS {
            let name = definition.name;
            assert!(
                manual.contains(&format!("| `{name}")),
                "docs/filters.md lacks a row for {name}"
            );
            for parameter in definition.parameters {
                let Kind::Number(number) = &parameter.kind else {
                    continue;
                };
                let mut row = format!(
                    "| `{name}.{}` | {} to {} |",
                    parameter.name, number.least, number.most
                );
                if let Some(default) = number.default {
                    row += &format!(" {default} |");
                }
                assert!(manual.contains(&row), "docs/filters.md lacks the row {row}");
            }
        }
    }

    #[test]
    fn every_example_and_default_is_accepted() {
        for definition in DEFINITIONS {
            for parameter in definition.parameters {
                let chain: Chain = parameter.example.parse().unwrap();
                assert!(
                    chain.to_string().starts_with(definition.name),
                    "{}",
                    parameter.example
                );
                if let Kind::Number(number) = &parameter.kind
                    && let Some(default) = number.default
                {
                    parameter.check(default).unwrap();
                    parameter.check(default + number.step).unwrap();
                }
            }
        }
    }
}
