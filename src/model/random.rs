//! Small random models, as whole GGUF files, for tests and benchmarks.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kernels::Heads;
use crate::weights::TokenType;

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

/// A `llama` model whose vocabulary is the 256 bytes and ChatML's markers.
#[derive(Clone)]
pub struct RandomModel {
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
        Self { layers: 2, width: 256, hidden: 256, heads, types, seed: 1, metadata: Vec::new() }
    }
}

impl RandomModel {
    pub const VOCAB: usize = 256 + CHATML_MARKERS.len();

    pub fn write(&self, path: &Path) -> candle_core::Result<()> {
        let Self { width, hidden, heads, .. } = *self;
        let (queries, keys) = (heads.query * heads.size, heads.kv * heads.size);
        let mut shapes =
            vec![("token_embd".to_owned(), vec![Self::VOCAB, width]), ("output_norm".to_owned(), vec![width])];
        for layer in 0..self.layers {
            let parts: [(&str, &[usize]); 9] = [
                ("attn_norm", &[width]),
                ("attn_q", &[queries, width]),
                ("attn_k", &[keys, width]),
                ("attn_v", &[keys, width]),
                ("attn_output", &[width, queries]),
                ("ffn_norm", &[width]),
                ("ffn_gate", &[hidden, width]),
                ("ffn_up", &[hidden, width]),
                ("ffn_down", &[width, hidden]),
            ];
            shapes.extend(parts.map(|(part, shape)| (format!("blk.{layer}.{part}"), shape.to_vec())));
        }
        let mut tensors = Vec::new();
        for (index, (name, shape)) in shapes.iter().enumerate() {
            let random = |limit| random_tensor(shape, limit, self.seed * 1000 + index as u64);
            let tensor = match shape[..] {
                [_, columns] => {
                    QTensor::quantize(&random(2.0 / (columns as f32).sqrt())?, self.types[index % self.types.len()])
                }
                _ => QTensor::quantize(&(random(0.5)? + 1.0)?, GgmlDType::F32),
            };
            tensors.push((format!("{name}.weight"), tensor?));
        }
        let mut metadata: std::collections::BTreeMap<_, _> = self.usual_metadata().into_iter().collect();
        metadata.extend(self.metadata.clone());
        let metadata: Vec<_> = metadata.iter().map(|(key, value)| (*key, value)).collect();
        let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        let mut writer = BufWriter::new(File::create(path)?);
        gguf_file::write(&mut writer, &metadata, &tensors)?;
        Ok(writer.flush()?)
    }

    fn usual_metadata(&self) -> Vec<(&'static str, Value)> {
        let (text, size) = (|text: &str| Value::String(text.into()), |size: usize| Value::U32(size as u32));
        let bytes = crate::tokenizer::byte_characters().map(|character| Value::String(character.into()));
        let kind = |id| Value::I32(if id < 256 { TokenType::Normal } else { TokenType::Control } as i32);
        vec![
            ("general.architecture", text("llama")),
            ("llama.block_count", size(self.layers)),
            ("llama.context_length", size(8192)),
            ("llama.embedding_length", size(self.width)),
            ("llama.feed_forward_length", size(self.hidden)),
            ("llama.attention.head_count", size(self.heads.query)),
            ("llama.attention.head_count_kv", size(self.heads.kv)),
            ("llama.attention.key_length", size(self.heads.size)),
            ("llama.attention.layer_norm_rms_epsilon", Value::F32(1e-5)),
            ("llama.rope.dimension_count", size(self.heads.size)),
            ("llama.rope.freq_base", Value::F32(5000.0)),
            ("tokenizer.ggml.model", text("gpt2")),
            ("tokenizer.ggml.pre", text("smollm")),
            ("tokenizer.ggml.tokens", Value::Array(bytes.into_iter().chain(CHATML_MARKERS.map(text)).collect())),
            ("tokenizer.ggml.token_type", Value::Array((0..Self::VOCAB).map(kind).collect())),
            ("tokenizer.ggml.merges", Value::Array(Vec::new())),
            ("tokenizer.ggml.eos_token_id", size(Self::VOCAB - 1)),
            ("tokenizer.chat_template", text(CHATML)),
        ]
    }
}
