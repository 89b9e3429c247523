//! Small random models, as whole GGUF files, for tests and benchmarks.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::architecture::ARCHITECTURES;
use super::{Config, layer};
use crate::kernels::Heads;
use crate::weights::{Gguf, TokenType};
use crate::{Error, Result};

/// The ChatML turn format, which SmolLM2 has.
pub const CHATML: &str = "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}\
    {% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";
pub const CHATML_MARKERS: [&str; 2] = ["<|im_start|>", "<|im_end|>"];

/// Values spread evenly between `-limit` and `limit`.
pub fn random_tensor(shape: &[usize], limit: f32, seed: u64) -> candle_core::Result<Tensor> {
    let mut random = StdRng::seed_from_u64(seed);
    let values = (0..shape.iter().product()).map(|_| random.random_range(-limit..limit));
    Tensor::from_iter(values, &Device::Cpu)?.reshape(shape)
}

/// A model whose vocabulary is the 256 bytes and ChatML's markers.
#[derive(Clone)]
pub struct RandomModel {
    pub architecture: &'static str,
    pub layers: usize,
    pub width: usize,
    pub hidden: usize,
    pub heads: Heads,
    /// The matrices take these types in turn.
    pub types: Vec<GgmlDType>,
    pub seed: u64,
    /// Replaces or adds to the usual metadata.
    pub metadata: Vec<(&'static str, Value)>,
}

impl Default for RandomModel {
    fn default() -> Self {
        let (heads, types) = (Heads { query: 4, kv: 2, size: 64 }, vec![GgmlDType::Q4K, GgmlDType::Q6K]);
        Self { architecture: "llama", layers: 2, width: 256, hidden: 256, heads, types, seed: 1, metadata: Vec::new() }
    }
}

impl RandomModel {
    pub const VOCAB: usize = 256 + CHATML_MARKERS.len();

    pub fn architectures() -> impl Iterator<Item = &'static str> {
        ARCHITECTURES.iter().map(|architecture| architecture.name)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut shapes = vec![("token_embd.weight".to_owned(), vec![Self::VOCAB, self.width])];
        // The metadata says which tensors a layer has.
        self.write_tensors(path, &shapes, &[])?;
        let (config, _) = Config::from_metadata(&Gguf::open(path)?)?;
        shapes.push(("output_norm.weight".to_owned(), vec![self.width]));
        for (index, mixing) in config.layers.iter().enumerate() {
            let tensors = layer::tensors(&config, *mixing).into_iter();
            shapes.extend(tensors.map(|(name, shape)| (format!("blk.{index}.{name}"), shape)));
        }
        self.write_tensors(path, &shapes, &self.metadata)
    }

    fn write_tensors(&self, path: &Path, shapes: &layer::Tensors, overrides: &[(&str, Value)]) -> Result<()> {
        let mut tensors = Vec::new();
        for (index, (name, shape)) in shapes.iter().enumerate() {
            let random = |limit| random_tensor(shape, limit, self.seed * 1000 + index as u64);
            let tensor = match shape[..] {
                [_, columns] if !name.contains("conv") => {
                    QTensor::quantize(&random(2.0 / (columns as f32).sqrt())?, self.types[index % self.types.len()])
                }
                _ if name.ends_with("ssm_a") => QTensor::quantize(&(random(0.1)? - 0.11)?, GgmlDType::F32),
                _ => QTensor::quantize(&(random(0.5)? + f64::from(name.contains("norm")))?, GgmlDType::F32),
            };
            tensors.push((name.as_str(), tensor?));
        }
        let mut metadata: std::collections::BTreeMap<_, _> = self.usual_metadata().into_iter().collect();
        metadata.extend(overrides.iter().map(|(key, value)| (key.to_string(), value.clone())));
        let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
        let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (*name, tensor)).collect();
        let mut writer = BufWriter::new(File::create(path).map_err(Error::writing(path))?);
        gguf_file::write(&mut writer, &metadata, &tensors)?;
        writer.flush().map_err(Error::writing(path))
    }

    fn usual_metadata(&self) -> Vec<(String, Value)> {
        let (text, size) = (|text: &str| Value::String(text.into()), |size: usize| Value::U32(size as u32));
        let bytes = crate::tokenizer::byte_characters().map(|character| Value::String(character.into()));
        let kind = |id| Value::I32(if id < 256 { TokenType::Normal } else { TokenType::Control } as i32);
        let sizes = [
            ("block_count", size(self.layers)),
            ("context_length", size(8192)),
            ("embedding_length", size(self.width)),
            ("feed_forward_length", size(self.hidden)),
            ("attention.head_count", size(self.heads.query)),
            ("attention.head_count_kv", size(self.heads.kv)),
            ("attention.key_length", size(self.heads.size)),
            ("attention.layer_norm_rms_epsilon", Value::F32(1e-5)),
            ("rope.dimension_count", size(self.heads.size)),
            ("rope.freq_base", Value::F32(5000.0)),
            ("attention.sliding_window", size(20)),
            ("attention.sliding_window_pattern", size(2)),
            ("full_attention_interval", size(2)),
            ("ssm.group_count", size(2)),
            ("ssm.time_step_rank", size(4)),
            ("ssm.state_size", size(64)),
            ("ssm.inner_size", size(256)),
            ("ssm.conv_kernel", size(4)),
        ];
        let others = [
            ("general.architecture", text(self.architecture)),
            ("tokenizer.ggml.model", text("gpt2")),
            ("tokenizer.ggml.pre", text("starcoder")),
            ("tokenizer.ggml.tokens", Value::Array(bytes.into_iter().chain(CHATML_MARKERS.map(text)).collect())),
            ("tokenizer.ggml.token_type", Value::Array((0..Self::VOCAB).map(kind).collect())),
            ("tokenizer.ggml.merges", Value::Array(Vec::new())),
            ("tokenizer.ggml.eos_token_id", size(Self::VOCAB - 1)),
            ("tokenizer.chat_template", text(CHATML)),
        ];
        let sizes = sizes.map(|(key, value)| (format!("{}.{key}", self.architecture), value));
        sizes.into_iter().chain(others.map(|(key, value)| (key.to_owned(), value))).collect()
    }
}
