//! llguidance over ruki's tokenizer: which tokens a grammar allows, and which it forces.

use std::sync::{Arc, LazyLock};

use llguidance::api::{GrammarWithLexer, TopLevelGrammar};
use llguidance::toktrie::{InferenceCapabilities, TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};

use super::SchemaRules;
use crate::error::first_line;
use crate::tokenizer::Tokenizer;
use crate::{Error, Result};

/// Rules in llguidance's Lark syntax, and the schemas that they refer to.
pub(crate) struct Grammar<'a> {
    pub lark: String,
    pub schemas: Vec<&'a SchemaRules>,
}

struct Vocabulary {
    tokenizer: Arc<Tokenizer>,
    trie: TokTrie,
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        let mut tokens = Vec::new();
        for chunk in bytes.utf8_chunks() {
            let by_byte = |_| self.tokenizer.encode_bytes(chunk.valid().as_bytes());
            tokens.extend(self.tokenizer.encode_reply(chunk.valid()).unwrap_or_else(by_byte));
            tokens.extend(self.tokenizer.encode_bytes(chunk.invalid()));
        }
        tokens
    }
}

/// Compiles grammars for one vocabulary.
pub(crate) struct Grammars(ParserFactory);

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Grammar(first_line(&error))
}

impl Grammars {
    pub fn new(tokenizer: &Arc<Tokenizer>) -> Self {
        let word = |id| match tokenizer.bytes(id) {
            bytes if tokenizer.is_in_reply(id) || bytes.is_empty() => bytes.to_vec(),
            marker => [&[TokTrie::SPECIAL_TOKEN_MARKER], marker].concat(),
        };
        let words: Vec<_> = (0..tokenizer.vocab_size() as u32).map(word).collect();
        let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, tokenizer.eos), &words);
        let trie = trie.with_eos_tokens(tokenizer.stops());
        let vocabulary: TokEnv = Arc::new(Vocabulary { tokenizer: Arc::clone(tokenizer), trie });
        // Slices make masks faster and start-up slower, and the sampler seldom needs a mask.
        let factory = ParserFactory::new(&vocabulary, InferenceCapabilities::default(), &[]);
        let mut factory = factory.expect("only a slice can be wrong");
        factory.quiet();
        Self(factory)
    }

    /// For checking a grammar with no model at hand.
    pub fn bytewise() -> &'static Self {
        static BYTEWISE: LazyLock<Grammars> =
            LazyLock::new(|| Grammars::new(&Arc::new(Tokenizer::bytewise(&[], &["<|end|>"]))));
        &BYTEWISE
    }

    pub fn compile(&self, grammar: Grammar) -> Result<Constraint> {
        let rules = grammar.schemas.iter().map(|schema| schema.lark.as_str());
        let lark = rules.fold(grammar.lark, |lark, rules| lark + "\n" + rules);
        let parts = grammar.schemas.iter().flat_map(|schema| &schema.parts).map(|(name, schema)| GrammarWithLexer {
            name: Some(name.clone()),
            ..GrammarWithLexer::from_json_schema(schema.clone())
        });
        let mut whole = TopLevelGrammar::from_lark(lark);
        whole.grammars.extend(parts);
        let matcher = Matcher::new(Ok(self.0.create_parser(whole).map_err(|error| failed(error.root_cause()))?));
        matcher.get_error().map_or(Ok(Constraint(vec![matcher])), |error| Err(failed(error)))
    }
}

/// A place in a grammar, or in each of several that the text so far fits.
pub(crate) struct Constraint(Vec<Matcher>);

impl Clone for Constraint {
    fn clone(&self) -> Self {
        Self(self.0.iter().map(Matcher::deep_clone).collect())
    }
}

impl Constraint {
    /// One grammar could not offer both where they begin alike, since its lexer never goes back.
    pub fn or(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// How many of `tokens` may come next.
    pub fn allows(&mut self, tokens: &[u32]) -> Result<usize> {
        self.0.iter_mut().try_fold(0, |most, matcher| Ok(matcher.validate_tokens(tokens).map_err(failed)?.max(most)))
    }

    /// Takes as many of `tokens` as may come next, and returns their number.
    pub fn advance(&mut self, tokens: &[u32]) -> Result<usize> {
        let taken = self.0.iter_mut().map(|matcher| matcher.try_consume_tokens(tokens).map_err(failed));
        let taken = taken.collect::<Result<Vec<_>>>()?;
        let (most, mut each) = (taken.iter().copied().max().unwrap_or(0), taken.into_iter());
        self.0.retain(|_| each.next() == Some(most));
        Ok(most)
    }

    /// The tokens that must come next.
    pub fn forced(&mut self) -> Vec<u32> {
        if let [only] = &mut self.0[..] { only.compute_ff_tokens() } else { Vec::new() }
    }

    pub fn mask(&mut self, logits: &mut [f32]) -> Result<()> {
        let masks =
            self.0.iter_mut().map(|matcher| matcher.compute_mask().map_err(failed)).collect::<Result<Vec<_>>>()?;
        for (token, logit) in logits.iter_mut().enumerate() {
            if !masks.iter().any(|allowed| token < allowed.len() && allowed.is_allowed(token as u32)) {
                *logit = f32::NEG_INFINITY;
            }
        }
        Ok(())
    }

    /// Whether nothing more can follow.
    pub fn is_finished(&self) -> bool {
        self.0.iter().any(Matcher::is_stopped)
    }

    /// What the grammar leaves unenforced.
    pub fn warnings(&mut self) -> Vec<String> {
        self.0.iter_mut().flat_map(Matcher::grammar_warnings).collect()
    }
}
