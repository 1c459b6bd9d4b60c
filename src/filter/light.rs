//! `light[=STRENGTH]`: exposure, backlight and white balance, which the scene meters on the person.

use std::fmt;

use super::parameter::{Definition, Kind, Number, Parameter};
use super::scene_access::SceneAccess;
use super::{Filter, Loader};
use crate::error::Result;
use crate::frame::Layout;
use crate::model::Need;
use crate::plan::{Graph, Picture, Topic, Value};

pub(super) const DEFINITION: Definition = Definition {
    name: "light",
    aliases: &[],
    syntax: "light=STRENGTH",
    summary: "Automatic exposure, backlight and white balance",
    parameters: &[Parameter {
        name: "strength",
        kind: Kind::Number(Number {
            least: 0.0,
            most: 2.0,
            default: Some(1.0),
            step: 0.1,
        }),
        help: "the share of the correction that is made",
        example: "light=0.5",
    }],
    parse: |text| {
        let [strength] = DEFINITION.parse_numbers(text)?;
        Ok(Box::new(Light {
            strength,
            scene: SceneAccess::default(),
        }))
    },
};

const NEED: Need = Need {
    without_person_model: "the light is left as it is",
    without_face_model: None,
    is_essential: false,
};

#[derive(Clone)]
struct Light {
    strength: f64,
    scene: SceneAccess,
}

impl Filter for Light {
    fn load(&mut self, loader: &mut Loader) -> Result<()> {
        self.scene = SceneAccess::load(loader, Some(NEED))?;
        Ok(())
    }

    fn lower(&self, graph: &mut Graph, mut picture: Picture) -> Result<Picture> {
        let strength = graph.add_setting(picture.layout, self.strength);
        // The curve comes before the tints.
        let slot_count = 1 + picture.colour_count();
        let first_slot = graph.ask(
            &mut picture,
            self.scene.new_observer(),
            Topic::Light { strength },
            slot_count,
        );
        Ok(graph.relight(picture, first_slot))
    }

    fn per_frame_numbers(&mut self) -> &mut [f64] {
        std::slice::from_mut(&mut self.strength)
    }

    fn write_values(&self, _layout: Layout, values: &mut [Value]) {
        values[0] = Value::Setting(self.strength);
    }
}

impl fmt::Display for Light {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        DEFINITION.write_one_number(f, self.strength)
    }
}
