//! `follow[=MAX_ZOOM]`: keeps the people framed, at the same frame size. The scene chooses the view.

use std::fmt;

use super::parameter::{Definition, Kind, Number, Parameter};
use super::scene_access::SceneAccess;
use super::{Filter, Loader};
use crate::error::Result;
use crate::frame::Layout;
use crate::model::Need;
use crate::plan::{Graph, Picture, Topic, Value, View};

pub(super) const DEFINITION: Definition = Definition {
    name: "follow",
    aliases: &[],
    syntax: "follow=MAX_ZOOM",
    summary: "Keeps the people framed, at the same frame size",
    parameters: &[Parameter {
        name: "max_zoom",
        kind: Kind::Number(Number {
            least: 1.0,
            most: 8.0,
            default: Some(2.0),
            step: 0.25,
        }),
        help: "how many times closer it may go",
        example: "follow=1.5",
    }],
    parse: |text| {
        let [max_zoom] = DEFINITION.parse_numbers(text)?;
        Ok(Box::new(Follow {
            max_zoom,
            scene: SceneAccess::default(),
        }))
    },
};

const NEED: Need = Need {
    without_person_model: "the view stays wide",
    without_face_model: Some("the view stays wide"),
    is_essential: false,
};

#[derive(Clone)]
struct Follow {
    max_zoom: f64,
    scene: SceneAccess,
}

impl Filter for Follow {
    fn load(&mut self, loader: &mut Loader) -> Result<()> {
        self.scene = SceneAccess::load(loader, Some(NEED))?;
        Ok(())
    }

    fn lower(&self, graph: &mut Graph, mut picture: Picture) -> Result<Picture> {
        let max_zoom = graph.add_setting(picture.layout, self.max_zoom);
        let slot_count = View::slot_count(picture.layout);
        let first_slot = graph.ask(
            &mut picture,
            self.scene.new_observer(),
            Topic::Framing { max_zoom },
            slot_count,
        );
        Ok(graph.zoom(picture, first_slot))
    }

    fn per_frame_numbers(&mut self) -> &mut [f64] {
        std::slice::from_mut(&mut self.max_zoom)
    }

    fn write_values(&self, _layout: Layout, values: &mut [Value]) {
        values[0] = Value::Setting(self.max_zoom);
    }
}

impl fmt::Display for Follow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        DEFINITION.write_one_number(f, self.max_zoom)
    }
}
