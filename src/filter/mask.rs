//! `mask`: the matte that `background` uses, as a gray picture in which the person is white.

use std::fmt;

use super::parameter::{Definition, Kind, Parameter};
use super::scene_access::{ANY_SUBJECT, SceneAccess, split_subject};
use super::{Cover, Filter, Loader};
use crate::error::{Error, Result};
use crate::frame::{Layout, PixelFormat, Range};
use crate::plan::{Graph, Picture, Subject};

pub(super) const DEFINITION: Definition = Definition {
    name: "mask",
    aliases: &["matte"],
    syntax: "mask",
    summary: "The person in white, and the room in black",
    parameters: &[Parameter {
        name: "subject",
        kind: Kind::Word,
        help: "as for background",
        example: "mask=subject=any",
    }],
    parse,
};

#[derive(Clone)]
struct Mask {
    subject: Subject,
    scene: SceneAccess,
}

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    let (rest, subject) = split_subject(value.unwrap_or_default())?;
    if !rest.is_empty() {
        return Err(Error::usage("this filter takes only a subject")
            .remedy("write mask, or mask=subject=any"));
    }
    Ok(Box::new(Mask {
        subject,
        scene: SceneAccess::default(),
    }))
}

impl Filter for Mask {
    fn load(&mut self, loader: &mut Loader) -> Result<()> {
        self.scene = SceneAccess::load_for_matte(loader, self.subject)?;
        Ok(())
    }

    fn lower(&self, graph: &mut Graph, mut picture: Picture) -> Result<Picture> {
        let matte = graph.matte(&mut picture, self.scene.new_observer(), self.subject);
        let layout = Layout {
            range: Range::Full,
            ..picture.layout.with_format(PixelFormat::Gray)
        };
        Ok(Picture {
            layout,
            components: vec![matte],
            seen: None,
        })
    }

    fn cover(&self) -> Cover {
        Cover::blur(f64::INFINITY)
    }
}

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject {
            Subject::People => f.write_str("mask"),
            Subject::Any => write!(f, "mask={ANY_SUBJECT}"),
        }
    }
}
