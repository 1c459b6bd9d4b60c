//! A model's layers as data: what each one does, and which tensors it reads.

use std::ops::Range;

use super::layers::Activation;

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
        activation: Activation,
    },
    /// The largest of each 2 by 2 pixels.
    MaxPool,
    /// The same pixels with further channels, which are zero.
    Widen,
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
        if let Action::Combine { factors, term, .. } = self.action {
            inputs.extend(factors);
            inputs.extend(term);
        }
        inputs
    }
}

/// A tensor that is all or part of an output.
#[derive(Clone, Copy)]
pub struct OutputPart {
    pub tensor: usize,
    /// Without padding.
    pub channels: usize,
}
