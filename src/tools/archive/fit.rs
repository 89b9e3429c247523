//! Whether a card or a table's row speaks of what an English question asks. Asked for a sister, a small model is
//! sure of the wife, so this is told from the words.

use crate::{numbers, prose};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    Close,
    /// A word of the question is missing, and the card may only have another for it.
    Loose,
    None,
}

/// Each line is words of a question, and then the beginnings of further words that bear them out.
/// `_` stands for a space. Nothing else can stand for these.
const KIN: &str = "\
    mother mum mom: mama parent son_of daughter_of born_to
    father dad: papa parent son_of daughter_of born_to
    parent: mother father mum dad son_of daughter_of born_to
    wife husband spouse: marri wed partner widow bride
    boyfriend girlfriend partner: fianc wife husband spouse marri dating
    son: child kid boy father_of mother_of
    daughter: child kid girl father_of mother_of
    child children kid: son daughter twin boy girl father_of mother_of
    brother: sibling twin
    sister: sibling twin
    sibling: brother sister twin
    grandmother grandma: granny grandparent grandson grandd
    grandfather grandpa: grandad grandparent grandson grandd
    uncle: nephew niece
    aunt: nephew niece
    cousin:
    dog: puppy terrier retriever labrador spaniel poodle shepherd collie dachshund beagle hound
    cat: kitten tabby";
/// Further words by which a card names someone else.
const OTHER_KIN: &str = "married manager boss supervisor \
    жена муж супруг супруга сын дочь дети мать отец родители брат сестра начальник руководитель";
/// The same as [`KIN`] for what a card may also say in ways that no list has.
const FIELDS: &str = "\
    born birth birthday birthplace: lived dob b_ née native
    die died death: lived dead d_ deceased killed executed passed_away
    grave burial: buried cemetery
    job profession occupation: trade work position role post start employ
    employer company firm: work employ ltd inc gmbh seller from_ supplier
    boss manager: supervisor reports_to head
    school university college education: stud graduat degree academy institute gymnasium lyceum
    doctor physician: dr_ gp_
    phone telephone mobile: tel_ cell call
    email: mail
    address home: live street road lane avenue residen flat
    pet: dog cat_ cats_ parrot rabbit hamster
    buyer customer client: to_ bill sold bought purchas
    seller vendor supplier shop store: from_ bought purchas sold
    owner landlord: landlady lessor owned belongs
    tenant: lessee lets renter
    apartment flat: studio
    car vehicle: plate tyre tire mileage
    lease contract agreement: rent
    invoice bill receipt: due total
    warranty guarantee: cover
    insurance insurer insure insured: policy cover
    brand make manufacturer maker model: made
    labour labor: work hours
    trip journey voyage: travel ferry flight train
    height tall: high cm_ ft_
    weight weigh heavy: kg_ lb
    salary wage: pay earn income";
/// These say what form an answer takes, or which of several is meant, and a card need not have them.
const GENERAL: &str = "name date day month year time period number amount price cost total sum fee charge value size length \
    city town country place kind type sort reason start end new old first last next current latest main full exact whole \
    daily weekly monthly annual yearly favourite favorite";
/// Like those, these cannot show that a card is about the right thing.
const MEASURES: &str = "height tall weight weigh heavy width wide depth deep";
/// In "the rent of the flat", the flat is what the card has to be about.
const BEFORE_SUBJECT: &str = "of for on";
const BEFORE_NUMBER: &str = "no nr number номер";
/// These, and most words that end in "est", ask about a whole column.
const OF_ALL_ROWS: &str = "most least maximum minimum average";

fn lines(table: &'static str, word: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let forms = [word, word.strip_suffix('s').unwrap_or(word)];
    let lines = table.lines().filter_map(|line| line.split_once(':'));
    lines.filter(move |(asked, _)| forms.iter().any(|form| prose::is_among(asked, form)))
}

pub(super) fn is_kin(word: &str) -> bool {
    lines(KIN, word).next().is_some() || prose::is_among(OTHER_KIN, word)
}

/// Whether the question says which one it means by a number, as in "invoice 5521", and the card is of another.
fn has_other_number(asked: &[String], held: &[String], card: &str) -> bool {
    let is_held = |word: &str| held.iter().any(|own| prose::is_same_word(own, word));
    let is_held_number = |word: &str| {
        // A date pads its parts, and an amount groups its digits.
        let amounts = Vec::from_iter(numbers::find(card).filter_map(|number| number.plain));
        let mut parts = amounts.iter().flat_map(|amount| amount.split('.')).chain(held.iter().map(String::as_str));
        is_held(word) || parts.any(|part| part.trim_start_matches('0') == word.trim_start_matches('0'))
    };
    let is_other = |[kind, number]: &[String; 2]| {
        number.contains(|sign: char| sign.is_ascii_digit())
            && !prose::is_little(kind)
            && is_held(kind)
            && !is_held_number(number)
    };
    let asked = Vec::from_iter(asked.iter().filter(|word| !prose::is_among(BEFORE_NUMBER, word)).cloned());
    asked.array_windows().any(is_other)
}

/// But for its numbers, nothing can be told of a card in other letters, so that fits.
pub(super) fn fit(question: &str, card: &str) -> Fit {
    let [asked, held] = [question, card].map(prose::word_list);
    if has_other_number(&asked, &held, card) {
        return Fit::None;
    }
    if held.iter().filter(|word| !word.is_ascii()).count() * 3 > held.len() {
        return Fit::Close;
    }
    let spaced = format!(" {} ", held.join(" "));
    let lacks = |word: &String| {
        let known = lines(KIN, word).chain(lines(FIELDS, word));
        let mut others = known.flat_map(|(asked, more)| asked.split_whitespace().chain(more.split_whitespace()));
        !held.iter().any(|own| prose::is_same_word(own, word))
            && !others.any(|other| spaced.contains(&format!(" {}", other.replace('_', " "))))
    };
    let lacks_from = |table, word: &String| lines(table, word).next().is_some() && lacks(word);
    // "My sister" and "Ada's sister Eva" may be the card's own person.
    let asks_for_kin = |[before, word, after]: &[String; 3]| {
        let is_named = !prose::is_little(after) && held.contains(after);
        lacks_from(KIN, word) && (before == "s" && !is_named || before == "many" || after == "of")
    };
    if [&asked[..], &[String::new()]].concat().array_windows().any(asks_for_kin) {
        return Fit::None;
    }
    let lacks_telling = |word: &String| !prose::is_little(word) && !prose::is_among(GENERAL, word) && lacks(word);
    let is_loose = asked.iter().any(|word| lacks_from(KIN, word) || lacks_from(FIELDS, word))
        || asked.array_windows().any(|[before, word]| prose::is_among(BEFORE_SUBJECT, before) && lacks_telling(word))
        // "Why was it delayed?" takes for granted that it was.
        || asked.first().is_some_and(|first| first == "why") && asked.iter().any(lacks_telling);
    let mut fit = if is_loose { Fit::Loose } else { Fit::Close };
    for at in (0..asked.len()).filter(|at| prose::leads_noun(&asked[*at])) {
        let phrase = asked[at + 1..].iter().take_while(|word| !prose::is_little(word));
        // The phrase may run on into a verb, so its first word alone tells.
        let mut telling = phrase.filter(|word| !prose::is_among(GENERAL, word));
        if telling.next().is_some_and(lacks) {
            let is_subject = at > 1 && prose::is_among(BEFORE_SUBJECT, &asked[at - 1]) && asked[at] == "the";
            if is_subject && telling.all(lacks) {
                return Fit::None;
            }
            fit = Fit::Loose;
        }
    }
    let is_particular =
        |word: &&String| !prose::is_little(word) && [GENERAL, MEASURES].iter().all(|list| !prose::is_among(list, word));
    let mut particular = asked.iter().filter(is_particular).peekable();
    if fit == Fit::Loose && particular.peek().is_some() && particular.all(lacks) { Fit::None } else { fit }
}

/// One row cannot show which is the highest, and a small model says that it is.
pub(super) fn fit_row(question: &str, row: &str) -> Fit {
    let compares = |word: &str| word.len() > 5 && word.ends_with("est") || prose::is_among(OF_ALL_ROWS, word);
    let is_held = |word: &str| prose::words(row).any(|(_, own)| prose::is_same_word(&own, word));
    if prose::words(question).any(|(_, word)| compares(&word) && !is_held(&word)) {
        Fit::None
    } else {
        fit(question, row)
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
            ("Кто сестра Ады?", Fit::Close),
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

    #[test]
    fn a_row_does_not_answer_for_its_column() {
        let row = "Name: Ada; Salary: 900; Interest: 3";
        assert_eq!(
            ["Who has the highest salary?", "What is Ada's interest?"].map(|asked| fit_row(asked, row)),
            [Fit::None, Fit::Close]
        );
    }
}
