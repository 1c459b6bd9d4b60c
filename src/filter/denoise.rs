//! `denoise[=STRENGTH]`: takes sensor noise out. The scene estimates how much there is.

use std::fmt;

use super::parameter::{Definition, Kind, Number, Parameter};
use super::scene_access::SceneAccess;
use super::{Filter, Loader};
use crate::error::Result;
use crate::frame::Layout;

use crate::plan::{Graph, NOISE_SLOTS_PER_COMPONENT, Picture, Topic, Value};

pub(super) const DEFINITION: Definition = Definition {
    name: "denoise",
    aliases: &[],
    syntax: "denoise=STRENGTH",
    summary: "Takes the sensor's noise out",
    parameters: &[Parameter {
        name: "strength",
        kind: Kind::Number(Number {
            least: 0.0,
            most: 4.0,
            default: Some(1.0),
            step: 0.25,
        }),
        help: "multiplies the noise that is found",
        example: "denoise=1.5",
    }],
    parse: |text| {
        let [strength] = DEFINITION.parse_numbers(text)?;
        Ok(Box::new(Denoise {
            strength,
            scene: SceneAccess::default(),
        }))
    },
};

#[derive(Clone)]
struct Denoise {
    strength: f64,
    scene: SceneAccess,
}

impl Filter for Denoise {
    fn load(&mut self, loader: &mut Loader) -> Result<()> {
        self.scene = SceneAccess::load(loader, None)?;
        Ok(())
    }

    fn lower(&self, graph: &mut Graph, mut picture: Picture) -> Result<Picture> {
        let strength = graph.add_setting(picture.layout, self.strength);
        let slot_count = NOISE_SLOTS_PER_COMPONENT * picture.colour_count();
        let first_slot = graph.ask(
            &mut picture,
            self.scene.new_observer(),
            Topic::Noise { strength },
            slot_count,
        );
        Ok(graph.denoise(picture, first_slot))
    }

    fn per_frame_numbers(&mut self) -> &mut [f64] {
        std::slice::from_mut(&mut self.strength)
    }

    fn write_values(&self, _layout: Layout, values: &mut [Value]) {
        values[0] = Value::Setting(self.strength);
    }
}

impl fmt::Display for Denoise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        DEFINITION.write_one_number(f, self.strength)
    }
}
