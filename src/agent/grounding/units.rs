//! The units that everyday figures come in, so that 176 kg is not taken for 176 cm.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Length,
    Mass,
    Money,
    Time,
    Share,
}

/// The spellings of each unit. One that ends in `*` stands for all words that begin so.
const UNITS: [(Measure, &[&str]); 5] = [
    (
        Measure::Length,
        &[
            "mm millimet* мм миллиметр*",
            "cm centimet* см сантиметр*",
            "m metre* meter* м метр*",
            "km kilomet* км километр*",
            "inch* дюйм*",
            "ft foot feet фут*",
            "mi mile miles мил миль*",
        ],
    ),
    (
        Measure::Mass,
        &[
            "g gram* гр грамм*",
            "kg kilo kilos kilogram* кг килограмм*",
            "t ton tons tonne* т тонн*",
            "lb lbs",
            "oz ounce*",
        ],
    ),
    (
        Measure::Money,
        &["$ usd dollar* доллар*", "€ eur euro euros евро", "£ gbp", "¥ jpy yen", "₽ rub rouble* ruble* руб*"],
    ),
    (
        Measure::Time,
        &[
            "second* sec секунд*",
            "minute* min минут*",
            "hour* час*",
            "day days день дня дней",
            "week* недел*",
            "month* месяц*",
            "year* лет",
        ],
    ),
    (Measure::Share, &["% percent* процент*"]),
];

/// The words by which a question asks for a measure, and a source gives one.
const ASKED_BY: [(Measure, &str); 3] = [
    (Measure::Length, "tall height рост роста ростом высота высоты высотой"),
    (Measure::Mass, "weigh* heavy вес веса весом весил* весит весят"),
    (Measure::Money, "cost costs price* salary стоит стоил* стоимост* цена цены цену"),
];

fn is_spelled(word: &str, spellings: &str) -> bool {
    spellings.split(' ').any(|known| known.strip_suffix('*').map_or(word == known, |start| word.starts_with(start)))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Unit {
    pub measure: Measure,
    spellings: &'static str,
}

impl Unit {
    /// `word` is in lower case.
    pub fn named(word: &str) -> Option<Self> {
        let mut all =
            UNITS.iter().flat_map(|&(measure, units)| units.iter().map(move |spellings| Self { measure, spellings }));
        all.find(|unit| is_spelled(word, unit.spellings))
    }
}

impl Measure {
    pub fn asked_by(word: &str) -> Option<Self> {
        ASKED_BY.iter().find(|(_, spellings)| is_spelled(word, spellings)).map(|(measure, _)| *measure)
    }
}
