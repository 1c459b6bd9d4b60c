//! Borrowed planes, which may lie in a frame of ours or in a caller's memory.

use super::{PlaneShape, SLACK_BYTES};

/// A plane to read. At least `SLACK_BYTES` follow the end of each of its rows.
#[derive(Clone, Copy)]
pub struct PlaneRef<'a> {
    pub shape: PlaneShape,
    pub bytes: &'a [u8],
    /// The rows from this one on are read from `tail`, because `bytes` has no slack after them.
    pub tail_from_row: usize,
    pub tail: &'a [u8],
}

impl<'a> PlaneRef<'a> {
    /// `bytes` holds every row. The last rows are copied into `spare` if they lack their slack.
    pub fn with_slack(shape: PlaneShape, bytes: &'a [u8], spare: &'a mut Vec<u8>) -> Self {
        let has_slack =
            |row: usize| row * shape.stride_bytes + shape.row_bytes + SLACK_BYTES <= bytes.len();
        let tail_from_row = (0..shape.rows)
            .rfind(|&row| has_slack(row))
            .map_or(0, |row| row + 1);
        spare.clear();
        if tail_from_row < shape.rows {
            spare.extend_from_slice(&bytes[tail_from_row * shape.stride_bytes..shape.span_bytes()]);
            spare.resize(spare.len() + SLACK_BYTES, 0);
        }
        Self {
            shape,
            bytes,
            tail_from_row,
            tail: spare,
        }
    }
}

/// A plane to write. The bytes between its rows may be somebody else's.
pub struct PlaneMut<'a> {
    pub shape: PlaneShape,
    pub bytes: &'a mut [u8],
}

impl PlaneMut<'_> {
    fn rows(&mut self) -> impl Iterator<Item = &mut [u8]> {
        let PlaneShape {
            row_bytes,
            rows,
            stride_bytes,
        } = self.shape;
        self.bytes
            .chunks_mut(stride_bytes)
            .take(rows)
            .map(move |row| &mut row[..row_bytes])
    }

    /// All its samples, if nothing lies between its rows.
    fn unpadded(&mut self) -> Option<&mut [u8]> {
        (self.shape.stride_bytes == self.shape.row_bytes)
            .then(|| &mut self.bytes[..self.shape.span_bytes()])
    }

    /// `source` has as many rows, of the same length.
    pub fn copy_from(&mut self, source: PlaneRef) {
        if source.shape == self.shape
            && let Some(samples) = self.unpadded()
        {
            samples.copy_from_slice(&source.bytes[..samples.len()]);
            return;
        }
        for (row, source_row) in self
            .rows()
            .zip(source.bytes.chunks(source.shape.stride_bytes))
        {
            row.copy_from_slice(&source_row[..row.len()]);
        }
    }

    pub fn fill(&mut self, value: u8) {
        if let Some(samples) = self.unpadded() {
            samples.fill(value);
            return;
        }
        for row in self.rows() {
            row.fill(value);
        }
    }
}

/// Copies each plane of one picture to the same plane of another.
pub fn copy_planes<'a, 'b>(
    from: impl IntoIterator<Item = PlaneRef<'a>>,
    to: impl IntoIterator<Item = PlaneMut<'b>>,
) {
    for (source, mut target) in from.into_iter().zip(to) {
        target.copy_from(source);
    }
}
