//! The meaning of a text as a vector, from a small BERT model of the sentence-transformers kind.

use std::path::Path;

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{LayerNorm, VarBuilder};
use candle_transformers::models::bert::{BertEncoder, Config};

use crate::{Error, Result};

/// The longest text that such a model is trained on, less its two markers.
const WINDOW_TOKENS: usize = 126;
const WORDS: &str = "embeddings.word_embeddings.weight";

pub(crate) struct Embedder {
    tokenizer: tokenizers::Tokenizer,
    /// The table of words is four fifths of the file, so its rows are read in place.
    file: MmapedSafetensors,
    /// For each position, its own vector plus that of the first segment.
    positions: Tensor,
    norm: LayerNorm,
    encoder: BertEncoder,
}

impl Embedder {
    pub fn load(folder: &Path) -> Result<Self> {
        let load = || -> Result<Self, tokenizers::Error> {
            let config: Config = serde_json::from_slice(&std::fs::read(folder.join("config.json"))?)?;
            let mut tokenizer = tokenizers::Tokenizer::from_file(folder.join("tokenizer.json"))?;
            tokenizer.with_padding(None).with_truncation(None)?;
            // SAFETY: the file is only read, and ruki replaces a model only by renaming its folder.
            let map = || unsafe { MmapedSafetensors::new(folder.join("model.safetensors")) };
            let weights = VarBuilder::from_backend(Box::new(map()?), DType::F32, Device::Cpu);
            let table = |name: &str| weights.get_unchecked(&format!("embeddings.{name}_embeddings.weight"));
            Ok(Self {
                tokenizer,
                file: map()?,
                positions: table("position")?.broadcast_add(&table("token_type")?.get(0)?)?,
                norm: candle_nn::layer_norm(
                    config.hidden_size,
                    config.layer_norm_eps,
                    weights.pp("embeddings.LayerNorm"),
                )?,
                encoder: BertEncoder::load(weights.pp("encoder"), &config)?,
            })
        };
        load().map_err(|error| Error::model(folder, error))
    }

    /// A vector of length one for each window of `text`.
    pub fn embed(&self, text: &str) -> Result<Vec<Vec<f32>>> {
        let encoding = self.tokenizer.encode_fast(text, true).map_err(candle_core::Error::msg)?;
        let [first, tokens @ .., last] = encoding.get_ids() else { return Ok(Vec::new()) };
        let window = tokens.len().div_ceil(tokens.len().div_ceil(WINDOW_TOKENS).max(1)).max(1);
        tokens.chunks(window).map(|tokens| self.mean(&[&[*first], tokens, &[*last]].concat())).collect()
    }

    fn mean(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let (table, width) = (self.file.get(WORDS)?, self.positions.dim(1)?);
        let dtype = DType::try_from(table.dtype())?;
        let rows = tokens
            .iter()
            .filter_map(|&token| table.data().chunks_exact(width * dtype.size_in_bytes()).nth(token as usize));
        let words =
            Tensor::from_raw_buffer(&Vec::from_iter(rows).concat(), dtype, &[tokens.len(), width], &Device::Cpu)?;
        let input = self.norm.forward(&(words.to_dtype(DType::F32)? + self.positions.narrow(0, 0, tokens.len())?)?)?;
        let unmasked = Tensor::zeros(1, DType::F32, &Device::Cpu)?;
        let sum = self.encoder.forward(&input.unsqueeze(0)?, &unmasked)?.squeeze(0)?.sum(0)?;
        Ok(sum.broadcast_div(&sum.sqr()?.sum_all()?.sqrt()?)?.to_vec1()?)
    }
}
