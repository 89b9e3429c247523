//! Whether a card or a table's row speaks of what a question asks. Asked for a sister, a small model is
//! sure of the wife, so this is told from the words.

use super::topics::{self, Signs};
use crate::language::Language;
use crate::{numbers, prose};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    Close,
    /// A word of the question is missing, and the card may only have another for it.
    Loose,
    None,
}

/// These say what form an answer takes, or which of several is meant, and a card need not have them.
pub(super) const GENERAL: &str = "name date day month year time period number amount price cost total sum fee charge value size length \
    city town country place kind type sort reason start end new old first last next current latest main full exact whole \
    daily weekly monthly annual yearly favourite favorite";
/// In "the rent of the flat", the flat is what the card has to be about.
const BEFORE_SUBJECT: &str = "of for on";
const BEFORE_NUMBER: &str = "no nr number номер";
/// "Моя сестра" may be the card's own person.
const OWN: &str = "мой моя мои моего моей моему мою моим моих наш*";

/// Whether the question says which one it means by a number, as in "invoice 5521", and the card is of another.
fn has_other_number(asked: &[String], signs: &Signs, card: &str) -> bool {
    let is_held_number = |word: &str| {
        // A date pads its parts, and an amount groups its digits.
        let amounts = Vec::from_iter(numbers::find(card).filter_map(|number| number.plain));
        let mut parts =
            amounts.iter().flat_map(|amount| amount.split('.')).chain(signs.words.iter().map(String::as_str));
        signs.has_word(word) || parts.any(|part| numbers::canonical(part) == numbers::canonical(word))
    };
    let is_other = |[kind, number]: &[String; 2]| {
        number.contains(|sign: char| sign.is_ascii_digit())
            && !prose::is_little(kind)
            && signs.has_word(kind)
            && !is_held_number(number)
    };
    let asked = Vec::from_iter(asked.iter().filter(|word| !prose::is_among(BEFORE_NUMBER, word)).cloned());
    asked.array_windows().any(is_other)
}

/// Russian has no articles to show its nouns, so only the known topics tell.
fn fit_in_russian(asked: &[String], signs: &Signs) -> Fit {
    let is_own = |at: usize| at > 0 && prose::is_among(OWN, &asked[at - 1]) && topics::is_person(&asked[at]);
    let known = (0..asked.len()).filter(|at| !is_own(*at)).map(|at| &asked[at]).filter(|word| topics::is_known(word));
    match Vec::from_iter(known.filter(|word| !signs.speak_of(word))) {
        lacking if lacking.iter().any(|word| topics::is_person(word)) => Fit::None,
        lacking if lacking.is_empty() => Fit::Close,
        _ => Fit::Loose,
    }
}

fn fit_in_english(asked: &[String], signs: &Signs) -> Fit {
    let lacks = |word: &String| !signs.speak_of(word);
    // "My sister" and "Ada's sister Eva" may be the card's own person.
    let asks_for_person = |[before, word, after]: &[String; 3]| {
        let is_named = !prose::is_little(after) && signs.words.contains(after);
        topics::is_person(word) && lacks(word) && (before == "s" && !is_named || before == "many" || after == "of")
    };
    if [asked, &[String::new()]].concat().array_windows().any(asks_for_person) {
        return Fit::None;
    }
    let is_telling = |word: &&String| !prose::is_little(word) && !prose::is_among(GENERAL, word);
    let lacks_telling = |word: &String| is_telling(&word) && lacks(word);
    let mut is_loose = asked.iter().any(|word| topics::is_known(word) && lacks(word))
        || asked.array_windows().any(|[before, word]| prose::is_among(BEFORE_SUBJECT, before) && lacks_telling(word))
        // "Why was it delayed?" takes for granted that it was.
        || asked.first().is_some_and(|first| first == "why") && asked.iter().any(lacks_telling);
    for phrase in prose::noun_phrases(asked) {
        let is_subject = matches!(&asked[..phrase.start], [.., before, the] if the == "the" && prose::is_among(BEFORE_SUBJECT, before));
        // The phrase may run on into a verb, so its first word alone tells.
        let mut telling = asked[phrase].iter().filter(is_telling);
        if telling.next().is_some_and(lacks) {
            if is_subject && telling.all(lacks) {
                return Fit::None;
            }
            is_loose = true;
        }
    }
    // A height or a weight cannot show that a card is about the right thing.
    let mut particular = asked.iter().filter(is_telling).filter(|word| topics::size(word).is_none()).peekable();
    match is_loose {
        false => Fit::Close,
        true if particular.peek().is_some() && particular.all(lacks) => Fit::None,
        true => Fit::Loose,
    }
}

/// But for its numbers, nothing can be told of a card in other letters, so that fits.
pub(super) fn fit(question: &str, card: &str) -> Fit {
    let (asked, signs) = (prose::word_list(question), Signs::of(card));
    let is_in_ascii = signs.words.iter().filter(|word| !word.is_ascii()).count() * 3 <= signs.words.len();
    match Language::of(question) {
        _ if has_other_number(&asked, &signs, card) => Fit::None,
        Language::Russian if is_in_ascii || prose::is_russian(card) => fit_in_russian(&asked, &signs),
        _ if is_in_ascii => fit_in_english(&asked, &signs),
        _ => Fit::Close,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_relative_or_subject_rules_a_card_out_and_another_word_leaves_doubt() {
        let card = "Ada Lang\nSpouse: Tom Lang\nMobile: 555 0100\nDaughter of Eva Roth\nRent of her garage: 70 euros\nWeight: 58 kg";
        for (question, expected) in [
            ("Who is Ada Lang's husband?", Fit::Close),
            ("Who was Ada's mother?", Fit::Close),
            ("What is Ada Lang's phone number?", Fit::Close),
            ("What is the monthly price of the garage?", Fit::Close),
            ("Кто муж Ады?", Fit::Close),
            ("Кто сестра Ады?", Fit::None),
            ("Who is Ada Lang's dentist?", Fit::Loose),
            ("What is my cousin Ada's phone number?", Fit::Loose),
            ("Where was Ada Lang born?", Fit::Loose),
            ("What is the rent for parking?", Fit::Loose),
            ("Why was the rent raised?", Fit::Loose),
            ("Who are Ada Lang's sisters?", Fit::None),
            ("What is the rent of the boat?", Fit::None),
            ("How much does Ada's piano weigh?", Fit::Loose),
            ("How much does the sofa weigh?", Fit::None),
        ] {
            assert_eq!(fit(question, card), expected, "{question}");
        }
        assert_eq!(fit("Who is Ada's sister?", "Ада Ланг\nСестра: Ева"), Fit::Close);
    }

    #[test]
    fn a_russian_question_is_fitted_by_its_topic_and_a_value_needs_no_name() {
        let card = "Пётр Ланг (1931–2004)\nЖенат на Анне Рот\n+7 900 123-45-67\n182 см";
        for (question, expected) in [
            ("Как звали жену Петра Ланга?", Fit::Close),
            ("Когда родился Пётр Ланг?", Fit::Close),
            ("Какой телефон у моего дяди Петра?", Fit::Close),
            ("Какого роста был Пётр?", Fit::Close),
            ("Чем увлекался Пётр?", Fit::Close),
            ("Сколько весил Пётр?", Fit::Loose),
            ("Где похоронен Пётр Ланг?", Fit::Loose),
            ("Сколько детей было у Петра?", Fit::None),
        ] {
            assert_eq!(fit(question, card), expected, "{question}");
        }
    }

    #[test]
    fn a_card_with_another_number_is_ruled_out() {
        let bill = "Invoice KO-5520\nDue 2026-03-05, in March\nTotal 1,284.50";
        for question in ["Total of KO-5521?", "Total of invoice no. 552?", "Total of invoice B5520?"] {
            assert_eq!(fit(question, bill), Fit::None, "{question}");
        }
        for question in ["Total of invoice 5520?", "What is due March 5?", "Which invoice has the total 1284.50?"] {
            assert_ne!(fit(question, bill), Fit::None, "{question}");
        }
        assert_eq!(fit("Какова сумма счёта № 18?", "Счёт № 17\nСумма: 900"), Fit::None);
    }
}
