//! A camera that outlives its faults: it is let go when it fails or stalls, and taken up when it is back.

use std::thread;
use std::time::{Duration, Instant};

use log::{info, warn};

use super::{PATIENCE, Selector, choose};
use crate::error::{Error, Result};
use crate::frame::{Layout, PixelFormat, Pool, Size};
use crate::source::{Next, Source, Stream, Wanted};
use crate::v4l2::{Identity, Node};

const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// A camera that is silent for this long, or for five of its frames, has stalled.
const STALL: Duration = Duration::from_secs(1);
/// Cameras take this much longer over their first frame.
const WARM_UP: Duration = Duration::from_secs(3);

/// How a camera is known again under another number.
struct Known {
    identity: Identity,
    /// A laptop's infrared sensor has the name and the bus of its colour camera.
    has_colour: bool,
    /// The cameras that were there beside it. Its twin among them must never stand in for it.
    others: Vec<Identity>,
}

impl Known {
    fn of(node: &Node) -> Self {
        let others = choose::others().map(|other| other.identity).filter(|other| *other != node.identity);
        Self {
            identity: node.identity.clone(),
            has_colour: choose::has_colour(node),
            others: others.collect(),
        }
    }

    /// In its old socket, or else in another. Of several nodes of one device, the selector's comes first.
    fn find(&self, selector: &Selector) -> Result<Node> {
        let is_it = |node: &Node| {
            node.captures()
                && node.identity.name == self.identity.name
                && !self.others.contains(&node.identity)
                && choose::has_colour(node) == self.has_colour
        };
        let named = choose::find(selector).into_iter();
        named
            .chain(choose::others())
            .filter(is_it)
            .min_by_key(|node| node.identity != self.identity)
            .ok_or_else(|| {
                Error::new(format!("{} is not there", self.identity.name)).remedy("plug it in again")
            })
    }
}

struct Steady {
    selector: Selector,
    wanted: Wanted,
    known: Option<Known>,
    camera: Option<Box<dyn Source>>,
    stream: Stream,
    /// Of the latest frame, or a guess.
    layout: Layout,
    tried_at: Option<Instant>,
    /// When the camera counts as stalled, if no frame has come by then.
    stalls_at: Instant,
    /// The fault that was last reported, until a frame comes.
    trouble: Option<Error>,
}

pub fn open(selector: &Selector, wanted: &Wanted) -> Result<Box<dyn Source>> {
    let layout = Layout::untagged(wanted.size.unwrap_or(Size::DEFAULT), PixelFormat::Yuyv422);
    let mut steady = Steady {
        selector: selector.clone(),
        wanted: wanted.clone(),
        known: None,
        camera: None,
        stream: Stream::new(format!("no camera yet: {}", layout.size), None, wanted.rate),
        layout,
        tried_at: None,
        stalls_at: Instant::now(),
        trouble: None,
    };
    match if wanted.on_demand { steady.look().map(drop) } else { steady.start() } {
        Err(error) if wanted.patient => steady.report(error),
        started => started?,
    }
    Ok(Box::new(steady))
}

impl Steady {
    /// Finds the camera and its mode. This does not switch it on.
    fn look(&mut self) -> Result<Node> {
        let node = match &self.known {
            Some(known) => known.find(&self.selector)?,
            None => choose::find(&self.selector)?,
        };
        let mode = choose::mode(&node, &self.wanted)?;
        if self.known.is_none() {
            let description = format!(
                "{} ({}), when it is wanted: {} {}",
                node.path.display(),
                node.identity.name,
                mode.size,
                mode.encoding
            );
            self.layout = Layout::untagged(mode.size, mode.encoding.likely_format());
            self.stream = Stream::new(description, None, Some(mode.rate));
            self.known = Some(Known::of(&node));
        }
        Ok(node)
    }

    fn start(&mut self) -> Result<()> {
        self.tried_at = Some(Instant::now());
        let camera = super::start(self.look()?, &self.wanted)?;
        self.stream = camera.stream().clone();
        self.layout = self.stream.layout.unwrap_or(self.layout);
        self.stalls_at = Instant::now() + WARM_UP + self.patience();
        self.camera = Some(camera);
        Ok(())
    }

    fn patience(&self) -> Duration {
        self.stream.rate.time_of(5).max(STALL)
    }

    fn report(&mut self, error: Error) {
        if self.trouble.replace(error.clone()).as_ref() != Some(&error) {
            warn!("waiting for the camera: {error}");
        }
    }
}

impl Source for Steady {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        if self.camera.is_none() && self.tried_at.is_none_or(|tried| tried.elapsed() >= RETRY_PERIOD) {
            self.start().unwrap_or_else(|error| self.report(error));
        }
        let Some(camera) = &mut self.camera else {
            thread::sleep(PATIENCE);
            return Ok(Next::Absent(self.layout));
        };
        match camera.next(pool) {
            Ok(Next::Frame(shot)) => {
                if self.trouble.take().is_some() {
                    info!("the camera is back: {} at {} fps", self.stream.description, self.stream.rate);
                }
                (self.layout, self.stalls_at) = (shot.payload.layout(), Instant::now() + self.patience());
                Ok(Next::Frame(shot))
            }
            Ok(silence @ (Next::Waiting | Next::Damaged(_))) if Instant::now() > self.stalls_at => {
                self.report(Error::new(if matches!(silence, Next::Waiting) {
                    "it has stalled"
                } else {
                    "its frames are damaged"
                }));
                // Some cameras go on by themselves; others need to be opened again.
                self.camera.take_if(|_| self.stalls_at.elapsed() > STALL);
                Ok(Next::Absent(self.layout))
            }
            Ok(Next::Waiting) if self.trouble.is_some() => Ok(Next::Absent(self.layout)),
            Ok(other) => Ok(other),
            Err(error) => {
                self.camera = None;
                self.report(error);
                Ok(Next::Waiting)
            }
        }
    }

    fn rest(&mut self) -> Option<Layout> {
        (self.camera, self.tried_at, self.trouble) = (None, None, None);
        Some(self.layout)
    }
}
