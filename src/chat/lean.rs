//! Corrections to a small model's known leanings, made on its logits.

/// Where in a reply a lean holds.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Start,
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

impl Lean {
    /// `first_lead` is the [`lead`] of the reply's first token.
    pub(super) fn logits(&self, written: &[u8], is_in_calls: bool, first_lead: f32) -> Option<f32> {
        match self.place {
            Place::Start => written.is_empty().then_some(self.by),
            Place::UnsureAfter(text) => (written == text.as_bytes()).then_some((self.by - first_lead).max(0.0)),
            Place::InCalls => is_in_calls.then_some(self.by),
        }
    }
}

/// How far the likeliest token is ahead of the next.
pub(super) fn lead(logits: &[f32]) -> f32 {
    let best_two = |(first, second): (f32, f32), &logit: &f32| (first.max(logit), second.max(first.min(logit)));
    let (first, second) = logits.iter().fold((f32::MIN, f32::MIN), best_two);
    first - second
}

pub(super) fn likeliest(logits: &[f32]) -> Option<usize> {
    (0..logits.len()).max_by(|a, b| logits[*a].total_cmp(&logits[*b]))
}
