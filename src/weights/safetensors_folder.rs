//! A model as transformers saves it, and the GGUF metadata that describes it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::Value;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::TokenType;
use crate::{Error, Result};

/// The parts of `config.json` that a Llama model needs.
#[derive(Deserialize)]
pub(super) struct Config {
    pub num_hidden_layers: u32,
    pub num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    vocab_size: u32,
}

impl Config {
    pub fn kv_heads(&self) -> u32 {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }
}

#[derive(Deserialize)]
struct TokenizerFile {
    added_tokens: Vec<AddedToken>,
    normalizer: Json,
    pre_tokenizer: Json,
    model: Bpe,
}

#[derive(Deserialize)]
struct AddedToken {
    id: usize,
    content: String,
    special: bool,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

pub(super) struct Folder {
    pub config: Config,
    pub metadata: Vec<(&'static str, Value)>,
    pub weight_files: Vec<PathBuf>,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).map_err(Error::reading(path))?).map_err(|error| Error::model(path, error))
}

/// The files in `folder`, by name.
pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::reading(folder))?;
    files.retain(|path| path.is_file());
    files.sort();
    Ok(files)
}

impl Folder {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut weight_files = files_in(folder)?;
        weight_files.retain(|path| path.extension() == Some("safetensors".as_ref()));
        if weight_files.is_empty() {
            return Err(Error::model(folder, "no .safetensors file is in this folder"));
        }
        let config = read_config(&folder.join("config.json"))?;
        let head_size = config.head_dim.unwrap_or(config.hidden_size / config.num_attention_heads.max(1));
        let mut metadata = vec![
            ("general.architecture", Value::String("llama".into())),
            // The format's number for Q4_K_M.
            ("general.file_type", Value::U32(15)),
            ("general.quantization_version", Value::U32(2)),
            ("llama.block_count", Value::U32(config.num_hidden_layers)),
            ("llama.context_length", Value::U32(config.max_position_embeddings)),
            ("llama.embedding_length", Value::U32(config.hidden_size)),
            ("llama.feed_forward_length", Value::U32(config.intermediate_size)),
            ("llama.attention.head_count", Value::U32(config.num_attention_heads)),
            ("llama.attention.head_count_kv", Value::U32(config.kv_heads())),
            ("llama.attention.key_length", Value::U32(head_size)),
            ("llama.attention.value_length", Value::U32(head_size)),
            ("llama.attention.layer_norm_rms_epsilon", Value::F32(config.rms_norm_eps)),
            ("llama.rope.dimension_count", Value::U32(head_size)),
            ("llama.rope.freq_base", Value::F32(config.rope_theta.unwrap_or(10_000.0))),
        ];
        metadata.extend(tokenizer_metadata(folder, config.vocab_size as usize)?);
        Ok(Self { config, metadata, weight_files })
    }
}

/// Whether the model that the JSON files in `folder` describe could be converted.
pub fn check_convertible(folder: &Path) -> Result<()> {
    tokenizer_metadata(folder, read_config(&folder.join("config.json"))?.vocab_size as usize).map(drop)
}

fn read_config(path: &Path) -> Result<Config> {
    let mut config: Json = read_json(path)?;
    let refuse =
        |what: String| Err(Error::model(path, format!("cannot convert {what}; use a GGUF file of this model")));
    if config["model_type"] != "llama" {
        return refuse(format!("the architecture {}", config["model_type"]));
    }
    // Newer versions of transformers keep the rope's settings together.
    let rope = config["rope_parameters"].clone();
    if !config["rope_scaling"].is_null() || rope["rope_type"].as_str().is_some_and(|kind| kind != "default") {
        return refuse("a model with rope scaling".into());
    }
    if config["hidden_act"].as_str().is_some_and(|activation| activation != "silu") {
        return refuse(format!("the activation {}", config["hidden_act"]));
    }
    if let Some(theta) = rope.get("rope_theta") {
        config["rope_theta"] = theta.clone();
    }
    serde_json::from_value(config).map_err(|error| Error::model(path, error))
}

/// GGUF names the way text is split; only a splitter that is certainly the same gets a name.
fn splitter_name(tokenizer: &TokenizerFile) -> Option<&'static str> {
    let has =
        |step: &Json, fields: Json| fields.as_object().into_iter().flatten().all(|(key, value)| step[key] == *value);
    let byte_level = |step| has(step, json!({"type": "ByteLevel", "add_prefix_space": false, "use_regex": true}));
    let name = match tokenizer.pre_tokenizer["pretokenizers"].as_array().map(Vec::as_slice) {
        Some([digits, rest])
            if has(digits, json!({"type": "Digits", "individual_digits": true})) && byte_level(rest) =>
        {
            "smollm"
        }
        None if byte_level(&tokenizer.pre_tokenizer) => "gpt-2",
        _ => return None,
    };
    tokenizer.normalizer.is_null().then_some(name)
}

fn tokenizer_metadata(folder: &Path, vocab_size: usize) -> Result<Vec<(&'static str, Value)>> {
    let path = folder.join("tokenizer.json");
    let tokenizer: TokenizerFile = read_json(&path)?;
    let splitter = splitter_name(&tokenizer)
        .ok_or_else(|| Error::model(&path, "cannot convert this kind of tokenizer; use a GGUF file of this model"))?;
    let mut tokens: Vec<_> = (0..vocab_size).map(|id| (format!("[PAD{id}]"), TokenType::Unused)).collect();
    let normal = tokenizer.model.vocab.into_iter().map(|(text, id)| (id, text, TokenType::Normal));
    let added = tokenizer.added_tokens.into_iter().map(|token| {
        (token.id, token.content, if token.special { TokenType::Control } else { TokenType::UserDefined })
    });
    for (id, text, kind) in normal.chain(added) {
        *tokens.get_mut(id).ok_or_else(|| Error::model(&path, "it has more tokens than the model"))? = (text, kind);
    }
    let merges = tokenizer.model.merges.into_iter().map(|merge| match merge {
        Merge::Joined(joined) => Value::String(joined),
        Merge::Pair(left, right) => Value::String(format!("{left} {right}")),
    });

    let settings: Json = read_json(&folder.join("tokenizer_config.json"))?;
    let mut metadata = vec![
        ("tokenizer.ggml.model", Value::String("gpt2".into())),
        ("tokenizer.ggml.pre", Value::String(splitter.into())),
        ("tokenizer.ggml.tokens", Value::Array(tokens.iter().map(|(text, _)| Value::String(text.clone())).collect())),
        ("tokenizer.ggml.token_type", Value::Array(tokens.iter().map(|(_, kind)| Value::I32(*kind as i32)).collect())),
        ("tokenizer.ggml.merges", Value::Array(merges.collect())),
        ("tokenizer.ggml.add_bos_token", Value::Bool(settings["add_bos_token"] == true)),
    ];
    for (setting, key) in [("bos_token", "tokenizer.ggml.bos_token_id"), ("eos_token", "tokenizer.ggml.eos_token_id")] {
        let text = settings[setting].as_str().or(settings[setting]["content"].as_str());
        let id = tokens.iter().position(|(token, _)| Some(token.as_str()) == text);
        metadata.extend(id.map(|id| (key, Value::U32(id as u32))));
    }
    let template = fs::read_to_string(folder.join("chat_template.jinja")).ok();
    let template = template.or_else(|| settings["chat_template"].as_str().map(String::from));
    metadata.extend(template.map(|template| ("tokenizer.chat_template", Value::String(template))));
    Ok(metadata)
}
