//! Decodes the frames that the filter thread has taken, several side by side.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::message::Tag;
use super::planner::RoutedPlan;
use crate::frame::{Frame, Pool};
use crate::latency::{Fate, Ledger};
use crate::source::{Payload, jpeg};

/// A frame that has its plan, and may still be compressed.
pub struct Planned {
    pub routed: Arc<RoutedPlan>,
    pub payload: Payload,
    pub tag: Tag,
}

/// A frame that is ready for the engine.
pub struct Decoded {
    pub routed: Arc<RoutedPlan>,
    pub frame: Arc<Frame>,
    pub tag: Tag,
}

pub struct Decoder<'a> {
    pub pool: &'a Pool,
    pub ledger: &'a Ledger,
    /// Decode the colour even for a plan that does not read it.
    pub keeps_chroma: bool,
}

impl Decoder<'_> {
    /// Keeps the order. Damaged frames are counted and left out.
    pub fn decode_all(&self, batch: Vec<Planned>) -> Vec<Decoded> {
        let threads_each = rayon::current_num_threads() / batch.len();
        batch
            .into_par_iter()
            .filter_map(|planned| self.decode(planned, threads_each))
            .collect()
    }

    fn decode(&self, planned: Planned, threads: usize) -> Option<Decoded> {
        let mut tag = planned.tag;
        let frame = match planned.payload {
            Payload::Raw(frame) => {
                tag.times.decoded_at = tag.times.taken_at;
                frame
            }
            Payload::Jpeg(packet, layout) => {
                let mut frame = self.pool.take(layout);
                let needs_chroma = self.keeps_chroma || planned.routed.plan.needs_chroma();
                if let Err(cause) = jpeg::decode(&packet, &mut frame, needs_chroma, threads) {
                    tag.settle(self.ledger, None, Fate::Damaged(cause));
                    return None;
                }
                tag.times.decoded_at = Instant::now();
                frame
            }
        };
        Some(Decoded {
            routed: planned.routed,
            frame: Arc::new(frame),
            tag,
        })
    }
}
