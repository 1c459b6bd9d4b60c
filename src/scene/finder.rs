//! What the scene's rules ask of the models. Tests answer without any.

use super::cells::Area;
use crate::error::Result;

/// Which way round a model sees the picture. Its mistakes differ between the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    AsItIs,
    Mirrored,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Face {
    /// From about the eyebrows to the chin.
    pub area: Area,
    /// The logarithm of the odds that it is one.
    pub score: f32,
}

/// The models, with one frame before them. Each area lies on whole cells inside the picture.
pub trait Finder {
    /// Writes every cell's probability of a person, from 0 to 255. Outside `area` it is 0.
    fn find_person(&mut self, area: Area, side: Side, probabilities: &mut [u8]) -> Result<()>;

    /// Whether there is a face model.
    fn knows_faces(&self) -> bool;

    /// The faces in a square that are more likely than not.
    fn find_faces(&mut self, area: Area, side: Side) -> Result<Vec<Face>>;
}
