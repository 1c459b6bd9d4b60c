//! `background=blur[:S]`, `background=image:FILE` and `background=color:RRGGBB`: all but the person.

mod backdrop;

use std::fmt;
use std::sync::Arc;

use super::parameter::{Definition, Kind, Number, Parameter};
use super::{Cover, Filter, Loader, blur};
use crate::error::{Error, Result};
use crate::model::ModelRequest;
use crate::plan::matte::NewObserver;
use crate::plan::{Graph, Picture};
use crate::scene;
use backdrop::Backdrop;

const BLUR: Parameter = Parameter {
    name: "sigma",
    kind: Kind::Number(Number {
        least: 0.0,
        most: blur::MAX_SIGMA,
        default: None,
        step: 5.0,
    }),
    help: "the blur's width in pixels; by default it follows the frame's size",
    example: "background=blur:20",
};

pub(super) const DEFINITION: Definition = Definition {
    name: "background",
    aliases: &[],
    syntax: "background=blur:SIGMA|image:FILE|color:RRGGBB",
    summary: "Hides all but the person",
    parameters: &[
        BLUR,
        Parameter {
            name: "image",
            kind: Kind::File,
            help: "a picture to put in place of the room",
            example: "background=image:beach.jpg",
        },
        Parameter {
            name: "color",
            kind: Kind::Colour,
            help: "a colour to put in place of the room",
            example: "background=color:00b140",
        },
    ],
    parse,
};

/// The default sigma is the side of a square of the frame's area, over this: 30 at 720p.
const SIDE_PER_SIGMA: f64 = 32.0;
const LEAST_DEFAULT_SIGMA: f64 = 2.0;
const MAX_STEPS: i32 = 8;

#[derive(Clone)]
enum Room {
    /// With the steps of the window's keys, each a factor of the square root of two.
    Blur {
        sigma: Option<f64>,
        steps: i32,
    },
    /// The backdrop is there once the filter has been loaded.
    Image {
        file: String,
        backdrop: Option<Arc<Backdrop>>,
    },
    Colour([u8; 3]),
}

#[derive(Clone)]
struct Background {
    room: Room,
    scene: Option<Arc<NewObserver>>,
    /// A missing model is fetched again for as long as a chain holds this.
    model_request: Option<ModelRequest>,
}

fn parse_colour(text: &str) -> Result<Room> {
    let digits = text.trim_start_matches('#');
    let is_colour = digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    match u32::from_str_radix(digits, 16) {
        Ok(number) if is_colour => {
            let [_, red, green, blue] = number.to_be_bytes();
            Ok(Room::Colour([red, green, blue]))
        }
        _ => Err(Error::usage("a colour is six hexadecimal digits")
            .remedy("for example: background=color:00b140")),
    }
}

/// From `S` or `sigma=S`.
fn parse_sigma(text: &str) -> Result<f64> {
    match text.split_once('=') {
        Some((name, number)) if name.trim().eq_ignore_ascii_case(BLUR.name) => {
            BLUR.parse_number(number)
        }
        _ => BLUR.parse_number(text),
    }
}

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    let value = value.unwrap_or("blur");
    let (kind, detail) = match value.split_once(':') {
        Some((kind, detail)) => (kind.trim(), Some(detail.trim())),
        None => (value, None),
    };
    let room = match (kind.to_lowercase().as_str(), detail) {
        ("blur", sigma) => Room::Blur {
            sigma: sigma.map(parse_sigma).transpose()?,
            steps: 0,
        },
        ("color" | "colour", text) => parse_colour(text.unwrap_or_default())?,
        ("image", Some(file)) if !file.is_empty() => Room::Image {
            file: file.into(),
            backdrop: None,
        },
        ("image", _) => {
            return Err(Error::usage("the file is missing")
                .remedy("for example: background=image:beach.jpg"));
        }
        _ => {
            return Err(Error::unknown(
                "background",
                kind,
                &["blur", "image", "color"],
            ));
        }
    };
    Ok(Box::new(Background {
        room,
        scene: None,
        model_request: None,
    }))
}

impl Filter for Background {
    fn load(&mut self, loader: &mut Loader) -> Result<()> {
        if let Room::Image { file, backdrop } = &mut self.room {
            let read = Backdrop::read(loader.locate(file))?;
            if read.is_moving {
                let warning =
                    format!("{file} is a video or an animation, and only its first frame is shown");
                loader.notes.warnings.push(warning);
            }
            *backdrop = Some(Arc::new(read));
        }
        self.scene = Some(scene::source(loader.resources.model.clone()));
        self.model_request = Some(loader.resources.model.request()?);
        Ok(())
    }

    fn lower(&self, graph: &mut Graph, mut picture: Picture) -> Result<Picture> {
        const LOADED: &str = "a chain is loaded before it is lowered";
        if let Room::Blur {
            sigma: Some(0.0), ..
        } = self.room
        {
            return Ok(picture);
        }
        let layout = picture.layout;
        let matte = graph.matte(&mut picture, self.scene.as_ref().expect(LOADED));
        let room = match &self.room {
            Room::Blur { sigma, steps } => {
                let side = (layout.size.pixels() as f64).sqrt();
                let sigma = sigma.unwrap_or((side / SIDE_PER_SIGMA).max(LEAST_DEFAULT_SIGMA));
                graph.blur_room(&picture, matte, sigma * 2f64.powf(f64::from(*steps) / 2.0))
            }
            Room::Image { backdrop, .. } => {
                let frame = backdrop.as_ref().expect(LOADED).covering(layout)?;
                graph.constant(&frame)
            }
            Room::Colour(rgb) => picture.clone().map(|component, plane| {
                graph.flat(
                    layout.sample(component, rgb.map(f64::from)),
                    graph.size(plane),
                )
            }),
        };
        Ok(graph.compose(picture, matte, &room))
    }

    fn cover(&self) -> Cover {
        match self.room {
            Room::Blur {
                sigma: Some(sigma), ..
            } => Cover::room_blur(sigma),
            // The default strength is chosen to hide the room at any size.
            _ => Cover::room_blur(f64::INFINITY),
        }
    }

    fn stepped(&self, more: i32) -> Option<Box<dyn Filter>> {
        let Room::Blur { sigma, steps } = self.room else {
            return None;
        };
        Some(Box::new(Self {
            room: Room::Blur {
                sigma,
                steps: (steps + more).clamp(-MAX_STEPS, MAX_STEPS),
            },
            ..self.clone()
        }))
    }
}

impl fmt::Display for Background {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.room {
            Room::Blur { sigma, steps } => {
                f.write_str("background=blur")?;
                if let Some(sigma) = sigma {
                    write!(f, ":{sigma}")?;
                }
                if *steps != 0 {
                    write!(f, " ({steps:+} steps)")?;
                }
                Ok(())
            }
            Room::Image { file, .. } => write!(f, "background=image:{file}"),
            Room::Colour([red, green, blue]) => {
                write!(f, "background=color:{red:02x}{green:02x}{blue:02x}")
            }
        }
    }
}
