//! Where one thread keeps the rows between ops. A ring that will not be read again makes room for later ones.

use std::ops::Range;

use super::schedule::{Share, Step};
use super::view::Rows;
use crate::frame::{CACHE_LINE_BYTES, Reservation, SLACK_BYTES, place_in_arena};
use crate::plan::{NodeId, Op, Plan};

/// The latest rows of one plane.
#[derive(Clone)]
pub struct Ring {
    /// Where it lies in the thread's memory.
    pub place: Range<usize>,
    pub rows: Rows,
}

/// The ring of a flat plane, which has one row.
struct FlatRing {
    place: Range<usize>,
    value: u8,
}

pub struct Rings {
    /// By node. Given planes have none, nor have nodes that are written straight to a frame.
    by_node: Vec<Option<Ring>>,
    flats: Vec<FlatRing>,
    /// The memory that they take together.
    pub bytes: usize,
}

/// What the steps of a share do with one plane.
#[derive(Clone, Copy, Default)]
struct Usage {
    first_write: Option<usize>,
    last_write: usize,
    last_read: Option<usize>,
}

fn usages(plan: &Plan, share: &Share) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); plan.nodes.len()];
    for (step, Step { id, .. }) in share.steps.iter().enumerate() {
        usages[*id].first_write.get_or_insert(step);
        usages[*id].last_write = step;
        for &input in &plan.nodes[*id].inputs {
            usages[input].last_read = Some(step);
        }
    }
    usages
}

impl Rings {
    /// `written` has the node of each plane that the phase writes.
    pub fn new(plan: &Plan, share: &Share, written: &[NodeId]) -> Self {
        let mut owners = Vec::new();
        let mut reservations = Vec::new();
        for (id, usage) in usages(plan, share).into_iter().enumerate() {
            let node = &plan.nodes[id];
            let is_written_twice = written.iter().filter(|&&plane| plane == id).count() > 1;
            let steps = match (usage.first_write, usage.last_read) {
                (Some(first), Some(last_read)) => first..=last_read.max(usage.last_write),
                (Some(first), None) if is_written_twice => first..=usage.last_write,
                (None, Some(last_read)) if matches!(node.op, Op::Flat(_)) => 0..=last_read,
                _ => continue,
            };
            let row_count = share.live_rows[id].next_power_of_two();
            // An odd number of cache lines spreads rows over the cache.
            let row_lines = (node.size.width * node.depth.bytes()).div_ceil(CACHE_LINE_BYTES) | 1;
            let stride_bytes = row_lines * CACHE_LINE_BYTES;
            let length = stride_bytes * row_count.min(node.size.height) + SLACK_BYTES;
            owners.push((id, Rows::ring(row_count, stride_bytes)));
            reservations.push(Reservation { length, steps });
        }

        let mut rings = Self {
            by_node: vec![None; plan.nodes.len()],
            flats: Vec::new(),
            bytes: 0,
        };
        for ((id, rows), place) in owners.into_iter().zip(place_in_arena(&reservations)) {
            if let Op::Flat(value) = plan.nodes[id].op {
                rings.flats.push(FlatRing {
                    place: place.clone(),
                    value,
                });
            }
            rings.bytes = rings.bytes.max(place.end);
            rings.by_node[id] = Some(Ring { place, rows });
        }
        rings
    }

    pub fn get(&self, id: NodeId) -> Option<&Ring> {
        self.by_node[id].as_ref()
    }

    /// Other rings and other phases use the same memory, so this comes before the first step of every run.
    pub fn fill_flats(&self, memory: &mut [u8]) {
        for flat in &self.flats {
            memory[flat.place.clone()].fill(flat.value);
        }
    }
}

/// A thread's memory without the ring that is being written.
pub struct OtherRings<'a> {
    before: &'a [u8],
    after: &'a [u8],
    after_starts_at: usize,
}

impl<'a> OtherRings<'a> {
    /// Gives the bytes at `own` to write, and the rest to read.
    pub fn split(memory: &'a mut [u8], own: Range<usize>) -> (&'a mut [u8], Self) {
        let (rest, after) = memory.split_at_mut(own.end);
        let (before, own_bytes) = rest.split_at_mut(own.start);
        (
            own_bytes,
            Self {
                before,
                after,
                after_starts_at: own.end,
            },
        )
    }

    pub fn bytes(&self, ring: &Ring) -> &'a [u8] {
        match ring.place.start.checked_sub(self.after_starts_at) {
            Some(start) => &self.after[start..][..ring.place.len()],
            None => &self.before[ring.place.clone()],
        }
    }
}
