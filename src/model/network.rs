//! The model as a list of layers, and running them.

use fearless_simd::{Level, Simd, dispatch};
use half::f16;

use super::layers::{self, Activation, Kernel};
use super::tensor::{Floats, LANES, Shape};
use super::tflite::{self, Kind, Operator};
use crate::frame::{Reservation, place_in_arena};

enum Action {
    Convolve {
        is_depthwise: bool,
        side: usize,
        stride: usize,
        depth: usize,
        activation: Activation,
        weights: std::ops::Range<usize>,
    },
    /// The input, times each channel's factor, plus another tensor.
    Combine {
        factors: Option<usize>,
        term: Option<usize>,
    },
    Mean,
    Double,
    Unfold,
    Logistic,
}

/// Layer `i` makes tensor `i + 1`. Tensor 0 is the picture.
struct Layer {
    action: Action,
    input: usize,
}

impl Layer {
    fn inputs(&self) -> impl Iterator<Item = usize> + use<> {
        let more = if let Action::Combine { factors, term } = self.action {
            [factors, term]
        } else {
            [None; 2]
        };
        [self.input].into_iter().chain(more.into_iter().flatten())
    }
}

pub struct Network {
    layers: Vec<Layer>,
    shapes: Vec<Shape>,
    weights: Floats,
}

/// Turns the file's operators into layers.
struct Builder<'a> {
    tensors: Vec<tflite::Tensor<'a>>,
    /// For each of the file's tensors, ours; or for weights, the file's tensor that holds them.
    ids: Vec<usize>,
    layers: Vec<Layer>,
    shapes: Vec<Shape>,
    weights: Vec<f32>,
}

impl Builder<'_> {
    fn push(&mut self, action: Action, input: usize, shape: Shape) {
        self.layers.push(Layer { action, input });
        self.shapes.push(shape);
    }

    fn values(&self, tensor: usize) -> Option<Vec<f32>> {
        let halves = self.tensors.get(*self.ids.get(tensor)?)?.data.as_chunks().0;
        Some(
            halves
                .iter()
                .map(|&half| f16::from_le_bytes(half).to_f32())
                .collect(),
        )
    }

    fn convolve(&mut self, operator: &Operator, input: usize) -> Option<()> {
        let &[_, filter, bias] = &operator.inputs[..] else {
            return None;
        };
        let &[results, side, _, depth] = &self.tensors.get(filter)?.shape[..] else {
            return None;
        };
        let (filter, mut bias, from) = (
            self.values(filter)?,
            self.values(bias)?,
            *self.shapes.get(input)?,
        );
        // A transposed convolution is a plain one that makes four pixels as four channels.
        let (results, side, stride) = match operator.kind {
            Kind::Convolution => (results, side, operator.stride),
            Kind::Depthwise => (depth, side, operator.stride),
            _ => {
                bias = bias.repeat(4);
                (4, 1, 1)
            }
        };
        (results == bias.len() && results > 0 && stride > 0 && filter.len() < 1 << 16)
            .then_some(())?;
        let (is_depthwise, channels) = (
            operator.kind == Kind::Depthwise,
            results.next_multiple_of(LANES),
        );
        let (start, terms) = (self.weights.len(), filter.len() / results);
        self.weights.resize(start + (1 + terms) * channels, 0.0);
        self.weights[start..][..results].copy_from_slice(&bias);
        for (at, &weight) in filter[..terms * results].iter().enumerate() {
            let (term, result) = if is_depthwise {
                (at / results, at % results)
            } else {
                (at % terms, at / terms)
            };
            self.weights[start + (1 + term) * channels + result] = weight;
        }
        let weights = start..self.weights.len();
        let action = Action::Convolve {
            is_depthwise,
            side,
            stride,
            depth,
            activation: Activation::None,
            weights,
        };
        let shape = Shape {
            width: from.width / stride,
            height: from.height / stride,
            channels,
        };
        // Weighing channels commutes with enlarging, and is four times cheaper before it.
        match self.layers.pop_if(|last| {
            matches!(last.action, Action::Double) && side == 1 && input + 1 == self.shapes.len()
        }) {
            Some(double) => {
                self.shapes.pop();
                self.push(
                    action,
                    double.input,
                    Shape {
                        channels,
                        ..self.shapes[double.input]
                    },
                );
                self.push(Action::Double, self.layers.len(), shape);
            }
            None => self.push(action, input, shape),
        }
        Some(())
    }

    fn add(&mut self, operator: &Operator) -> Option<()> {
        let operand = |i: usize| self.ids.get(*operator.inputs.get(i)?).copied();
        let (input, second) = (operand(0)?, operand(1).filter(|&id| id < self.shapes.len()));
        let mut result = None;
        match (operator.kind, self.shapes.get(input).copied()) {
            (Kind::Dequantize, _) => result = Some(operator.inputs[0]),
            (Kind::Convolution | Kind::Depthwise, _) => self.convolve(operator, input)?,
            (Kind::TransposedConvolution, Some(from)) => {
                self.convolve(operator, input)?;
                self.push(
                    Action::Unfold,
                    self.layers.len(),
                    Shape {
                        width: 2 * from.width,
                        height: 2 * from.height,
                        channels: 1,
                    },
                );
            }
            // In this model nothing else reads what an activation, or the sum after a product, reads.
            (Kind::Relu | Kind::HardSwish, _) => {
                let Action::Convolve { activation, .. } =
                    &mut self.layers.get_mut(input.checked_sub(1)?)?.action
                else {
                    return None;
                };
                *activation = if operator.kind == Kind::Relu {
                    Activation::Relu
                } else {
                    Activation::HardSwish
                };
                result = Some(input);
            }
            (Kind::Add, Some(shape)) => {
                match self
                    .layers
                    .last_mut()
                    .filter(|_| input + 1 == self.shapes.len())
                {
                    Some(Layer {
                        action:
                            Action::Combine {
                                term: term @ None, ..
                            },
                        ..
                    }) => *term = second,
                    _ => self.push(
                        Action::Combine {
                            factors: None,
                            term: second,
                        },
                        input,
                        shape,
                    ),
                }
            }
            (Kind::Multiply, Some(shape)) => self.push(
                Action::Combine {
                    factors: second,
                    term: None,
                },
                input,
                shape,
            ),
            (Kind::Logistic, Some(shape)) => self.push(Action::Logistic, input, shape),
            (Kind::Mean, Some(shape)) => self.push(
                Action::Mean,
                input,
                Shape {
                    width: 1,
                    height: 1,
                    ..shape
                },
            ),
            (Kind::Resize, Some(from)) => {
                let (width, height) = (from.width.checked_mul(2)?, from.height.checked_mul(2)?);
                (width <= Network::PICTURE.width).then(|| {
                    self.push(
                        Action::Double,
                        input,
                        Shape {
                            width,
                            height,
                            ..from
                        },
                    )
                })?;
            }
            (_, None) => return None,
        }
        *self.ids.get_mut(operator.output)? = result.unwrap_or(self.layers.len());
        Some(())
    }
}

impl Network {
    /// Red, green and blue, from 0 to 1.
    pub const PICTURE: Shape = Shape {
        width: 256,
        height: 144,
        channels: 3,
    };

    /// This knows the operators as the one model uses them, so the file's hash must have been checked.
    pub fn parse(file: &[u8]) -> Option<Self> {
        let (tensors, operators) =
            tflite::parse(file).filter(|(_, operators)| operators.len() < 1000)?;
        let ids = vec![0; tensors.len()];
        let mut builder = Builder {
            tensors,
            ids,
            layers: Vec::new(),
            shapes: vec![Self::PICTURE],
            weights: Vec::new(),
        };
        operators
            .iter()
            .try_for_each(|operator| builder.add(operator))?;
        let mut weights = Floats::new(builder.weights.len() + 1);
        weights[..builder.weights.len()].copy_from_slice(&builder.weights);
        Some(Self {
            layers: builder.layers,
            shapes: builder.shapes,
            weights,
        })
    }

    /// Runs every layer on the workspace's picture, and gives each row's probabilities of a person.
    pub fn run<'a>(
        &self,
        level: Level,
        workspace: &'a mut Workspace,
    ) -> impl Iterator<Item = &'a [f32]> + use<'a> {
        for (index, layer) in self.layers.iter().enumerate() {
            dispatch!(level, s => self.run_layer(s, layer, index + 1, workspace));
        }
        let (last, shape) = (self.layers.len(), self.shapes[self.layers.len()]);
        let probabilities = &workspace.memory[workspace.starts[last]..];
        (0..shape.height).map(move |y| shape.row(probabilities, y))
    }

    #[inline(always)]
    fn run_layer<S: Simd>(
        &self,
        simd: S,
        layer: &Layer,
        result: usize,
        Workspace { memory, starts }: &mut Workspace,
    ) {
        let shape = self.shapes[result];
        if matches!(layer.action, Action::Convolve { side: 2.., .. }) {
            self.shapes[layer.input].clear_margins(&mut memory[starts[layer.input]..]);
        }
        let (before, rest) = memory.split_at_mut(starts[result]);
        let (out, after) = rest.split_at_mut(shape.floats());
        let tensor = |id: usize| {
            let behind = starts[id].checked_sub(starts[result] + shape.floats());
            (
                behind.map_or_else(|| &before[starts[id]..], |start| &after[start..]),
                self.shapes[id],
            )
        };
        let row_of = |id: usize, y: usize| self.shapes[id].row(tensor(id).0, y);
        let input = tensor(layer.input);
        for y in 0..shape.height {
            let out = shape.row_mut(out, y);
            match layer.action {
                Action::Convolve {
                    is_depthwise,
                    side,
                    stride,
                    depth,
                    activation,
                    ref weights,
                } => {
                    let kernel = Kernel {
                        side,
                        stride,
                        depth,
                        activation,
                        weights: &self.weights[weights.clone()],
                    };
                    if is_depthwise {
                        kernel.depthwise(simd, input, y, out)
                    } else {
                        kernel.dense(simd, input, y, out, shape.channels)
                    }
                }
                Action::Combine { factors, term } => {
                    layers::combine(
                        simd,
                        row_of(layer.input, y),
                        factors.map(|id| row_of(id, 0)),
                        term.map(|id| row_of(id, y)),
                        out,
                    );
                }
                Action::Mean => layers::mean(simd, input, out),
                Action::Double => layers::double(simd, input, y, out),
                Action::Unfold => layers::unfold(input, y, out),
                Action::Logistic => {
                    for (out, &x) in out.iter_mut().zip(row_of(layer.input, y)) {
                        *out = layers::logistic(x);
                    }
                }
            }
        }
    }
}

/// The tensors of one run at a time.
pub struct Workspace {
    memory: Floats,
    starts: Vec<usize>,
}

impl Workspace {
    /// A tensor takes the first place that no living tensor has, so that the whole stays in cache.
    pub fn new(network: &Network) -> Self {
        // Step `id` writes tensor `id`: first the picture, and then the result of each layer.
        let mut last_reads: Vec<usize> = (0..network.shapes.len()).collect();
        for (index, layer) in network.layers.iter().enumerate() {
            layer
                .inputs()
                .for_each(|input| last_reads[input] = index + 1);
        }
        let reserve = |id: usize| Reservation {
            length: network.shapes[id].floats().next_multiple_of(LANES),
            steps: id..=last_reads[id],
        };
        let reservations: Vec<Reservation> = (0..network.shapes.len()).map(reserve).collect();
        let places = place_in_arena(&reservations);
        let total = places.iter().map(|place| place.end).max().unwrap_or(0);
        let starts = places.iter().map(|place| place.start).collect();
        Self {
            memory: Floats::new(total),
            starts,
        }
    }

    /// Row `y` of the picture, which has to be written anew before each run.
    pub fn picture_row(&mut self, y: usize) -> &mut [f32] {
        Network::PICTURE.row_mut(&mut self.memory, y)
    }
}
