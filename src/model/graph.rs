//! The model's layers as data: what each one does, and which tensors it reads.

use std::ops::Range;

use super::layers::Activation;
use super::tensor::Shape;

/// The model's input: red, green and blue, from 0 to 1.
pub const PICTURE: Shape = Shape {
    width: 256,
    height: 144,
    channels: 3,
};

pub enum Action {
    /// The fields that it shares with `Kernel` are described there.
    Convolve {
        is_depthwise: bool,
        side: usize,
        stride: usize,
        depth: usize,
        activation: Activation,
        /// Its part of the network's weights.
        weights: Range<usize>,
    },
    /// The input, times each channel's factor, plus another tensor. Both fields are numbers of tensors.
    Combine {
        factors: Option<usize>,
        term: Option<usize>,
    },
    /// One pixel that holds each channel's mean.
    Mean,
    /// A bilinear enlargement to twice the width and height.
    Double,
    /// Spreads the first four channels of each pixel over 2 by 2 pixels of one channel.
    Unfold,
    Logistic,
}

/// Layer `i` makes tensor `i + 1`. Tensor 0 is the picture.
pub struct Layer {
    pub action: Action,
    pub input: usize,
}

impl Layer {
    /// Every tensor that the layer reads.
    pub fn inputs(&self) -> Vec<usize> {
        let mut inputs = vec![self.input];
        if let Action::Combine { factors, term } = self.action {
            inputs.extend(factors);
            inputs.extend(term);
        }
        inputs
    }
}
