//! `zoom=Z[:x=X:y=Y]`: Z times closer about a point, at the same frame size.

use std::fmt;

use super::parameter::{Definition, Kind, Number, Parameter};
use super::{Cover, Filter};
use crate::error::Result;
use crate::frame::Layout;
use crate::plan::{Graph, Picture, Value, View};

const SHARE_OF_PICTURE: Kind = Kind::Number(Number {
    least: 0.0,
    most: 1.0,
    default: Some(0.5),
    step: 0.05,
});

pub(super) const DEFINITION: Definition = Definition {
    name: "zoom",
    aliases: &[],
    syntax: "zoom=Z:x=X:y=Y",
    summary: "Closer about a point, at the same frame size",
    parameters: &[
        Parameter {
            name: "factor",
            kind: Kind::Number(Number {
                least: 1.0,
                most: 16.0,
                default: Some(2.0),
                step: 0.1,
            }),
            help: "how many times closer",
            example: "zoom=1.5",
        },
        Parameter {
            name: "x",
            kind: SHARE_OF_PICTURE,
            help: "the point, from the left",
            example: "zoom=2:x=0.3",
        },
        Parameter {
            name: "y",
            kind: SHARE_OF_PICTURE,
            help: "the point, from the top",
            example: "zoom=2:y=0.3",
        },
    ],
    parse: |text| {
        Ok(Box::new(Zoom {
            numbers: DEFINITION.parse_numbers(text)?,
        }))
    },
};

#[derive(Clone)]
struct Zoom {
    /// In the order of the definition's parameters.
    numbers: [f64; 3],
}

impl Filter for Zoom {
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let layout = picture.layout;
        let first_slot = graph.add_values(layout, View::slot_count(layout), |values| {
            self.write_values(layout, values)
        });
        Ok(graph.zoom(picture, first_slot))
    }

    fn per_frame_numbers(&mut self) -> &mut [f64] {
        &mut self.numbers
    }

    fn write_values(&self, layout: Layout, values: &mut [Value]) {
        let [factor, x, y] = self.numbers;
        // The point keeps its place in the frame, so the view never reaches outside the picture.
        let side = 1.0 / factor;
        let view = View {
            left: x * (1.0 - side),
            top: y * (1.0 - side),
            side,
        };
        view.write(layout, values);
    }

    fn cover(&self) -> Cover {
        let [factor, ..] = self.numbers;
        // As a crop does, it may leave something out on purpose.
        if factor > 1.0 {
            Cover::unknown(self.to_string())
        } else {
            Cover::default()
        }
    }
}

impl fmt::Display for Zoom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "zoom={}", self.numbers[0])?;
        for (parameter, &number) in DEFINITION.parameters.iter().zip(&self.numbers).skip(1) {
            if !parameter.is_default(number) {
                write!(f, ":{}={number}", parameter.name)?;
            }
        }
        Ok(())
    }
}
