//! A model as a list of layers, and running them.

use fearless_simd::{Level, Simd, dispatch};

use super::builder::Builder;
use super::graph::{Action, Layer, OutputPart};
use super::layers::{self, Kernel};
use super::tensor::{Floats, LANES, Shape, TensorRef};
use super::tflite;
use crate::frame::{Reservation, Size, place_in_arena};

pub struct Network {
    layers: Vec<Layer>,
    /// One for each tensor.
    shapes: Vec<Shape>,
    weights: Floats,
    outputs: Vec<Vec<OutputPart>>,
}

impl Network {
    /// This knows the operators only as our models use them, so the file's hash must have been checked.
    pub fn parse(file: &[u8]) -> Option<Self> {
        let built = Builder::translate(tflite::parse(file)?)?;
        // The spare float keeps the block from being empty.
        let mut weights = Floats::new(built.weights.len() + 1);
        weights[..built.weights.len()].copy_from_slice(&built.weights);
        Some(Self {
            layers: built.layers,
            shapes: built.shapes,
            weights,
            outputs: built.outputs,
        })
    }

    /// Of the picture that it takes. A pixel has red, green and blue.
    pub fn picture_size(&self) -> Size {
        let Shape { width, height, .. } = self.shapes[0];
        Size { width, height }
    }

    /// Row `y` of the picture, which has to be written anew before each run.
    pub fn picture_row<'a>(&self, workspace: &'a mut Workspace, y: usize) -> &'a mut [f32] {
        self.shapes[0].row_mut(&mut workspace.memory[workspace.starts[0]..], y)
    }

    /// Runs every layer on the workspace's picture.
    pub fn run(&self, level: Level, workspace: &mut Workspace) {
        for (index, layer) in self.layers.iter().enumerate() {
            dispatch!(level, s => self.run_layer(s, layer, index + 1, workspace));
        }
    }

    /// Replaces `values` with output number `index` of the last run.
    pub fn read_output(&self, workspace: &Workspace, index: usize, values: &mut Vec<f32>) {
        values.clear();
        for part in &self.outputs[index] {
            let shape = self.shapes[part.tensor];
            for y in 0..shape.height {
                let row = shape.row(&workspace.memory[workspace.starts[part.tensor]..], y);
                if part.channels == shape.channels {
                    values.extend_from_slice(row);
                    continue;
                }
                for pixel in row.chunks_exact(shape.channels) {
                    values.extend_from_slice(&pixel[..part.channels]);
                }
            }
        }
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
        // Tensors share memory, so the margins that a wide kernel reads hold old values.
        if matches!(layer.action, Action::Convolve { side: 2.., .. }) {
            self.shapes[layer.input].clear_margins(&mut memory[starts[layer.input]..]);
        }
        let (before, rest) = memory.split_at_mut(starts[result]);
        let (out, after) = rest.split_at_mut(shape.floats());
        // Every tensor that the layer reads lies wholly before its result or wholly after it.
        let tensor = |id: usize| {
            let floats = match starts[id].checked_sub(starts[result] + shape.floats()) {
                Some(start) => &after[start..],
                None => &before[starts[id]..],
            };
            TensorRef {
                floats,
                shape: self.shapes[id],
            }
        };
        let row_of = |id: usize, y: usize| tensor(id).row(y);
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
                Action::Combine {
                    factors,
                    term,
                    activation,
                } => {
                    layers::combine(
                        simd,
                        row_of(layer.input, y),
                        factors.map(|id| row_of(id, 0)),
                        term.map(|id| row_of(id, y)),
                        activation,
                        out,
                    );
                }
                Action::MaxPool => layers::max_pool(input, y, out),
                Action::Widen => layers::widen(input, y, out, shape.channels),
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
    /// Where each tensor starts in `memory`.
    starts: Vec<usize>,
}

impl Workspace {
    /// A tensor takes the first place that no living tensor has, so that the whole stays in cache.
    pub fn new(network: &Network) -> Self {
        // Step `id` writes tensor `id`: first the picture, and then the result of each layer.
        let mut last_reads: Vec<usize> = (0..network.shapes.len()).collect();
        for (index, layer) in network.layers.iter().enumerate() {
            for input in layer.inputs() {
                last_reads[input] = index + 1;
            }
        }
        for part in network.outputs.iter().flatten() {
            last_reads[part.tensor] = network.layers.len();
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
}
