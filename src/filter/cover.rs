//! How much of the camera's picture a chain hides, so that a change which shows more can be noticed.

use std::collections::BTreeSet;

/// A blur of up to this sigma leaves the room readable.
const READABLE_SIGMA: f64 = 2.0;
/// From this sigma on, what is blurred counts as hidden. More blur is then a matter of taste.
pub const HIDING_SIGMA: f64 = 10.0;

/// What one filter, or a whole chain, hides.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cover {
    /// The blur of the room, as a Gaussian's sigma in pixels.
    room_sigma: f64,
    /// The blur of the person.
    person_sigma: f64,
    /// Filters that may hide something, though it cannot be told what: crops and users' kernels.
    unknown: BTreeSet<String>,
}

impl Cover {
    /// The whole picture is blurred.
    pub(super) fn blur(sigma: f64) -> Self {
        Self {
            room_sigma: sigma,
            person_sigma: sigma,
            ..Self::default()
        }
    }

    /// Only the room is blurred. A room that is replaced has an infinite sigma.
    pub(super) fn room_blur(sigma: f64) -> Self {
        Self {
            room_sigma: sigma,
            ..Self::default()
        }
    }

    /// A filter that only another of the same `name` is sure to stand in for.
    pub(super) fn unknown(name: String) -> Self {
        Self {
            unknown: BTreeSet::from([name]),
            ..Self::default()
        }
    }

    /// Both filters, one after the other.
    pub(super) fn then(mut self, next: Self) -> Self {
        // The variances of two Gaussians add up.
        self.room_sigma = self.room_sigma.hypot(next.room_sigma);
        self.person_sigma = self.person_sigma.hypot(next.person_sigma);
        self.unknown.extend(next.unknown);
        self
    }

    pub fn hides_anything(&self) -> bool {
        !Self::default().includes(self)
    }

    pub fn hides_room(&self) -> bool {
        self.room_sigma >= HIDING_SIGMA
    }

    pub fn hides_person(&self) -> bool {
        self.person_sigma >= HIDING_SIGMA
    }

    /// Whether this shows nothing that `other` hides.
    pub fn includes(&self, other: &Self) -> bool {
        if self.hides_person() || other.hides_person() {
            return self.hides_person();
        }
        let blurs_enough =
            self.hides_room() || other.room_sigma <= READABLE_SIGMA.max(self.room_sigma);
        blurs_enough && self.unknown.is_superset(&other.unknown)
    }

    /// Whether this is sure to hide more than `other`. Of two different kernels, neither is.
    pub fn is_safer_than(&self, other: &Self) -> bool {
        let alone_hides_room = self.hides_room() && !other.hides_room();
        alone_hides_room || (self.includes(other) && !other.includes(self))
    }
}

#[cfg(test)]
mod tests {
    use crate::filter::Chain;

    fn shows_more(new: &str, old: &str) -> bool {
        let cover = |text: &str| text.parse::<Chain>().unwrap().cover();
        !cover(new).includes(&cover(old))
    }

    #[test]
    fn a_change_that_uncovers_something_is_noticed() {
        for (new, old) in [
            ("none", "background=blur"),
            ("gray,blur=2", "background=color:00b140"),
            ("background=blur:0", "background=blur"),
            ("background=blur:3", "background=image:beach.jpg"),
            ("background=blur", "blur=60"),
            ("blur=4", "blur=6"),
            ("mirror", "crop=640x480"),
            ("background=blur", "crop=640x480,background=blur"),
            ("crop=640x480+0+0", "crop=640x480"),
            ("gray", "kernel=pixelate.cl"),
            ("none", "scale=32x18,scale=1280x720"),
            ("none", "convolve=1:1:1:1:1:1:1:1:1:1:1:1:1"),
        ] {
            assert!(shows_more(new, old), "{old} to {new}");
        }
    }

    #[test]
    fn a_change_of_taste_uncovers_nothing() {
        for (new, old) in [
            ("none", "gray,blur=2"),
            ("gray", "mirror,rotate=90,scale=640x360"),
            ("background=blur:12", "background=blur"),
            ("mirror,background=blur", "background=image:beach.jpg"),
            ("blur=20", "background=blur"),
            ("blur=8,blur=8", "background=blur"),
            ("blur=20", "crop=640x480"),
            ("kernel=pixelate.cl:across=9", "kernel=pixelate.cl"),
        ] {
            assert!(!shows_more(new, old), "{old} to {new}");
        }
    }
}
