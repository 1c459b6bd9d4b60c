//! A picture that takes the room's place.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::cpu::convert;
use crate::error::{Error, Result};
use crate::filter::Chain;
use crate::frame::{Frame, Layout};
use crate::plan::Graph;
use crate::source::{self, Input, Wanted};

pub struct Backdrop {
    original: Frame,
    /// Whether the file has further frames, which are not used.
    pub is_moving: bool,
    /// The latest result of `covering`, which is kept because a new plan usually has the same layout.
    fitted: Mutex<Option<Arc<Frame>>>,
}

impl Backdrop {
    pub fn read(path: PathBuf) -> Result<Self> {
        let input = Input::Path(path);
        if input.metadata().is_some_and(|about| !about.is_file()) {
            return Err(
                Error::usage(format!("{input} is not a file")).remedy("name a PNG or JPEG picture")
            );
        }
        let advise = |error: Error| {
            error
                .remedy("name a PNG or JPEG picture of up to 8192x8192")
                .into_usage()
        };
        let mut frames = source::frames(input.open(&Wanted::default()).map_err(advise)?);
        let empty = || Err(Error::new(format!("{input} holds no whole picture")));
        let original = frames.next().unwrap_or_else(empty).map_err(advise)?;
        let is_moving = matches!(frames.next(), Some(Ok(_)));
        Ok(Self {
            original,
            is_moving,
            fitted: Mutex::new(None),
        })
    }

    /// Its middle, scaled to cover a frame of `layout`.
    pub fn covering(&self, layout: Layout) -> Result<Arc<Frame>> {
        let layout = layout.planar();
        let mut fitted = self.fitted.lock();
        if let Some(frame) = fitted.as_ref().filter(|frame| frame.layout() == layout) {
            return Ok(frame.clone());
        }
        let crop: Chain = format!("crop={}", layout.fitted_into(self.original.layout())).parse()?;
        let lower = |graph: &mut Graph| {
            let middle = crop.lower(graph)?;
            Ok(graph.convert(&middle, layout))
        };
        let frame = Arc::new(convert(&self.original, lower, |layout| layout)?);
        *fitted = Some(frame.clone());
        Ok(frame)
    }
}
