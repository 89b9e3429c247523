//! One layer: the tensors that it has in a file, and its part of a pass.

use std::collections::HashSet;

use candle_core::Tensor;

use super::cache::KvCache;
use super::config::{Config, Mixing};
use crate::Result;
use crate::kernels::{Attending, Backend, DeltaWeights, HeadNorms, Heads, Linear, Positions};
use crate::weights::{Gguf, Weights};

/// Matrices that some files hold as one.
const MERGED: [(&str, &[&str]); 3] = [
    ("attn_qkv.weight", &["attn_q.weight", "attn_k.weight", "attn_v.weight"]),
    ("attn_qkv_gate.weight", &["attn_qkv.weight", "attn_gate.weight"]),
    ("ssm_beta_alpha.weight", &["ssm_beta.weight", "ssm_alpha.weight"]),
];

/// Names after `blk.N.`, with shapes.
pub(super) type Tensors = Vec<(String, Vec<usize>)>;

/// The matrices that read the layer's input, in the order of their outputs.
fn inputs(config: &Config, mixing: Mixing) -> Tensors {
    let Heads { query, kv, size } = config.heads;
    let rows = match mixing {
        Mixing::Attention(_) => {
            let queries = query * size * (1 + usize::from(config.architecture.has_attention_gate));
            vec![("attn_q", queries), ("attn_k", kv * size), ("attn_v", kv * size)]
        }
        Mixing::Recurrent(shape) => vec![
            ("attn_qkv", shape.channels()),
            ("attn_gate", shape.output_width()),
            ("ssm_beta", shape.value_heads),
            ("ssm_alpha", shape.value_heads),
        ],
    };
    rows.into_iter().map(|(name, rows)| (format!("{name}.weight"), vec![rows, config.width])).collect()
}

/// All that a layer has, in the order of use.
pub(super) fn tensors(config: &Config, mixing: Mixing) -> Tensors {
    let (&Config { width, hidden, heads, architecture, .. }, inputs) = (config, inputs(config, mixing));
    let weight = |name: &str, shape: &[usize]| (format!("{name}.weight"), shape.to_vec());
    let mut all = [&[weight("attn_norm", &[width])], &inputs[..]].concat();
    if architecture.has_qkv_bias {
        all.extend(inputs.iter().map(|(name, shape)| (name.replace("weight", "bias"), vec![shape[0]])));
    }
    match mixing {
        Mixing::Attention(_) => {
            if architecture.has_head_norms {
                all.extend(["attn_q_norm", "attn_k_norm"].map(|name| weight(name, &[heads.size])));
            }
            all.push(weight("attn_output", &[width, heads.query * heads.size]));
        }
        Mixing::Recurrent(shape) => {
            all.push(weight("ssm_conv1d", &[shape.channels(), shape.taps]));
            all.extend(["ssm_a", "ssm_dt.bias"].map(|name| (name.into(), vec![shape.value_heads])));
            all.extend([weight("ssm_norm", &[shape.size]), weight("ssm_out", &[width, shape.output_width()])]);
        }
    }
    all.push(weight(architecture.feed_forward_norm, &[width]));
    all.extend(["ffn_gate", "ffn_up"].map(|name| weight(name, &[hidden, width])));
    all.push(weight("ffn_down", &[width, hidden]));
    if architecture.has_output_norms {
        all.extend(["post_attention_norm", "post_ffw_norm"].map(|name| weight(name, &[width])));
    }
    all
}

/// `tensors` by their full names, with those merged that layer `index` of `file` holds so.
fn as_stored(file: &Gguf, index: usize, mut tensors: Tensors) -> Tensors {
    for (merged, parts) in MERGED.into_iter().filter(|(merged, _)| file.has_tensor(&format!("blk.{index}.{merged}"))) {
        if let Some(at) = tensors.iter().position(|(name, _)| name == parts[0]) {
            let rest: usize = tensors.drain(at + 1..at + parts.len()).map(|(_, shape)| shape[0]).sum();
            tensors[at].1[0] += rest;
            tensors[at].0 = merged.into();
        }
    }
    tensors.into_iter().map(|(name, shape)| (format!("blk.{index}.{name}"), shape)).collect()
}

/// Before any slow work: the file must have each tensor of the model, and none that would go unused.
pub(super) fn check_tensors(file: &Gguf, config: &Config, blocks: usize) -> Result<()> {
    let layers = config.layers.iter().enumerate();
    let expected: Tensors =
        layers.flat_map(|(index, mixing)| as_stored(file, index, tensors(config, *mixing))).collect();
    let outer = ["token_embd.weight", "output.weight", "output_norm.weight", "rope_freqs.weight"];
    let known: HashSet<_> = expected.iter().map(|(name, _)| name.as_str()).chain(outer).collect();
    let is_skipped = |name: &str| (config.layers.len()..blocks).any(|block| name.starts_with(&format!("blk.{block}.")));
    if let Some((name, _)) = file.tensors().into_iter().find(|(name, _)| !known.contains(name) && !is_skipped(name)) {
        return Err(file.unsupported(format!("a model with the tensor {name}")));
    }
    expected.iter().try_for_each(|(name, shape)| file.expect_shape(name, shape))
}

enum Mixer {
    Attention { sight: usize, norms: Option<HeadNorms>, bias: Option<Tensor> },
    Recurrent(DeltaWeights),
}

/// The norm before a block, its two projections, and any norm after it.
struct Block {
    norm: Tensor,
    input: Linear,
    output: Linear,
    output_norm: Option<Tensor>,
}

pub(super) struct Layer {
    mixer: Mixer,
    /// Its place among the cache's layers of its kind.
    slot: usize,
    mixing: Block,
    feed_forward: Block,
}

impl Layer {
    pub fn load(weights: &Weights, config: &Config, index: usize) -> Result<Self> {
        let (file, mixing, architecture) = (weights.file, config.layers[index], config.architecture);
        let name = |part: &str| format!("blk.{index}.{part}");
        let floats = |part: &str| file.floats(&name(part), file.shape(&name(part))?);
        let vector = |part: &str| weights.vector(&name(&format!("{part}.weight")), config.width);
        let output_norm = |part: &str| architecture.has_output_norms.then(|| vector(part)).transpose();
        let linear = |parts: &[&str]| weights.linear(parts.iter().map(|part| name(&format!("{part}.weight"))));
        let (mixer, output) = match mixing {
            Mixing::Attention(sight) => {
                let norms = architecture.has_head_norms.then(|| -> Result<_> {
                    let query = floats("attn_q_norm.weight")?.iter().map(|value| value * config.query_scale).collect();
                    Ok(HeadNorms::new(query, floats("attn_k_norm.weight")?, config.epsilon))
                });
                let bias = architecture.has_qkv_bias.then(|| -> Result<_> {
                    let all = [floats("attn_q.bias")?, floats("attn_k.bias")?, floats("attn_v.bias")?].concat();
                    Ok(Tensor::new(all, weights.device())?)
                });
                (Mixer::Attention { sight, norms: norms.transpose()?, bias: bias.transpose()? }, "attn_output")
            }
            Mixing::Recurrent(shape) => {
                let by_channel = floats("ssm_conv1d.weight")?;
                let tap = |tap: usize| by_channel[tap..].iter().step_by(shape.taps).copied();
                let weights = DeltaWeights {
                    shape,
                    convolution: (0..shape.taps).flat_map(tap).collect(),
                    decay: floats("ssm_a")?,
                    step_bias: floats("ssm_dt.bias")?,
                    norm: floats("ssm_norm.weight")?,
                    epsilon: config.epsilon,
                };
                (Mixer::Recurrent(weights), "ssm_out")
            }
        };
        let is_alike = |other: &&Mixing| std::mem::discriminant(*other) == std::mem::discriminant(&mixing);
        Ok(Self {
            mixer,
            slot: config.layers[..index].iter().filter(is_alike).count(),
            mixing: Block {
                norm: vector("attn_norm")?,
                input: weights
                    .linear(as_stored(file, index, inputs(config, mixing)).into_iter().map(|(name, _)| name))?,
                output: linear(&[output])?,
                output_norm: output_norm("post_attention_norm")?,
            },
            feed_forward: Block {
                norm: vector(architecture.feed_forward_norm)?,
                input: linear(&["ffn_gate", "ffn_up"])?,
                output: linear(&["ffn_down"])?,
                output_norm: output_norm("post_ffw_norm")?,
            },
        })
    }

    /// Tells each of its products which comes next, and returns the first.
    pub fn precede(&mut self, next: &Linear) -> &Linear {
        self.feed_forward.output.precede(next, false);
        self.feed_forward.input.precede(&self.feed_forward.output, false);
        self.mixing.output.precede(&self.feed_forward.input, true);
        self.mixing.input.precede(&self.mixing.output, false);
        &self.mixing.input
    }
}

/// What all layers of one pass share.
pub(super) struct Pass<'a> {
    pub ops: &'a Backend,
    pub config: &'a Config,
    /// One for each of [`Config::sights`].
    pub positions: Vec<Positions>,
    pub cache: &'a mut KvCache,
}

fn last_rows(x: &Tensor, rows: usize) -> Result<Tensor> {
    Ok(x.narrow(0, x.dim(0)? - rows, rows)?)
}

impl Pass<'_> {
    /// Puts every row of `x` in the cache, and returns the last `rows` after the layer.
    pub fn through(&mut self, layer: &Layer, x: &Tensor, rows: usize) -> Result<Tensor> {
        let (ops, epsilon) = (self.ops, self.config.epsilon);
        let Some(mixed) = self.mix(layer, &ops.rms_norm(x, &layer.mixing.norm, epsilon)?, rows)? else {
            return Ok(x.clone());
        };
        let x = self.add_output(&layer.mixing, &mixed, &last_rows(x, rows)?)?;
        let normed = ops.rms_norm(&x, &layer.feed_forward.norm, epsilon)?;
        let hidden = ops.gated(&normed, &layer.feed_forward.input, self.config.architecture.activation)?;
        self.add_output(&layer.feed_forward, &hidden, &x)
    }

    fn add_output(&self, block: &Block, inner: &Tensor, residual: &Tensor) -> Result<Tensor> {
        let Some(norm) = &block.output_norm else { return self.ops.project(inner, &block.output, Some(residual)) };
        Ok((self.ops.rms_norm(&self.ops.project(inner, &block.output, None)?, norm, self.config.epsilon)? + residual)?)
    }

    /// `None` if no row is wanted.
    fn mix(&mut self, layer: &Layer, x: &Tensor, rows: usize) -> Result<Option<Tensor>> {
        let (ops, heads, slot) = (self.ops, self.config.heads, layer.slot);
        let (sight, norms, bias) = match &layer.mixer {
            Mixer::Attention { sight, norms, bias } => (*sight, norms.as_ref(), bias.as_ref()),
            Mixer::Recurrent(weights) => {
                let (inputs, start) = (ops.project(x, &layer.mixing.input, None)?, self.cache.position());
                let output = ops.recur(&inputs, weights, &mut self.cache.states[slot], start)?;
                return (rows > 0).then(|| last_rows(&output, rows)).transpose();
            }
        };
        let bias = bias.map(|bias| bias.broadcast_left(x.dim(0)?)).transpose()?;
        let (mut qkv, mut gates) = (ops.project(x, &layer.mixing.input, bias.as_ref())?, None);
        if self.config.architecture.has_attention_gate {
            let (tokens, paired) = (x.dim(0)?, 2 * heads.query * heads.size);
            let pairs = qkv.narrow(1, 0, paired)?.reshape((tokens, heads.query, 2, heads.size))?;
            let part = |which| pairs.narrow(2, which, 1)?.reshape((tokens, ()));
            qkv = Tensor::cat(&[part(0)?, qkv.narrow(1, paired, 2 * heads.kv * heads.size)?], 1)?.contiguous()?;
            gates = Some(part(1)?);
        }
        let attending = Attending { heads, slot, positions: &self.positions[sight], norms };
        ops.store(&qkv, attending, &mut self.cache.store)?;
        if rows == 0 {
            return Ok(None);
        }
        let attended = ops.attend(&qkv, attending, &self.cache.store, rows)?;
        let Some(gates) = gates else { return Ok(Some(attended)) };
        Ok(Some((attended * candle_nn::ops::sigmoid(&last_rows(&gates, rows)?)?)?))
    }
}
