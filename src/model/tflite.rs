//! The part of the TensorFlow Lite file format, a FlatBuffer, that our models use.

use super::flatbuffer::Table;

// The numbers of the fields in TensorFlow Lite's schema, each named after its table.
const MODEL_OPERATOR_CODES: usize = 1;
const MODEL_SUBGRAPHS: usize = 2;
const MODEL_BUFFERS: usize = 4;
const SUBGRAPH_TENSORS: usize = 0;
const SUBGRAPH_OUTPUTS: usize = 2;
const SUBGRAPH_OPERATORS: usize = 3;
const TENSOR_SHAPE: usize = 0;
const TENSOR_BUFFER: usize = 2;
const BUFFER_DATA: usize = 0;
const OPERATOR_CODE_INDEX: usize = 0;
const OPERATOR_INPUTS: usize = 1;
const OPERATOR_OUTPUTS: usize = 2;
const OPERATOR_OPTIONS: usize = 4;
const CODE_BUILTIN: usize = 0;
const OPTIONS_STRIDE: usize = 1;

/// No shape and no list of operands in our models is longer.
const MAX_LIST_LENGTH: usize = 4;

pub struct Tensor<'a> {
    pub shape: Vec<usize>,
    /// Of weights, as little-endian 16-bit floats.
    pub data: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Add,
    Concatenation,
    Convolution,
    Depthwise,
    Dequantize,
    HardSwish,
    Logistic,
    MaxPool,
    Mean,
    Multiply,
    Pad,
    Relu,
    Reshape,
    Resize,
    /// MediaPipe's `Convolution2DTransposeBias`, the one custom operator.
    TransposedConvolution,
}

pub struct Operator {
    pub kind: Kind,
    pub inputs: Vec<usize>,
    pub output: usize,
    /// Of a convolution.
    pub stride: usize,
}

/// The file's first subgraph. Tensor 0 is its input.
pub struct Subgraph<'a> {
    pub tensors: Vec<Tensor<'a>>,
    pub operators: Vec<Operator>,
    pub outputs: Vec<usize>,
}

fn parse_tensor<'a>(tensor: Table<'a>, buffers: &[Table<'a>]) -> Option<Tensor<'a>> {
    let buffer = buffers.get(tensor.integer(TENSOR_BUFFER))?;
    Some(Tensor {
        shape: tensor.integers(TENSOR_SHAPE, MAX_LIST_LENGTH),
        data: buffer.bytes(BUFFER_DATA),
    })
}

fn parse_operator(operator: Table, codes: &[Table]) -> Option<Operator> {
    let code = codes.get(operator.integer(OPERATOR_CODE_INDEX))?;
    // These are the values of the schema's `BuiltinOperator`.
    let kind = match code.byte(CODE_BUILTIN) {
        0 => Kind::Add,
        2 => Kind::Concatenation,
        3 => Kind::Convolution,
        4 => Kind::Depthwise,
        6 => Kind::Dequantize,
        14 => Kind::Logistic,
        17 => Kind::MaxPool,
        18 => Kind::Multiply,
        19 => Kind::Relu,
        22 => Kind::Reshape,
        23 => Kind::Resize,
        32 => Kind::TransposedConvolution,
        34 => Kind::Pad,
        40 => Kind::Mean,
        117 => Kind::HardSwish,
        _ => return None,
    };
    let options = operator.table(OPERATOR_OPTIONS);
    Some(Operator {
        kind,
        inputs: operator.integers(OPERATOR_INPUTS, MAX_LIST_LENGTH),
        output: *operator
            .integers(OPERATOR_OUTPUTS, MAX_LIST_LENGTH)
            .first()?,
        stride: options.map_or(1, |options| options.integer(OPTIONS_STRIDE)),
    })
}

pub fn parse(file: &[u8]) -> Option<Subgraph<'_>> {
    let model = Table::root(file)?;
    let codes = model.tables(MODEL_OPERATOR_CODES)?;
    let subgraph = *model.tables(MODEL_SUBGRAPHS)?.first()?;
    let buffers = model.tables(MODEL_BUFFERS)?;

    let mut tensors = Vec::new();
    for table in subgraph.tables(SUBGRAPH_TENSORS)? {
        tensors.push(parse_tensor(table, &buffers)?);
    }
    let mut operators = Vec::new();
    for table in subgraph.tables(SUBGRAPH_OPERATORS)? {
        operators.push(parse_operator(table, &codes)?);
    }
    let outputs = subgraph.integers(SUBGRAPH_OUTPUTS, MAX_LIST_LENGTH);
    Some(Subgraph {
        tensors,
        operators,
        outputs,
    })
}
