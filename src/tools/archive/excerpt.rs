//! Which sentences of the best passages a model reads. Each costs time, so it has to earn its place by
//! its chance of holding the answer: a clear match is read almost alone, and a doubtful one among many.

use crate::archive::Ranked;
use crate::decode::log_sum_exp;
use crate::message::Source;

// A sentence's log-odds of holding the answer, fitted by logistic regression.
const PER_SHARE: f32 = 6.9;
const PER_INHERITED: f32 = 2.6;
const PER_PASSAGE_SCORE: f32 = 4.0;

/// The chance that a sentence of running text needs, for each of its characters.
const WORTH_READING: f32 = 5e-5;
/// So much of the best passage is read in any case, since a sentence alone may not say who "he" is.
const LEAST_CHARACTERS: usize = 300;
const MOST_CHARACTERS: usize = 1100;
/// A passage this short is a line of a form.
pub(super) const SHORT_CHARACTERS: usize = 100;

pub(super) struct Excerpt {
    /// The index of its passage.
    pub rival: usize,
    pub source: Source,
    /// By how many nats it is less likely to hold the answer than the best.
    pub lag: f32,
}

pub(super) fn is_prose(ranked: &Ranked) -> bool {
    ranked.passage.text.len() > 2 * SHORT_CHARACTERS && ranked.card.is_none()
}

/// In the order of `rivals`, and of their text.
pub(super) fn choose(rivals: &[&Ranked]) -> Vec<Excerpt> {
    let mut all = Vec::new();
    for (rival, ranked) in rivals.iter().enumerate() {
        for sentence in &ranked.sentences {
            let own = PER_SHARE * sentence.share + PER_INHERITED * sentence.inherited;
            all.push((own + PER_PASSAGE_SCORE * ranked.score, rival, sentence.place.clone()));
        }
    }
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let odds = Vec::from_iter(all.iter().map(|(odds, ..)| *odds));
    let (total, mut used) = (log_sum_exp(&odds, f32::INFINITY), 0);
    all.retain(|(odds, rival, place)| {
        let length = rivals[*rival].passage.text[place.clone()].chars().count();
        let is_worth = (odds - total).exp() > WORTH_READING * length as f32
            || !is_prose(rivals[*rival])
            || *rival == 0 && used + length <= LEAST_CHARACTERS;
        let is_read = used == 0 || is_worth && used + length <= MOST_CHARACTERS;
        used += if is_read { length } else { 0 };
        is_read
    });
    all.sort_by_key(|(_, rival, place)| (*rival, place.start));
    let excerpt = |(own, rival, place): (f32, usize, _)| Excerpt {
        rival,
        source: rivals[rival].passage.source().part(place),
        lag: odds[0] - own,
    };
    all.into_iter().map(excerpt).collect()
}
