//! Whether a question is a look-up, and what to look up for it.

use super::fit::GENERAL;
use super::search::RELEVANT;
use super::{Recognised, after_opening};
use crate::archive::{Ranked, Ranking, Snapshot};
use crate::tools::{Anticipation, Certainty, Context};
use crate::{Result, lists, prose};

/// From this share on, a question is taken to be about the archive.
const STRONG: f32 = 0.45;
const QUESTION_WORDS: &str = "what which who whom whose when where why how name cite identify is are was were did does do has have \
    кто что где когда почему сколько какой какая какие каков какова \
    какое какую каким кого кому кем чем куда откуда зачем чей чья чье чьи";
const PREPOSITIONS: &str = "in on at to for from by with of since until during after before under в во на с со к у о об от до из за по для про при через";
const WHICH: &str = "what which who whom whose when how каком какой какого какую каких кем кого чем чего \
    сколько что кому какое какие каким";
const TO_LOOK_UP: [&str; 22] = [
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
    "как звали",
    "как зовут",
    "как называется",
    "как назывался",
];
/// These ask for a fact if the archive knows whom they name.
const TO_TELL_OF: [&str; 8] = ["describe", "explain", "confirm", "check", "verify", "list", "опиши", "проверь"];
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
const ASKING: &str = "what which who when where why how";
/// These may point back at an earlier turn.
const POINTERS: &str = "it they its their them that this and они оно их это а";

impl Ranking {
    /// Whether the words that a passage holds would seldom meet in one by chance.
    fn is_no_accident(&self, ranked: &Ranked) -> bool {
        let held: Vec<_> =
            self.words.iter().zip(&ranked.holds).filter(|(_, holds)| **holds > 0.0).map(|(word, _)| word).collect();
        let all = self.passages.max(100) as f32;
        held.len() > 1 && held.iter().map(|word| word.passages.max(1) as f32 / all).product::<f32>() * all < 0.5
    }
}

/// "Average cost of a full tank", "Moira's phone number"
fn names_a_fact(words: &[String]) -> bool {
    let is_general = |noun: &str| prose::is_among(GENERAL, noun.strip_suffix('s').unwrap_or(noun));
    let is_owned = matches!(words, [owner, s, rest @ ..] if s == "s" && owner != "let" && !rest.is_empty()
        && !rest.iter().chain([owner]).any(|word| prose::is_little(word)));
    let is_of_card = words.len() > 1 && prose::is_among("номер телефон адрес пароль", &words[0]);
    is_owned || is_of_card || words.array_windows().take(3).any(|[noun, of]| of == "of" && is_general(noun))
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
pub(super) fn recognise(archive: &Snapshot, question: &str, context: &Context) -> Result<Recognised> {
    let words = prose::word_list(question);
    let subject = after_opening(question, &TO_LOOK_UP);
    // "Since what year", "written by whom"
    let after_preposition =
        |[before, word]: &[String; 2]| prose::is_among(PREPOSITIONS, before) && prose::is_among(WHICH, word);
    let opens_as_question = prose::any_among(QUESTION_WORDS, &words[..words.len().min(1)]);
    let is_question = opens_as_question
        || [words.first_chunk(), words.last_chunk()].into_iter().flatten().any(after_preposition)
        || question.ends_with('?')
        || subject.is_some()
        || words.get(1).is_some_and(|second| second == "ли")
        || names_a_fact(&words)
        || question
            .rsplit_once(", ")
            .is_some_and(|(_, last)| prose::words(last).next().is_some_and(|(_, first)| first == "what"));
    let is_keywords = words.len() > 1 && !words.iter().any(|word| prose::is_little(word));
    let mut query = without_arithmetic(subject.unwrap_or(question));
    let is_small_talk = prose::any_among("you your ты тебя вы вас", &words)
        && subject.is_none()
        && !prose::any_among("know знаешь", &words)
        || words.iter().all(|word| prose::is_little(word));
    let wants_made = after_opening(question, &TO_MAKE).is_some();
    // Advice may be in the archive, if it is asked for as a question. A poem is not. And "you" may be anyone.
    if !opens_as_question && (wants_made || is_small_talk && !is_question) {
        return Ok(None);
    }
    let mut ranking = archive.candidates(&query)?;
    // The figure in "Was he 178 cm tall?" may be wrong, and must not hide the right one.
    let is_figure = |word: &str| word.contains(char::is_numeric) && !word.contains(char::is_alphabetic);
    if prose::asks_yes_or_no(question)
        && query.split(' ').any(is_figure)
        && ranking.best.first().is_some_and(|best| best.missing_names > 0)
    {
        query = Vec::from_iter(query.split(' ').filter(|word| !is_figure(word))).join(" ");
        ranking = archive.candidates(&query)?;
    }
    let is_strong = |best: &Ranked| best.share() >= STRONG && ranking.is_no_accident(best) || best.is_near_in_meaning();
    // Advice that the user has written down is likely to be a list.
    let is_advice = |best: &Ranked| opens_as_question && !lists::find(&[best.passage.source()]).is_empty();
    let is_meant =
        |best: &Ranked| (is_question || is_keywords) && !wants_made || best.coverage > 0.7 || is_advice(best);
    let is_strong = ranking.best.first().is_some_and(|best| is_strong(best) && is_meant(best));
    let has_name = ranking.words.iter().any(|word| word.word.is_name);
    let knows_names = has_name && ranking.best.first().is_some_and(|best| best.missing_names == 0);
    let is_question = is_question || knows_names && after_opening(question, &TO_TELL_OF).is_some();
    // In "On which island will you find Mount Ida?", "you" is anyone.
    let is_near = ranking.best.first().is_some_and(|best| best.share() >= RELEVANT && ranking.is_no_accident(best));
    let wants_other = is_small_talk && !(prose::any_among(ASKING, &words) && (knows_names || is_near)) || wants_made;
    let is_bare = !is_strong && !has_name;
    let points_back = context.is_follow_up
        && (words.iter().any(|word| prose::stands_for_person(word)) || is_bare && prose::any_among(POINTERS, &words));
    let certainty = if is_strong { Certainty::Likely } else { Certainty::LastResort };
    let arguments = (!points_back).then(|| query.into());
    Ok((is_strong || is_question && !wants_other).then(|| Anticipation::new(certainty, arguments)))
}
