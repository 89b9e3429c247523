//! What sets each family apart. Sizes come from the file, in [`super::Config`].

use crate::kernels::{Activation, Pairing};

/// What the layers of a family do, other than attend to the whole past with a rope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variation {
    None,
    /// Every fourth layer has no rope.
    SomeWithoutRope,
    /// Five layers in six see only a window, with a rope of their own.
    MostInWindows,
    /// Three layers in four are recurrent.
    MostRecurrent,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Architecture {
    pub name: &'static str,
    pub pairing: Pairing,
    pub variation: Variation,
    pub activation: Activation,
    pub has_qkv_bias: bool,
    pub has_head_norms: bool,
    /// Each query head is followed by a gate for that head's output.
    pub has_attention_gate: bool,
    /// Each block's output is normalized too, before it is added.
    pub has_output_norms: bool,
    /// By the square root of their width.
    pub scales_embeddings: bool,
    /// The name of the norm before the feed-forward block.
    pub feed_forward_norm: &'static str,
}

const LLAMA: Architecture = Architecture {
    name: "llama",
    pairing: Pairing::Neighbours,
    variation: Variation::None,
    activation: Activation::Silu,
    has_qkv_bias: false,
    has_head_norms: false,
    has_attention_gate: false,
    has_output_norms: false,
    scales_embeddings: false,
    feed_forward_norm: "ffn_norm",
};

const QWEN3: Architecture = Architecture { name: "qwen3", pairing: Pairing::Halves, has_head_norms: true, ..LLAMA };

pub(super) const ARCHITECTURES: [Architecture; 6] = [
    LLAMA,
    Architecture { name: "qwen2", pairing: Pairing::Halves, has_qkv_bias: true, ..LLAMA },
    QWEN3,
    Architecture { name: "smollm3", variation: Variation::SomeWithoutRope, ..LLAMA },
    Architecture {
        name: "gemma3",
        variation: Variation::MostInWindows,
        activation: Activation::Gelu,
        has_output_norms: true,
        scales_embeddings: true,
        ..QWEN3
    },
    Architecture {
        name: "qwen35",
        variation: Variation::MostRecurrent,
        has_attention_gate: true,
        feed_forward_norm: "post_attention_norm",
        ..QWEN3
    },
];
