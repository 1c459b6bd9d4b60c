//! `convolve=A:B:A`: the user's own symmetric taps along both axes.

use std::fmt;

use super::parameter::{Definition, Kind, Parameter};
use super::{Cover, Filter};
use crate::error::{Error, Result};
use crate::plan::{Graph, Picture, Taps};

pub(super) const DEFINITION: Definition = Definition {
    name: "convolve",
    aliases: &[],
    syntax: "convolve=A:B:A",
    summary: "Your own taps, along both axes",
    parameters: &[Parameter {
        name: "taps",
        kind: Kind::Numbers,
        help: "an odd number of them, symmetric and not negative",
        example: "convolve=1:4:6:4:1",
    }],
    parse,
};

#[derive(Clone)]
struct Convolve {
    taps: Vec<f64>,
}

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    let refuse = |cause: String| Error::usage(cause).remedy("for example: convolve=1:4:6:4:1");
    let number = |text: &str| {
        let tap = text.trim().parse().ok().filter(|tap: &f64| tap.is_finite());
        tap.ok_or_else(|| refuse(format!("the tap '{text}' is not a number")))
    };
    let value = value.ok_or_else(|| refuse("the taps are missing".into()))?;
    let taps: Vec<f64> = value.split(':').map(number).collect::<Result<_>>()?;
    let most = 2 * Taps::MAX_RADIUS + 1;
    let fault = if taps.len().is_multiple_of(2) || taps.len() > most {
        format!(
            "there must be an odd number of taps, up to {most}, not {}",
            taps.len()
        )
    } else if taps.iter().any(|&tap| tap < 0.0) {
        "no tap may be negative".into()
    } else if !taps.iter().eq(taps.iter().rev()) {
        "the taps must be symmetric".into()
    } else if !taps.iter().sum::<f64>().is_normal() {
        "the taps must not add up to zero or overflow".into()
    } else {
        return Ok(Box::new(Convolve { taps }));
    };
    Err(refuse(fault))
}

impl Filter for Convolve {
    fn cover(&self) -> Cover {
        let middle = self.taps.len() / 2;
        let sum: f64 = self.taps.iter().sum();
        let share_of_variance =
            |(index, tap): (usize, &f64)| tap / sum * index.abs_diff(middle).pow(2) as f64;
        let variance: f64 = self.taps.iter().enumerate().map(share_of_variance).sum();
        Cover::blur(variance.sqrt())
    }

    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let sum: f64 = self.taps.iter().sum();
        let side: Vec<f64> = self.taps[self.taps.len() / 2..]
            .iter()
            .map(|tap| tap / sum)
            .collect();
        Ok(picture.map(|_, plane| graph.convolve(plane, Taps::new(&side, &side))))
    }
}

impl fmt::Display for Convolve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let taps: Vec<String> = self.taps.iter().map(f64::to_string).collect();
        write!(f, "convolve={}", taps.join(":"))
    }
}
