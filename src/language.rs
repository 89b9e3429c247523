//! The language of a question, and ruki's own words in it.

use serde::Serialize;

use crate::prose;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    English,
    Russian,
    /// ruki's own words are then in English.
    Other,
}

/// What ruki itself says in and around an answer.
#[derive(Debug, Serialize)]
pub struct Labels {
    pub source: &'static str,
    pub unsupported: &'static str,
    pub from_memory: &'static str,
    pub not_found: &'static str,
    pub failed: &'static str,
    pub differs: &'static str,
    /// For a model that knows only English.
    pub other_model: &'static str,
    pub hits: &'static str,
}

const ENGLISH: Labels = Labels {
    source: "Source",
    unsupported: "In no source",
    from_memory: "From the model's memory, not checked against any source.",
    not_found: "Not found in the archive.",
    failed: "The tool failed",
    differs: "Another source differs",
    other_model: "This model knows only English. Ask in English, or use --model qwen3-4b.",
    hits: "This is what was found:",
};

const RUSSIAN: Labels = Labels {
    source: "Источник",
    unsupported: "Нет в источниках",
    from_memory: "По памяти модели, с источниками не сверено.",
    not_found: "Не найдено в архиве.",
    failed: "Ошибка инструмента",
    differs: "В другом источнике иначе",
    other_model: "Эта модель знает только английский. По-русски отвечает qwen3-4b: укажите --model qwen3-4b.",
    hits: "Вот что нашлось:",
};

/// Words that English has and its neighbours lack.
const ENGLISH_WORDS: &str = "the and of to is are were what which who when where why how does did this that with from for my your please translate";
/// Words that frame a question in French, German, Spanish, Italian, Portuguese, Dutch or Polish.
const NEIGHBOURS_WORDS: &str = "quel quelle est était combien où quand qui pourquoi les une wie wer wann warum welche ist sind der das \
    cuál qué cuándo dónde quién cuánto cómo es el los qual quale quanto quando è che chi quem onde é wat hoe wanneer waar het \
    jaki jaka kiedy gdzie ile jest czy";

impl Language {
    /// A question that quotes another language is still in its own.
    pub fn of(question: &str) -> Self {
        let words = prose::word_list(question);
        let count = |list| words.iter().filter(|word| prose::is_among(list, word)).count();
        let letters = || question.chars().filter(|sign| sign.is_alphabetic());
        // Latin letters with accents end here.
        let is_latin = letters().filter(|letter| *letter < '\u{250}').count() * 2 >= letters().count();
        let begins_in_latin = letters().next().is_some_and(|letter| letter.is_ascii());
        match count(ENGLISH_WORDS) {
            english if english > 0 && begins_in_latin && english >= count(NEIGHBOURS_WORDS) => Self::English,
            _ if prose::is_russian(question) && !question.contains(['і', 'ї', 'є', 'ў', 'ј']) => Self::Russian,
            _ if !is_latin || count(NEIGHBOURS_WORDS) > 1 => Self::Other,
            _ => Self::English,
        }
    }

    /// As a prompt names it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Russian => "Russian",
            Self::English | Self::Other => "the language of the question",
        }
    }

    pub fn labels(self) -> &'static Labels {
        if self == Self::Russian { &RUSSIAN } else { &ENGLISH }
    }
}

#[cfg(test)]
mod tests {
    use super::Language::{self, English, Other, Russian};

    #[test]
    fn quoted_words_and_names_do_not_decide() {
        for (question, language) in [
            ("Gumilev height", English),
            ("2 + 2", English),
            ("Los Angeles population", English),
            ("Translate this: Мороз и солнце, день чудесный", English),
            ("Что значит the end?", Russian),
            ("Какого роста был Gumilev?", Russian),
            ("Quelle est la taille de Gumilev ?", Other),
            ("合同到期日是哪天", Other),
        ] {
            assert_eq!(Language::of(question), language, "{question}");
        }
    }
}
