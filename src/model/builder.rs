//! Turns the file's operators into our layers, and fuses and reorders them where that saves work.
//!
//! Every shape comes from the file. A function returns `None` for an operator that is not used as our models use it,
//! or whose shapes our layers cannot work on.

use std::collections::HashMap;
use std::ops::Range;

use half::f16;

use super::graph::{Action, Layer, OutputPart};
use super::layers::{self, Activation};
use super::tensor::{LANES, Shape};
use super::tflite::{self, Kind, Operator, Subgraph};

// These limits are well above our models' needs, and bound the memory that a damaged file can claim.
const OPERATOR_LIMIT: usize = 1000;
const FILTER_WEIGHT_LIMIT: usize = 1 << 16;
const EXTENT_LIMIT: usize = 1024;
const OUTPUT_PART_LIMIT: usize = 16;

/// A transposed convolution makes 2 by 2 pixels from each pixel.
const TRANSPOSED_PIXELS: usize = 4;

pub struct Builder<'a> {
    tensors: Vec<tflite::Tensor<'a>>,
    /// For each of the file's tensors, the number of ours. For weights it is instead the number of the
    /// file's tensor that holds them as 16-bit floats.
    ids: Vec<usize>,
    /// For the file's tensors that only line others up, what they hold.
    lined_up: HashMap<usize, Vec<OutputPart>>,
    pub layers: Vec<Layer>,
    /// One for each of our tensors.
    pub shapes: Vec<Shape>,
    pub weights: Vec<f32>,
    pub outputs: Vec<Vec<OutputPart>>,
}

impl<'a> Builder<'a> {
    pub fn translate(subgraph: Subgraph<'a>) -> Option<Self> {
        let Subgraph {
            tensors,
            operators,
            outputs,
        } = subgraph;
        if operators.len() >= OPERATOR_LIMIT {
            return None;
        }
        let mut builder = Self {
            ids: vec![0; tensors.len()],
            shapes: vec![declared_shape(tensors.first()?)?],
            tensors,
            lined_up: HashMap::new(),
            layers: Vec::new(),
            weights: Vec::new(),
            outputs: Vec::new(),
        };
        for operator in &operators {
            if matches!(operator.kind, Kind::Reshape | Kind::Concatenation) {
                builder.line_up(operator)?;
            } else {
                let result = builder.add_operator(operator)?;
                *builder.ids.get_mut(operator.output)? = result;
            }
        }
        for output in outputs {
            let parts = builder.parts_of(output)?;
            builder.outputs.push(parts);
        }
        Some(builder)
    }

    /// Reshaping and joining come only at the end of a model, and keep the order of the values. So they need no layer.
    fn line_up(&mut self, operator: &Operator) -> Option<()> {
        // A reshaping's second input is the new shape.
        let count = if operator.kind == Kind::Reshape {
            1
        } else {
            operator.inputs.len()
        };
        let mut parts = Vec::new();
        for &input in operator.inputs.iter().take(count) {
            parts.extend(self.parts_of(input)?);
        }
        if parts.len() > OUTPUT_PART_LIMIT {
            return None;
        }
        self.lined_up.insert(operator.output, parts);
        Some(())
    }

    fn parts_of(&self, tensor: usize) -> Option<Vec<OutputPart>> {
        if let Some(parts) = self.lined_up.get(&tensor) {
            return Some(parts.clone());
        }
        let channels = declared_shape(self.tensors.get(tensor)?)?.channels;
        Some(vec![OutputPart {
            tensor: self.ids[tensor],
            channels,
        }])
    }

    /// The tensor that the last layer makes.
    fn latest_tensor(&self) -> usize {
        self.layers.len()
    }

    /// Adds a layer, and returns the tensor that it makes.
    fn push(&mut self, action: Action, input: usize, shape: Shape) -> usize {
        self.layers.push(Layer { action, input });
        self.shapes.push(shape);
        self.latest_tensor()
    }

    fn operand(&self, operator: &Operator, index: usize) -> Option<usize> {
        let tensor = *operator.inputs.get(index)?;
        self.ids.get(tensor).copied()
    }

    /// Returns the entry of `ids` for the operator's result.
    fn add_operator(&mut self, operator: &Operator) -> Option<usize> {
        if operator.kind == Kind::Dequantize {
            return operator.inputs.first().copied();
        }
        let input = self.operand(operator, 0)?;
        let second = self
            .operand(operator, 1)
            .filter(|&id| id < self.shapes.len());
        let from = *self.shapes.get(input)?;
        let declared = declared_shape(self.tensors.get(operator.output)?)?;
        let to = Shape {
            channels: declared.channels.next_multiple_of(LANES),
            ..declared
        };
        let doubles = to.width == 2 * from.width && to.height == 2 * from.height;

        let result = match operator.kind {
            Kind::Convolution | Kind::Depthwise => self.add_convolution(operator, input, to)?,
            Kind::TransposedConvolution if doubles && declared.channels == 1 => {
                let folded = self.add_convolution(
                    operator,
                    input,
                    Shape {
                        channels: LANES,
                        ..from
                    },
                )?;
                self.push(Action::Unfold, folded, declared)
            }
            Kind::Relu => self.fuse_activation(input, Activation::Relu)?,
            Kind::HardSwish => self.fuse_activation(input, Activation::HardSwish)?,
            Kind::Add => self.add_sum(input, second, from),
            Kind::Multiply => {
                let action = Action::Combine {
                    factors: second,
                    term: None,
                    activation: Activation::None,
                };
                self.push(action, input, from)
            }
            Kind::Logistic => self.push(Action::Logistic, input, from),
            Kind::Mean if from.width.is_multiple_of(layers::MEAN_PIXELS) => {
                self.push(Action::Mean, input, to)
            }
            Kind::Resize if doubles => self.push(Action::Double, input, to),
            Kind::MaxPool if is_shrunk_by(from, to, 2) => self.push(Action::MaxPool, input, to),
            // Our own padding is zero already.
            Kind::Pad if to == from => input,
            Kind::Pad if is_shrunk_by(from, to, 1) => self.push(Action::Widen, input, to),
            _ => return None,
        };
        Some(result)
    }

    /// Has the layer that makes `input` apply the activation too. In our models nothing else reads the values from
    /// before an activation.
    fn fuse_activation(&mut self, input: usize, fused: Activation) -> Option<usize> {
        let maker = self.layers.get_mut(input.checked_sub(1)?)?;
        let (Action::Convolve { activation, .. } | Action::Combine { activation, .. }) =
            &mut maker.action
        else {
            return None;
        };
        *activation = fused;
        Some(input)
    }

    /// A sum right after a product joins the product's layer. In our models nothing else reads the product.
    fn add_sum(&mut self, input: usize, addend: Option<usize>, shape: Shape) -> usize {
        if input == self.latest_tensor()
            && let Some(last) = self.layers.last_mut()
            && let Action::Combine { term, .. } = &mut last.action
            && term.is_none()
        {
            *term = addend;
            return input;
        }
        let action = Action::Combine {
            factors: None,
            term: addend,
            activation: Activation::None,
        };
        self.push(action, input, shape)
    }

    /// The values of one of the file's tensors of weights.
    fn read_weights(&self, tensor: usize) -> Option<Vec<f32>> {
        let holder = self.tensors.get(*self.ids.get(tensor)?)?;
        let (halves, _) = holder.data.as_chunks();
        Some(
            halves
                .iter()
                .map(|&half| f16::from_le_bytes(half).to_f32())
                .collect(),
        )
    }

    /// Appends a convolution's weights in the order that `Kernel` reads them, and returns their place.
    fn append_weights(&mut self, bias: &[f32], filter: &[f32], is_depthwise: bool) -> Range<usize> {
        let results = bias.len();
        let channels = results.next_multiple_of(LANES);
        let terms = filter.len() / results;
        let start = self.weights.len();
        self.weights.resize(start + (1 + terms) * channels, 0.0);
        self.weights[start..][..results].copy_from_slice(bias);
        for term in 0..terms {
            for result in 0..results {
                // The file holds a depthwise filter tap by tap, and any other result by result.
                let index = if is_depthwise {
                    term * results + result
                } else {
                    result * terms + term
                };
                self.weights[start + (1 + term) * channels + result] = filter[index];
            }
        }
        start..self.weights.len()
    }

    fn add_convolution(
        &mut self,
        operator: &Operator,
        input: usize,
        shape: Shape,
    ) -> Option<usize> {
        let &[_, filter, bias] = &operator.inputs[..] else {
            return None;
        };
        let &[mut results, mut side, _, depth] = &self.tensors.get(filter)?.shape[..] else {
            return None;
        };
        let filter = self.read_weights(filter)?;
        let mut bias = self.read_weights(bias)?;
        let from = *self.shapes.get(input)?;
        let mut stride = operator.stride;
        let is_depthwise = operator.kind == Kind::Depthwise;
        if is_depthwise {
            results = depth;
        } else if operator.kind == Kind::TransposedConvolution {
            // It becomes a 1x1 convolution that makes its four pixels as four channels.
            bias = bias.repeat(TRANSPOSED_PIXELS);
            results = TRANSPOSED_PIXELS;
            side = 1;
            stride = 1;
        }
        let has_whole_blocks =
            !is_depthwise || shape.width.is_multiple_of(layers::DEPTHWISE_PIXELS);
        let fits = has_whole_blocks && is_shrunk_by(from, shape, stride) && results == bias.len();
        if !fits || results == 0 || filter.len() >= FILTER_WEIGHT_LIMIT {
            return None;
        }

        let weights = self.append_weights(&bias, &filter, is_depthwise);
        let action = Action::Convolve {
            is_depthwise,
            side,
            stride,
            depth,
            activation: Activation::None,
            weights,
        };

        // A 1x1 convolution commutes with an enlargement, and is four times cheaper before it.
        if side == 1
            && input == self.latest_tensor()
            && let Some(small) = self.pop_enlargement()
        {
            let small_shape = Shape {
                channels: shape.channels,
                ..self.shapes[small]
            };
            let convolved = self.push(action, small, small_shape);
            return Some(self.push(Action::Double, convolved, shape));
        }
        Some(self.push(action, input, shape))
    }

    /// Removes the last layer if it is an enlargement, and returns the tensor that it read.
    fn pop_enlargement(&mut self) -> Option<usize> {
        let enlargement = self
            .layers
            .pop_if(|last| matches!(last.action, Action::Double))?;
        self.shapes.pop();
        Some(enlargement.input)
    }
}

/// Of a tensor that holds one picture. Its channels are not padded.
fn declared_shape(tensor: &tflite::Tensor) -> Option<Shape> {
    let &[1, height, width, channels] = &tensor.shape[..] else {
        return None;
    };
    let is_in_range = |extent| (1..=EXTENT_LIMIT).contains(&extent);
    [height, width, channels]
        .into_iter()
        .all(is_in_range)
        .then_some(Shape {
            width,
            height,
            channels,
        })
}

fn is_shrunk_by(from: Shape, to: Shape, factor: usize) -> bool {
    to.width.checked_mul(factor) == Some(from.width)
        && to.height.checked_mul(factor) == Some(from.height)
}
