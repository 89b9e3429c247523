//! How each kind of vocabulary cuts text into words and spells its tokens. A GGUF file only names its kind.

use std::collections::HashMap;

use tokenizers::SplitDelimiterBehavior::Isolated;
use tokenizers::pre_tokenizers::PreTokenizerWrapper;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};

use crate::Result;
use crate::weights::{Gguf, TokenType};

/// How SentencePiece writes a space.
pub(super) const SPACE: char = '▁';

pub(super) type Merges = Vec<(String, String)>;

pub(super) struct Scheme {
    pub splitter: PreTokenizerWrapper,
    /// If not, it is byte-level.
    pub is_sentencepiece: bool,
    /// A word that is a token is taken whole, whatever the merges would make of it.
    pub prefers_whole_words: bool,
    /// Prompts are brought to Unicode's composed form.
    pub composes: bool,
    /// Text that begins a prompt, or follows a marker, gets a space before it.
    pub adds_space: bool,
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

/// The pattern of GPT-4, which later families vary in what a letter is and how many digits go together.
fn like_gpt4(letters: &str, digits: &str) -> PreTokenizerWrapper {
    let pattern = format!(
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?[{letters}]+|\p{{N}}{digits}| ?[^\s{letters}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    );
    let words = Split::new(SplitPattern::Regex(pattern), Isolated, false).expect("a constant");
    Sequence::new(vec![words.into(), ByteLevel::new(false, false, false).into()]).into()
}

impl Scheme {
    pub fn byte_level(splitter: PreTokenizerWrapper) -> Self {
        Self { splitter, is_sentencepiece: false, prefers_whole_words: false, composes: false, adds_space: false }
    }

    pub fn of(file: &Gguf) -> Result<Self> {
        let model = file.required("tokenizer.ggml.model", Gguf::text)?;
        let name = file.optional("tokenizer.ggml.pre", Gguf::text)?.unwrap_or("default");
        let like_gpt2 = ByteLevel::new(false, false, true).into();
        Ok(match (model, name) {
            ("gpt2", "gpt-2" | "mpt") => Self::byte_level(like_gpt2),
            ("gpt2", "smollm" | "starcoder" | "refact") => {
                Self::byte_level(Sequence::new(vec![Digits::new(true).into(), like_gpt2]).into())
            }
            ("gpt2", "qwen2") => Self { composes: true, ..Self::byte_level(like_gpt4(r"\p{L}", "")) },
            ("gpt2", "qwen35") => Self { composes: true, ..Self::byte_level(like_gpt4(r"\p{L}\p{M}", "")) },
            ("gpt2", "llama-bpe" | "llama3" | "llama-v3" | "smaug-bpe") => {
                Self { prefers_whole_words: name != "smaug-bpe", ..Self::byte_level(like_gpt4(r"\p{L}", "{1,3}")) }
            }
            ("llama", "default") => Self {
                is_sentencepiece: true,
                adds_space: file.optional("tokenizer.ggml.add_space_prefix", Gguf::flag)?.unwrap_or(true),
                ..Self::byte_level(Metaspace::new(SPACE, PrependScheme::Never, false).into())
            },
            _ => return Err(file.unsupported(format!("the tokenizer {model}/{name}"))),
        })
    }

    /// In the order in which they apply.
    pub fn merges(&self, file: &Gguf, texts: &[&str], kinds: &[TokenType]) -> Result<Merges> {
        if !self.is_sentencepiece {
            return file.list("tokenizer.ggml.merges", |merge| {
                let merge = Gguf::text(merge)?;
                let space = merge.char_indices().skip(1).find(|(_, character)| *character == ' ')?.0;
                Some((merge[..space].to_owned(), merge[space + 1..].to_owned()))
            });
        }
        // SentencePiece joins any two neighbours that make a token, the best-scoring token first.
        let scores = file.list("tokenizer.ggml.scores", Gguf::float)?;
        let all = texts.iter().copied().zip(scores).zip(kinds);
        let mut pieces: Vec<_> = all.filter(|(_, kind)| **kind == TokenType::Normal).map(|(piece, _)| piece).collect();
        let known: HashMap<_, _> = pieces.iter().copied().collect();
        pieces.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut merges = Vec::new();
        for (text, _) in pieces {
            let halves = text.char_indices().skip(1).map(|(at, _)| text.split_at(at));
            let halves = halves.filter(|(left, right)| known.contains_key(left) && known.contains_key(right));
            merges.extend(halves.map(|(left, right)| (left.to_owned(), right.to_owned())));
        }
        Ok(merges)
    }
}
