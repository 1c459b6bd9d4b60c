//! A picture that takes the room's place.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::cpu::Converter;
use crate::error::{Error, Result};
use crate::filter::Chain;
use crate::frame::{Frame, Layout};
use crate::plan::Graph;
use crate::source::{self, Input, Wanted};

pub struct Backdrop {
    original: Frame,
    /// Whether the file has further frames.
    pub is_moving: bool,
    /// The latest result of `covering`, which is kept because a new plan usually has the same layout.
    fitted: Mutex<Option<Arc<Frame>>>,
}

/// Scales the middle of frames of one layout so that it covers another.
pub fn cover_converter(from: Layout, to: Layout) -> Result<Converter> {
    let crop: Chain = format!("crop={}", to.fitted_into(from)).parse()?;
    let mut graph = Graph::new(from);
    let middle = crop.lower(&mut graph)?;
    let covering = graph.convert(&middle, to);
    let product = graph.pack(&covering);
    Converter::new(graph, product)
}

impl Backdrop {
    pub fn of(picture: Frame) -> Self {
        Self {
            original: picture,
            is_moving: false,
            fitted: Mutex::new(None),
        }
    }

    /// Reads the first frame of a file.
    pub fn read(path: PathBuf) -> Result<Self> {
        const REMEDY: &str = "name a picture or a video of up to 8192x8192";
        let input = Input::Path(path);
        if input.metadata().is_some_and(|about| !about.is_file()) {
            return Err(Error::usage(format!("{input} is not a file")).remedy(REMEDY));
        }
        let advise = |error: Error| error.remedy(REMEDY).into_usage();
        let mut frames = source::frames(input.open(&Wanted::default()).map_err(advise)?);
        let empty = || Err(Error::new(format!("{input} holds no whole picture")));
        let original = frames.next().unwrap_or_else(empty).map_err(advise)?;
        let is_moving = matches!(frames.next(), Some(Ok(_)));
        Ok(Self {
            is_moving,
            ..Self::of(original)
        })
    }

    /// Its middle, scaled to cover a frame of `layout`.
    pub fn covering(&self, layout: Layout) -> Result<Arc<Frame>> {
        let mut fitted = self.fitted.lock();
        if let Some(frame) = fitted.as_ref().filter(|frame| frame.layout() == layout) {
            return Ok(frame.clone());
        }
        let mut frame = Frame::try_new(layout)?;
        let planes: Vec<_> = self.original.plane_refs().collect();
        cover_converter(self.original.layout(), layout)?.run(&planes, &mut frame)?;
        Ok(fitted.insert(Arc::new(frame)).clone())
    }
}
