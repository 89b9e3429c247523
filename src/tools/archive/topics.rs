//! What people ask of a card, in English or Russian, and the signs that a card speaks of it.

use std::sync::LazyLock;

use regex::RegexSet;

use crate::units::{Measure, Quantity, Unit};
use crate::{numbers, prose};

/// The other people whom a card names. Each line is words of a question, and then the beginnings of further words
/// that bear them out, with `_` for a space. Nothing else can stand for these.
const PEOPLE: &str = "\
    mother mum mom мать матери матерью мам*: mama parent son_of daughter_of born_to родител сын дочь
    father dad отец отц* папа папы папу: papa parent son_of daughter_of born_to родител сын дочь
    parent родител*: mother father mum dad son_of daughter_of born_to мать матер мам отец отц пап сын дочь
    wife husband spouse married жена жены жену жене женой женат женился муж мужа мужу мужем замуж* супруг*: \
        marri wed partner widow bride брак вдов свадьб венча
    boyfriend girlfriend partner: fianc wife husband spouse marri dating жена муж супруг невест жених
    son сын*: child kid boy father_of mother_of дет ребен мальчик
    daughter дочь дочер* дочк*: child kid girl father_of mother_of дет ребен девочк
    child children kid дети детей ребен*: son daughter twin boy girl father_of mother_of сын доч близнец
    brother брат брата брату братом брать*: sibling twin близнец
    sister сестр* сестер: sibling twin близнец
    sibling: brother sister twin брат сестр близнец
    grandmother grandma бабушк*: granny grandparent grandson grandd внук внучк
    grandfather grandpa дед деда дедушк*: grandad grandparent grandson grandd внук внучк
    uncle дяд*: nephew niece племянни
    aunt тетя тети тетю: nephew niece племянни
    cousin: кузен кузин двоюродн
    boss manager supervisor начальник* руководител*: reports_to head lead chief director директор шеф подчин
    dog собак*: puppy terrier retriever labrador spaniel poodle shepherd collie dachshund beagle hound \
        пес щен терьер ретривер лабрадор спаниел пудел овчарк колли такс
    cat кот кота кошк*: kitten tabby";
/// The same for what a card may also say in ways that no list has. A Russian word stands only where those are few.
const FACTS: &str = "\
    born birth birthday birthplace родился родилась родились рожден*: lived dob b_ née native род_ урожен родом родин жизни жил г_р_
    die died death умер умерла скончал* смерт*: lived dead d_ deceased killed executed passed_away \
        ум_ жизни жил погиб убит расстрел казнен кончин
    grave burial похорон* могил*: buried cemetery кладбищ захорон погреб
    job profession occupation: trade work position role post start employ
    employer company firm: work employ ltd inc gmbh seller from_ supplier
    school university college education учился училась образовани*: stud graduat degree academy institute gymnasium lyceum \
        учеб учит окончи закончи выпускни школ университет институт академи гимнази лице училищ колледж диплом курс
    doctor physician: dr_ gp_
    phone telephone mobile телефон*: tel_ cell call тел_ моб сотов
    email почта почты почту: mail почт
    address home адрес*: live street road lane avenue residen flat жив жил прожива ул_ улиц проспект пер_ переул дом кв_
    pet: dog cat_ cats_ parrot rabbit hamster
    buyer customer client: to_ bill sold bought purchas
    seller vendor supplier shop store: from_ bought purchas sold
    owner landlord: landlady lessor owned belongs
    tenant: lessee lets renter
    apartment flat: studio
    car vehicle: plate tyre tire mileage
    lease contract agreement: rent
    invoice bill receipt: due total
    warranty guarantee гаранти*: cover
    insurance insurer insure insured: policy cover
    brand make manufacturer maker model: made
    labour labor: work hours
    trip journey voyage: travel ferry flight train
    passport паспорт*:
    salary wage зарплат* оклад*: pay earn income зарабат доход получает жалован";
/// Values that need no name, each with the word that it stands for.
const SHAPES: [(&str, &str); 3] = [
    ("phone", r"\+[0-9][0-9 ()-]{7}|[0-9]{3}[ -][0-9]{2}[ -]?[0-9]{2}"),
    ("email", "[0-9A-Za-z]@[0-9A-Za-z]"),
    ("lived", "[0-9]{4} ?[–—-] ?[0-9]{4}"),
];

fn lines(table: &'static str, word: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let forms = [word, word.strip_suffix('s').unwrap_or(word)];
    let lines = table.lines().filter_map(|line| line.split_once(':'));
    lines.filter(move |(asked, _)| forms.iter().any(|form| prose::is_among(asked, form)))
}

pub(super) fn is_person(word: &str) -> bool {
    lines(PEOPLE, word).next().is_some()
}

/// Bills leave the currency out, so money is no such thing.
pub(super) fn size(word: &str) -> Option<Quantity> {
    Quantity::named(word).filter(|quantity| quantity.measure != Measure::Money)
}

/// Whether it is known by which signs a card would speak of `word`.
pub(super) fn is_known(word: &str) -> bool {
    is_person(word) || lines(FACTS, word).next().is_some() || size(word).is_some()
}

pub(super) struct Signs {
    pub words: Vec<String>,
    /// The words, and those that its values stand for, with a space around each.
    spaced: String,
    measures: Vec<Measure>,
}

impl Signs {
    pub fn of(card: &str) -> Self {
        static PATTERNS: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(SHAPES.map(|(_, pattern)| pattern)).expect("a constant"));
        let words = prose::word_list(card);
        let implied = Vec::from_iter(PATTERNS.matches(card).into_iter().map(|shape| SHAPES[shape].0));
        let units =
            numbers::find(card).filter_map(|number| Unit::named(&prose::words(&card[number.place.end..]).next()?.1));
        let (spaced, measures) =
            (format!(" {} {} ", words.join(" "), implied.join(" ")), units.map(|unit| unit.measure));
        Self { words, spaced, measures: measures.collect() }
    }

    pub fn has_word(&self, word: &str) -> bool {
        prose::has_form_of(&self.words, word)
    }

    pub fn speak_of(&self, word: &str) -> bool {
        let known = lines(PEOPLE, word).chain(lines(FACTS, word));
        let mut others = known.flat_map(|(asked, more)| asked.split_whitespace().chain(more.split_whitespace()));
        let gives = |asked: Quantity| {
            self.measures.contains(&asked.measure) || self.words.iter().any(|own| Quantity::named(own) == Some(asked))
        };
        self.has_word(word)
            || size(word).is_some_and(gives)
            || others.any(|other| self.spaced.contains(&format!(" {}", other.trim_end_matches('*').replace('_', " "))))
    }
}
