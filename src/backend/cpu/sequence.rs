//! Cuts a plan into phases at the nodes that need their input whole, and finds when each plane is last read.

use super::cuts::Cuts;
use super::phase::Phase;
use crate::frame::{Layout, Size};
use crate::plan::{NodeId, Op, Plan};

/// The phase that makes the input of a user's kernel or of the scene, or planes of which threads read more than their own rows.
pub struct Feed {
    /// The node that is made at once from its whole input, if the phase is for one.
    pub consumer: Option<NodeId>,
    /// The planes that the consumer or later phases read. The phase writes these, and then `kernel_input`.
    pub kept: Vec<NodeId>,
    /// A user's kernel gets a copy of its input for itself.
    pub kernel_input: Option<NodeId>,
    pub phase: Phase,
    /// The whole planes that no later phase reads.
    pub expired: Vec<NodeId>,
}

/// The phases of a plan, in the order in which they run.
pub struct Sequence {
    pub feeds: Vec<Feed>,
    pub products: Phase,
}

/// For each node, whether a phase that writes `planes` computes or reads it.
fn used_for(plan: &Plan, planes: &[NodeId]) -> Vec<bool> {
    plan.rows_needed(&plan.all_rows(planes))
        .iter()
        .map(|rows| !rows.is_empty())
        .collect()
}

/// For each node, whether it depends on a node that needs its input whole.
fn follows_whole_node(plan: &Plan) -> Vec<bool> {
    let mut follows: Vec<bool> = Vec::new();
    for node in &plan.nodes {
        let reads_answers = node.op.slots().any(|slot| plan.is_answer(slot));
        let reads_planes = node
            .inputs
            .iter()
            .any(|&input| follows[input] || plan.nodes[input].is_whole());
        follows.push(reads_answers || reads_planes);
    }
    follows
}

/// The planes of a phase that later phases should find ready.
///
/// Without them every phase would start again from the input, and time and memory would grow with the square
/// of the chain's length. The ops before the first whole node are repeated all the same: they are usually
/// few, and run in cache.
fn planes_to_keep(
    remaining: &Plan,
    consumer: NodeId,
    is_used: &[bool],
    follows_whole: &[bool],
) -> Vec<NodeId> {
    let mut is_read_later = vec![false; remaining.nodes.len()];
    for (id, node) in remaining.nodes.iter().enumerate() {
        if !is_used[id] && id != consumer {
            for &input in &node.inputs {
                is_read_later[input] = true;
            }
        }
    }
    for plane in remaining.product_planes() {
        is_read_later[plane] = true;
    }
    let is_worth_keeping = |&id: &NodeId| {
        is_used[id] && is_read_later[id] && follows_whole[id] && remaining.nodes[id].is_row_wise()
    };
    (0..remaining.nodes.len())
        .filter(is_worth_keeping)
        .collect()
}

impl Sequence {
    pub fn new(plan: &Plan, threads: usize) -> Self {
        let plain = Self::with_cuts(plan, threads, Cuts::Needed);
        let finer_cuts = Cuts::BeforeFarReach { threads };
        if threads == 1 || !finer_cuts.finds_far_reach(plan) {
            return plain;
        }
        let finer = Self::with_cuts(plan, threads, finer_cuts);
        // A plane between two phases leaves the cache, which the costs do not count.
        let saves_a_twentieth = finer.burden() < 0.95 * plain.burden();
        if saves_a_twentieth { finer } else { plain }
    }

    fn phases(&self) -> impl Iterator<Item = &Phase> {
        self.feeds
            .iter()
            .map(|feed| &feed.phase)
            .chain([&self.products])
    }

    /// A frame's delay times the work of all threads, so that a share saved of either counts the same.
    fn burden(&self) -> f64 {
        let time: usize = self.phases().map(Phase::time).sum();
        let work: usize = self.phases().map(Phase::work).sum();
        time as f64 * work as f64
    }

    fn with_cuts(plan: &Plan, threads: usize, cuts: Cuts) -> Self {
        // This copy is only scheduled, never run. In it, a plane that has been made counts as an input.
        let mut remaining = plan.clone();
        let follows_whole = follows_whole_node(plan);
        let mut feeds = Vec::new();
        // For each plane that is made whole, the last feed that makes or reads it.
        let mut last_feed: Vec<Option<usize>> = vec![None; plan.nodes.len()];

        for (reader, node) in plan.nodes.iter().enumerate() {
            let Some(inputs) = &cuts.planes_before(&remaining, reader) else {
                continue;
            };
            let consumer = node.is_whole().then_some(reader);
            let is_used = used_for(&remaining, inputs);
            let mut kept = planes_to_keep(&remaining, reader, &is_used, &follows_whole);
            let kernel_input = matches!(node.op, Op::Kernel { .. }).then(|| inputs[0]);
            if kernel_input.is_none() {
                for &input in inputs {
                    let source = &remaining.nodes[input];
                    let exists_whole = !source.is_row_wise() && !matches!(source.op, Op::Flat(_));
                    if !exists_whole && !kept.contains(&input) {
                        kept.push(input);
                    }
                }
            }
            let written = kept.iter().copied().chain(kernel_input).collect();
            let phase = Phase::new(&remaining, written, threads);

            for (id, last) in last_feed.iter_mut().enumerate() {
                if is_used[id] && last.is_some() {
                    *last = Some(feeds.len());
                }
            }
            for &id in kept.iter().chain(&consumer) {
                remaining.nodes[id].op = Op::Input(0);
                remaining.nodes[id].inputs.clear();
                last_feed[id] = Some(feeds.len());
            }
            feeds.push(Feed {
                consumer,
                kept,
                kernel_input,
                phase,
                expired: Vec::new(),
            });
        }

        let planes: Vec<NodeId> = plan.product_planes().collect();
        let is_used_for_products = used_for(&remaining, &planes);
        for (id, last) in last_feed.into_iter().enumerate() {
            if let Some(index) = last
                && !is_used_for_products[id]
            {
                feeds[index].expired.push(id);
            }
        }
        Self {
            feeds,
            products: Phase::new(&remaining, planes, threads),
        }
    }

    /// The memory that each thread needs for its rings. Phases run in turn, so they share it.
    pub fn ring_bytes(&self) -> Vec<usize> {
        let mut most: Vec<usize> = Vec::new();
        for phase in self.phases() {
            for (thread, bytes) in phase.ring_bytes().enumerate() {
                match most.get_mut(thread) {
                    Some(most) => *most = bytes.max(*most),
                    None => most.push(bytes),
                }
            }
        }
        most
    }

    /// The memory of the whole planes between phases. Each is used again for a later one of its size.
    pub fn whole_plane_bytes(&self, plan: &Plan) -> usize {
        let mut spare: Vec<Size> = Vec::new();
        let mut total = 0;
        for feed in &self.feeds {
            let input = feed.kernel_input;
            for &id in feed.kept.iter().chain(&input).chain(&feed.consumer) {
                let size = plan.nodes[id].frame_size();
                match spare.iter().position(|&other| other == size) {
                    Some(index) => _ = spare.swap_remove(index),
                    None => total += Layout::plane(size).frame_bytes(),
                }
            }
            spare.extend(
                feed.expired
                    .iter()
                    .chain(&input)
                    .map(|&id| plan.nodes[id].frame_size()),
            );
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::tests::plan;
    use crate::frame::PixelFormat;

    #[test]
    fn threads_do_not_repeat_each_others_work_under_the_rooms_blur() {
        let input = Layout::untagged(Size::DEFAULT, PixelFormat::Yuv422p);
        for chain in ["background=blur", "denoise,light,background=blur,follow"] {
            let plan = plan(input, chain, &[PixelFormat::Yuyv422]);
            let work = |threads| {
                Sequence::new(&plan, threads)
                    .phases()
                    .map(Phase::work)
                    .sum::<usize>() as f64
            };
            for threads in [2, 4, 8] {
                let ratio = work(threads) / work(1);
                assert!(ratio < 1.25, "{chain} on {threads} threads: {ratio}");
            }
        }
    }
}
