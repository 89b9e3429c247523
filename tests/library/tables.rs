//! Questions about many rows of a table, which ruki answers with no model.

use ruki::tools::archive_tools;
use ruki::{Answer, Options, Script};

use crate::archive::Folder;
use crate::support::{anticipating, ask};

const EXPENSES: &str = "Date,Category,Payee,Amount
2025-11-20,Groceries,Lidl,48.05
2026-10-02,Groceries,Lidl,54.20
2026-10-09,Transport,City Metro,30.00
2026-10-15,Repairs,Plumber Novak,180.00
2026-11-03,Groceries,Aldi,161.75
2026-12-01,Transport,City Metro,30.00
";
const STAFF: &str = "Name;Department;Salary;Hired;Manager;Email
Irina Belova;Sales;4200;2019-04-01;Mei Tanaka;ib@example.org
Tom Reyes;Sales;3900;2022-09-15;Mei Tanaka;
Mei Tanaka;Engineering;5600;2017-01-10;;mt@example.org
";

/// The answer on 9 January 2027, if it needs no model.
fn reckoned(folder: &Folder, question: &str) -> Option<Answer> {
    let options =
        Options { clock: std::sync::Arc::new(|| "2027-01-09T12:00[UTC]".parse().unwrap()), ..Options::default() };
    let answer =
        ask(&mut anticipating(Script::new([" not found"]), archive_tools(&folder.open()), options), question).0;
    (answer.found && answer.usage.forward_passes == 0).then_some(answer)
}

#[track_caller]
fn check(folder: &Folder, cases: &[(&str, &str)]) {
    for (question, start) in cases {
        let text = reckoned(folder, question).map(|answer| answer.text).unwrap_or_default();
        assert!(text.starts_with(start) && text.is_empty() == start.is_empty(), "{question}\n{text}");
    }
}

#[test]
fn an_answer_names_its_table_and_conditions_and_cites_its_rows() {
    let answer =
        reckoned(&Folder::new([("costs.csv", EXPENSES)]), "How much did I spend on groceries in 2026?").unwrap();
    let scope = "costs.csv, 2 of 6 rows; Category: Groceries; Date: 2026-01-01 – 2026-12-31";
    assert_eq!(answer.text, format!("Sum of Amount: 215.95 ({scope})"));
    assert_eq!(Vec::from_iter(answer.sources.iter().map(|source| source.place.line)), [3, 6]);
}

#[test]
fn rows_are_chosen_by_value_bound_period_and_denial() {
    check(
        &Folder::new([("costs.csv", EXPENSES)]),
        &[
            ("How much did I spend on groceries and transport?", "Sum of Amount: 324.00 "),
            ("How much did I spend except on groceries and repairs?", "Sum of Amount: 60.00 "),
            ("How much did I spend in November?", "Sum of Amount: 161.75 "),
            ("How much did I spend from October to December?", "Sum of Amount: 455.95 "),
            ("How much did I spend last month?", "Sum of Amount: 30.00 "),
            ("How much did I spend since 15 October 2026?", "Sum of Amount: 371.75 "),
            ("How much did I spend after October 2026?", "Sum of Amount: 191.75 "),
            ("How many payments were over 54.20?", "Count: 2 "),
            ("How much did I spend on repairs in December?", "No row fits "),
            ("How much did the metro cost?", "Date: 2026-10-09; "),
            ("When did the plumber come?", "Date: 2026-10-15; "),
            ("When did I last go to Lidl?", "Latest Date: 2026-10-02\n"),
            ("Which category did I spend the most on?", "Sum of Amount – Groceries: 264.00 "),
            ("Which month did I spend the most?", "Sum of Amount – 2026-10: 264.20 "),
            ("What is my average spending per month?", ""),
            ("How much did I spend a month?", ""),
            ("How much did I spend over 2026?", ""),
            ("How much did I spend in October last year?", "Sum of Amount: 264.20 "),
            ("How much did I spend in November and October?", "Sum of Amount: 312.25 "),
            ("Which month was the most expensive?", "Sum of Amount – 2026-10: 264.20 "),
            ("What did I spend the most on?", "Sum of Amount – Groceries: 264.00 "),
            ("How much did I spend from November to October 2026?", "Sum of Amount: 312.25 "),
            ("How much did I spend from November?", "Sum of Amount: 191.75 "),
            ("Total of the payments from November", "Sum of Amount: 161.75 "),
            ("Total of the payments from November onwards", "Sum of Amount: 191.75 "),
            ("What is my biggest category?", "Sum of Amount – Groceries: 264.00 "),
            ("Which category is the smallest?", "Sum of Amount – Transport: 60.00 "),
            ("How much did I spend on work?", ""),
            ("How much time did I spend on repairs?", ""),
            ("Total by category", "Sum of Amount – Groceries: 264.00; Transport: 60.00; Repairs: 180.00 "),
        ],
    );
}

#[test]
fn people_are_listed_counted_and_compared() {
    check(
        &Folder::new([("staff.csv", STAFF)]),
        &[
            ("Who works in Sales?", "Irina Belova, Tom Reyes "),
            ("Who reports to Mei Tanaka?", ""),
            ("Who has manager Mei Tanaka?", "Irina Belova, Tom Reyes "),
            ("How many employees are there?", "Count: 3 "),
            ("How many departments are there?", "Different values of Department: 2 "),
            ("How many people have an email?", "Count: 2 "),
            ("What is the average salary in Sales?", "Average Salary: 4050 "),
            ("Who earns the least?", "Lowest Salary: 3900\nName: Tom Reyes"),
            ("Who earns more than 5,000?", "Mei Tanaka "),
            ("Who was hired first?", "Earliest Hired: 2017-01-10\nName: Mei Tanaka"),
            ("Which department has the most people?", "Count – Sales: 2 "),
        ],
    );
}

#[test]
fn both_of_two_operations_are_answered() {
    let folder = Folder::new([("staff.csv", STAFF)]);
    for (question, parts) in [
        ("What is the total and average salary in Sales?", ["Sum of Salary: 8100 ", "Average Salary: 4050 "]),
        ("What are the highest and the lowest salary?", ["Highest Salary: 5600\n", "Lowest Salary: 3900\n"]),
    ] {
        let text = reckoned(&folder, question).unwrap().text;
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    }
}

#[test]
fn a_question_with_a_word_that_the_table_lacks_is_left_to_the_look_up() {
    let leaflet = "The maximum amount is 400 mg.";
    let folder = Folder::new([("costs.csv", EXPENSES), ("staff.csv", STAFF), ("leaflet.txt", leaflet)]);
    for question in [
        "How much did I spend on wine?",
        "How much did she spend on groceries?",
        "How much did I save on groceries?",
        "How much did I spend on transport and the plumber?",
        "How much did I spend on groceries per week?",
        "What is the maximum amount?",
        "What is the highest average salary?",
        "Who is the tallest in Sales?",
        "Who is the oldest employee?",
        "Who is Mei Tanaka's manager?",
        "What is Mei Tanaka's salary?",
        "How many people are there in China?",
        "Is Tom Reyes in Sales?",
    ] {
        check(&folder, &[(question, "")]);
    }
}

#[test]
fn a_table_gives_the_same_sum_however_it_is_saved() {
    for (name, text) in [
        ("a.csv", "Item,Cost\nRent,\"1,200.50\"\nFood,\"1,000\"\nRefund,(0.50)\n"),
        ("a.csv", "Costs of May\n\nItem;Cost;Note\nRent;1.200,50;a; b\n\nFood;1.000;\nRefund;-0,50;\n"),
        ("a.tsv", "Item\tCost\nRent\t1 200,50\nItem\tCost\nFood\t1 000\nRefund\t−0,50\nTotal\t2 200\n"),
        ("a.csv", "Item,Note,Cost\nRent,x,1200.50\nFood,y,1000\nRefund,z,-0.5\n,,2200\n"),
        ("a.md", "| Item | Cost |\n|-|-|\n| Rent | 1200.50 |\n| Food | 999.50 |\n| **Total** | 2200 |\n"),
        ("a.html", "<table><tr><th>Item<th>Cost<tr><td>Rent<td>1200.50<tr><td>Food<td>999.50</table>"),
    ] {
        check(&Folder::new([(name, text)]), &[("What is the sum of the costs?", "Sum of Cost: 2200.00 ")]);
    }
}

#[test]
fn what_cannot_be_added_is_kept_apart_or_named() {
    let total = |text| reckoned(&Folder::new([("a.csv", text)]), "How much did I spend in April?").unwrap().text;
    for (text, part) in [
        ("Date;Amount;Currency\n1.4.2026;5;EUR\n2.4.2026;7;USD\n3.4.2026;1;EUR", "Amount: 7 USD; 6 EUR "),
        ("Date;Amount\n1.4.2026;5\n2.4.2026;ask Tom\n3.4.2026;1", "since they have no figure or date: 1."),
        ("Date;Item;Amount\n1.4.2026;Tea;5\n;Milk;3\n1.5.2026;Jam;1", "no figure or date: 1."),
        ("Date;Amount\n1.4.2026;-900\n2.4.2026;3000\n3.4.2026;2", "above zero: 3002; below zero: -900."),
        ("Date;Paid in;Paid out\n1.4.2026;3000;\n2.4.2026;;900", "Paid out: 900 "),
        ("Date;Kind;Amount\n1.4.2026;Income;3000\n2.4.2026;Food;50", "Amount: 50 "),
        ("Date;Shop;Amount\n1.4.2026;Total;60\n2.4.2026;Grand Hotel;200\n30.4.2026;April total;260", "Amount: 260 "),
        ("Date;Amount\n1.4.2026;1,659\n2.4.2026;1,729", "\"1,659\" can be read in two ways"),
        ("Date;Amount\n1.4.2026;-5\n2.4.2026;900\n3.4.2026;-1", "Amount: -6 "),
        ("Date;Type;Amount\n1.4.2026;Expense;5\n2.4.2026;Income;900", "Amount: 5 "),
        ("Date;Amount\n1.4.2026;5\n2.4.2026;+900\n3.4.2026;1", "Amount: 6 "),
        ("Date;Text;Amount\n1.4.2026;Shoes;50\n2.4.2026;Payment, thank you;-900\n3.4.2026;Tea;4", "Amount: 54 "),
        ("Date;Text;Amount\n1.4.2026;Shoes;50\n2.4.2026;Refund;-20\n3.4.2026;Tea;4", "Amount: 34 "),
        ("Date;Amount\n1-Apr-26;5\n2026/04/02;1\n03.05.26;900", "Amount: 6 "),
        ("Date;Amount\n04/01/2026;5\n04/13/2026;1\n01/04/2026;900", "Amount: 6 "),
        ("Date;Amount\n04/01/2026;5\n01/04/2026;900", "\"04/01/2026\" can be read in two ways"),
        ("Date;Amount\n1.4.2026;1.200\n2.4.2026;950", "\"1.200\" can be read in two ways"),
    ] {
        assert!(total(text).contains(part), "{}", total(text));
    }
    check(&Folder::new([("a.csv", "Lidl,Food,5\nAldi,Food,7\nLidl,Wine,9")]), &[("How many rows have Lidl?", "")]);
}

#[test]
fn no_row_is_dropped_or_taken_for_another() {
    for (table, question, start) in [
        ("Name,Diet\nAnn,\nBob,\nCy,fish\nDi,", "How many names are there?", "Different values of Name: 4 "),
        (
            "Item,Amount,Note\nBread,2,rye\nSubtotal,2,\nMilk,3,\nDim sum,4,",
            "How much did I spend?",
            "Sum of Amount: 9 ",
        ),
        ("Shop,Amount\nAmazon,20\nAmazon Marketplace,70", "How much did I spend at Amazon?", "Sum of Amount: 90 "),
        ("Client,Paid\nAcme,yes\nBolt,no\nCord,no", "Who has yet to pay?", "Bolt, Cord "),
        ("Покупатель,Оплачено\nРот,да\nЛанг,нет\nХольм,нет", "Кто не заплатил?", "Ланг, Хольм "),
        ("Name,Age,Salary\nAnn,50,7\nBob,30,90", "What is the total salary of employees over 40?", "Sum of Salary: 7 "),
        ("Amount,Item,Fee\n100,Bread,1\n200,Milk,2", "What is the total amount?", "Sum of Amount: 300 "),
        ("Item,Qty,Unit cost\nPens,10,2\nDesk,1,100", "How much did I spend on pens and desks?", ""),
        ("Text,Balance\nRent,900\nFood,850", "What is my total balance?", ""),
        ("Title,Author,Status\nEmma,Austen,read\nUbik,Dick,to read", "How many books did I finish?", ""),
        ("Title,Author,Status\nEmma,Austen,read\nUbik,Dick,to read", "How many books did I read?", "Count: 1 "),
        ("Wine,Bottles,Price\nSoave,30,£9\nBarolo,2,£40", "Wines that cost over £25 a bottle", "Wine: Barolo; "),
        (
            "Charity,Given (£)\nShelter,40\nOxfam,2\nShelter,5",
            "How much did I give to Shelter?",
            "Sum of Given (£): 45 ",
        ),
        ("Project,Hrs\nAtlas,6.5\nAtlas,2\nBeacon,1", "How many hours did I work on Atlas?", "Sum of Hrs: 8.5 "),
        ("Name,City,Hired\nAnn,Berlin,2020-01-05\nBob,Berlin,2021-03-01", "How many people visited Berlin?", ""),
        (
            "Name,City,Date\nAnn,Berlin,2020-01-05\nBob,Berlin,2021-03-01",
            "How many people visited Berlin?",
            "Count: 2 ",
        ),
        ("Name,Time\nAnn,12.1\nBob,13.5", "Who has the best time?", ""),
    ] {
        check(&Folder::new([("a.csv", table)]), &[(question, start)]);
    }
}

#[test]
fn income_is_no_expense() {
    let statement = "Date,Text,Amount\n2026-10-01,Rewe 12,-45\n2026-10-02,Acme,3200\n2026-10-03,Shell,-61\n";
    check(
        &Folder::new([("bank.csv", statement)]),
        &[
            ("What was the biggest charge?", "Highest Amount: -61\n"),
            ("How many payments were over 50?", "Count: 1 "),
            ("What was the smallest transaction?", ""),
            ("How much did I get paid?", ""),
            ("How much did Acme pay me?", "Sum of Amount: 3200 "),
        ],
    );
}

#[test]
fn a_unit_or_a_kind_of_row_needs_no_column_of_its_name() {
    let runs = "day,dist_km,shoes\n2026-10-04,8.2,Old\n2026-10-08,5,New\n2026-11-01,12,New\n";
    let books = "Title,Author,Pages\nEmma,Austen,474\nPersuasion,Austen,249\nMiddlemarch,Eliot,880\n";
    check(
        &Folder::new([("running.csv", runs), ("shelf.csv", books)]),
        &[
            ("How many kilometres did I run in October?", "Sum of dist_km: 13.2 "),
            ("How many miles did I run in October?", ""),
            ("How many runs were over 6 miles?", ""),
            ("How many books by Austen have I read?", "Count: 2 "),
            ("What is the shortest book?", "Lowest Pages: 249\n"),
        ],
    );
}

#[test]
fn tables_that_fit_alike_are_answered_apart() {
    let folder = Folder::new([("costs.csv", EXPENSES), ("backup.csv", EXPENSES)]);
    let sums = |question| reckoned(&folder, question).unwrap().text.matches("Sum of Amount: 102.25 ").count();
    assert_eq!(["How much did I spend at Lidl?", "How much did I spend at Lidl in the backup?"].map(sums), [2, 1]);
}

#[test]
fn a_russian_question_is_answered_in_russian() {
    let table = "Месяц;Статья;Сумма\nЯнварь;Аренда;45 000\nЯнварь;Еда;18 500\nФевраль;Еда;21 300,50\n";
    check(
        &Folder::new([("расходы.csv", table)]),
        &[
            (
                "Сколько потрачено на еду?",
                "Итог по столбцу «Сумма»: 39800.50 (расходы.csv, строк: 2 из 3; Статья: Еда)",
            ),
            ("Сколько всего за январь?", "Итог по столбцу «Сумма»: 63500 "),
            ("Какой самый большой расход?", "Максимум по столбцу «Сумма»: 45 000\n"),
        ],
    );
}

#[test]
fn the_calendar_counts_to_a_date_of_the_archive() {
    let lease = "The lease began on 1 May 2023 and ends on 30 April 2027.";
    let counted = |count| format!("{lease}\nFrom {count}.");
    check(
        &Folder::new([
            ("flat.md", lease),
            ("визит.txt", "Приём у врача 20 января."),
            ("party.md", "Christmas party: 18 December"),
        ]),
        &[
            ("How many days until the lease ends?", &counted("9 January 2027 to 30 April 2027 is 111 days")),
            ("How long since the lease began?", &counted("1 May 2023 to 9 January 2027 is 3 years 8 months 8 days")),
            ("Сколько дней осталось до приёма у врача?", "Приём у врача 20 января.\nС 9 января 2027 года до 20 января"),
            ("How long is left on the lease?", &counted("9 January 2027 to 30 April 2027 is 111 days")),
            ("Через сколько дней приём у врача?", "Приём у врача 20 января.\nС 9 января"),
            ("How many days until my flight?", ""),
            ("How many days until Christmas?", ""),
        ],
    );
}
