//! `background`: blurs, replaces or removes all but the person.

mod backdrop;
mod video;

use std::fmt;
use std::sync::Arc;

use super::parameter::{Definition, Kind, Number, Parameter};
use super::scene_access::{ANY_SUBJECT, SceneAccess, split_subject};
use super::{Cover, Filter, Loader, blur};
use crate::error::{Error, Result};
use crate::frame::{PixelFormat, Size};
use crate::plan::{Graph, NodeId, Picture, Subject};
pub use backdrop::Backdrop;
use video::Video;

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
    syntax: "background=blur:SIGMA|image:FILE|video:FILE|color:RRGGBB|transparent",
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
        Parameter {
            name: "video",
            kind: Kind::File,
            help: "a video to play in place of the room, again and again",
            example: "background=video:waves.mp4",
        },
        Parameter {
            name: "transparent",
            kind: Kind::Word,
            help: "no room at all, for outputs that hold alpha",
            example: "background=transparent",
        },
        Parameter {
            name: "subject",
            kind: Kind::Word,
            help: "people, who must have shown a face, or any, for hands alone",
            example: "background=blur:subject=any",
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
    Video {
        file: String,
        video: Option<Arc<Video>>,
    },
    Colour([u8; 3]),
    Transparent,
}

#[derive(Clone)]
struct Background {
    room: Room,
    subject: Subject,
    scene: SceneAccess,
}

fn default_sigma(size: Size) -> f64 {
    let side = (size.pixels() as f64).sqrt();
    (side / SIDE_PER_SIGMA).max(LEAST_DEFAULT_SIGMA)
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
    let (value, subject) = split_subject(value.unwrap_or_default())?;
    let (kind, detail) = match value.split_once(':') {
        Some((kind, detail)) => (kind.trim(), Some(detail.trim())),
        None => (value, None),
    };
    let room = match (kind.to_lowercase().as_str(), detail) {
        ("blur", sigma) | ("", sigma @ None) => Room::Blur {
            sigma: sigma.map(parse_sigma).transpose()?,
            steps: 0,
        },
        ("color" | "colour", text) => parse_colour(text.unwrap_or_default())?,
        ("image", Some(file)) if !file.is_empty() => Room::Image {
            file: file.into(),
            backdrop: None,
        },
        ("video", Some(file)) if !file.is_empty() => Room::Video {
            file: file.into(),
            video: None,
        },
        ("image" | "video", _) => {
            return Err(Error::usage("the file is missing")
                .remedy("for example: background=image:beach.jpg"));
        }
        ("transparent", None) => Room::Transparent,
        ("transparent", Some(_)) => {
            return Err(
                Error::usage("transparent takes no value").remedy("write background=transparent")
            );
        }
        _ => {
            return Err(Error::unknown(
                "background",
                kind,
                &["blur", "image", "video", "color", "transparent"],
            ));
        }
    };
    Ok(Box::new(Background {
        room,
        subject,
        scene: SceneAccess::default(),
    }))
}

/// The person in front of `room`.
fn replace(graph: &mut Graph, picture: Picture, matte: NodeId, room: &Picture) -> Picture {
    let person = graph.clean_edge(picture, matte, Some(room));
    graph.compose(person, matte, room)
}

/// The person alone, in RGBA. A program that ignores the alpha sees black in place of the room.
fn cut_out(graph: &mut Graph, picture: &Picture, matte: NodeId) -> Picture {
    let rgba = graph.convert(picture, picture.layout.with_format(PixelFormat::Rgba));
    let alpha = rgba.components[3];
    let mut person = graph.clean_edge(rgba, matte, None);
    let zero = graph.flat(0, person.layout.size);
    let nothing = person.clone().map(|_, _| zero);

    // Alpha does the feathering, so the colours are whole wherever any of the person shows.
    let is_shown = graph.mix(&[(matte, 255.0)], 0.0);
    person = graph.compose(person, is_shown, &nothing);
    person.components[3] = graph.blend(alpha, zero, matte);
    person
}

impl Filter for Background {
    fn load(&mut self, loader: &mut Loader) -> Result<()> {
        match &mut self.room {
            Room::Image { file, backdrop } => {
                let read = Backdrop::read(loader.locate(file))?;
                if read.is_moving {
                    let warning = format!(
                        "{file} is a video or an animation, and only its first frame is shown\n  to play it, use: background=video:{file}"
                    );
                    loader.notes.warnings.push(warning);
                }
                *backdrop = Some(Arc::new(read));
            }
            Room::Video { file, video } => {
                let is_live = loader.resources.model.is_live();
                *video = Some(Arc::new(Video::open(loader.locate(file), is_live)?));
            }
            Room::Blur { .. } | Room::Colour(_) | Room::Transparent => {}
        }
        self.scene = SceneAccess::load_for_matte(loader, self.subject)?;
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
        let matte = graph.matte(&mut picture, self.scene.new_observer(), self.subject);
        let room = match &self.room {
            Room::Blur { sigma, steps } => {
                let sigma = sigma.unwrap_or(default_sigma(layout.size));
                let room =
                    graph.blur_room(&picture, matte, sigma * 2f64.powf(f64::from(*steps) / 2.0));
                // The room keeps its colours, so the person's edge needs no cleaning.
                return Ok(graph.compose(picture, matte, &room));
            }
            Room::Transparent => return Ok(cut_out(graph, &picture, matte)),
            Room::Image { backdrop, .. } => {
                let frame = backdrop.as_ref().expect(LOADED).covering(layout.planar())?;
                graph.constant(&frame)
            }
            Room::Video { video, .. } => {
                let player = video.as_ref().expect(LOADED).player(layout.planar())?;
                graph.supplied(player, layout.planar())
            }
            Room::Colour(rgb) => picture.clone().map(|component, plane| {
                graph.flat(
                    layout.sample(component, rgb.map(f64::from)),
                    graph.size(plane),
                )
            }),
        };
        Ok(replace(graph, picture, matte, &room))
    }

    fn setting(&self, name: &str) -> Option<String> {
        match (name.to_lowercase().as_str(), &self.room) {
            ("sigma", Room::Blur { sigma, .. }) => sigma.map(|sigma| sigma.to_string()),
            ("image", Room::Image { file, .. }) | ("video", Room::Video { file, .. }) => {
                Some(file.clone())
            }
            ("color" | "colour", Room::Colour(rgb)) => Some(hexadecimal(*rgb)),
            _ => None,
        }
    }

    fn implied_number(&self, name: &str, size: Size) -> Option<f64> {
        let is_blur = matches!(self.room, Room::Blur { .. });
        (is_blur && name.eq_ignore_ascii_case(BLUR.name)).then(|| default_sigma(size))
    }

    fn text_with(&self, name: &str, value: &str) -> Option<String> {
        let room = match name.to_lowercase().as_str() {
            "sigma" => format!("blur:{value}"),
            kind @ ("image" | "video" | "color" | "colour") => format!("{kind}:{value}"),
            "subject" => return Some(format!("background={}:subject={value}", self.room)),
            _ => return None,
        };
        Some(match self.subject {
            Subject::Any => format!("background={room}:{ANY_SUBJECT}"),
            Subject::People => format!("background={room}"),
        })
    }

    fn needs_alpha(&self) -> bool {
        matches!(self.room, Room::Transparent)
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

fn hexadecimal([red, green, blue]: [u8; 3]) -> String {
    format!("{red:02x}{green:02x}{blue:02x}")
}

impl fmt::Display for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blur { sigma: None, .. } => f.write_str("blur"),
            Self::Blur {
                sigma: Some(sigma), ..
            } => write!(f, "blur:{sigma}"),
            Self::Image { file, .. } => write!(f, "image:{file}"),
            Self::Video { file, .. } => write!(f, "video:{file}"),
            Self::Colour(rgb) => write!(f, "color:{}", hexadecimal(*rgb)),
            Self::Transparent => f.write_str("transparent"),
        }
    }
}

impl fmt::Display for Background {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "background={}", self.room)?;
        if self.subject == Subject::Any {
            write!(f, ":{ANY_SUBJECT}")?;
        }
        match self.room {
            Room::Blur { steps, .. } if steps != 0 => write!(f, " ({steps:+} steps)"),
            _ => Ok(()),
        }
    }
}
