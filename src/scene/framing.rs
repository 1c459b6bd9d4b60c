//! The view that `follow` shows. It goes by faces, so that hands and arms do not move it.

use super::cells::Area;
use crate::plan::View;

/// The view is so many faces high, and has so many faces' widths beside the people.
const HEIGHT_IN_FACES: f64 = 4.0;
const WIDTH_MARGIN_IN_FACES: f64 = 3.2;
/// The middle of the highest face lies this share of the view below its top, which leaves room above the head.
const FACE_LINE: f64 = 0.38;

/// The view stays until the best one is this share of its side away, or this many times larger or smaller.
const SLACK_SHARE: f64 = 0.11;
const SLACK_RATIO: f64 = 1.25;
/// That must last for so many seconds, unless it is so many times the slack.
const PATIENCE_SECONDS: f32 = 0.6;
const URGENT_SLACKS: f64 = 2.0;
/// Once it has set off, it heads for the best view of each frame for so many seconds.
const PURSUIT_SECONDS: f32 = 1.0;
/// With no face for this long, it goes wide.
const ABSENCE_SECONDS: f32 = 1.0;

/// Of the spring that pulls the view, in radians a second. It takes about a second and a half to arrive.
const STIFFNESS: f64 = 3.2;
/// A spring never quite arrives. Within this share of the picture, far less than a pixel, it is stopped.
const ARRIVED: f64 = 2e-5;

/// The best view of some faces, or `None` if there are none.
fn best_view(faces: &[Area], max_zoom: f64) -> Option<View> {
    let across = |cells: f32| f64::from(cells / Area::WHOLE.right);
    let down = |cells: f32| f64::from(cells / Area::WHOLE.bottom);
    let middles = faces
        .iter()
        .map(|face| Area::around(face.middle(), 0.0, 0.0))
        .reduce(Area::union)?;
    let largest = faces
        .iter()
        .max_by(|a, b| a.height().total_cmp(&b.height()))?;

    let for_height = down(middles.height()) + HEIGHT_IN_FACES * down(largest.height());
    let for_width = across(middles.width()) + WIDTH_MARGIN_IN_FACES * across(largest.width());
    let side = for_height.max(for_width).clamp(1.0 / max_zoom, 1.0);
    let room_above = FACE_LINE * (side - down(middles.height()));
    Some(View {
        left: (across(middles.middle().0) - side / 2.0).clamp(0.0, 1.0 - side),
        top: (down(middles.top) - room_above).clamp(0.0, 1.0 - side),
        side,
    })
}

/// How far one view is from another, in units of the slack.
fn distance(from: View, to: View) -> f64 {
    let growth = to.side - from.side;
    let across = to.left - from.left + growth / 2.0;
    let down = to.top - from.top + FACE_LINE * growth;
    let for_place = across.abs().max(down.abs()) / (SLACK_SHARE * from.side);
    let for_size = (to.side / from.side).ln().abs() / SLACK_RATIO.ln();
    for_place.max(for_size)
}

/// A number that follows its target smoothly, and does not overshoot.
#[derive(Clone, Copy)]
struct Spring {
    value: f64,
    speed: f64,
}

impl Spring {
    fn at(value: f64) -> Self {
        Self { value, speed: 0.0 }
    }

    /// This is the exact motion of a critically damped spring, so it is the same at any frame rate.
    fn advance(&mut self, target: f64, seconds: f64) {
        let offset = self.value - target;
        let drift = self.speed + STIFFNESS * offset;
        let decay = (-STIFFNESS * seconds).exp();
        self.value = target + (offset + drift * seconds) * decay;
        self.speed = (self.speed - STIFFNESS * drift * seconds) * decay;
        if (self.value - target).abs() < ARRIVED && self.speed.abs() < STIFFNESS * ARRIVED {
            *self = Self::at(target);
        }
    }
}

pub struct Framing {
    target: View,
    left: Spring,
    top: Spring,
    side: Spring,
    max_zoom: f64,
    seconds_off_target: f32,
    pursuit_seconds_left: f32,
    seconds_without_faces: f32,
}

impl Framing {
    /// It starts at the best view, so that a single picture is framed too.
    pub fn new(faces: &[Area], max_zoom: f64) -> Self {
        let target = best_view(faces, max_zoom).unwrap_or(View::WHOLE);
        Self {
            target,
            left: Spring::at(target.left),
            top: Spring::at(target.top),
            side: Spring::at(target.side),
            max_zoom,
            seconds_off_target: 0.0,
            pursuit_seconds_left: 0.0,
            seconds_without_faces: 0.0,
        }
    }

    pub fn update(&mut self, faces: &[Area], max_zoom: f64, elapsed_seconds: f32) -> View {
        if max_zoom != self.max_zoom {
            self.max_zoom = max_zoom;
            self.pursuit_seconds_left = PURSUIT_SECONDS;
        }
        match best_view(faces, max_zoom) {
            Some(best) => self.consider(best, elapsed_seconds),
            None => self.wait_for_faces(elapsed_seconds),
        }
        let seconds = f64::from(elapsed_seconds);
        self.left.advance(self.target.left, seconds);
        self.top.advance(self.target.top, seconds);
        self.side.advance(self.target.side, seconds);
        View {
            left: self.left.value,
            top: self.top.value,
            side: self.side.value.min(1.0),
        }
    }

    fn consider(&mut self, best: View, elapsed_seconds: f32) {
        self.seconds_without_faces = 0.0;
        let slacks = distance(self.target, best);
        self.seconds_off_target = if slacks > 1.0 {
            self.seconds_off_target + elapsed_seconds
        } else {
            0.0
        };
        if self.seconds_off_target > PATIENCE_SECONDS || slacks > URGENT_SLACKS {
            self.pursuit_seconds_left = PURSUIT_SECONDS;
        }
        if self.pursuit_seconds_left > 0.0 {
            self.pursuit_seconds_left -= elapsed_seconds;
            self.target = best;
        }
    }

    fn wait_for_faces(&mut self, elapsed_seconds: f32) {
        self.seconds_without_faces += elapsed_seconds;
        if self.seconds_without_faces > ABSENCE_SECONDS {
            self.target = View::WHOLE;
        }
    }
}
