//! Text as search terms: folded, split and stemmed by script, so that one index serves a mixed archive.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, StopWordFilter, TextAnalyzer};
use unicode_normalization::UnicodeNormalization;
use whatlang::Lang;

use crate::message::Place;
use crate::prose::{self, runs};

/// Longer runs of letters are not words.
const MAX_WORD_BYTES: usize = 120;
const SHORTEST_STEM: usize = 3;
const VOWELS: &str = "аеиоуыэюя";
const REMEMBERED_STEMS: usize = 100_000;
/// So much of a document's start tells its language.
const SAMPLE_CHARACTERS: usize = 600;

/// The languages that have a stemmer, besides English and Russian.
const OTHER_LANGUAGES: [(Lang, Language); 16] = [
    (Lang::Ara, Language::Arabic),
    (Lang::Dan, Language::Danish),
    (Lang::Nld, Language::Dutch),
    (Lang::Fin, Language::Finnish),
    (Lang::Fra, Language::French),
    (Lang::Deu, Language::German),
    (Lang::Ell, Language::Greek),
    (Lang::Hun, Language::Hungarian),
    (Lang::Ita, Language::Italian),
    (Lang::Nob, Language::Norwegian),
    (Lang::Por, Language::Portuguese),
    (Lang::Ron, Language::Romanian),
    (Lang::Spa, Language::Spanish),
    (Lang::Swe, Language::Swedish),
    (Lang::Tam, Language::Tamil),
    (Lang::Tur, Language::Turkish),
];

fn analyzer(filter: impl tantivy::tokenizer::TokenFilter) -> TextAnalyzer {
    TextAnalyzer::builder(RawTokenizer::default()).filter(filter).build()
}

fn apply(analyzer: &mut TextAnalyzer, word: &str) -> Option<String> {
    analyzer.token_stream(word).next().map(|token| token.text.clone())
}

struct Stemmers {
    english: TextAnalyzer,
    russian: TextAnalyzer,
    known: HashMap<String, String>,
}

thread_local! {
    static STEMMERS: RefCell<Stemmers> = RefCell::new(Stemmers {
        english: analyzer(Stemmer::new(Language::English)),
        russian: analyzer(Stemmer::new(Language::Russian)),
        known: HashMap::new(),
    });
}

impl Stemmers {
    fn stem(&mut self, word: &str) -> String {
        let word = prose::plain_form(word);
        let mut stem = word.to_owned();
        if word.starts_with(|letter| ('а'..='я').contains(&letter)) {
            // One step takes Иванова to иванов and Иванов to иван. Going on until nothing changes
            // brings all the cases of a name to one stem.
            while let Some(shorter) = apply(&mut self.russian, &stem).filter(|shorter| *shorter != stem) {
                if shorter.chars().count() < SHORTEST_STEM {
                    // The third letter of Ева and Евы is their ending.
                    let is_kept = |(at, letter): &(usize, char)| at + 1 < SHORTEST_STEM || !VOWELS.contains(*letter);
                    return stem.chars().enumerate().take(SHORTEST_STEM).filter(is_kept).map(|(_, own)| own).collect();
                }
                stem = shorter;
            }
        } else {
            stem = apply(&mut self.english, word).unwrap_or(stem);
        }
        stem
    }
}

/// Lower case, with no accents, and with ё and the letters of before 1918 as they are typed today.
pub(super) fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let is_cyrillic = word.contains(|letter| ('А'..='я').contains(&letter));
    let mut folded = String::new();
    for letter in word.nfkd().flat_map(char::to_lowercase) {
        match letter {
            '\u{306}' if folded.ends_with('и') => folded.replace_range(folded.len() - 'и'.len_utf8().., "й"),
            '\u{300}'..='\u{36f}' | prose::SOFT_HYPHEN => {}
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
fn add_terms(run: &str, stemmers: &mut Stemmers, terms: &mut Vec<String>) {
    if let Some(stem) = stemmers.known.get(run) {
        return terms.push(stem.clone());
    }
    let (folded, before) = (fold(run), terms.len());
    let words = folded.split(is_unspaced).filter(|word| (1..=MAX_WORD_BYTES).contains(&word.len()));
    terms.extend(words.map(|word| stemmers.stem(word)));
    for (at, letter) in folded.match_indices(is_unspaced) {
        let next = folded[at + letter.len()..].chars().next().filter(|next| is_unspaced(*next));
        terms.extend([letter.to_owned()].into_iter().chain(next.map(|next| format!("{letter}{next}"))));
    }
    if let [stem] = &terms[before..]
        && stemmers.known.len() < REMEMBERED_STEMS
    {
        stemmers.known.insert(run.into(), stem.clone());
    }
}

pub(crate) fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    STEMMERS.with_borrow_mut(|stemmers| runs(text).for_each(|run| add_terms(run, stemmers, &mut terms)));
    terms
}

/// The terms that a passage has from its headings, its sheet and its file's name.
pub(super) fn title_terms(path: &Path, place: &Place) -> Vec<String> {
    let mut all = terms(&place.heading);
    let named = terms(&format!("{} {}", path.with_extension("").display(), place.sheet.as_deref().unwrap_or_default()));
    all.extend(named.into_iter().filter(|term| !all.contains(term)).collect::<Vec<_>>());
    all
}

/// The language of a document, if it needs a stemmer of its own.
pub(super) fn other_language<'a>(passages: impl Iterator<Item = &'a str>) -> Option<Language> {
    let sample: String = passages.flat_map(|text| text.chars().chain([' '])).take(SAMPLE_CHARACTERS).collect();
    let known = OTHER_LANGUAGES.iter().map(|(lang, _)| *lang).chain([Lang::Eng, Lang::Rus]);
    let found = whatlang::Detector::with_allowlist(known.collect()).detect_lang(&sample)?;
    OTHER_LANGUAGES.iter().find(|(lang, _)| *lang == found).map(|(_, language)| *language)
}

/// The stems in `language` that [`terms`] does not give.
pub(super) fn other_terms(text: &str, language: Language) -> Vec<String> {
    let mut stemmer = analyzer(Stemmer::new(language));
    let stem = |run: &str| {
        let stem = fold(&apply(&mut stemmer, &run.to_lowercase().nfc().collect::<String>())?);
        (!stem.is_empty() && !terms(run).contains(&stem)).then_some(stem)
    };
    runs(text).filter(|run| run.len() <= MAX_WORD_BYTES).filter_map(stem).collect()
}

/// A word of a query.
#[derive(Clone)]
pub(crate) struct Word {
    /// What it may be indexed as: its usual term, then its stems in the archive's other languages.
    pub terms: Vec<String>,
    /// It is a number, or has a capital letter that the start of the query does not explain.
    pub is_name: bool,
}

/// In order, and without the little words, unless there are no others.
pub(super) fn query_words(query: &str, languages: &[Language]) -> Vec<Word> {
    // A stop word of one language is a name or a noun in another, so only the query's own count.
    let own = other_language([query].into_iter()).filter(|own| languages.contains(own));
    let mut own_stop_words = own.and_then(StopWordFilter::new).map(analyzer);
    let mut is_telling = |run: &str| {
        let is_acronym =
            run.len() > 1 && run.bytes().all(|byte| byte.is_ascii_uppercase()) && query.contains(char::is_lowercase);
        let word = prose::as_typed(run);
        is_acronym || !prose::is_little(&word) && own_stop_words.iter_mut().all(|filter| apply(filter, &word).is_some())
    };
    let mut telling: Vec<_> = runs(query).enumerate().filter(|(_, run)| is_telling(run)).collect();
    if telling.is_empty() {
        telling.extend(runs(query).enumerate());
    }
    let mut words = Vec::new();
    for (at, run) in telling {
        let is_name = run.starts_with(|first: char| first.is_ascii_digit() || at > 0 && first.is_uppercase());
        let others: Vec<_> = languages.iter().flat_map(|language| other_terms(run, *language)).collect();
        words.extend(terms(run).into_iter().map(|term| Word { terms: [vec![term], others.clone()].concat(), is_name }));
    }
    words
}

/// The terms of [`query_words`], each once.
pub(crate) fn query_terms(query: &str) -> Vec<String> {
    let mut found: Vec<_> = query_words(query, &[]).into_iter().flat_map(|word| word.terms).collect();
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
            "Анна Анны Анной",
            "Ева Евы Еве Еву Евой",
            "еда еды еду едой",
            "хлеб хлѣбъ",
            "Müller Mu\u{308}ller muller",
            "travelled travelling travels",
            "write writes wrote written",
            "five 5",
        ] {
            assert_eq!(query_terms(forms).len(), 1, "{:?}", terms(forms));
        }
    }

    #[test]
    fn other_languages_have_stems_of_their_own() {
        let text = "Die Häuser am Fluss wurden im letzten Sommer verkauft, und niemand wohnt mehr dort.";
        let language = other_language([text].into_iter()).unwrap();
        let indexed = [terms(text), other_terms(text, language)].concat();
        assert!(query_words("Hauses", &[language])[0].terms.iter().any(|term| indexed.contains(term)));
    }

    #[test]
    fn unspaced_text_is_found_by_its_parts() {
        assert!(query_terms("到期").iter().all(|term| terms("合同到期日是三月五日").contains(term)));
    }
}
