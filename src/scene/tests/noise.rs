//! The estimate of the noise.

use std::f32::consts::TAU;
use std::time::Duration;

use crate::frame::PixelFormat::{self, *};
use crate::frame::{Frame, Layout, Size};
use crate::plan::noise::{Noise, WHOLE_ROOT};
use crate::plan::{NOISE_SLOTS_PER_COMPONENT, Sight, Value, Values, fine};
use crate::scene::noise::NoiseMeter;

/// A camera, and the meter that watches it.
struct Camera {
    layout: Layout,
    meter: NoiseMeter,
    strength: f64,
    random: fastrand::Rng,
}

impl Camera {
    fn new(width: usize, height: usize, format: PixelFormat) -> Self {
        Self {
            layout: Layout::untagged(Size { width, height }, format),
            meter: NoiseMeter::default(),
            strength: 1.0,
            random: fastrand::Rng::with_seed(1),
        }
    }

    fn gray() -> Self {
        Self::new(320, 180, Gray)
    }

    /// A slope that starts at `level`, with fine checks on its last third. `sigma_at` is given a level.
    fn shoot(&mut self, level: f32, sigma_at: impl Fn(f32) -> f32) -> Frame {
        let mut frame = Frame::new(self.layout);
        for (shape, bytes) in frame.planes_mut() {
            let rows = bytes.chunks_mut(shape.stride_bytes).take(shape.rows);
            for (y, row) in rows.enumerate() {
                for (x, byte) in row[..shape.row_bytes].iter_mut().enumerate() {
                    let is_check = 3 * y > 2 * shape.rows && (x / 5 + y / 3) % 2 == 0;
                    let slope = 100.0 * x as f32 / shape.row_bytes as f32;
                    let clean = level + slope + if is_check { 40.0 } else { 0.0 };
                    let size = (-2.0 * (1.0 - self.random.f32()).ln()).sqrt();
                    let normal = size * (TAU * self.random.f32()).cos();
                    *byte = (clean + sigma_at(clean) * normal).round() as u8;
                }
            }
        }
        frame
    }

    fn measure(&mut self, frame: &Frame) -> Vec<Noise> {
        let count = NOISE_SLOTS_PER_COMPONENT * self.layout.format.components().min(3);
        let mut values = Values(vec![Value::Setting(0.0); count]);
        let planes: Vec<_> = frame.plane_refs().collect();
        let sight = Sight {
            layout: self.layout,
            planes: &planes,
            time: Duration::ZERO,
        };
        self.meter.update(sight, self.strength, &mut values.0);
        (0..count).map(|slot| values.noise(slot)).collect()
    }

    fn next(&mut self, level: f32, sigma: f32) -> Vec<Noise> {
        let frame = self.shoot(level, |_| sigma);
        self.measure(&frame)
    }
}

fn sigma_at(noise: Noise, level: f32) -> f32 {
    let parts = f32::from(noise.sigma_at_black) + f32::from(noise.tilt) / 16.0 * level / 255.0;
    parts / f32::from(fine::PARTS)
}

/// The estimate leaves the picture a little grain, which matters at a low sigma.
fn is_near(noise: Noise, sigma: f32) -> bool {
    (sigma_at(noise, 110.0) - sigma).abs() < 0.3 + 0.15 * sigma
}

fn uses_earlier_frames(noise: Noise) -> bool {
    noise.least_root < WHOLE_ROOT
}

#[test]
fn sigmas_from_2_to_12_are_found_in_every_component_from_the_first_frame() {
    for format in [Gray, Nv12, Yuyv422, Bgra] {
        for sigma in [2.0, 4.0, 8.0, 12.0] {
            let mut camera = Camera::new(400, 240, format);
            for frame in 0..4 {
                for noise in camera.next(60.0, sigma) {
                    assert!(
                        is_near(noise, sigma),
                        "{format}, {sigma}, {frame}: {noise:?}"
                    );
                    assert_eq!(uses_earlier_frames(noise), frame > 0);
                }
            }
        }
    }
}

#[test]
fn a_clean_picture_has_none() {
    let mut camera = Camera::gray();
    for _ in 0..5 {
        for noise in camera.next(60.0, 0.5) {
            assert_eq!(noise, Noise::new(0.0, 0.0, false));
        }
    }
}

#[test]
fn the_estimate_grows_with_the_level_where_the_noise_does() {
    let mut camera = Camera::gray();
    let frame = camera.shoot(60.0, |level| 3.0 + level / 30.0);
    let noise = camera.measure(&frame)[0];
    assert!(sigma_at(noise, 160.0) > 1.2 * sigma_at(noise, 60.0));
}

#[test]
fn a_cut_carries_over_neither_frames_nor_the_estimate() {
    let mut camera = Camera::gray();
    for _ in 0..6 {
        camera.next(30.0, 10.0);
    }
    let at_cut = camera.next(90.0, 3.0)[0];
    assert!(is_near(at_cut, 3.0) && !uses_earlier_frames(at_cut));
    assert!(uses_earlier_frames(camera.next(90.0, 3.0)[0]));
}

#[test]
fn noise_that_rises_is_followed_within_a_second() {
    let mut camera = Camera::gray();
    for _ in 0..10 {
        camera.next(60.0, 3.0);
    }
    for _ in 0..29 {
        camera.next(60.0, 8.0);
    }
    let noise = camera.next(60.0, 8.0)[0];
    assert!(is_near(noise, 8.0), "{noise:?}");
}

#[test]
fn a_frame_that_is_sent_again_keeps_the_estimate() {
    let mut camera = Camera::gray();
    camera.next(60.0, 6.0);
    let frame = camera.shoot(60.0, |_| 6.0);
    let first = camera.measure(&frame);
    for _ in 0..10 {
        assert_eq!(camera.measure(&frame), first);
    }
}

#[test]
fn black_bars_do_not_hide_the_noise() {
    let mut camera = Camera::gray();
    let mut frame = camera.shoot(60.0, |_| 6.0);
    for (shape, bytes) in frame.planes_mut() {
        bytes[..60 * shape.stride_bytes].fill(0);
    }
    assert!(is_near(camera.measure(&frame)[0], 6.0));
}

#[test]
fn the_strength_multiplies_the_estimate() {
    for strength in [0.0, 0.5, 4.0] {
        let mut camera = Camera::gray();
        camera.strength = strength;
        assert!(is_near(camera.next(60.0, 6.0)[0], 6.0 * strength as f32));
    }
}

#[test]
fn a_picture_too_small_to_measure_is_left_alone() {
    for format in PixelFormat::all() {
        for (width, height) in [(1, 1), (11, 11), (300, 2), (2, 300)] {
            let mut camera = Camera::new(width, height, format);
            for _ in 0..3 {
                for noise in camera.next(60.0, 8.0) {
                    assert_eq!(noise, Noise::new(0.0, 0.0, false));
                }
            }
        }
    }
}
