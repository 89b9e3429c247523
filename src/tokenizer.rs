//! Text to tokens and back: a `tokenizers` pipeline, assembled from GGUF metadata.

use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::PreTokenizerWrapper;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::{Model, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer};

use crate::weights::{Gguf, TokenType};
use crate::{Error, Result};

/// A file's end-of-text id is often not the token that ends a turn.
const STOP_MARKERS: [&str; 6] =
    ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|end|>"];

/// A byte-level BPE vocabulary.
///
/// A *marker* is a token that gives a conversation its structure, such as `<|im_end|>`.
/// [`Tokenizer::encode`] never yields one, whatever the text says.
pub struct Tokenizer {
    bpe: BPE,
    splitter: PreTokenizerWrapper,
    bytes: Vec<Vec<u8>>,
    kinds: Vec<TokenType>,
    byte_tokens: [Option<u32>; 256],
    stops: Vec<u32>,
    pub(crate) bos: Option<u32>,
    pub(crate) eos: u32,
    pub(crate) adds_bos: bool,
}

/// The character that stands for each byte in a byte-level vocabulary: itself if it is visible,
/// else the next one from U+0100 on.
pub(crate) fn byte_characters() -> [char; 256] {
    let mut spare = '\u{100}'..;
    std::array::from_fn(|byte| match byte as u8 {
        visible @ (b'!'..=b'~' | 0xa1..=0xac | 0xae..) => char::from(visible),
        _ => spare.next().unwrap_or_default(),
    })
}

fn splitter(name: &str) -> Option<PreTokenizerWrapper> {
    let words = ByteLevel::new(false, false, true);
    match name {
        "gpt-2" => Some(words.into()),
        "smollm" | "starcoder" | "refact" => Some(Sequence::new(vec![Digits::new(true).into(), words.into()]).into()),
        _ => None,
    }
}

impl Tokenizer {
    pub fn from_gguf(file: &Gguf) -> Result<Self> {
        let model = file.required("tokenizer.ggml.model", Gguf::text)?;
        let name = file.optional("tokenizer.ggml.pre", Gguf::text)?.unwrap_or("default");
        let splitter = splitter(name).filter(|_| model == "gpt2").ok_or_else(|| {
            file.error(format!("the tokenizer {model}/{name} is not supported; `ruki models` lists models that work"))
        })?;
        let texts = file.list("tokenizer.ggml.tokens", Gguf::text)?;
        let kinds = file.list("tokenizer.ggml.token_type", TokenType::read)?;
        let merges = file.list("tokenizer.ggml.merges", |merge| {
            let merge = Gguf::text(merge)?;
            let space = merge.char_indices().skip(1).find(|(_, character)| *character == ' ')?.0;
            Some((merge[..space].to_owned(), merge[space + 1..].to_owned()))
        })?;
        let id = |value| Gguf::count(value).filter(|id| *id < texts.len()).map(|id| id as u32);
        let eos = file.required("tokenizer.ggml.eos_token_id", id)?;
        let mut this = Self::new(&texts, kinds, merges, splitter, eos).map_err(|reason| file.error(reason))?;
        this.stops.extend(file.optional("tokenizer.ggml.eot_token_id", id)?);
        this.bos = file.optional("tokenizer.ggml.bos_token_id", id)?;
        this.adds_bos = file.optional("tokenizer.ggml.add_bos_token", |flag| flag.to_bool().ok())?.unwrap_or(false);
        Ok(this)
    }

    /// A token for each byte, then `pieces`, which encoding never yields, then `markers`.
    /// The last marker ends a turn.
    pub(crate) fn bytewise(pieces: &[Vec<u8>], markers: &[&str]) -> Self {
        let characters = byte_characters();
        let spell = |piece: &Vec<u8>| piece.iter().map(|&byte| characters[usize::from(byte)]).collect();
        let mut texts: Vec<String> = characters.map(String::from).into_iter().chain(pieces.iter().map(spell)).collect();
        let mut kinds = vec![TokenType::Normal; texts.len()];
        texts.extend(markers.iter().map(|marker| marker.to_string()));
        kinds.resize(texts.len(), TokenType::Control);
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let splitter = ByteLevel::new(false, false, false).into();
        Self::new(&texts, kinds, Vec::new(), splitter, texts.len() as u32 - 1).expect("there are no merges to be wrong")
    }

    fn new(
        texts: &[&str],
        kinds: Vec<TokenType>,
        merges: Vec<(String, String)>,
        splitter: PreTokenizerWrapper,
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
            TokenType::Normal => text.chars().filter_map(|character| *byte_of.get(character as usize)?).collect(),
            TokenType::Unused => Vec::new(),
            TokenType::Control | TokenType::UserDefined => text.as_bytes().to_vec(),
        };
        let bytes: Vec<Vec<u8>> = texts.iter().zip(&kinds).map(bytes_of).collect();
        let (mut vocab, mut byte_tokens, mut stops) = (Vocab::with_capacity(texts.len()), [None; 256], vec![eos]);
        for (id, text) in (0..).zip(texts) {
            vocab.entry(text.to_string()).or_insert(id);
            match (kinds[id as usize], &bytes[id as usize][..]) {
                (TokenType::Normal, &[byte]) => _ = byte_tokens[usize::from(byte)].get_or_insert(id),
                (TokenType::Control, _) if id != eos && STOP_MARKERS.contains(text) => stops.push(id),
                _ => {}
            }
        }
        let bpe = BPE::builder().vocab_and_merges(vocab, merges).build().map_err(|error| error.to_string())?;
        Ok(Self { bpe, splitter, bytes, kinds, byte_tokens, stops, bos: None, eos, adds_bos: false })
    }

    pub fn vocab_size(&self) -> usize {
        self.bytes.len()
    }

    /// Encodes plain text.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let failed = |error| Error::Input(format!("cannot tokenize the text: {error}"));
        let mut words = PreTokenizedString::from(text);
        self.splitter.pre_tokenize(&mut words).map_err(failed)?;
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
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Whether a token is ordinary text, as opposed to a marker or padding.
    pub fn is_text(&self, token: u32) -> bool {
        self.kinds.get(token as usize) == Some(&TokenType::Normal)
    }

    /// The tokens that end a reply.
    pub fn stops(&self) -> &[u32] {
        &self.stops
    }

    pub fn markers(&self) -> impl Iterator<Item = u32> {
        (0..self.vocab_size() as u32).filter(|&id| !self.is_text(id) && !self.bytes(id).is_empty())
    }
}
