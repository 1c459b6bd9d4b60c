//! Cuts a plan into independent pieces, so that one piece's download overlaps the next one's upload.

use crate::plan::{Node, NodeId, Plan, Strip};

/// For one frame. It is also the most strips that a plane is cut into.
pub const MAX_QUEUES: usize = 4;
/// The bus moves about this much while the host enqueues one command. With less to a strip's command,
/// the device would wait for the host.
const BYTES_PER_COMMAND: usize = 300_000;
/// Strips upload their neighbours' edge rows again. This much more, in all, still pays.
const MAX_UPLOAD_GROWTH: f64 = 1.35;
/// Every strip has images of the full size, so larger planes go in one piece.
const MAX_BYTES_FOR_STRIPS: usize = 40_000_000;

/// Each piece is computed by one queue, from its own upload.
pub fn pieces(plan: &Plan, absorbed: &[bool]) -> Vec<Strip> {
    // A node that needs its input whole cannot be cut, and so neither can its plan.
    if plan.nodes.iter().any(Node::is_whole) {
        let computed: Vec<NodeId> = (0..plan.nodes.len())
            .filter(|&id| plan.nodes[id].is_computed())
            .collect();
        return vec![plan.all_rows(&computed)];
    }
    let mut pieces = Vec::new();
    for group in group_by_shared_upload(plan) {
        pieces.extend(cut_into_strips(plan, &group, absorbed));
    }
    pieces
}

fn upload_bytes(plan: &Plan, piece: &Strip) -> usize {
    let mut bytes = 0;
    for (node, rows) in plan.nodes.iter().zip(plan.rows_needed(piece)) {
        if node.op.comes_with_frame() {
            bytes += node.frame_size().width * rows.len();
        }
    }
    bytes
}

/// Sorts the products' planes into groups, so that nothing is uploaded for two groups.
fn group_by_shared_upload(plan: &Plan) -> Vec<Vec<NodeId>> {
    let bytes_for = |nodes: &[NodeId]| upload_bytes(plan, &plan.all_rows(nodes));
    let mut groups: Vec<Vec<NodeId>> = Vec::new();
    for node in plan.computed_products() {
        let mut joined = Vec::new();
        for group in std::mem::take(&mut groups) {
            let together = bytes_for(&[&group[..], &[node]].concat());
            let apart = bytes_for(&group) + bytes_for(&[node]);
            if together < apart {
                joined.extend(group);
            } else {
                groups.push(group);
            }
        }
        joined.push(node);
        groups.push(joined);
    }
    groups
}

/// As many strips of a group's planes as pay, which may be one.
fn cut_into_strips(plan: &Plan, group: &[NodeId], absorbed: &[bool]) -> Vec<Strip> {
    let whole = plan.all_rows(group);
    let whole_bytes = upload_bytes(plan, &whole);
    if whole_bytes > MAX_BYTES_FOR_STRIPS {
        return vec![whole];
    }

    // A strip has a download for each plane, and an upload or a launch for each node with an image.
    let mut commands = group.len();
    for (rows, &is_absorbed) in plan.rows_needed(&whole).iter().zip(absorbed) {
        if !rows.is_empty() && !is_absorbed {
            commands += 1;
        }
    }
    let max_strips = (whole_bytes / (commands * BYTES_PER_COMMAND)).min(MAX_QUEUES);

    for count in (2..=max_strips).rev() {
        let strips: Vec<Strip> = (0..count)
            .map(|index| plan.strip(group, index, count))
            .collect();
        let bytes: usize = strips.iter().map(|strip| upload_bytes(plan, strip)).sum();
        if bytes as f64 <= whole_bytes as f64 * MAX_UPLOAD_GROWTH {
            return strips;
        }
    }
    vec![whole]
}
