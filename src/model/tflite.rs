//! The part of the TensorFlow Lite file format, a FlatBuffer, that the model uses.

/// A table, whose numbered fields may each be absent.
#[derive(Clone, Copy)]
struct Table<'a> {
    file: &'a [u8],
    at: usize,
}

impl<'a> Table<'a> {
    fn bytes<const N: usize>(self, at: usize) -> Option<[u8; N]> {
        self.file.get(at..)?.first_chunk().copied()
    }

    /// What the offset at `at` points to.
    fn follow(self, at: usize) -> Option<Self> {
        Some(Self {
            at: at.checked_add(u32::from_le_bytes(self.bytes(at)?) as usize)?,
            ..self
        })
    }

    fn field(self, number: usize) -> Option<usize> {
        let directory = self.at.checked_add_signed(
            (i32::from_le_bytes(self.bytes(self.at)?) as isize).checked_neg()?,
        )?;
        let entry = |at: usize| Some(usize::from(u16::from_le_bytes(self.bytes(directory + at)?)));
        (4 + 2 * number < entry(0)?)
            .then(|| entry(4 + 2 * number))?
            .filter(|&offset| offset > 0)
            .map(|offset| self.at + offset)
    }

    fn scalar<const N: usize>(self, number: usize) -> [u8; N] {
        self.field(number)
            .and_then(|at| self.bytes(at))
            .unwrap_or([0; N])
    }

    fn integer(self, number: usize) -> usize {
        u32::from_le_bytes(self.scalar(number)) as usize
    }

    /// Where the items of a vector lie.
    fn vector(self, number: usize, item_bytes: usize) -> Option<(usize, &'a [u8])> {
        let start = self.follow(self.field(number)?)?.at;
        let length = (u32::from_le_bytes(self.bytes(start)?) as usize).checked_mul(item_bytes)?;
        Some((start + 4, self.file.get(start + 4..)?.get(..length)?))
    }

    /// No list of sides or of operands is longer than four.
    fn integers(self, number: usize) -> Vec<usize> {
        let words = self.vector(number, 4).unwrap_or_default().1.as_chunks().0;
        words
            .iter()
            .take(4)
            .map(|word| u32::from_le_bytes(*word) as usize)
            .collect()
    }

    fn tables(self, number: usize) -> Option<Vec<Self>> {
        let (start, offsets) = self.vector(number, 4)?;
        (start..start + offsets.len())
            .step_by(4)
            .map(|at| self.follow(at))
            .collect()
    }
}

pub struct Tensor<'a> {
    pub shape: Vec<usize>,
    /// Of weights, as little-endian 16-bit floats.
    pub data: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Add,
    Convolution,
    Depthwise,
    Dequantize,
    HardSwish,
    Logistic,
    Mean,
    Multiply,
    Relu,
    Resize,
    /// MediaPipe's `Convolution2DTransposeBias`, the model's one custom operator.
    TransposedConvolution,
}

pub struct Operator {
    pub kind: Kind,
    pub inputs: Vec<usize>,
    pub output: usize,
    /// Of a convolution.
    pub stride: usize,
}

/// The tensors and the operators of the first subgraph. Tensor 0 is its input.
pub fn parse(file: &[u8]) -> Option<(Vec<Tensor<'_>>, Vec<Operator>)> {
    let model = Table { file, at: 0 }.follow(0)?;
    let (codes, graph, buffers) = (
        model.tables(1)?,
        *model.tables(2)?.first()?,
        model.tables(4)?,
    );
    let tensor = |table: Table<'_>| {
        let data = buffers
            .get(table.integer(2))?
            .vector(0, 1)
            .unwrap_or_default()
            .1;
        Some(Tensor {
            shape: table.integers(0),
            data,
        })
    };
    let operator = |table: Table| {
        let kind = match codes.get(table.integer(0))?.scalar(0) {
            [0] => Kind::Add,
            [3] => Kind::Convolution,
            [4] => Kind::Depthwise,
            [6] => Kind::Dequantize,
            [14] => Kind::Logistic,
            [18] => Kind::Multiply,
            [19] => Kind::Relu,
            [23] => Kind::Resize,
            [32] => Kind::TransposedConvolution,
            [40] => Kind::Mean,
            [117] => Kind::HardSwish,
            _ => return None,
        };
        let stride = table
            .field(4)
            .and_then(|at| table.follow(at))
            .map_or(1, |options| options.integer(1));
        Some(Operator {
            kind,
            inputs: table.integers(1),
            output: *table.integers(2).first()?,
            stride,
        })
    };
    let tensors = graph
        .tables(0)?
        .into_iter()
        .map(tensor)
        .collect::<Option<_>>()?;
    Some((
        tensors,
        graph
            .tables(3)?
            .into_iter()
            .map(operator)
            .collect::<Option<_>>()?,
    ))
}
