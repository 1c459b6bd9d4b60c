//! `blur=S`: a Gaussian of S luma pixels.

use std::{fmt, sync::Arc};

use super::{Cover, Filter};
use crate::error::{Error, Result};
use crate::plan::{Graph, Picture};

const MAX_SIGMA: f64 = 256.0;

/// The sigmas that the window's + and - keys walk through.
const STEPS: [f64; 18] =
    [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0, 48.0, 64.0, 96.0, 128.0, MAX_SIGMA];

pub struct Blur {
    sigma: f64,
}

impl Blur {
    pub const NONE: Self = Self { sigma: 0.0 };
}

/// From `S` or `sigma=S`.
pub(super) fn sigma(text: &str) -> Result<f64> {
    let named = text.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case("sigma"));
    match named.map_or(text, |(_, number)| number.trim()).parse() {
        Ok(sigma) if (0.0..=MAX_SIGMA).contains(&sigma) => Ok(sigma),
        _ => Err(Error::usage(format!("sigma must be a number from 0 to {MAX_SIGMA}"))
            .remedy("for example: blur=4")),
    }
}

pub(super) fn parse(value: Option<&str>) -> Result<Arc<dyn Filter>> {
    Ok(Arc::new(Blur { sigma: value.map_or(Ok(2.0), sigma)? }))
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

    fn stepped(&self, steps: i32) -> Option<Arc<dyn Filter>> {
        let count = steps.unsigned_abs() as usize;
        let sigma = if steps > 0 {
            STEPS.iter().filter(|&&step| step > self.sigma).take(count).last()
        } else {
            STEPS.iter().rev().filter(|&&step| step < self.sigma).take(count).last()
        };
        Some(Arc::new(Self { sigma: sigma.copied().unwrap_or(self.sigma) }))
    }
}

impl fmt::Display for Blur {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blur={}", self.sigma)
    }
}
