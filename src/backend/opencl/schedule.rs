//! Cuts a plan into independent pieces, so that one piece's download overlaps the next one's upload.

use crate::plan::{Node, NodeId, Op, Plan, Strip};

pub const MAX_QUEUES: usize = 4;
/// The bus moves about this much while the host enqueues one command. With less to a strip's command,
/// the device would wait for the host.
const BYTES_PER_COMMAND: usize = 300_000;
/// Strips upload their neighbours' edge rows again. This much more, in all, still pays.
const MAX_UPLOAD_GROWTH: f64 = 1.35;
/// Every strip has images of the full size, so larger planes go in one piece.
const MAX_BYTES_FOR_STRIPS: usize = 40_000_000;

fn upload_bytes(plan: &Plan, piece: &Strip) -> usize {
    let inputs = plan
        .nodes
        .iter()
        .zip(plan.rows_needed(piece))
        .filter(|(node, _)| matches!(node.op, Op::Input(_) | Op::Stored(_)));
    inputs
        .map(|(node, rows)| node.size.width * rows.len())
        .sum()
}

/// Each piece is computed by one queue, from its own upload.
pub fn pieces(plan: &Plan, absorbed: &[bool]) -> Vec<Strip> {
    if plan.nodes.iter().any(Node::is_whole) {
        let computed: Vec<NodeId> = (0..plan.nodes.len())
            .filter(|&id| plan.nodes[id].is_computed())
            .collect();
        return vec![plan.strip(&computed, 0, 1)];
    }
    // Planes that share an upload stay together.
    let mut groups: Vec<Vec<NodeId>> = Vec::new();
    let bytes = |nodes: &[NodeId]| upload_bytes(plan, &plan.strip(nodes, 0, 1));
    for node in plan.computed_products() {
        let shares = |group: &mut Vec<NodeId>| {
            bytes(&[&group[..], &[node]].concat()) < bytes(group) + bytes(&[node])
        };
        let joined = groups
            .extract_if(.., shares)
            .flatten()
            .chain([node])
            .collect();
        groups.push(joined);
    }
    let cut = |group: &Vec<NodeId>| {
        let total = bytes(group);
        let strips = |count| {
            (0..count)
                .map(|index| plan.strip(group, index, count))
                .collect::<Vec<Strip>>()
        };
        let pays = |strips: &Vec<Strip>| {
            strips
                .iter()
                .map(|strip| upload_bytes(plan, strip))
                .sum::<usize>() as f64
                <= total as f64 * MAX_UPLOAD_GROWTH
        };
        let needed = plan.rows_needed(&plan.strip(group, 0, 1));
        let commands = group.len()
            + needed
                .iter()
                .zip(absorbed)
                .filter(|&(rows, absorbed)| !rows.is_empty() && !absorbed)
                .count();
        let most = if total > MAX_BYTES_FOR_STRIPS {
            1
        } else {
            (total / (commands * BYTES_PER_COMMAND)).min(MAX_QUEUES)
        };
        (2..=most)
            .rev()
            .map(strips)
            .find(pays)
            .unwrap_or_else(|| strips(1))
    };
    groups.iter().flat_map(cut).collect()
}
