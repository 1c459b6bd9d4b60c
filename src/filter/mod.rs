//! Filters and chains of them: one parser for every place where a user names a chain.

mod background;
mod blur;
mod convolve;
mod cover;
mod crop;
mod gray;
mod kernel;
mod mirror;
mod recipe;
mod rotate;
mod scale;

use std::{fmt, str::FromStr, sync::Arc};

use crate::error::{Error, Result};
use crate::frame::{Layout, PixelFormat};
use crate::plan::{Graph, Picture, Plan};
pub use cover::Cover;
use recipe::Loader;
pub use recipe::{LoadNotes, Recipe, Resources};

/// One checked step of a chain. `Display` writes it as a user would.
trait Filter: fmt::Display + Send + Sync {
    /// Reads the files that it names. A filter that names any is loaded before it is lowered.
    fn load(&self, _loader: &mut Loader) -> Result<()> {
        Ok(())
    }

    /// Adds the filter's ops to the graph.
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture>;

    /// What it hides of the picture.
    fn cover(&self) -> Cover {
        Cover::default()
    }

    /// Whether its result may have another size than its input.
    fn resizes(&self) -> bool {
        false
    }

    /// This filter with its blur so many steps stronger, if it is one that blurs.
    fn stepped(&self, _steps: i32) -> Option<Arc<dyn Filter>> {
        None
    }
}

/// Makes a filter from the text after its `=`.
type Parser = fn(Option<&str>) -> Result<Arc<dyn Filter>>;

const FILTERS: &[(&[&str], Parser)] = &[
    (&["gray", "grey", "grayscale", "greyscale"], gray::parse),
    (&["blur"], blur::parse),
    (&["convolve"], convolve::parse),
    (&["mirror"], mirror::parse),
    (&["rotate"], rotate::parse),
    (&["crop"], crop::parse),
    (&["scale"], scale::parse),
    (&["kernel"], kernel::parse),
    (&["background"], background::parse),
];

fn no_value(value: Option<&str>) -> Result<()> {
    value.map_or(Ok(()), |_| Err(Error::usage("this filter takes no value").remedy("write its name alone")))
}

/// Filters, applied from first to last.
#[derive(Clone, Default)]
pub struct Chain(Vec<Arc<dyn Filter>>);

impl Chain {
    pub const DEFAULT: &str = "gray,blur=2";
    pub const MAX_FILTERS: usize = 64;

    /// The graph's input after this chain.
    pub fn lower(&self, graph: &mut Graph) -> Result<Picture> {
        let input = graph.input_picture();
        self.0.iter().try_fold(input, |picture, filter| {
            filter.lower(graph, picture).map_err(|error| error.about(filter))
        })
    }

    /// A plan with one result, in `format` or else in the input's.
    pub fn plan(&self, input: Layout, format: Option<PixelFormat>) -> Result<Arc<Plan>> {
        let mut graph = Graph::new(input);
        let picture = self.lower(&mut graph)?;
        let product = graph.deliver(&picture, picture.layout.with_format(format.unwrap_or(input.format)));
        Ok(Arc::new(graph.finish(&[product])))
    }

    pub fn cover(&self) -> Cover {
        self.0.iter().map(|filter| filter.cover()).fold(Cover::default(), Cover::then)
    }

    /// The layout of the chain's result. The chain need not have been loaded.
    pub fn result_layout(&self, input: Layout) -> Result<Layout> {
        let resizing = self.0.iter().filter(|filter| filter.resizes()).cloned().collect();
        let picture = Self(resizing).lower(&mut Graph::new(input))?;
        Ok(picture.layout)
    }

    /// The chain with each blur so many steps stronger. One without a blur gains one.
    pub fn stepped(&self, steps: i32) -> Self {
        let mut filters: Vec<_> =
            self.0.iter().map(|filter| filter.stepped(steps).unwrap_or(filter.clone())).collect();
        if steps > 0 && self.0.iter().all(|filter| filter.stepped(0).is_none()) {
            filters.extend(blur::Blur::NONE.stepped(steps));
        }
        Self(filters)
    }
}

fn parse_filter(text: &str) -> Result<Arc<dyn Filter>> {
    let (name, value) =
        text.split_once('=').map_or((text, None), |(name, value)| (name.trim(), Some(value.trim())));
    match FILTERS.iter().find(|(names, _)| names.iter().any(|known| known.eq_ignore_ascii_case(name))) {
        Some((_, parse)) => parse(value).map_err(|error| error.about(text)),
        None if name.parse::<f64>().is_ok() => Err(Error::usage(format!("'{text}' is not a filter"))
            .remedy("commas separate filters: write decimals with a point, as in blur=2.5")),
        None => {
            let known: Vec<&str> =
                ["none"].into_iter().chain(FILTERS.iter().map(|(names, _)| names[0])).collect();
            Err(Error::unknown("filter", name, &known))
        }
    }
}

impl FromStr for Chain {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Vec<&str> = text.split(',').map(str::trim).filter(|part| !part.is_empty()).collect();
        if parts.is_empty() {
            return Err(Error::usage("the filter chain is empty").remedy("write 'none' for no filter"));
        }
        if parts.len() > Self::MAX_FILTERS {
            return Err(Error::usage(format!("the chain has {} filters", parts.len()))
                .remedy(format!("the limit is {}", Self::MAX_FILTERS)));
        }
        let filters = parts.into_iter().filter(|part| !part.eq_ignore_ascii_case("none")).map(parse_filter);
        filters.collect::<Result<_>>().map(Self)
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let filters: Vec<String> = self.0.iter().map(ToString::to_string).collect();
        f.pad(&if filters.is_empty() { "none".into() } else { filters.join(",") })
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
        ] {
            let error = typed.parse::<Chain>().err().unwrap().to_string();
            assert!(error.contains(cause), "{typed}: {error}");
        }
    }

    #[test]
    fn steps_change_only_the_blur() {
        let stepped = |chain: &str, steps| chain.parse::<Chain>().unwrap().stepped(steps).to_string();
        assert_eq!(stepped("gray,blur=2", 2), "gray,blur=4");
        assert_eq!(stepped("gray,blur=2", -9), "gray,blur=0");
        assert_eq!(stepped("blur=200", 5), "blur=256");
        assert_eq!(stepped("mirror", 1), "mirror,blur=0.5");
    }
}
