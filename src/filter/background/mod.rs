//! `background=blur[:S]`, `background=image:FILE` and `background=color:RRGGBB`: all but the person.

mod backdrop;
mod tracker;

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{Cover, Filter, Loader, blur};
use crate::error::{Error, Result};
use crate::model::ModelRequest;
use crate::plan::{Graph, Picture};
use backdrop::Backdrop;
use tracker::Tracker;

/// The default sigma is the side of a square of the frame's area, over this: 30 at 720p.
const SIDE_PER_SIGMA: f64 = 32.0;
const MAX_STEPS: i32 = 8;

#[derive(Clone)]
enum Room {
    /// With the steps of the window's keys, each a factor of the square root of two.
    Blur {
        sigma: Option<f64>,
        steps: i32,
    },
    Image(String, Arc<OnceLock<Backdrop>>),
    Colour([u8; 3]),
}

#[derive(Clone)]
struct Background {
    room: Room,
    tracker: OnceLock<Arc<Tracker>>,
    /// It is kept here and not in the tracker, which an old plan may hold after the chain has gone.
    model_request: OnceLock<ModelRequest>,
}

fn colour(text: &str) -> Result<Room> {
    let digits = text.trim_start_matches('#');
    let is_colour = digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let [_, rgb @ ..] = u32::from_str_radix(digits, 16)
        .ok()
        .filter(|_| is_colour)
        .map(u32::to_be_bytes)
        .ok_or_else(|| {
            Error::usage("a colour is six hexadecimal digits").remedy("for example: background=color:00b140")
        })?;
    Ok(Room::Colour(rgb))
}

pub(super) fn parse(value: Option<&str>) -> Result<Arc<dyn Filter>> {
    let value = value.unwrap_or("blur");
    let (kind, detail) =
        value.split_once(':').map_or((value, None), |(kind, detail)| (kind.trim(), Some(detail.trim())));
    let room = match (kind.to_lowercase().as_str(), detail) {
        ("blur", sigma) => Room::Blur { sigma: sigma.map(blur::sigma).transpose()?, steps: 0 },
        ("color" | "colour", text) => colour(text.unwrap_or_default())?,
        ("image", Some(file)) if !file.is_empty() => Room::Image(file.into(), Arc::default()),
        ("image", _) => {
            return Err(Error::usage("the file is missing").remedy("for example: background=image:beach.jpg"));
        }
        _ => return Err(Error::unknown("background", kind, &["blur", "image", "color"])),
    };
    Ok(Arc::new(Background { room, tracker: OnceLock::new(), model_request: OnceLock::new() }))
}

impl Filter for Background {
    fn load(&self, loader: &mut Loader) -> Result<()> {
        if let Room::Image(file, backdrop) = &self.room {
            let read = Backdrop::read(loader.locate(file))?;
            if read.is_moving {
                loader
                    .notes
                    .warnings
                    .push(format!("{file} is a video or an animation, and only its first frame is shown"));
            }
            backdrop.get_or_init(|| read);
        }
        self.tracker.get_or_init(|| Arc::new(Tracker::new(loader.resources.model.clone())));
        let request = loader.resources.model.request()?;
        self.model_request.get_or_init(|| request);
        Ok(())
    }

    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let loaded = "a chain is loaded before it is lowered";
        let (layout, opacity) =
            (picture.layout, graph.opacity(&picture, self.tracker.get().expect(loaded).clone()));
        let room = match &self.room {
            Room::Blur { sigma: Some(0.0), .. } => return Ok(picture),
            Room::Blur { sigma, steps } => {
                let sigma = sigma.unwrap_or(((layout.size.pixels() as f64).sqrt() / SIDE_PER_SIGMA).max(2.0));
                graph.blur_room(&picture, opacity, sigma * 2f64.powf(f64::from(*steps) / 2.0))
            }
            Room::Image(_, backdrop) => graph.constant(&backdrop.get().expect(loaded).covering(layout)?),
            Room::Colour(rgb) => picture.clone().map(|component, plane| {
                graph.flat(layout.sample(component, rgb.map(f64::from)), graph.size(plane))
            }),
        };
        Ok(graph.compose(picture, opacity, &room))
    }

    fn cover(&self) -> Cover {
        match self.room {
            Room::Blur { sigma: Some(sigma), .. } => Cover::room_blur(sigma),
            // The default strength is chosen to hide the room at any size.
            _ => Cover::room_blur(f64::INFINITY),
        }
    }

    fn stepped(&self, more: i32) -> Option<Arc<dyn Filter>> {
        let Room::Blur { sigma, steps } = self.room else { return None };
        Some(Arc::new(Self {
            room: Room::Blur { sigma, steps: (steps + more).clamp(-MAX_STEPS, MAX_STEPS) },
            ..self.clone()
        }))
    }
}

impl fmt::Display for Background {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.room {
            Room::Blur { sigma, steps } => {
                f.write_str("background=blur")?;
                sigma.iter().try_for_each(|sigma| write!(f, ":{sigma}"))?;
                if *steps == 0 { Ok(()) } else { write!(f, " ({steps:+} steps)") }
            }
            Room::Image(file, _) => write!(f, "background=image:{file}"),
            Room::Colour([red, green, blue]) => write!(f, "background=color:{red:02x}{green:02x}{blue:02x}"),
        }
    }
}
