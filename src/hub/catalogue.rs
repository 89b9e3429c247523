//! The models that ruki knows by name.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Entry {
    pub name: String,
    pub description: String,
    pub licence: String,
    pub languages: String,
    /// About the size of its GGUF file.
    pub bytes: u64,
    /// About the memory that it needs with 8,192 tokens in its cache.
    pub memory_bytes: u64,
    #[serde(skip_serializing)]
    pub(super) gguf: Option<Published>,
    #[serde(skip_serializing)]
    pub(super) safetensors: Option<Floats>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Published {
    pub repository: String,
    pub file: String,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Floats {
    pub repository: String,
    /// Of `model.safetensors`.
    pub sha256: Option<String>,
}

#[derive(Deserialize)]
struct File {
    model: Vec<Entry>,
    embedding: Entry,
}

static FILE: LazyLock<File> =
    LazyLock::new(|| toml::from_str(include_str!("../../models/catalogue.toml")).expect("the catalogue is valid"));

/// The model for search by meaning.
pub fn embedding_entry() -> &'static Entry {
    &FILE.embedding
}

/// The chat models. The first is the default, and the others stand in for it in their order.
pub fn catalogue() -> &'static [Entry] {
    &FILE.model
}
