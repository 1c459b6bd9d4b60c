//! Puts the records of frames, whose news comes from several threads, back in the order of capture.

use std::collections::BTreeMap;

use super::record::Record;

/// A frame that a stuck output holds is passed over once this many frames are waiting.
const MAX_WAITING_FRAMES: usize = 1024;

/// The records that have not been written yet, by sequence number.
#[derive(Default)]
pub struct ReorderBuffer {
    waiting: BTreeMap<u64, Record>,
    /// These are written out of order, when their last output has finished with them.
    passed_over: BTreeMap<u64, Record>,
}

impl ReorderBuffer {
    pub fn insert(&mut self, record: Record) {
        self.waiting.insert(record.sequence, record);
    }

    pub fn get_mut(&mut self, sequence: u64) -> Option<&mut Record> {
        self.waiting
            .get_mut(&sequence)
            .or_else(|| self.passed_over.get_mut(&sequence))
    }

    /// Removes the records that are complete and whose turn has come.
    pub fn take_complete(&mut self) -> Vec<Record> {
        let mut complete = Vec::new();
        for (_, record) in self
            .passed_over
            .extract_if(.., |_, record| record.is_complete())
        {
            complete.push(record);
        }
        loop {
            let is_crowded = self.waiting.len() > MAX_WAITING_FRAMES;
            let Some(oldest) = self.waiting.first_entry() else {
                break;
            };
            if oldest.get().is_complete() {
                complete.push(oldest.remove());
            } else if is_crowded {
                let (sequence, record) = oldest.remove_entry();
                self.passed_over.insert(sequence, record);
            } else {
                break;
            }
        }
        complete
    }

    /// Every record that is left, complete or not.
    pub fn into_records(self) -> Vec<Record> {
        let passed_over = self.passed_over.into_values();
        passed_over.chain(self.waiting.into_values()).collect()
    }
}
