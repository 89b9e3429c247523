//! A look-up: the few sentences that are likeliest to hold an answer, or none.

use std::collections::HashMap;

use super::fit::{Fit, fit};
use super::{ArchiveTool, Recognised, after_opening, nothing_matches, show};
use crate::archive::{Ranked, Ranking, Snapshot};
use crate::message::{Kind, Source, ToolOutput};
use crate::tools::{Certainty, Context};
use crate::{Result, prose};

pub(super) const TOOL: ArchiveTool = ArchiveTool {
    names: ["search_archive", "query", "Looks up any fact in the user's documents."],
    examples: &[("How heavy was Peter Lang?", "Peter Lang weight")],
    run: |archive, query, _: &Context| search(archive, query),
    recognise,
};

/// Below this share of the query, a passage is about something else.
const RELEVANT: f32 = 0.31;
/// Each name or number of the query that a passage lacks takes this off its share.
const MISSING_NAME: f32 = 0.3;
/// From this share on, a question is taken to be about the archive.
const STRONG: f32 = 0.45;
const NEAR_IN_MEANING: f32 = 0.5;
/// A passage that scores this well beside the best is shown too.
const RIVAL: f32 = 0.8;
const PASSAGES_SHOWN: usize = 3;
/// More text holds the answer more often, and takes longer to read.
const EXCERPT_CHARACTERS: usize = 850;
/// A third card is shown only if all fit in this.
const ALL_CARDS_BYTES: usize = 2700;
/// What a sentence gains of its neighbour's score, since it may go on about the same thing as "he" or "it".
const FROM_NEIGHBOUR: f32 = 0.3;
/// A passage this short is a line of a form, which its neighbours explain.
const SHORT_CHARACTERS: usize = 100;
const NEIGHBOURS: usize = 2;
const QUESTION_WORDS: &str = "what which who whom whose when where why how name is are was were did does do has have \
    кто что где когда почему сколько какой какая какие каков какова";
const PREPOSITIONS: &str =
    "in on at to for from by with of since until during after before under в на с к у о от до из за по для";
const WHICH: &str = "what which who whom whose when how каком какой какого какую каких кем кого чем чего";
const TO_LOOK_UP: [&str; 18] = [
    "find",
    "look up",
    "search for",
    "search the archive for",
    "search",
    "tell me about",
    "tell me",
    "remind me",
    "i need",
    "i forgot",
    "i can't remember",
    "i don't remember",
    "i wonder",
    "do you know",
    "найди",
    "поищи",
    "напомни",
    "скажи",
];
/// A request that begins so wants something made, or advice.
const TO_MAKE: [&str; 35] = [
    "write",
    "compose",
    "translate",
    "rewrite",
    "rephrase",
    "correct",
    "fix",
    "suggest",
    "recommend",
    "invent",
    "make",
    "create",
    "draft",
    "say",
    "help",
    "tell me a",
    "give me a",
    "give me some",
    "any tips",
    "how do i",
    "how can i",
    "how to",
    "what should i",
    "should i",
    "what did i ask",
    "what did i just",
    "what did i say",
    "hello",
    "hi",
    "thanks",
    "thank",
    "напиши",
    "сочини",
    "переведи",
    "придумай",
];
/// These point back at an earlier turn.
const PERSONS: &str = "he she his her him он она его ее";
const POINTERS: &str = "it they its their them that this and они оно их это а";

fn share(ranked: &Ranked) -> f32 {
    ranked.coverage - MISSING_NAME * ranked.missing_names as f32
}

impl Ranking {
    /// The passages from the first that is worth reading.
    fn relevant(&self, archive: &Snapshot) -> &[Ranked] {
        if self.best.first().is_some_and(|best| share(best) >= RELEVANT || best.similarity >= NEAR_IN_MEANING) {
            return &self.best;
        }
        // The right card is worth reading even if the question has other words for all but the name.
        let has_name = self.words.iter().any(|word| word.word.is_name);
        let is_named_card =
            |ranked: &Ranked| has_name && ranked.missing_names == 0 && archive.is_on_card(&ranked.passage);
        self.best.iter().position(is_named_card).map_or(&[], |at| &self.best[at..])
    }

    /// Whether the words that a passage holds would seldom meet in one by chance.
    fn is_no_accident(&self, ranked: &Ranked) -> bool {
        let held: Vec<_> =
            self.words.iter().zip(&ranked.holds).filter(|(_, holds)| **holds > 0.0).map(|(word, _)| word).collect();
        let all = self.passages.max(100) as f32;
        held.len() > 1 && held.iter().map(|word| word.passages.max(1) as f32 / all).product::<f32>() * all < 0.5
    }
}

/// "3 times the rent" is looked up as "the rent".
fn without_arithmetic(question: &str) -> String {
    let words: Vec<_> = question.split(' ').collect();
    let is_number = |at: usize| words.get(at).is_some_and(|word| word.starts_with(|sign: char| sign.is_ascii_digit()));
    let is_operator = |at: usize| {
        words.get(at).is_some_and(|word| ["times", "plus", "minus", "divided", "multiplied"].contains(word))
            && (is_number(at.wrapping_sub(1))
                || is_number(at + 1)
                || words.get(at + 1) == Some(&"by") && is_number(at + 2))
    };
    let is_operand = |at: usize| {
        let is_share = words[at].ends_with('%') && words.get(at + 1) == Some(&"of") && at == 2;
        is_number(at) && (is_share || [at.wrapping_sub(2), at.wrapping_sub(1), at + 1].into_iter().any(is_operator))
    };
    Vec::from_iter((0..words.len()).filter(|at| !is_operator(*at) && !is_operand(*at)).map(|at| words[at])).join(" ")
}

/// With an archive at hand, a question of fact is a look-up, unless another tool has a better claim.
fn recognise(archive: &Snapshot, question: &str, context: &Context) -> Result<Recognised> {
    let words: Vec<_> = prose::words(question).map(|(_, word)| word).collect();
    let has = |list: &str, words: &[String]| words.iter().any(|word| prose::is_among(list, word));
    let subject = after_opening(question, &TO_LOOK_UP);
    // "Since what year", "written by whom"
    let after_preposition =
        |[before, word]: &[String; 2]| prose::is_among(PREPOSITIONS, before) && prose::is_among(WHICH, word);
    let opens_as_question = has(QUESTION_WORDS, &words[..words.len().min(1)]);
    let is_question = opens_as_question
        || [words.first_chunk(), words.last_chunk()].into_iter().flatten().any(after_preposition)
        || question.ends_with('?')
        || subject.is_some();
    let is_keywords = words.len() > 1 && !words.iter().any(|word| prose::is_little(word));
    let query = without_arithmetic(subject.unwrap_or(question));
    let is_small_talk = has("you your ты тебя вы вас", &words) && subject.is_none() && !has("know знаешь", &words)
        || words.iter().all(|word| prose::is_little(word));
    let wants_made = after_opening(question, &TO_MAKE).is_some();
    let wants_other = is_small_talk || wants_made;
    // Advice may be in the archive, if it is asked for as a question. A poem is not.
    if wants_other && !opens_as_question {
        return Ok(None);
    }
    let ranking = archive.rank(&query, 1)?;
    let is_strong =
        |best: &Ranked| share(best) >= STRONG && ranking.is_no_accident(best) || best.similarity >= NEAR_IN_MEANING;
    let is_strong = ranking
        .best
        .first()
        .is_some_and(|best| is_strong(best) && ((is_question || is_keywords) && !wants_made || best.coverage > 0.7));
    let is_bare = !is_strong && !ranking.words.iter().any(|word| word.word.is_name);
    let points_back = context.is_follow_up && (has(PERSONS, &words) || is_bare && has(POINTERS, &words));
    let certainty = if is_strong { Certainty::Likely } else { Certainty::LastResort };
    Ok((is_strong || is_question && !wants_other).then(|| ((!points_back).then_some(query), certainty, false)))
}

pub(super) fn search(archive: &Snapshot, query: &str) -> Result<ToolOutput> {
    let mut ranking = archive.rank(query, PASSAGES_SHOWN)?;
    let fit =
        |ranked: &Ranked| ranked.card.as_ref().map(|card| fit(query, &format!("{card}\n{}", ranked.passage.path)));
    ranking.best.retain(|ranked| fit(ranked) != Some(Fit::None));
    let relevant @ [best, ..] = ranking.relevant(archive) else { return card_in_other_letters(archive, query) };
    // A decoy differs from the best in just a name or a number of the query.
    let has_names = |other: &Ranked| {
        ranking
            .words
            .iter()
            .zip(best.holds.iter().zip(&other.holds))
            .all(|(word, (best, other))| !word.word.is_name || other >= best)
    };
    let is_rival = |other: &&Ranked| {
        other.score >= RIVAL * best.score && has_names(other)
            || other.passage.document != best.passage.document
                && other.coverage >= best.coverage
                && other.similarity >= best.similarity
                && other.coverage > 0.99
    };
    let mut cards = HashMap::new();
    let has_room = |ranked: &&Ranked| {
        cards.insert(ranked.passage.document.clone(), ranked.card.as_ref().map_or(0, String::len));
        cards.len() < PASSAGES_SHOWN || cards.values().sum::<usize>() <= ALL_CARDS_BYTES
    };
    let rivals: Vec<_> = relevant.iter().filter(is_rival).take(PASSAGES_SHOWN).take_while(has_room).collect();
    let mut sources = Vec::new();
    for (ranked, chosen) in rivals.iter().zip(best_sentences(&rivals)).filter(|(_, chosen)| !chosen.is_empty()) {
        let (passage, is_card) = (&ranked.passage, archive.is_on_card(&ranked.passage));
        let more = if is_card || passage.place.row.is_none() && passage.text.chars().count() < SHORT_CHARACTERS {
            let numbers = if is_card {
                0..usize::MAX
            } else {
                passage.number.saturating_sub(NEIGHBOURS)..passage.number + NEIGHBOURS + 1
            };
            let around = archive.passages(&passage.document, numbers)?.into_iter();
            let is_part = |other: &crate::archive::Passage| {
                other.place.heading == passage.place.heading && other.text.chars().count() < EXCERPT_CHARACTERS
            };
            around.filter(|other| is_card || is_part(other)).map(|other| other.source()).collect()
        } else {
            chosen
        };
        sources.extend(more.into_iter().filter(|source| !sources.contains(source)).collect::<Vec<_>>());
    }
    let mut output = show(Kind::Excerpts, sources);
    let is_prose =
        |Ranked { passage, .. }: &Ranked| passage.text.len() > 2 * SHORT_CHARACTERS && !archive.is_on_card(passage);
    // Above running text, a title is a wrong answer that a small model is quick to take.
    if rivals.iter().all(|ranked| is_prose(ranked)) {
        let passages = output.sources.chunk_by(|a, b| (&a.path, a.place.line) == (&b.path, b.place.line));
        let passages = passages.map(|run| Vec::from_iter(run.iter().map(|source| source.quote.as_str())).join(" "));
        output.text = Vec::from_iter(passages).join("\n\n");
    }
    let score = |source: &Source| {
        let scores = rivals.iter().flat_map(|ranked| {
            scored_sentences(ranked, best).map(|(score, range)| (score, &ranked.passage.text[range]))
        });
        scores.filter(|(_, text)| *text == source.quote).map(|(score, _)| score).next()
    };
    let top = output.sources.iter().filter_map(score).fold(0.0, f32::max);
    let lags = output
        .sources
        .iter()
        .map(|source| score(source).filter(|_| !archive.is_on_card(&best.passage)).map_or(0.0, |score| top - score))
        .collect();
    let coverage = is_prose(best).then_some(best.coverage.max(best.similarity));
    let is_loose = rivals.iter().all(|ranked| fit(ranked) == Some(Fit::Loose));
    Ok(ToolOutput { total: Some(ranking.total), lags, coverage, is_loose, ..output })
}

/// A question in Russian may name a person whose card is in English, and the other way round.
fn card_in_other_letters(archive: &Snapshot, query: &str) -> Result<ToolOutput> {
    let names: Vec<_> = query.split(' ').skip(1).filter(|word| word.starts_with(char::is_uppercase)).collect();
    if let [card] = super::person::cards(archive, &names.join(" "))[..]
        && prose::is_russian(card.title) != prose::is_russian(query)
        && let passages = archive.passages(card.key, 0..usize::MAX)?
        && passages.iter().all(|passage| archive.is_on_card(passage))
    {
        return Ok(show(Kind::Excerpts, passages.iter().map(|passage| passage.source()).collect()));
    }
    Ok(nothing_matches())
}

/// A sentence's own score, less a part of what its passage lacks beside the best.
fn scored_sentences<'a>(
    ranked: &'a Ranked,
    best: &Ranked,
) -> impl Iterator<Item = (f32, std::ops::Range<usize>)> + use<'a> {
    let behind = (best.score - ranked.score) / 2.0;
    ranked.sentences.iter().map(move |(range, score)| (score - behind, range.clone()))
}

/// For each passage, those of its sentences that are among the best of all, in their order.
fn best_sentences(rivals: &[&Ranked]) -> Vec<Vec<Source>> {
    let mut all = Vec::new();
    for (index, ranked) in rivals.iter().enumerate() {
        let own = |at: usize| ranked.sentences.get(at).map_or(0.0, |(_, score)| *score);
        for (at, (score, range)) in scored_sentences(ranked, rivals[0]).enumerate() {
            all.push((score + FROM_NEIGHBOUR * own(at.wrapping_sub(1)).max(own(at + 1) / 2.0), index, range));
        }
    }
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut used = 0;
    all.retain(|(_, index, range)| {
        let length = rivals[*index].passage.text[range.clone()].chars().count();
        let fits = used == 0 || used + length <= EXCERPT_CHARACTERS;
        used += if fits { length } else { 0 };
        fits
    });
    all.sort_by_key(|(_, _, range)| range.start);
    let of_passage = |(index, ranked): (usize, &&Ranked)| {
        all.iter()
            .filter(|(_, own, _)| *own == index)
            .map(|(_, _, range)| ranked.passage.source().part(range.clone()))
            .collect()
    };
    rivals.iter().enumerate().map(of_passage).collect()
}
