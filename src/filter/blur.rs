//! `blur=S`: a Gaussian of S luma pixels.

use std::fmt;

use super::parameter::{Definition, Kind, Number, Parameter};
use super::{Cover, Filter};
use crate::error::Result;
use crate::plan::{Graph, Picture};

pub(super) const MAX_SIGMA: f64 = 256.0;

pub(super) const DEFINITION: Definition = Definition {
    name: "blur",
    aliases: &[],
    syntax: "blur=SIGMA",
    summary: "A Gaussian blur of the whole picture",
    parameters: &[Parameter {
        name: "sigma",
        kind: Kind::Number(Number {
            least: 0.0,
            most: MAX_SIGMA,
            default: Some(2.0),
            step: 1.0,
        }),
        help: "the width, in pixels",
        example: "blur=4",
    }],
    parse,
};

/// The sigmas that the window's + and - keys walk through.
const STEPS: [f64; 18] = [
    0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0, 48.0, 64.0, 96.0, 128.0,
    MAX_SIGMA,
];

#[derive(Clone)]
pub struct Blur {
    sigma: f64,
}

impl Blur {
    pub const NONE: Self = Self { sigma: 0.0 };

    /// So many of `STEPS` further on, as far as they go.
    pub fn stronger(&self, steps: i32) -> Self {
        let count = steps.unsigned_abs() as usize;
        let sigma = if steps > 0 {
            STEPS
                .iter()
                .filter(|&&step| step > self.sigma)
                .take(count)
                .last()
        } else {
            STEPS
                .iter()
                .rev()
                .filter(|&&step| step < self.sigma)
                .take(count)
                .last()
        };
        Self {
            sigma: sigma.copied().unwrap_or(self.sigma),
        }
    }
}

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    let [sigma] = DEFINITION.parse_numbers(value)?;
    Ok(Box::new(Blur { sigma }))
}

impl Filter for Blur {
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let format = picture.layout.format;
        Ok(picture.map(|component, plane| {
            let (across, down) = format.subsampling(component);
            graph.gaussian(plane, self.sigma / across as f64, self.sigma / down as f64)
        }))
    }

    fn cover(&self) -> Cover {
        Cover::blur(self.sigma)
    }

    fn stepped(&self, steps: i32) -> Option<Box<dyn Filter>> {
        Some(Box::new(self.stronger(steps)))
    }
}

impl fmt::Display for Blur {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blur={}", self.sigma)
    }
}
