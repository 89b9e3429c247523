//! Corrections to a small model's known leanings, made on its logits.

use crate::Result;
use crate::tokenizer::Tokenizer;

/// A token this many logits behind the likeliest was nearly chosen.
const NEARLY: f32 = 3.0;

/// Where in a reply a lean holds.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Start,
    LineStart,
    /// Right after this text. The surer the model was of its first token, the less it counts.
    UnsureAfter(&'static str),
    InCalls,
}

/// The first token of `towards` gets so many logits more.
#[derive(Clone, Copy)]
pub(crate) struct Lean {
    pub place: Place,
    pub towards: &'static str,
    pub by: f32,
}

/// A reply so far.
pub(super) struct Moment<'a> {
    pub written: &'a [u8],
    pub is_in_calls: bool,
    /// The [`lead`] of its first token.
    pub first_lead: f32,
}

#[derive(Default)]
pub(super) struct Effect {
    /// Another token is now the likeliest.
    pub overrules: bool,
    /// The model was unsure, and a token that was leant towards is the likeliest or near it.
    pub hesitates: bool,
}

pub(super) fn apply(leans: &[Lean], moment: &Moment, tokenizer: &Tokenizer, logits: &mut [f32]) -> Result<Effect> {
    let likeliest = |logits: &[f32]| (0..logits.len()).max_by(|a, b| logits[*a].total_cmp(&logits[*b])).unwrap_or(0);
    let (mut before, mut effect) = (None, Effect::default());
    for Lean { place, towards, by } in leans {
        let by = match place {
            Place::Start if moment.written.is_empty() => *by,
            Place::LineStart if moment.written.last().is_none_or(|byte| *byte == b'\n') => *by,
            Place::UnsureAfter(text) if moment.written == text.as_bytes() => (by - moment.first_lead).max(0.0),
            Place::InCalls if moment.is_in_calls => *by,
            _ => continue,
        };
        let before = *before.get_or_insert_with(|| likeliest(logits));
        let Some(&token) = tokenizer.encode_reply(towards)?.first() else { continue };
        logits[token as usize] += by;
        effect.hesitates |= matches!(place, Place::UnsureAfter(_)) && logits[token as usize] > logits[before] - NEARLY;
    }
    Ok(Effect { overrules: before.is_some_and(|before| before != likeliest(logits)), ..effect })
}

/// How far the likeliest token is ahead of the next.
pub(super) fn lead(logits: &[f32]) -> f32 {
    let best_two = |(first, second): (f32, f32), &logit: &f32| (first.max(logit), second.max(first.min(logit)));
    let (first, second) = logits.iter().fold((f32::MIN, f32::MIN), best_two);
    first - second
}
