//! The meter, and what `light` makes of its readings.

use super::stage::{area, cells_in};
use crate::frame::{Layout, PixelFormat};
use crate::plan::matte::CELLS;
use crate::plan::{Value, Values, fine, to_rgb};
use crate::scene::cells::{Area, CELL_COUNT, Cell};
use crate::scene::lighting::{Lighting, write_values};
use crate::scene::meter::{Correction, Samples};

type Colour = [f32; 3];

const GAMMA: f32 = 2.2;
const FRAME_SECONDS: f32 = 1.0 / 30.0;
const DARK_SKIN: Colour = [92.0, 62.0, 48.0];
const MIDDLE_SKIN: Colour = [180.0, 135.0, 110.0];
const PALE_SKIN: Colour = [232.0, 192.0, 172.0];

fn face() -> Area {
    area(112..144, 30..70)
}

fn body() -> Area {
    area(96..160, 70..144)
}

fn window() -> Area {
    area(10..70, 10..80)
}

fn wall() -> Area {
    area(180..250, 10..60)
}

fn values_for(correction: Correction, strength: f64, layout: Layout) -> Values {
    let mut values = Values(vec![Value::Setting(0.0); 4]);
    write_values(correction, strength, layout, &mut values.0);
    values
}

/// One component of a pixel in a flat part of the picture, after `light`.
fn relit(values: &Values, component: usize, sample: u8, luma: u8) -> u8 {
    let blur = fine::sample(fine::from_byte(sample), 0);
    let gain = values.curve(0).gain_at(luma);
    values.tint(1 + component).apply(sample, blur, luma, gain)
}

fn brightness([red, green, blue]: Colour) -> f32 {
    0.299 * red + 0.587 * green + 0.114 * blue
}

fn stops_between(from: Colour, to: Colour) -> f32 {
    GAMMA * (brightness(to) / brightness(from)).log2()
}

fn gain_of(stops: f32) -> f32 {
    (stops / GAMMA).exp2()
}

/// A picture in RGB, at the size of the cells.
#[derive(Clone)]
struct Portrait(Vec<Colour>);

impl Portrait {
    /// A person with a white collar, between a window and a gray wall.
    fn well_lit(skin: Colour) -> Self {
        let mut portrait = Self(vec![[150.0; 3]; CELL_COUNT]);
        for (part, colour) in [
            (window(), [232.0; 3]),
            (area(170..256, 100..144), [60.0; 3]),
            (face(), skin),
            (body(), [70.0, 80.0, 100.0]),
            (area(112..144, 70..80), [205.0; 3]),
        ] {
            for index in cells_in(part) {
                portrait.0[index] = colour;
            }
        }
        portrait
    }

    fn times(mut self, part: Area, gains: Colour) -> Self {
        for index in cells_in(part) {
            self.0[index] = [0, 1, 2].map(|i| (self.0[index][i] * gains[i]).min(255.0));
        }
        self
    }

    fn darkened(self, part: Area, stops: f32) -> Self {
        self.times(part, [gain_of(-stops); 3])
    }

    fn colour_of(&self, part: Area) -> Colour {
        let (x, y) = part.middle();
        self.0[y as usize * CELLS.width + x as usize]
    }

    fn layout() -> Layout {
        Layout::untagged(CELLS, PixelFormat::Rgb24)
    }

    fn samples(&self) -> Samples {
        let cell = |colour: &Colour| {
            let [red, green, blue] = colour.map(|level| level.round() as u8);
            u32::from_le_bytes([red, green, blue, 0])
        };
        let cells: Vec<Cell> = self.0.iter().map(cell).collect();
        Samples::new(&cells, &to_rgb(Self::layout()))
    }

    fn correction(&self) -> Correction {
        let mut probabilities = vec![0; CELL_COUNT];
        for index in cells_in(face()).chain(cells_in(body())) {
            probabilities[index] = 255;
        }
        self.samples().correction(&probabilities, &[face()])
    }

    /// The colour of a part after `light`.
    fn result_at(&self, part: Area) -> Colour {
        let values = values_for(self.correction(), 1.0, Self::layout());
        let colour = self.colour_of(part);
        let luma = brightness(colour).round() as u8;
        [0, 1, 2].map(|i| relit(&values, i, colour[i].round() as u8, luma).into())
    }
}

#[test]
fn a_well_lit_picture_is_left_alone_whatever_the_skin() {
    for skin in [DARK_SKIN, MIDDLE_SKIN, PALE_SKIN] {
        let portrait = Portrait::well_lit(skin);
        for part in [face(), wall(), body()] {
            let stops = stops_between(portrait.colour_of(part), portrait.result_at(part));
            assert!(stops.abs() < 0.2, "{skin:?}: {stops}");
        }
    }
}

#[test]
fn a_darkened_picture_comes_out_as_in_full_light_whatever_the_skin() {
    for skin in [DARK_SKIN, MIDDLE_SKIN, PALE_SKIN] {
        let portrait = Portrait::well_lit(skin);
        for darker in [1.0, 2.0, 3.0, 4.0] {
            let dark = portrait.clone().darkened(Area::WHOLE, darker);
            for part in [face(), wall(), body(), window()] {
                let stops = stops_between(portrait.result_at(part), dark.result_at(part));
                assert!(stops.abs() < 0.25, "{skin:?}, {darker} darker: {stops}");
            }
        }
    }
}

#[test]
fn the_models_get_a_darkened_picture_at_full_brightness() {
    for darker in [0.0, 2.0, 4.0] {
        let dark = Portrait::well_lit(MIDDLE_SKIN).darkened(Area::WHOLE, darker);
        let window = dark.samples().gain_for_models() * dark.colour_of(window())[0];
        assert!((230.0..245.0).contains(&window), "{window}");
    }
}

#[test]
fn a_backlit_face_is_lifted_without_burning_the_window() {
    let backlit = Portrait::well_lit(MIDDLE_SKIN)
        .darkened(face(), 2.5)
        .darkened(body(), 2.5);
    let lift = stops_between(backlit.colour_of(face()), backlit.result_at(face()));
    assert!((1.5..2.8).contains(&lift), "{lift}");
    let window = brightness(backlit.result_at(window()));
    assert!((232.0..250.0).contains(&window), "{window}");
}

#[test]
fn a_tungsten_or_a_blue_cast_is_at_least_halved() {
    let cast_of = |[red, _, blue]: Colour| (red / blue).ln().abs();
    for skin in [DARK_SKIN, MIDDLE_SKIN, PALE_SKIN] {
        for light in [[1.0, 0.85, 0.65], [0.78, 0.88, 1.0]] {
            let tinted = Portrait::well_lit(skin).times(Area::WHOLE, light);
            let left = cast_of(tinted.result_at(wall())) / cast_of(light);
            assert!(left < 0.5, "{skin:?} under {light:?}: {left}");
        }
    }
}

#[test]
fn a_blue_wall_does_not_turn_the_face_orange() {
    let mut portrait = Portrait::well_lit(DARK_SKIN);
    for room in [area(0..96, 0..144), area(160..256, 0..144)] {
        portrait = portrait.times(room, [0.6, 0.75, 1.0]);
    }
    let cast = portrait.correction().cast;
    assert!(cast > -0.2, "{cast}");
}

#[test]
fn black_and_white_pictures_get_a_bounded_correction() {
    for level in [0.0, 255.0] {
        let correction = Portrait(vec![[level; 3]; CELL_COUNT]).correction();
        let gain = (correction.exposure + correction.lift).exp();
        assert!((1.0..7.01).contains(&gain), "{correction:?}");
        assert_eq!(correction.cast, 0.0);
    }
}

fn exposed_by(stops: f32) -> Correction {
    Correction {
        exposure: gain_of(stops).ln(),
        ..Correction::NONE
    }
}

#[test]
fn a_meter_that_wanders_does_not_pump_the_picture() {
    let mut lighting = Lighting::new(exposed_by(2.0));
    for frame in 0..300 {
        let wander = 0.2 * (frame as f32 / 9.0).sin();
        // Every two seconds a sheet of paper is waved.
        let paper = if frame % 60 < 10 { -0.5 } else { 0.0 };
        lighting.target = exposed_by(2.0 + wander + paper);
        assert_eq!(lighting.advance(FRAME_SECONDS), exposed_by(2.0));
    }
}

#[test]
fn a_new_light_settles_within_a_second_and_a_half_and_without_overshoot() {
    for rate in [15, 30] {
        for stops in [0.0, 2.0, 3.4, 4.5] {
            let target = exposed_by(stops);
            let mut lighting = Lighting::new(exposed_by(4.0));
            lighting.target = target;
            let mut share_left = 1.0;
            let way = exposed_by(4.0).exposure - target.exposure;
            for _ in 0..rate * 3 / 2 {
                let now = lighting.advance(1.0 / rate as f32);
                let share = (now.exposure - target.exposure) / way;
                assert!((0.0..=share_left).contains(&share));
                share_left = share;
            }
            assert!(
                share_left * (4.0 - stops).abs() < 0.1,
                "{stops}: {share_left}"
            );
        }
    }
}

#[test]
fn the_curve_never_falls_and_runs_from_black_to_white_at_any_strength() {
    let gains: [(f32, f32); 8] = [
        (1.0, 1.0),
        (1.001, 1.001),
        (1.4, 1.0),
        (2.6, 1.0),
        (4.8, 1.0),
        (1.0, 3.2),
        (2.2, 3.2),
        (4.8, 1.45),
    ];
    let mut faults = Vec::new();
    for (format, black, white) in [(PixelFormat::Rgb24, 0, 255), (PixelFormat::Nv12, 16, 235)] {
        for (exposure, lift) in gains {
            let correction = Correction {
                exposure: exposure.ln(),
                lift: lift.ln(),
                cast: 0.0,
            };
            for strength in [0.0, 0.3, 1.0, 1.5, 2.0] {
                let values = values_for(correction, strength, Layout::untagged(CELLS, format));
                let result = |luma| relit(&values, 0, luma, luma);
                let mut highest = black;
                let mut fall = 0;
                for luma in black..=white {
                    highest = highest.max(result(luma));
                    fall = fall.max(highest - result(luma));
                }
                // The gain is rounded, which may cost a level.
                if fall > 1 || result(black) != black || result(white).abs_diff(white) > 1 {
                    faults.push(format!(
                        "{format}, {exposure} and {lift} at {strength}: falls by {fall}, ends at {}",
                        result(white)
                    ));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_strength_changes_nothing() {
    let correction = Correction {
        exposure: 1.0,
        lift: 0.5,
        cast: 0.6,
    };
    for format in [PixelFormat::Rgb24, PixelFormat::Nv12] {
        let values = values_for(correction, 0.0, Layout::untagged(CELLS, format));
        for level in 0..=255 {
            for component in 0..3 {
                assert_eq!(relit(&values, component, level, 255 - level), level);
            }
        }
    }
}
