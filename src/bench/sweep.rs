//! What it costs to change a value on every frame.

use std::hint::black_box;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

use super::timing::median_ms;
use crate::backend::Engine;
use crate::error::{Error, Result};
use crate::filter::Chain;
use crate::frame::Frame;
use crate::plan::Plan;

/// A sweep has so many frames, each with another value.
const FRAMES: u32 = 300;
/// Sweeps and constant runs take turns so many times, so that a change in the machine's load falls on both.
const ROUNDS: usize = 3;

/// `FILTER.PARAMETER=FROM:TO`.
#[derive(Clone)]
pub struct Sweep {
    name: String,
    from: f64,
    to: f64,
}

/// The median times of a frame.
#[derive(Serialize)]
pub struct SweepFigures {
    /// With the value in the middle of the sweep.
    pub constant_ms: f64,
    pub changing_ms: f64,
}

impl FromStr for Sweep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (name, ends) = text.split_once('=')?;
            let (from, to) = ends.split_once(':')?;
            Some(Self {
                name: name.trim().into(),
                from: from.trim().parse().ok()?,
                to: to.trim().parse().ok()?,
            })
        };
        parse().ok_or_else(|| {
            Error::usage("it takes NAME=FROM:TO").remedy("for example: adjust.exposure=-1:1")
        })
    }
}

impl Sweep {
    pub fn measure(
        &self,
        engine: &mut Engine,
        chain: &Chain,
        plan: &Arc<Plan>,
        frame: &Arc<Frame>,
    ) -> Result<SweepFigures> {
        let mut chain = chain.clone();
        let mut values = plan.values.clone();
        let mut time_frame = |share: f64| -> Result<_> {
            let start = Instant::now();
            chain.set_value(&self.name, self.from + share * (self.to - self.from))?;
            chain.write_values(plan, &mut values);
            engine.submit(plan, &values, frame.clone());
            black_box(engine.finish()?);
            Ok(start.elapsed())
        };
        let mut constant = Vec::new();
        let mut changing = Vec::new();
        for _ in 0..ROUNDS {
            for _ in 0..FRAMES {
                constant.push(time_frame(0.5)?);
            }
            for index in 0..FRAMES {
                changing.push(time_frame(f64::from(index) / f64::from(FRAMES))?);
            }
        }
        Ok(SweepFigures {
            constant_ms: median_ms(constant).unwrap_or_default(),
            changing_ms: median_ms(changing).unwrap_or_default(),
        })
    }
}
