//! The words, in English and Russian, of which a question to a table is made, besides the table's own.

pub(super) const FILLER: &str = "what which who how many much when is are was were be been do does did have has had i we me my our us \
    the a an of in on at to for from with there that and or , all please tell show give list yet still ever actually whose money into single their onward onwards \
    что кто кого сколько когда какой какая какое какие каков какова каком какую каких был была было были есть я мы меня мне нас \
    мой моя мои моих моей наш* в во на с со из у за для и или все всех денег среди еще скажи покажи перечисли пожалуйста";
/// These say no more than that the table has such a row.
pub(super) const VERBS: &str = "work works worked come came go went visit visited get got buy bought read made make take takes took live lives \
    own log logged based bring brought send sent gave put use used finish finished recorded listed прочита* прочел прочла ответил* залил* работа* приход* ходил* ездил* купил* покупал* живет живут составил* составляет";
pub(super) const ROWS: &str = "row* entr* record* item* thing* everything different times transaction* payment* purchase* \
    table file spreadsheet statement account строк* запис* раз раза платеж* покуп* таблиц* файл*";
/// Where rows have a status, these are true only of some.
pub(super) const COMPLETING: &str = "read finish* send sent прочита* прочел прочла ответил*";
/// These are true only of rows that are events: to live in Berlin is not to have visited it.
pub(super) const VISITING: &str = "visit* went ходил* ездил*";
pub(super) const WHO: &str = "who кто";
pub(super) const WHEN: &str = "when когда";
pub(super) const MUCH: &str = "much сколько";
pub(super) const DENIALS: &str = "not except excluding without не кроме без";
pub(super) const GROUPING: &str = "per each by по кажд*";
pub(super) const SUMS: &str = "total sum altogether overall combined всего итого общ* сумм*";
pub(super) const MEANS: &str = "average mean средн*";
pub(super) const COUNTS: &str = "count количество";
pub(super) const SPENDING: &str = "spend spent spending pay paid payment* expense* purchase* charge* cost costs costing priciest cheapest \
    покуп* потра* трат* заплат* платил* платеж* ушло расход* стоит стоил* стоят обход* обош* наидорог* наидешев*";
pub(super) const PAST: &str = "did have has spent far потра* заплат* платил* ушло заработал* продал* продан*";
/// Phrases, with `|` between them, and what stands for them. `@` marks what is said of dates.
pub(super) const PHRASES: [(&str, &str); 34] = [
    ("add up to|add up|sum up", "total"),
    ("at least|no less than|не меньше|не менее", ">="),
    ("at most|no more than|up to|не больше|не более", "<="),
    ("most expensive|dearest|дороже всего|дороже всех", "priciest"),
    ("least expensive|дешевле всего|дешевле всех", "cheapest"),
    ("first time|первый раз", "first"),
    ("apart from|not counting|other than|besides", "except"),
    ("end up|ended up", ""),
    ("through", "to"),
    ("how far", "how much far"),
    ("во сколько", "сколько"),
    ("most recently|most recent|last time|последний раз", "latest"),
    ("most often|чаще всего|больше всего|больше всех", "most"),
    ("least often|реже всего|меньше всего|меньше всех", "least"),
    ("more than|greater than|higher than|over|above|больше чем|больше|более|выше|свыше|дороже", ">"),
    ("less than|fewer than|lower than|under|below|меньше чем|меньше|менее|ниже|дешевле", "<"),
    ("older than|старше", "aged >"),
    ("younger than|моложе|младше", "aged <"),
    ("since", "@>="),
    ("after|после", "@>"),
    ("before|до", "@<"),
    ("this month|этом месяце|этот месяц", "@month+0"),
    ("last month|прошлом месяце|прошлый месяц", "@month-1"),
    ("this year|этом году|этого года|этот год", "@year+0"),
    ("last year|прошлом году|прошлого года|прошлый год", "@year-1"),
    ("number of", "count"),
    ("can't|aren't|isn't|weren't|haven't|hasn't|don't|doesn't|didn't", "not"),
    ("unpaid", "not paid"),
    ("не заплатил|не заплатили|не оплатил|не оплатили", "не оплачено"),
    ("yet to|still to|still have to", "not"),
    ("have to|has to", "must"),
    ("get paid|got paid|was i paid|were we paid", "earn"),
    ("so far|in all", "total"),
    ("how often", "how many times"),
];

/// The names of columns, in the order of choice.
pub(super) const MONEY: &str =
    "total amount sum cost paid spent actual fee charge value revenue сумма итого стоимость money price цена";
pub(super) const PRICE: &str = "price unit rate цена";
pub(super) const RUNNING: &str = "balance odometer баланс сальдо одометр";
pub(super) const DEBIT: &str = "out debit withdraw* expense* списание расход*";
pub(super) const CREDIT: &str = "in credit income доход приход поступление";
/// What a card's statement calls the money that settles it.
pub(super) const REPAYMENT: &str = "payment repayment autopay transfer платеж погашение пополнение перевод";
pub(super) const CATEGORY: &str = "category категория статья";
pub(super) const QUANTITY: &str = "quantity qty count stock units headcount количество кол остаток";
pub(super) const PAY: &str = "salary wage* pay income earnings зарплата оклад доход";
pub(super) const TIME: &str = "hours duration minutes time часы часов длительность время";
const HEIGHT: &str = "height рост высота";
const WEIGHT: &str = "weight вес масса";
pub(super) const AGE: &str = "age возраст";
pub(super) const BIRTH: &str = "born birth* dob рожден*";
pub(super) const HIRED: &str = "hired start* joined";
pub(super) const PERSON: &str = "name employee person customer client buyer author payee student guest фио имя сотрудник фамилия клиент покупатель автор";
/// Short forms in the names of columns.
pub(super) const SHORT_FORMS: [(&str, &str); 5] =
    [("hrs", "hours"), ("mins", "minutes"), ("dept", "department"), ("qty", "quantity"), ("amt", "amount")];
/// Words of a question, and the columns that they ask about.
pub(super) const IMPLIED: [(&str, &str); 13] = [
    ("time времени", TIME),
    ("earn* paid salary salaries wage* зарабат* получа* зарплат*", PAY),
    (SPENDING, DEBIT),
    (SPENDING, MONEY),
    ("amount bill billed transaction*", MONEY),
    ("best worst rating* rated score* оценк* балл*", "rating stars score grade mark оценка балл"),
    ("sell sells sold продал* продан*", "sold sales quantity qty units revenue продажи количество выручка"),
    ("tallest shortest наивысок* наинизк*", HEIGHT),
    ("weigh weighs heaviest lightest наитяжел* наилегк*", WEIGHT),
    (
        "far distance longest shortest наидлинн* наикоротк*",
        "distance dist km miles length duration pages расстояние км длина длительность",
    ),
    ("longest shortest", TIME),
    ("aged oldest youngest наистар* наимолод*", AGE),
    ("hire hired", HIRED),
];
/// What a question and a title may both call the people of a table.
pub(super) const STAFF: &str = "staff employee* worker* personnel people сотрудник* работник* персонал* штат";
/// What rows may be called, and the columns that show them to be that.
pub(super) const KINDS: [(&str, &str); 4] = [
    (STAFF, PERSON),
    ("person* guests человек* людей гост*", PERSON),
    ("book books книг*", "author isbn pages автор страниц*"),
    ("film films movie* фильм*", "director режиссер"),
];
pub(super) const MONTHS: &str = "month months месяц месяца месяце месяцам месяцев";
pub(super) const HIGHEST: &str = "highest largest biggest greatest maximum max best priciest tallest heaviest longest oldest \
    наибольш* наивысок* наикрупн* наидорог* наитяжел* наидлинн* наистар* максимальн*";
pub(super) const LOWEST: &str = "lowest smallest minimum min worst cheapest shortest lightest youngest \
    наименьш* наинизк* наималеньк* наидешев* наилегк* наикоротк* наимолод* минимальн*";
pub(super) const SIZES: &str = "largest biggest smallest наибольш* наикрупн* наименьш* наималеньк*";
pub(super) const LATEST: &str = "latest last newest youngest последн* наипоздн* наинов* наимолод*";
pub(super) const EARLIEST: &str = "earliest first oldest перв* впервые наиранн* наистар*";
pub(super) const MOST: &str = "most";
pub(super) const LEAST: &str = "least fewest";
pub(super) const OPERATIONS: [&str; 9] = [SUMS, MEANS, COUNTS, HIGHEST, LOWEST, LATEST, EARLIEST, MOST, LEAST];
pub(super) const VERY: &str = "самый самая самое самые самую самого самой";
pub(super) const AFTER_YEAR: &str = "год года году г";
