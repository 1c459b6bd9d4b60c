//! Turns the file's operators into our layers, and fuses and reorders them where that saves work.
//!
//! Every function returns `None` for an operator that is not used as our one model uses it.

use std::ops::Range;

use half::f16;

use super::graph::{Action, Layer, PICTURE};
use super::layers::Activation;
use super::tensor::{LANES, Shape};
use super::tflite::{self, Kind, Operator, Subgraph};

// These limits are well above the model's needs, and bound the memory that a damaged file can claim.
const OPERATOR_LIMIT: usize = 1000;
const FILTER_WEIGHT_LIMIT: usize = 1 << 16;

/// The model's transposed convolution makes 2 by 2 pixels from each pixel.
const TRANSPOSED_PIXELS: usize = 4;

pub struct Builder<'a> {
    tensors: Vec<tflite::Tensor<'a>>,
    /// For each of the file's tensors, the number of ours. For weights it is instead the number of the
    /// file's tensor that holds them as 16-bit floats.
    ids: Vec<usize>,
    pub layers: Vec<Layer>,
    /// One for each of our tensors.
    pub shapes: Vec<Shape>,
    pub weights: Vec<f32>,
}

impl<'a> Builder<'a> {
    pub fn translate(subgraph: Subgraph<'a>) -> Option<Self> {
        let Subgraph { tensors, operators } = subgraph;
        if operators.len() >= OPERATOR_LIMIT {
            return None;
        }
        let mut builder = Self {
            ids: vec![0; tensors.len()],
            tensors,
            layers: Vec::new(),
            shapes: vec![PICTURE],
            weights: Vec::new(),
        };
        for operator in &operators {
            let result = builder.add_operator(operator)?;
            *builder.ids.get_mut(operator.output)? = result;
        }
        Some(builder)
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
        let input = self.operand(operator, 0)?;
        let second = self
            .operand(operator, 1)
            .filter(|&id| id < self.shapes.len());
        let input_shape = self.shapes.get(input).copied();
        let result = match operator.kind {
            Kind::Dequantize => operator.inputs[0],
            Kind::Convolution | Kind::Depthwise => self.add_convolution(operator, input)?,
            Kind::TransposedConvolution => {
                let from = input_shape?;
                let folded = self.add_convolution(operator, input)?;
                let shape = Shape {
                    width: 2 * from.width,
                    height: 2 * from.height,
                    channels: 1,
                };
                self.push(Action::Unfold, folded, shape)
            }
            Kind::Relu => self.fuse_activation(input, Activation::Relu)?,
            Kind::HardSwish => self.fuse_activation(input, Activation::HardSwish)?,
            Kind::Add => self.add_sum(input, second, input_shape?),
            Kind::Multiply => {
                let action = Action::Combine {
                    factors: second,
                    term: None,
                };
                self.push(action, input, input_shape?)
            }
            Kind::Logistic => self.push(Action::Logistic, input, input_shape?),
            Kind::Mean => {
                let shape = Shape {
                    width: 1,
                    height: 1,
                    ..input_shape?
                };
                self.push(Action::Mean, input, shape)
            }
            Kind::Resize => {
                let from = input_shape?;
                let shape = Shape {
                    width: from.width.checked_mul(2)?,
                    height: from.height.checked_mul(2)?,
                    ..from
                };
                if shape.width > PICTURE.width {
                    return None;
                }
                self.push(Action::Double, input, shape)
            }
        };
        Some(result)
    }

    /// Has the convolution that makes `input` apply the activation too. In this model nothing else reads
    /// the values from before an activation.
    fn fuse_activation(&mut self, input: usize, fused: Activation) -> Option<usize> {
        let maker = self.layers.get_mut(input.checked_sub(1)?)?;
        let Action::Convolve { activation, .. } = &mut maker.action else {
            return None;
        };
        *activation = fused;
        Some(input)
    }

    /// A sum right after a product joins the product's layer. In this model nothing else reads the product.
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

    fn add_convolution(&mut self, operator: &Operator, input: usize) -> Option<usize> {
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
        if results != bias.len()
            || results == 0
            || stride == 0
            || filter.len() >= FILTER_WEIGHT_LIMIT
        {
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
        let channels = results.next_multiple_of(LANES);
        let shape = Shape {
            width: from.width / stride,
            height: from.height / stride,
            channels,
        };

        // A 1x1 convolution commutes with an enlargement, and is four times cheaper before it.
        if side == 1
            && input == self.latest_tensor()
            && let Some(small) = self.pop_enlargement()
        {
            let small_shape = Shape {
                channels,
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
