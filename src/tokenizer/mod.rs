//! Text to tokens and back: a `tokenizers` pipeline, assembled from GGUF metadata.

mod scheme;

use regex::Regex;
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{Model, NormalizedString, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer};

pub(crate) use scheme::byte_characters;
use scheme::{Merges, SPACE, Scheme};

use crate::threads::side_by_side;
use crate::weights::{Gguf, TokenType};
use crate::{Error, Result};

/// A file's end-of-text id is often not the token that ends a turn.
const STOP_MARKERS: [&str; 7] =
    ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|end|>", "<end_of_turn>"];
/// The markers that stand inside a reply. Any other ends it.
const REPLY_TAGS: [&str; 5] = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<|python_tag|>"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Text,
    Tag,
    Marker,
    Unused,
}

/// Tokens that are found in a text before it is cut into words, the longest first.
pub(crate) struct Literals {
    pattern: Option<Regex>,
    ids: std::collections::HashMap<String, u32>,
}

impl Literals {
    pub fn new(tokens: impl Iterator<Item = (String, u32)>) -> Result<Self, String> {
        let ids: std::collections::HashMap<_, _> = tokens.filter(|(text, _)| !text.is_empty()).collect();
        let mut texts: Vec<_> = ids.keys().collect();
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let pattern = Vec::from_iter(texts.into_iter().map(|text| regex::escape(text))).join("|");
        let pattern = (!ids.is_empty()).then(|| Regex::new(&pattern)).transpose().map_err(|error| error.to_string())?;
        Ok(Self { pattern, ids })
    }

    /// Each stretch of other text, with the token that ends it. The last has none.
    pub fn split<'a>(&self, text: &'a str) -> Vec<(&'a str, Option<u32>)> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in self.pattern.iter().flat_map(|pattern| pattern.find_iter(text)) {
            pieces.push((&text[done..found.start()], Some(self.ids[found.as_str()])));
            done = found.end();
        }
        pieces.push((&text[done..], None));
        pieces
    }

    fn encode(&self, text: &str, between: impl Fn(&str) -> Result<Vec<u32>>) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        for (stretch, token) in self.split(text) {
            tokens.extend(between(stretch)?.into_iter().chain(token));
        }
        Ok(tokens)
    }
}

/// Each text's id. Of two tokens that are spelled alike, the first counts.
fn vocab(texts: &[&str]) -> Vocab {
    let mut vocab = Vocab::with_capacity(texts.len());
    for (id, text) in (0..).zip(texts) {
        vocab.entry(text.to_string()).or_insert(id);
    }
    vocab
}

/// A BPE vocabulary, byte-level or SentencePiece.
///
/// A *marker* is a token that gives a conversation its structure, such as `<|im_end|>`.
/// [`Tokenizer::encode`] never yields one, whatever the text says.
pub struct Tokenizer {
    bpe: BPE,
    scheme: Scheme,
    bytes: Vec<Vec<u8>>,
    roles: Vec<Role>,
    /// Ordinary text that was added to the vocabulary by hand, such as runs of newlines.
    added: Literals,
    tags: Literals,
    byte_tokens: [Option<u32>; 256],
    stops: Vec<u32>,
    pub(crate) bos: Option<u32>,
    pub(crate) eos: u32,
    pub(crate) adds_bos: bool,
}

impl Tokenizer {
    pub fn from_gguf(file: &Gguf) -> Result<Self> {
        let scheme = Scheme::of(file)?;
        let texts = file.list("tokenizer.ggml.tokens", Gguf::text)?;
        let mut kinds = file.list("tokenizer.ggml.token_type", TokenType::read)?;
        // Files give some markers the type of ordinary added text.
        let template = file.optional("tokenizer.chat_template", Gguf::text)?.unwrap_or_default();
        for (kind, text) in kinds.iter_mut().zip(&texts).filter(|(kind, _)| **kind == TokenType::UserDefined) {
            let is_known = REPLY_TAGS.contains(text) || STOP_MARKERS.contains(text) || template.contains(text);
            if text.starts_with("<|") || text.starts_with(['<', '[']) && is_known {
                *kind = TokenType::Control;
            }
        }
        let (vocab, merges) = side_by_side(|| vocab(&texts), || scheme.merges(file, &texts, &kinds));
        let id = |value| Gguf::count(value).filter(|id| *id < texts.len()).map(|id| id as u32);
        let eos = file.required("tokenizer.ggml.eos_token_id", id)?;
        let adds_bos = file.optional("tokenizer.ggml.add_bos_token", Gguf::flag)?;
        let adds_bos = adds_bos.unwrap_or(scheme.is_sentencepiece || scheme.prefers_whole_words);
        let mut this = Self::new(&texts, &kinds, vocab, merges?, scheme, eos).map_err(|reason| file.error(reason))?;
        this.stops.extend(file.optional("tokenizer.ggml.eot_token_id", id)?);
        Ok(Self { bos: file.optional("tokenizer.ggml.bos_token_id", id)?, adds_bos, ..this })
    }

    /// A token for each byte, then `pieces`, which encoding never yields, then `markers`.
    /// The last marker ends a turn.
    pub(crate) fn bytewise(pieces: &[Vec<u8>], markers: &[impl AsRef<str>]) -> Self {
        let characters = byte_characters();
        let spell = |piece: &Vec<u8>| piece.iter().map(|&byte| characters[usize::from(byte)]).collect();
        let mut texts: Vec<String> = characters.map(String::from).into_iter().chain(pieces.iter().map(spell)).collect();
        let mut kinds = vec![TokenType::Normal; texts.len()];
        texts.extend(markers.iter().map(|marker| marker.as_ref().to_owned()));
        kinds.resize(texts.len(), TokenType::Control);
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let scheme = Scheme::byte_level(ByteLevel::new(false, false, false).into());
        Self::new(&texts, &kinds, vocab(&texts), Vec::new(), scheme, texts.len() as u32 - 1)
            .expect("there are no merges to be wrong")
    }

    fn new(
        texts: &[&str],
        kinds: &[TokenType],
        vocab: Vocab,
        merges: Merges,
        scheme: Scheme,
        eos: u32,
    ) -> Result<Self, String> {
        let longest = texts.iter().map(|text| text.len()).max().unwrap_or_default();
        if kinds.len() != texts.len() || merges.iter().any(|(left, right)| left.len() + right.len() > longest) {
            return Err("the vocabulary is damaged".into());
        }
        let mut byte_of = [None; 512];
        for (byte, character) in byte_characters().into_iter().enumerate() {
            byte_of[character as usize] = Some(byte as u8);
        }
        let bytes_of = |(text, kind): (&&str, &TokenType)| match kind {
            TokenType::Normal if scheme.is_sentencepiece => text.replace(SPACE, " ").into_bytes(),
            TokenType::Normal => text.chars().filter_map(|character| *byte_of.get(character as usize)?).collect(),
            TokenType::Byte => Vec::from_iter(text.get(3..5).and_then(|digits| u8::from_str_radix(digits, 16).ok())),
            TokenType::Unused => Vec::new(),
            TokenType::Control | TokenType::UserDefined => text.as_bytes().to_vec(),
        };
        let role_of = |(text, kind): (&&str, &TokenType)| match kind {
            TokenType::Normal | TokenType::Byte | TokenType::UserDefined => Role::Text,
            TokenType::Control if REPLY_TAGS.contains(text) => Role::Tag,
            TokenType::Control => Role::Marker,
            TokenType::Unused => Role::Unused,
        };
        let bpe = BPE::builder().vocab_and_merges(vocab, merges).byte_fallback(scheme.is_sentencepiece);
        let (bpe, bytes) = side_by_side(
            || bpe.ignore_merges(scheme.prefers_whole_words).build(),
            || {
                // The splitter compiles its pattern at the first use.
                let _ = scheme.splitter.pre_tokenize(&mut "a".into());
                Vec::<Vec<u8>>::from_iter(texts.iter().zip(kinds).map(bytes_of))
            },
        );
        let roles: Vec<_> = texts.iter().zip(kinds).map(role_of).collect();
        let (bpe, mut byte_tokens, mut stops) = (bpe.map_err(|error| error.to_string())?, [None; 256], vec![eos]);
        for (id, text) in (0..).zip(texts) {
            match (roles[id as usize], &bytes[id as usize][..]) {
                (Role::Text, &[byte]) => _ = byte_tokens[usize::from(byte)].get_or_insert(id),
                (Role::Marker, _) if id != eos && STOP_MARKERS.contains(text) => stops.push(id),
                _ => {}
            }
        }
        let literals = |is_wanted: &dyn Fn(usize) -> bool| {
            Literals::new((0..texts.len()).filter(|id| is_wanted(*id)).map(|id| (texts[id].into(), id as u32)))
        };
        let (added, tags) =
            (literals(&|id| kinds[id] == TokenType::UserDefined)?, literals(&|id| roles[id] == Role::Tag)?);
        Ok(Self { bpe, scheme, bytes, roles, added, tags, byte_tokens, stops, bos: None, eos, adds_bos: false })
    }

    pub fn vocab_size(&self) -> usize {
        self.bytes.len()
    }

    /// Encodes plain text, byte for byte.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        self.added.encode(text, |stretch| self.encode_words(stretch))
    }

    /// Encodes plain text as the model's prompts were in training. `begins` is true at a prompt's
    /// start and after a marker.
    pub fn encode_prompt(&self, text: &str, begins: bool) -> Result<Vec<u32>> {
        let space = if begins && self.scheme.adds_space && !text.is_empty() { " " } else { "" };
        if self.scheme.composes && !text.is_ascii() {
            return self.encode(NormalizedString::from(text).nfc().get());
        }
        self.encode(&format!("{space}{text}"))
    }

    /// Encodes what a model writes, in which a tag of a call or of reasoning is its marker.
    pub(crate) fn encode_reply(&self, text: &str) -> Result<Vec<u32>> {
        self.tags.encode(text, |stretch| self.encode(stretch))
    }

    fn encode_words(&self, text: &str) -> Result<Vec<u32>> {
        let failed = |error| Error::Input(format!("cannot tokenize the text: {error}"));
        let mut words = PreTokenizedString::from(text);
        self.scheme.splitter.pre_tokenize(&mut words).map_err(failed)?;
        let mut tokens = Vec::new();
        for (word, _, _) in words.get_splits(OffsetReferential::Original, OffsetType::None) {
            for token in self.bpe.tokenize(word).map_err(failed)? {
                if self.is_text(token.id) {
                    tokens.push(token.id);
                } else {
                    tokens.extend(self.encode_bytes(self.bytes(token.id)));
                }
            }
        }
        Ok(tokens)
    }

    /// A token for each byte. Some vocabularies lack a few control bytes, which are left out.
    pub fn encode_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        bytes.iter().filter_map(|&byte| self.byte_tokens[usize::from(byte)]).collect()
    }

    /// What a token stands for. It may be part of a character.
    pub fn bytes(&self, token: u32) -> &[u8] {
        self.bytes.get(token as usize).map_or(&[], Vec::as_slice)
    }

    /// The tokens' text, markers included.
    pub fn decode(&self, tokens: &[u32]) -> String {
        let bytes: Vec<u8> = tokens.iter().flat_map(|&token| self.bytes(token)).copied().collect();
        String::from_utf8_lossy_owned(bytes)
    }

    /// Whether a token is ordinary text, as opposed to a marker or padding.
    pub fn is_text(&self, token: u32) -> bool {
        self.roles.get(token as usize) == Some(&Role::Text)
    }

    /// Whether a reply goes on after this token.
    pub(crate) fn is_in_reply(&self, token: u32) -> bool {
        matches!(self.roles.get(token as usize), Some(Role::Text | Role::Tag))
    }

    /// The tokens that end a reply.
    pub fn stops(&self) -> &[u32] {
        &self.stops
    }

    pub fn markers(&self) -> impl Iterator<Item = u32> {
        (0..self.vocab_size() as u32).filter(|&id| !self.is_text(id) && !self.bytes(id).is_empty())
    }
}
