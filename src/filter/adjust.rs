//! `adjust=exposure=E:contrast=C:saturation=S:warmth=W`: light and colour, set by hand.

use std::fmt;

use super::Filter;
use super::parameter::{Definition, Kind, Number, Parameter};
use crate::error::Result;
use crate::frame::{Layout, Matrix, Model, PixelFormat, Range};
use crate::plan::{Affine, Graph, Mix, Picture, Value, compose, to_rgb};

pub(super) const DEFINITION: Definition = Definition {
    name: "adjust",
    aliases: &[],
    syntax: "adjust=exposure=E:contrast=C:saturation=S:warmth=W",
    summary: "Light and colour; give any of the four",
    parameters: &[
        Parameter {
            name: "exposure",
            kind: Kind::Number(Number {
                least: -4.0,
                most: 4.0,
                default: Some(0.0),
                step: 0.1,
            }),
            help: "brighter, in stops",
            example: "adjust=exposure=0.5",
        },
        Parameter {
            name: "contrast",
            kind: Kind::Number(Number {
                least: 0.0,
                most: 4.0,
                default: Some(1.0),
                step: 0.05,
            }),
            help: "multiplies the distance from mid-gray",
            example: "adjust=contrast=1.2",
        },
        Parameter {
            name: "saturation",
            kind: Kind::Number(Number {
                least: 0.0,
                most: 4.0,
                default: Some(1.0),
                step: 0.1,
            }),
            help: "multiplies the colour",
            example: "adjust=saturation=1.2",
        },
        Parameter {
            name: "warmth",
            kind: Kind::Number(Number {
                least: -2.0,
                most: 2.0,
                default: Some(0.0),
                step: 0.1,
            }),
            help: "towards orange, or below 0 towards blue",
            example: "adjust=warmth=0.3",
        },
    ],
    parse: |text| {
        Ok(Box::new(Adjust {
            numbers: DEFINITION.parse_numbers(text)?,
        }))
    },
};

/// A sample's level, raised to this power, is in proportion to its light.
const GAMMA: f64 = 2.2;
/// At a warmth of 1, red gains this share of the brightness, and blue loses it.
const TINT_PER_WARMTH: f64 = 0.12;
/// The level of a chroma sample that has no colour.
const NEUTRAL: f64 = 128.0;

#[derive(Clone)]
struct Adjust {
    /// In the order of the definition's parameters.
    numbers: [f64; 4],
}

impl Adjust {
    /// The new Y, U and V from the old ones. Y depends on Y alone, and U and V on themselves and Y.
    fn in_yuv(&self, layout: Layout) -> Affine {
        let [exposure, contrast, saturation, warmth] = self.numbers;
        let (black, luma_span, _) = layout.range.levels();
        let luma_gain = (exposure / GAMMA).exp2() * contrast;
        let new_black = (1.0 - contrast) * luma_span / 2.0;
        let luma_offset = black + new_black - luma_gain * black;

        // The tint grows with the new brightness, as that of a lamp does, so that black stays black.
        let from_rgb = layout.levels_from_rgb();
        let tint_per_luma = |component: usize| {
            let [red, _, blue, _] = from_rgb[component];
            (red - blue) * TINT_PER_WARMTH * warmth * 255.0 / luma_span
        };
        let chroma_gain = luma_gain * saturation;
        let chroma_row = |component: usize| {
            let tint = tint_per_luma(component);
            let offset = NEUTRAL * (1.0 - chroma_gain) + tint * (luma_offset - black);
            let mut row = [tint * luma_gain, 0.0, 0.0, offset];
            row[component] = chroma_gain;
            row
        };
        [
            [luma_gain, 0.0, 0.0, luma_offset],
            chroma_row(1),
            chroma_row(2),
        ]
    }

    /// The new R, G and B from the old ones.
    fn in_rgb(&self, layout: Layout) -> Affine {
        let yuv = Layout {
            format: PixelFormat::Yuv444p,
            range: Range::Full,
            matrix: Matrix::Bt709,
            ..layout
        };
        compose(
            to_rgb(yuv),
            compose(self.in_yuv(yuv), yuv.levels_from_rgb()),
        )
    }
}

impl Filter for Adjust {
    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let layout = picture.layout;
        let first_slot = graph.add_values(layout, 3, |values| self.write_values(layout, values));
        let old = picture.components.clone();
        Ok(picture.map(|component, plane| {
            let slot = first_slot + component;
            match (layout.format.model(), component) {
                // Alpha stays as it is.
                (_, 3) => plane,
                (Model::Rgb, _) => graph.frame_mix(&old[..3], slot),
                (_, 0) => graph.frame_mix(&[plane], slot),
                _ => {
                    let luma = graph.shrink(old[0], graph.size(plane));
                    graph.frame_mix(&[luma, plane], slot)
                }
            }
        }))
    }

    fn per_frame_numbers(&mut self) -> &mut [f64] {
        &mut self.numbers
    }

    fn write_values(&self, layout: Layout, values: &mut [Value]) {
        let is_rgb = layout.format.model() == Model::Rgb;
        let rows = if is_rgb {
            self.in_rgb(layout)
        } else {
            self.in_yuv(layout)
        };
        for (component, row) in rows.into_iter().enumerate() {
            let weights = match component {
                _ if is_rgb => [row[0], row[1], row[2]],
                0 => [row[0], 0.0, 0.0],
                _ => [row[0], row[component], 0.0],
            };
            values[component] = Value::Mix(Mix::per_frame(weights, row[3]));
        }
    }
}

impl fmt::Display for Adjust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("adjust")?;
        let mut separator = '=';
        for (parameter, &number) in DEFINITION.parameters.iter().zip(&self.numbers) {
            if !parameter.is_default(number) {
                write!(f, "{separator}{}={number}", parameter.name)?;
                separator = ':';
            }
        }
        Ok(())
    }
}
