//! The numbers that come with each frame. A plan is the shape of the work, and changing these rebuilds none of it.

use std::ops::Range;

use super::noise::Noise;
use super::tone::{Curve, Tint};
use super::{FilterKey, Mix, Window};
use crate::frame::Layout;

/// The place of one value among a plan's.
pub type Slot = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Mix(Mix),
    Window(Window),
    /// A filter's number that the scene reads.
    Setting(f64),
    Noise(Noise),
    Curve(Curve),
    Tint(Tint),
}

/// One value for each slot of a plan.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values(pub Vec<Value>);

impl Values {
    pub fn mix(&self, slot: Slot) -> Mix {
        let Value::Mix(mix) = self.0[slot] else {
            unreachable!("the slot was made for a mix")
        };
        mix
    }

    #[cfg(test)]
    pub fn window(&self, slot: Slot) -> Window {
        let Value::Window(window) = self.0[slot] else {
            unreachable!("the slot was made for a window")
        };
        window
    }

    pub fn setting(&self, slot: Slot) -> f64 {
        let Value::Setting(setting) = self.0[slot] else {
            unreachable!("the slot was made for a setting")
        };
        setting
    }

    pub fn noise(&self, slot: Slot) -> Noise {
        let Value::Noise(noise) = self.0[slot] else {
            unreachable!("the slot was made for noise")
        };
        noise
    }

    pub fn curve(&self, slot: Slot) -> Curve {
        let Value::Curve(curve) = self.0[slot] else {
            unreachable!("the slot was made for a curve")
        };
        curve
    }

    pub fn tint(&self, slot: Slot) -> Tint {
        let Value::Tint(tint) = self.0[slot] else {
            unreachable!("the slot was made for a tint")
        };
        tint
    }
}

/// The slots that one filter fills.
#[derive(Clone, Debug, PartialEq)]
pub struct FilterSlots {
    pub filter: FilterKey,
    /// Of the picture that the filter is given.
    pub layout: Layout,
    pub slots: Range<Slot>,
}
