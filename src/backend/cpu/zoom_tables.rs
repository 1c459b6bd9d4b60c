//! The resampling tables of a plan's windows. They are made once, and filled again when a window changes.

use crate::plan::{Axis, Op, Plan, Slot, Table, Value, Values, Window};

struct Entry {
    slot: Slot,
    /// The window that the table holds.
    window: Option<Window>,
    table: Table,
}

/// A slot serves one axis of planes of one size, so it has one table.
pub struct ZoomTables(Vec<Entry>);

impl ZoomTables {
    pub fn new(plan: &Plan) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        for node in &plan.nodes {
            let Op::Zoom(axis, slot) = node.op else {
                continue;
            };
            if entries.iter().all(|entry| entry.slot != slot) {
                let results = if axis == Axis::X {
                    node.size.width
                } else {
                    node.size.height
                };
                entries.push(Entry {
                    slot,
                    window: None,
                    table: Window::blank_table(axis, results),
                });
            }
        }
        Self(entries)
    }

    pub fn update(&mut self, values: &Values) {
        for entry in &mut self.0 {
            // A window that the scene gives is not there before its look.
            let Value::Window(window) = values.0[entry.slot] else {
                continue;
            };
            if entry.window != Some(window) {
                window.fill(&mut entry.table);
                entry.window = Some(window);
            }
        }
    }

    pub fn get(&self, slot: Slot) -> &Table {
        let entry = self.0.iter().find(|entry| entry.slot == slot);
        &entry.expect("every window has a table").table
    }
}
