//! Reading FlatBuffers, with every offset checked against the file's length.

/// The size of an offset, of a vector's length and of an integer.
const WORD_BYTES: usize = 4;
/// A table's directory starts with its own length and the table's. Then it has an entry for each field.
const DIRECTORY_HEADER_BYTES: usize = 4;
const DIRECTORY_ENTRY_BYTES: usize = 2;

/// A table, whose numbered fields may each be absent.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    file: &'a [u8],
    position: usize,
}

/// The items of a vector.
struct Vector<'a> {
    position: usize,
    bytes: &'a [u8],
}

impl<'a> Table<'a> {
    pub fn root(file: &'a [u8]) -> Option<Self> {
        Self { file, position: 0 }.follow(0)
    }

    fn bytes_at<const N: usize>(self, position: usize) -> Option<[u8; N]> {
        self.file.get(position..)?.first_chunk().copied()
    }

    fn u16_at(self, position: usize) -> Option<usize> {
        Some(u16::from_le_bytes(self.bytes_at(position)?).into())
    }

    fn u32_at(self, position: usize) -> Option<usize> {
        Some(u32::from_le_bytes(self.bytes_at(position)?) as usize)
    }

    /// What the offset at `position` points to.
    fn follow(self, position: usize) -> Option<Self> {
        let target = position.checked_add(self.u32_at(position)?)?;
        Some(Self {
            file: self.file,
            position: target,
        })
    }

    /// Where a field's value is, if the table has it.
    fn position_of(self, field: usize) -> Option<usize> {
        // A table starts with the signed distance back to its directory.
        let distance = i32::from_le_bytes(self.bytes_at(self.position)?) as isize;
        let directory = self.position.checked_add_signed(distance.checked_neg()?)?;
        let directory_bytes = self.u16_at(directory)?;
        let entry = DIRECTORY_HEADER_BYTES + DIRECTORY_ENTRY_BYTES * field;
        if entry >= directory_bytes {
            return None;
        }
        match self.u16_at(directory + entry)? {
            0 => None,
            offset => Some(self.position + offset),
        }
    }

    /// An absent number is zero.
    fn scalar<const N: usize>(self, field: usize) -> [u8; N] {
        self.position_of(field)
            .and_then(|position| self.bytes_at(position))
            .unwrap_or([0; N])
    }

    pub fn byte(self, field: usize) -> u8 {
        u8::from_le_bytes(self.scalar(field))
    }

    pub fn integer(self, field: usize) -> usize {
        u32::from_le_bytes(self.scalar(field)) as usize
    }

    pub fn table(self, field: usize) -> Option<Self> {
        self.follow(self.position_of(field)?)
    }

    fn vector(self, field: usize, item_bytes: usize) -> Option<Vector<'a>> {
        let start = self.follow(self.position_of(field)?)?.position;
        let length_bytes = self.u32_at(start)?.checked_mul(item_bytes)?;
        let position = start + WORD_BYTES;
        let bytes = self.file.get(position..)?.get(..length_bytes)?;
        Some(Vector { position, bytes })
    }

    /// An absent vector is empty.
    pub fn bytes(self, field: usize) -> &'a [u8] {
        self.vector(field, 1).map_or(&[], |vector| vector.bytes)
    }

    /// The first `max_count` items of a vector. An absent vector is empty.
    pub fn integers(self, field: usize, max_count: usize) -> Vec<usize> {
        let Some(vector) = self.vector(field, WORD_BYTES) else {
            return Vec::new();
        };
        let (words, _) = vector.bytes.as_chunks();
        words
            .iter()
            .take(max_count)
            .map(|word| u32::from_le_bytes(*word) as usize)
            .collect()
    }

    pub fn tables(self, field: usize) -> Option<Vec<Self>> {
        let Vector { position, bytes } = self.vector(field, WORD_BYTES)?;
        (position..position + bytes.len())
            .step_by(WORD_BYTES)
            .map(|position| self.follow(position))
            .collect()
    }
}
