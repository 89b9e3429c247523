//! Text as search terms: folded, split and stemmed by script, so that one index serves a mixed archive.

use std::cell::RefCell;
use std::collections::HashMap;

use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, StopWordFilter, TextAnalyzer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs of letters are not words.
const MAX_WORD_BYTES: usize = 120;
const REMEMBERED_STEMS: usize = 300_000;
/// Words that make a sentence a question, and that tantivy's short English list lacks.
const QUESTION_WORDS: &str = "what which who whom whose when where why how many much did do does has have had were been \
    i me my we our you your he his she her its them from about can could would should s какая какие каких каком какого \
    какую каким каков какова каково сколько почему чем кем кого кому";

fn analyzer(filter: impl tantivy::tokenizer::TokenFilter) -> TextAnalyzer {
    TextAnalyzer::builder(RawTokenizer::default()).filter(filter).build()
}

fn apply(analyzer: &mut TextAnalyzer, word: &str) -> Option<String> {
    analyzer.token_stream(word).next().map(|token| token.text.clone())
}

struct Stemmers {
    english: TextAnalyzer,
    russian: TextAnalyzer,
    stop_words: Vec<TextAnalyzer>,
    known: HashMap<String, String>,
}

thread_local! {
    static STEMMERS: RefCell<Stemmers> = RefCell::new(Stemmers {
        english: analyzer(Stemmer::new(Language::English)),
        russian: analyzer(Stemmer::new(Language::Russian)),
        stop_words: [Language::English, Language::Russian].into_iter().filter_map(StopWordFilter::new)
            .chain([StopWordFilter::remove(QUESTION_WORDS.split(' ').map(String::from))]).map(analyzer).collect(),
        known: HashMap::new(),
    });
}

impl Stemmers {
    fn stem(&mut self, word: &str) -> String {
        if let Some(stem) = self.known.get(word) {
            return stem.clone();
        }
        let mut stem = word.to_owned();
        if word.starts_with(|letter| ('а'..='я').contains(&letter)) {
            // One step takes Иванова to иванов and Иванов to иван. Going on until nothing changes
            // brings all the cases of a name to one stem.
            let mut shorten =
                |word: &str| apply(&mut self.russian, word).filter(|stem| stem != word && stem.chars().count() > 2);
            while let Some(shorter) = shorten(&stem) {
                stem = shorter;
            }
        } else {
            stem = apply(&mut self.english, word).unwrap_or(stem);
        }
        if self.known.len() < REMEMBERED_STEMS {
            self.known.insert(word.into(), stem.clone());
        }
        stem
    }
}

/// Lower case, with no accents, and with ё and the letters of before 1918 as they are typed today.
pub(crate) fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let is_cyrillic = word.contains(|letter| ('А'..='я').contains(&letter));
    let mut folded = String::new();
    for letter in word.nfkd().flat_map(char::to_lowercase) {
        match letter {
            '\u{306}' if folded.ends_with('и') => folded.replace_range(folded.len() - 'и'.len_utf8().., "й"),
            '\u{300}'..='\u{36f}' | '\u{ad}' => {}
            'ѣ' => folded.push('е'),
            'ѳ' => folded.push('ф'),
            'і' | 'ѵ' => folded.push('и'),
            'i' if is_cyrillic => folded.push('и'),
            other => folded.push(other),
        }
    }
    folded.trim_end_matches('ъ').nfc().collect()
}

/// Chinese and Japanese, which have no spaces.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3134f}')
}

/// Unspaced text gives each character and each pair.
fn words(text: &str, mut take: impl FnMut(&str)) {
    let is_inside_word =
        |sign: char| sign.is_alphanumeric() || !sign.is_ascii() && (is_combining_mark(sign) || sign == '\u{ad}');
    for run in text.split(|sign| !is_inside_word(sign)).filter(|run| !run.is_empty()).map(fold) {
        run.split(is_unspaced).filter(|word| (1..=MAX_WORD_BYTES).contains(&word.len())).for_each(&mut take);
        for (at, letter) in run.match_indices(is_unspaced) {
            take(letter);
            if let Some(next) = run[at + letter.len()..].chars().next().filter(|next| is_unspaced(*next)) {
                take(&run[at..at + letter.len() + next.len_utf8()]);
            }
        }
    }
}

pub(crate) fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    STEMMERS.with_borrow_mut(|stemmers| words(text, |word| terms.push(stemmers.stem(word))));
    terms
}

/// Each term once, and without the little words, unless there are no others.
pub(crate) fn query_terms(query: &str) -> Vec<String> {
    let mut found = Vec::new();
    STEMMERS.with_borrow_mut(|stemmers| {
        words(query, |word| {
            if stemmers.stop_words.iter_mut().all(|filter| apply(filter, word).is_some()) {
                found.push(stemmers.stem(word));
            }
        });
    });
    let mut found = if found.is_empty() { terms(query) } else { found };
    found.sort();
    found.dedup();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_meet() {
        for forms in [
            "Гумилёв Гумилев Гумилева ГУМИЛЕВУ Гумилевым Гумилевъ Гумиле\u{301}в",
            "Иванов Иванова Ивановой Иванову",
            "Николай Николая Николаем",
            "Достоевский Достоевского Достоевскій",
            "хлеб хлѣбъ",
            "Müller Mu\u{308}ller muller",
            "travelled travelling travels",
        ] {
            assert_eq!(query_terms(forms).len(), 1, "{:?}", terms(forms));
        }
    }

    #[test]
    fn unspaced_text_is_found_by_its_parts() {
        assert!(query_terms("到期").iter().all(|term| terms("合同到期日是三月五日").contains(term)));
    }
}
