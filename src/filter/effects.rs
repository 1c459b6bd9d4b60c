//! The filters that people switch on and off during a call.

use super::parameter::{Definition, Kind, Number, Parameter};
use super::{adjust, background, blur, denoise, follow, gray, light, mirror, zoom};

/// A filter that needs no value to be of use.
pub struct Effect {
    /// As the panel names it.
    pub title: &'static str,
    pub definition: &'static Definition,
}

const fn effect(title: &'static str, definition: &'static Definition) -> Effect {
    Effect { title, definition }
}

/// In the order in which they work best: the models see a clean picture, and a view enlarges a hidden room.
pub const EFFECTS: [Effect; 9] = [
    effect("Remove noise", &denoise::DEFINITION),
    effect("Automatic light", &light::DEFINITION),
    effect("Adjust colours", &adjust::DEFINITION),
    effect("Hide the room", &background::DEFINITION),
    effect("Follow me", &follow::DEFINITION),
    effect("Zoom", &zoom::DEFINITION),
    effect("Black and white", &gray::DEFINITION),
    effect("Blur everything", &blur::DEFINITION),
    effect("Mirror", &mirror::DEFINITION),
];

impl Effect {
    /// The parameters that are numbers, with their ranges.
    pub fn numbers(&self) -> impl Iterator<Item = (&'static Parameter, &'static Number)> + use<> {
        let parameters = self.definition.parameters.iter();
        parameters.filter_map(|parameter| match &parameter.kind {
            Kind::Number(number) => Some((parameter, number)),
            _ => None,
        })
    }
}
