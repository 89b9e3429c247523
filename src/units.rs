//! The units that everyday figures come in, so that 176 kg is not taken for 176 cm.

use crate::prose;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    Length,
    Mass,
    Volume,
    Money,
    Time,
    Share,
}

/// The spellings of each unit.
const UNITS: [(Measure, &[&str]); 6] = [
    (
        Measure::Length,
        &[
            "mm millimet* мм миллиметр*",
            "cm centimet* см сантиметр*",
            "m metre* meter* м метр*",
            "km kilomet* км километр*",
            "inch* дюйм*",
            "ft foot feet фут*",
            "mi mile miles мил миль* мили милях",
        ],
    ),
    (
        Measure::Mass,
        &[
            "microgram* mcg µg μg мкг микрограмм*",
            "mg milligram* мг миллиграмм*",
            "g gram* гр грамм*",
            "kg kilo kilos kilogram* кг килограмм*",
            "t ton tons tonne* т тонн*",
            "lb lbs",
            "oz ounce*",
        ],
    ),
    (Measure::Volume, &["ml millilit* мл миллилитр*", "l litre litres liter liters л литр*"]),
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

/// The [plain forms](prose::plain_form) of the words by which a question asks for a quantity, and a source gives one.
const QUANTITIES: [(Measure, &str); 5] = [
    (Measure::Length, "height рост роста ростом высота высоты высотой"),
    (Measure::Length, "wide ширин*"),
    (Measure::Length, "deep глубин*"),
    (Measure::Mass, "weigh* heavy вес веса весом весил* весит весят"),
    (Measure::Money, "cost costs price* salary стоит стоил* стоимост* цена цены цену"),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Unit {
    pub measure: Measure,
    spellings: &'static str,
}

impl Unit {
    /// `word` is in lower case.
    pub fn named(word: &str) -> Option<Self> {
        let mut all =
            UNITS.iter().flat_map(|&(measure, units)| units.iter().map(move |spellings| Self { measure, spellings }));
        all.find(|unit| prose::is_among(unit.spellings, word))
    }

    /// Its shortest English name.
    pub fn symbol(self) -> &'static str {
        self.spellings.split([' ', '*']).next().unwrap_or_default()
    }
}

/// What is measured. A width is no height, though their units are the same.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Quantity {
    pub measure: Measure,
    spellings: &'static str,
}

impl Quantity {
    /// `word` is in lower case.
    pub fn named(word: &str) -> Option<Self> {
        let mut all = QUANTITIES.into_iter().map(|(measure, spellings)| Self { measure, spellings });
        all.find(|quantity| prose::is_among(quantity.spellings, prose::plain_form(word)))
    }
}
