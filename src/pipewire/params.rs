//! PipeWire's parameters: video formats, and what is asked of buffers.

use std::io::Cursor;

use pipewire::spa::pod::deserialize::PodDeserializer;
use pipewire::spa::pod::serialize::PodSerializer;
use pipewire::spa::pod::{CanonicalFixedSizedPod, ChoiceValue, Object, Pod, Property, Value};
use pipewire::spa::sys::*;
use pipewire::spa::utils::{Choice, ChoiceEnum, ChoiceFlags, Fraction, Id, Rectangle};

use crate::frame::{Encoding, Layout, Matrix, Model, PixelFormat, Range, Rate, Size};
use crate::source::camera::described::Mode;

/// PipeWire's number for each of our formats. Of several, the first is the one that we offer.
const FORMATS: [(u32, PixelFormat); 13] = [
    (SPA_VIDEO_FORMAT_YUY2, PixelFormat::Yuyv422),
    (SPA_VIDEO_FORMAT_UYVY, PixelFormat::Uyvy422),
    (SPA_VIDEO_FORMAT_I420, PixelFormat::Yuv420p),
    (SPA_VIDEO_FORMAT_NV12, PixelFormat::Nv12),
    (SPA_VIDEO_FORMAT_Y42B, PixelFormat::Yuv422p),
    (SPA_VIDEO_FORMAT_Y444, PixelFormat::Yuv444p),
    (SPA_VIDEO_FORMAT_GRAY8, PixelFormat::Gray),
    (SPA_VIDEO_FORMAT_RGB, PixelFormat::Rgb24),
    (SPA_VIDEO_FORMAT_BGR, PixelFormat::Bgr24),
    (SPA_VIDEO_FORMAT_RGBA, PixelFormat::Rgba),
    (SPA_VIDEO_FORMAT_BGRA, PixelFormat::Bgra),
    (SPA_VIDEO_FORMAT_RGBx, PixelFormat::Rgba),
    (SPA_VIDEO_FORMAT_BGRx, PixelFormat::Bgra),
];
const RANGES: [(u32, Range); 2] = [
    (SPA_VIDEO_COLOR_RANGE_0_255, Range::Full),
    (SPA_VIDEO_COLOR_RANGE_16_235, Range::Limited),
];
const MATRICES: [(u32, Matrix); 3] = [
    (SPA_VIDEO_COLOR_MATRIX_BT601, Matrix::Bt601),
    (SPA_VIDEO_COLOR_MATRIX_BT709, Matrix::Bt709),
    (SPA_VIDEO_COLOR_MATRIX_BT2020, Matrix::Bt2020),
];

const LEAST_BUFFERS: i32 = 2;
const USUAL_BUFFERS: i32 = 8;
const MOST_BUFFERS: i32 = 16;

/// A parameter as the library takes it.
pub struct Param(Vec<u8>);

impl Param {
    fn new(kind: u32, id: u32, properties: Vec<(u32, Value)>) -> Self {
        let properties = properties
            .into_iter()
            .map(|(key, value)| Property::new(key, value));
        let object = Value::Object(Object {
            type_: kind,
            id,
            properties: properties.collect(),
        });
        let written = PodSerializer::serialize(Cursor::new(Vec::new()), &object);
        Self(written.expect("memory takes any bytes").0.into_inner())
    }

    pub fn pod(&self) -> &Pod {
        Pod::from_bytes(&self.0).expect("it was written as one")
    }
}

fn id(number: u32) -> Value {
    Value::Id(Id(number))
}

fn integers(choice: ChoiceEnum<i32>) -> Value {
    Value::Choice(ChoiceValue::Int(Choice(ChoiceFlags::empty(), choice)))
}

fn numbers_of<T: PartialEq + Copy>(table: &[(u32, T)], wanted: T) -> Vec<Id> {
    let matching = table.iter().filter(|(_, ours)| *ours == wanted);
    matching.map(|&(number, _)| Id(number)).collect()
}

fn look_up<T: Copy>(table: &[(u32, T)], Id(wanted): Id) -> Option<T> {
    table
        .iter()
        .find(|(number, _)| *number == wanted)
        .map(|&(_, ours)| ours)
}

fn mode_properties(mode: Mode) -> Vec<(u32, Value)> {
    let size = Rectangle {
        width: mode.size.width as u32,
        height: mode.size.height as u32,
    };
    let (num, denom) = mode.rate.fraction();
    let mut properties = vec![(SPA_FORMAT_mediaType, id(SPA_MEDIA_TYPE_video))];
    match mode.encoding {
        Encoding::Mjpeg => properties.push((SPA_FORMAT_mediaSubtype, id(SPA_MEDIA_SUBTYPE_mjpg))),
        Encoding::Raw(format) => {
            properties.push((SPA_FORMAT_mediaSubtype, id(SPA_MEDIA_SUBTYPE_raw)));
            let format = match &numbers_of(&FORMATS, format)[..] {
                [only] => Value::Id(*only),
                several => {
                    let choice = ChoiceEnum::Enum {
                        default: several[0],
                        alternatives: several.into(),
                    };
                    Value::Choice(ChoiceValue::Id(Choice(ChoiceFlags::empty(), choice)))
                }
            };
            properties.push((SPA_FORMAT_VIDEO_format, format));
        }
    }
    properties.push((SPA_FORMAT_VIDEO_size, Value::Rectangle(size)));
    properties.push((
        SPA_FORMAT_VIDEO_framerate,
        Value::Fraction(Fraction { num, denom }),
    ));
    properties
}

/// Asks for exactly this mode. Left to choose, PipeWire takes a camera's first, which may be its slowest.
pub fn wanted_format(mode: Mode) -> Param {
    Param::new(
        SPA_TYPE_OBJECT_Format,
        SPA_PARAM_EnumFormat,
        mode_properties(mode),
    )
}

/// One fixed mode, since browsers list no camera that leaves a choice.
pub fn offered_format(layout: Layout, rate: Rate) -> Param {
    let mut properties = mode_properties(Mode {
        encoding: Encoding::Raw(layout.format),
        size: layout.size,
        rate,
    });
    properties.push((
        SPA_FORMAT_VIDEO_colorRange,
        Value::Id(numbers_of(&RANGES, layout.range)[0]),
    ));
    properties.push((
        SPA_FORMAT_VIDEO_colorMatrix,
        Value::Id(numbers_of(&MATRICES, layout.matrix)[0]),
    ));
    Param::new(SPA_TYPE_OBJECT_Format, SPA_PARAM_EnumFormat, properties)
}

/// Memory that can be mapped, and so not a GPU's.
fn mappable() -> (u32, Value) {
    let choice = ChoiceEnum::Flags {
        default: 1 << SPA_DATA_MemFd | 1 << SPA_DATA_MemPtr,
        flags: Vec::new(),
    };
    (SPA_PARAM_BUFFERS_dataType, integers(choice))
}

pub fn buffers_to_read() -> Param {
    Param::new(
        SPA_TYPE_OBJECT_ParamBuffers,
        SPA_PARAM_Buffers,
        vec![mappable()],
    )
}

/// Each holds a frame's planes end to end.
pub fn buffers_to_write(layout: Layout) -> Param {
    let count = ChoiceEnum::Range {
        default: USUAL_BUFFERS,
        min: LEAST_BUFFERS,
        max: MOST_BUFFERS,
    };
    let properties = vec![
        (SPA_PARAM_BUFFERS_buffers, integers(count)),
        (SPA_PARAM_BUFFERS_blocks, Value::Int(1)),
        (
            SPA_PARAM_BUFFERS_size,
            Value::Int(layout.frame_bytes() as i32),
        ),
        (
            SPA_PARAM_BUFFERS_stride,
            Value::Int(first_row_bytes(layout)),
        ),
        mappable(),
    ];
    Param::new(SPA_TYPE_OBJECT_ParamBuffers, SPA_PARAM_Buffers, properties)
}

pub fn first_row_bytes(layout: Layout) -> i32 {
    let first = layout.planes().next().expect("a frame has a plane");
    first.row_bytes as i32
}

/// Asks that each buffer has room for a frame's number and time.
pub fn header() -> Param {
    let properties = vec![
        (SPA_PARAM_META_type, id(SPA_META_Header)),
        (
            SPA_PARAM_META_size,
            Value::Int(size_of::<spa_meta_header>() as i32),
        ),
    ];
    Param::new(SPA_TYPE_OBJECT_ParamMeta, SPA_PARAM_Meta, properties)
}

/// A format that a node has stated. Each of its properties may leave a choice.
#[derive(Clone, Debug, Default)]
pub struct StatedFormat {
    encodings: Vec<Encoding>,
    sizes: Option<Choice<Rectangle>>,
    rates: Option<Choice<Fraction>>,
    range: Option<Range>,
    matrix: Option<Matrix>,
}

fn only<T: CanonicalFixedSizedPod>(value: T) -> Choice<T> {
    Choice(ChoiceFlags::empty(), ChoiceEnum::None(value))
}

/// What `table` has for the numbers that a property allows.
fn known_values<T: Copy>(table: &[(u32, T)], value: &Value) -> Vec<T> {
    let numbers = match value {
        Value::Id(number) => vec![*number],
        Value::Choice(ChoiceValue::Id(choice)) => values_of(choice, |least, _, _| least),
        _ => Vec::new(),
    };
    numbers
        .into_iter()
        .filter_map(|number| look_up(table, number))
        .collect()
}

/// The values of a choice. Of a range, `within` picks one, given the least, the most and any step.
fn values_of<T: CanonicalFixedSizedPod + Copy>(
    choice: &Choice<T>,
    within: impl Fn(T, T, Option<T>) -> T,
) -> Vec<T> {
    match &choice.1 {
        ChoiceEnum::None(only) | ChoiceEnum::Flags { default: only, .. } => vec![*only],
        ChoiceEnum::Enum {
            default,
            alternatives,
        } => [&[*default], &alternatives[..]].concat(),
        ChoiceEnum::Range { min, max, .. } => vec![within(*min, *max, None)],
        ChoiceEnum::Step { min, max, step, .. } => vec![within(*min, *max, Some(*step))],
    }
}

impl StatedFormat {
    pub fn parse(pod: &Pod) -> Option<Self> {
        let Ok((_, Value::Object(object))) = PodDeserializer::deserialize_any_from(pod.as_bytes())
        else {
            return None;
        };
        let mut format = Self::default();
        for Property { key, value, .. } in object.properties {
            match value {
                Value::Rectangle(size) if key == SPA_FORMAT_VIDEO_size => {
                    format.sizes = Some(only(size))
                }
                Value::Choice(ChoiceValue::Rectangle(sizes)) if key == SPA_FORMAT_VIDEO_size => {
                    format.sizes = Some(sizes)
                }
                Value::Fraction(rate) if key == SPA_FORMAT_VIDEO_framerate => {
                    format.rates = Some(only(rate))
                }
                Value::Choice(ChoiceValue::Fraction(rates))
                    if key == SPA_FORMAT_VIDEO_framerate =>
                {
                    format.rates = Some(rates)
                }
                other => format.note_numbers(key, &other),
            }
        }
        Some(format)
    }

    fn note_numbers(&mut self, key: u32, value: &Value) {
        if key == SPA_FORMAT_mediaSubtype {
            self.encodings.extend(known_values(
                &[(SPA_MEDIA_SUBTYPE_mjpg, Encoding::Mjpeg)],
                value,
            ));
        } else if key == SPA_FORMAT_VIDEO_format {
            self.encodings
                .extend(known_values(&FORMATS, value).into_iter().map(Encoding::Raw));
        } else if key == SPA_FORMAT_VIDEO_colorRange {
            self.range = known_values(&RANGES, value).first().copied();
        } else if key == SPA_FORMAT_VIDEO_colorMatrix {
            self.matrix = known_values(&MATRICES, value).first().copied();
        }
    }

    fn sizes(&self, wanted: Size) -> Vec<Size> {
        let side = |wanted: usize, least: u32, most: u32, step: Option<u32>| {
            let inside = (wanted as u32).min(most).max(least);
            inside - (inside - least) % step.unwrap_or(1).max(1)
        };
        let nearest = |least: Rectangle, most: Rectangle, step: Option<Rectangle>| Rectangle {
            width: side(
                wanted.width,
                least.width,
                most.width,
                step.map(|step| step.width),
            ),
            height: side(
                wanted.height,
                least.height,
                most.height,
                step.map(|step| step.height),
            ),
        };
        let rectangles = self
            .sizes
            .iter()
            .flat_map(|sizes| values_of(sizes, nearest));
        let size = |sides: Rectangle| Size::new(sides.width as usize, sides.height as usize).ok();
        rectangles.filter_map(size).collect()
    }

    fn rates(&self, wanted: Rate) -> Vec<Rate> {
        let rate = |fraction: Fraction| Rate::new(fraction.num, fraction.denom);
        let (num, denom) = wanted.fraction();
        let nearest = |least: Fraction, most: Fraction, _| match (rate(least), rate(most)) {
            (Some(slowest), _) if wanted < slowest => least,
            (_, Some(fastest)) if wanted > fastest => most,
            _ => Fraction { num, denom },
        };
        match &self.rates {
            Some(rates) => values_of(rates, nearest)
                .into_iter()
                .filter_map(rate)
                .collect(),
            // libcamera's nodes may state no rate, and then take any.
            None => vec![wanted],
        }
    }

    /// Those that softlens reads. Of a range, the one nearest to `size` and `rate` is given.
    pub fn modes(&self, size: Size, rate: Rate) -> Vec<Mode> {
        let mut modes = Vec::new();
        for &encoding in &self.encodings {
            for size in self.sizes(size) {
                let rates = self.rates(rate).into_iter();
                modes.extend(rates.map(|rate| Mode {
                    encoding,
                    size,
                    rate,
                }));
            }
        }
        modes
    }

    /// `layout` with the colour tags that are stated.
    pub fn tag(&self, mut layout: Layout) -> Layout {
        if layout.format.model() != Model::Yuv {
            return layout;
        }
        layout.range = self.range.unwrap_or(layout.range);
        // Most servers pass on no tags, and webcams use BT.601 at every size.
        layout.matrix = self.matrix.unwrap_or(Matrix::Bt601);
        layout
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_reads_back_as_it_is_offered() {
        for format in PixelFormat::all() {
            let mut layout = Layout::untagged(Size::DEFAULT, format);
            layout.range = Range::Full;
            let stated = StatedFormat::parse(offered_format(layout, Rate::DEFAULT).pod()).unwrap();
            let mode = stated.modes(Size::new(2, 2).unwrap(), Rate::new(1, 1).unwrap())[0];
            assert_eq!(mode.to_string(), format!("1280x720 {format} at 30 fps"));
            assert_eq!(stated.tag(Layout::untagged(Size::DEFAULT, format)), layout);
        }
    }

    #[test]
    fn a_range_gives_the_nearest_mode_on_its_steps() {
        let sides = |width, height| Rectangle { width, height };
        let sizes = ChoiceEnum::Step {
            default: sides(64, 64),
            min: sides(64, 64),
            max: sides(1024, 2000),
            step: sides(32, 32),
        };
        let param = Param::new(
            SPA_TYPE_OBJECT_Format,
            SPA_PARAM_EnumFormat,
            vec![
                (SPA_FORMAT_VIDEO_format, id(SPA_VIDEO_FORMAT_NV12)),
                (
                    SPA_FORMAT_VIDEO_size,
                    Value::Choice(ChoiceValue::Rectangle(Choice(ChoiceFlags::empty(), sizes))),
                ),
            ],
        );
        let modes = StatedFormat::parse(param.pod())
            .unwrap()
            .modes(Size::DEFAULT, Rate::DEFAULT);
        assert_eq!(modes[0].to_string(), "1024x704 nv12 at 30 fps");
    }
}
