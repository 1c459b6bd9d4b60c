//! Planes that a filter keeps from one frame for the next. The engine stores them; a plan only names them.

use super::{Depth, FilterKey, Mix, NodeId, Slot, Value};
use crate::frame::Size;

/// What a history plane is known by. It outlasts a change of chain in which all of this stays the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HistoryKey {
    pub filter: FilterKey,
    /// Its number among that filter's history planes.
    pub number: usize,
    pub size: Size,
    pub depth: Depth,
}

/// One history plane of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HistoryPlane {
    pub key: HistoryKey,
    /// The engine puts `HistoryPlane::choice` here.
    pub slot: Slot,
    /// The product that is stored for the next frame.
    pub product: usize,
}

impl HistoryPlane {
    /// The mix that takes the stored plane if there is one, and else the plane that stands in for it.
    pub fn choice(is_stored: bool) -> Value {
        let weights = if is_stored {
            [1.0, 0.0, 0.0]
        } else {
            [0.0, 1.0, 0.0]
        };
        Value::Mix(Mix::per_frame(weights, 0.0))
    }
}

/// A history plane of a graph that is not finished, so it has no product yet.
pub(super) struct PendingHistory {
    pub key: HistoryKey,
    pub slot: Slot,
    /// The plane that it is the history of.
    pub source: NodeId,
    /// The node that reads what the frame before left.
    pub stored: NodeId,
    /// The node that is kept for the next frame.
    pub next: NodeId,
}
