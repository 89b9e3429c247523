//! Questions to an archive, with a scripted model that copies what it has been shown.

use ruki::agent::Notice;
use ruki::tools::{Context, Toolbox, archive_tools};
use ruki::{Agent, Answer, Event, Model, Options, Script};
use serde_json::json;

use crate::archive::{Folder, invoices};
use crate::support::*;

pub fn run(folder: &Folder, question: &str, replies: &[&str]) -> (Answer, Vec<Event>) {
    ask(
        &mut anticipating(Script::new(replies.iter().copied()), archive_tools(&folder.open()), Options::default()),
        question,
    )
}

fn cited(answer: &Answer) -> Vec<(&str, usize)> {
    answer.sources.iter().map(|source| (source.path.as_str(), source.place.line)).collect()
}

#[test]
fn a_strong_match_is_looked_up_before_the_model_is_asked_and_cited_by_line() {
    let note = "Filler line.\n".repeat(39) + "The gate code is 4471.\n" + &"More filler.\n".repeat(50);
    let (answer, events) = run(&Folder::new([("note.txt", note)]), "What is the gate code?", &["It is 4471."]);
    assert!(events.contains(&Event::Anticipated) && answer.calls[0].name == "search_archive" && answer.found);
    assert_eq!((cited(&answer), &*answer.sources[0].quote), (vec![("note.txt", 40)], "The gate code is 4471."));
    let usage = answer.usage;
    assert_eq!(usage.evaluated_tokens, usage.prompt_tokens + usage.spliced_tokens + usage.completion_tokens);
}

#[test]
fn a_decoy_is_never_shown() {
    for question in ["What is the total of INV-20417?", "What is the total of the invoice for Okonkwo?"] {
        let (answer, events) = run(&invoices(), question, &["The total is 1,284.05 euros."]);
        assert_eq!(answer.text, "The total is 1,284.50 euros.", "{question}");
        assert!(!reading(&events).contains("Lindqvist") && answer.sources[0].place.line == 5);
    }
}

#[test]
fn a_typo_finds_running_text_and_a_near_name_finds_no_card() {
    let text = "The mill was rebuilt by the carpenter Thornton in 1911. It had stood idle since the flood. ".to_owned()
        + &"Nothing else of note came to pass in that valley. ".repeat(40);
    let folder = Folder::new([("history.txt", text.as_str()), ("card.md", "# Eva Carlson\n\nPhone: 555 0142")]);
    let (answer, _) = run(&folder, "What did Thorton rebuild?", &["Thornton rebuilt the mill."]);
    assert_eq!(cited(&answer), [("history.txt", 1)]);
    assert!(!run(&folder, "What is Carson's phone number?", &["It is 555 0142."]).0.found);
}

#[test]
fn an_archive_of_recipes_has_no_passport_number() {
    let folder = Folder::new([("cake.md", "Take 4 eggs and any number of apples.")]);
    let (answer, _) = run(&folder, "What is my passport number?", &["It is 4 509 123."]);
    assert_eq!((&*answer.text, answer.found, answer.sources.len()), ("Not found in the archive.", false, 0));
}

#[test]
fn documents_are_counted_and_listed_by_the_index() {
    let text = |at: usize| match at {
        0..11 => "We flew to Lisbon. Lisbon was warm.",
        11 => "Письмо от Анны Петровны Ивановой.",
        _ => "Анна и Иван остались дома.",
    };
    let folder = Folder::new((0..37).map(|at| (format!("{at:02}.md"), text(at))));
    for (question, start, sources) in [
        (
            "How many files are there, and how many mention Lisbon?",
            "11 of the 37 documents mention Lisbon: 00.md, 01.md",
            11,
        ),
        ("List the documents that name Lisbon.", "11 of the 37", 11),
        ("How many files are in the archive?", "The archive holds 37 documents", 0),
        ("В каких документах упоминается Анна Иванова?", "«Анна Иванова» упоминается в 1 из 37 документов: 11.md.", 1),
        ("Which notes mention Porto?", "Not found", 0),
    ] {
        let (answer, _) = run(&folder, question, &[]);
        assert!(answer.text.starts_with(start) && answer.sources.len() == sources, "{answer:?}");
    }
    let tools = Toolbox::new(archive_tools(&folder.open())).unwrap();
    assert!(
        tools
            .call("search_archive", &json!({"query": "Lisbon"}), &Context::default())
            .with_total()
            .contains("of 11 matching")
    );
}

#[test]
fn a_file_opens_by_its_name_and_no_other_does() {
    let folder = Folder::new([("home/Lease-2024.txt", "Rent: 900.\n\nNo pets."), ("../secret.txt", "quokka")]);
    for question in ["Open lease-2024.txt", "Please show me the file lease 2024."] {
        assert_eq!(run(&folder, question, &[]).0.text, "home/Lease-2024.txt\nRent: 900.\nNo pets.");
    }
    assert_eq!(run(&folder, "Open ../secret.txt", &[]).0.text, "Not found in the archive.");
}

#[test]
fn a_document_longer_than_the_context_is_summarised_from_all_its_parts() {
    let filler = |range: std::ops::Range<usize>| {
        range.map(|at| format!("Clause {at} is the usual one.\n\n")).collect::<String>()
    };
    let text = format!(
        "The deposit is 2,400 euros.\n\n{}Parking costs 55 euros.\n\n{}Notice is 90 days.",
        filler(0..900),
        filler(900..2000)
    );
    let summary = "The deposit is 2,400 euros. Parking costs 55 euros. Notice is 90 days.";
    let (model, folder) =
        (Model::scripted(Script::new([summary])).with_context(8000), Folder::new([("lease-2024.txt", text)]));
    let mut agent =
        Agent::new(&model, Toolbox::new(archive_tools(&folder.open())).unwrap(), Options::default()).unwrap();
    let (answer, events) = ask(&mut agent, "Summarise lease-2024.txt");
    assert!(["2,400", "55 euros", "90 days"].iter().all(|fact| reading(&events).contains(fact)));
    assert!(answer.text == summary && answer.unsupported.is_empty() && answer.sources.len() == 3, "{answer:?}");
    assert!(
        matches!(&answer.notices[..], [Notice::FromTool { note }] if note.contains("of the 2003 sentences")),
        "{answer:?}"
    );
}

#[test]
fn a_summary_that_strays_gets_the_documents_own_sentence() {
    let note =
        "The roof leaks above the stairs. A roofer comes on Friday. The gutters are full of leaves. The gate squeaks.";
    let (folder, kept) = (Folder::new([("house.txt", note)]), "The text says that the roof leaks.");
    let summary = |request, rest: &str| run(&folder, request, &[&format!("{kept} {rest}")]).0.text;
    for (stray, own) in [
        ("Storms and pigeons have ruined the gutters.", "The gutters are full of leaves."),
        ("The roofer comes for 300 euros.", "A roofer comes on Friday."),
    ] {
        assert_eq!(summary("Summarise house.txt", stray), format!("{kept} {own}"));
        assert_eq!(summary("Write a complaint from house.txt", stray), format!("{kept} {stray}"));
    }
    assert_eq!(summary("Summarise house.txt", kept).matches(kept).count(), 1);
    let (folder, english) = (Folder::new([("dom.txt", "Крыша течёт над лестницей.")]), "The roof leaks.");
    assert_eq!(run(&folder, "Summarise the file dom.txt", &[english]).0.text, english);
}

#[test]
fn a_sentence_that_drops_a_denial_gives_way_to_the_source() {
    let rule = "The tenant may not run machines after 8 pm.";
    let folder = Folder::new([("lease.txt", format!("{rule} The rent is due monthly."))]);
    let banned = "The tenant is forbidden to run machines after 8 pm.";
    for (said, expected) in [("The tenant may run machines after 8 pm.", rule), (banned, banned)] {
        assert_eq!(run(&folder, "Summarise lease.txt", &[said]).0.text, expected);
        let reply = format!(" after 8 pm\nSentence: {said}");
        assert_eq!(run(&folder, "When may the tenant run machines?", &[&reply]).0.text, expected);
    }
}

/// Three paragraphs of running text, too long together for a card.
fn memoir() -> Folder {
    let filler = |subject: &str| format!(" Nothing else about the {subject} is worth setting down here.").repeat(10);
    let paragraphs = [
        format!("We reached Port Tarvin by the evening ferry.{}", filler("crossing")),
        format!("The old lighthouse stands on a spit. It was painted green in 1931.{}", filler("coast")),
        format!("The harbour bakery sells rye bread to anyone who walks in.{}", filler("town")),
    ];
    Folder::new([("memoir.txt", paragraphs.join("\n\n"))])
}

#[test]
fn a_clear_match_is_read_with_little_else_and_a_doubtful_one_with_more() {
    let read = |question| run(&memoir(), question, &[]).0.calls[0].result.lines().next().unwrap().to_owned();
    let (clear, doubtful) = (read("Where does the old lighthouse stand?"), read("When was the lighthouse painted?"));
    assert!(clear.starts_with("The old lighthouse stands") && clear.len() <= 300, "{clear}");
    assert!(doubtful.contains("stands on a spit. It was painted green") && doubtful.len() > 400, "{doubtful}");
    assert!(!doubtful.contains("bakery"), "{doubtful}");
}

#[test]
fn a_name_may_stand_elsewhere_in_the_document_and_you_may_be_anyone() {
    for (question, is_found) in [
        ("Which bakery in Port Tarvin sells rye bread?", true),
        ("Which bakery in Bad Orb sells rye bread?", false),
        ("If you want rye bread, which bakery sells it?", true),
    ] {
        assert_eq!(run(&memoir(), question, &["The harbour bakery."]).0.found, is_found, "{question}");
    }
    let from_memory = |question| run(&memoir(), question, &["By ferry."]).0.from_memory;
    assert_eq!(
        ["By which boat at dusk do you come to Port Tarvin?", "How are you today?"].map(from_memory),
        [false, true]
    );
}

#[test]
fn a_clause_is_quoted_whole_with_its_exceptions() {
    let clause = "7. No pets may be kept, except:\n\n(a) guide dogs;\n\n(b) fish.\n\n7.1. A breach costs 200 euros.\n\nHowever, the owner may waive this.";
    let folder =
        Folder::new([("lease.txt", format!("6. Rent is due monthly.\n\n{clause}\n\n8. Smoking is forbidden."))]);
    for question in ["Quote the whole clause on pets, with its exceptions.", "Quote the clause about guide dogs."] {
        assert_eq!(run(&folder, question, &[]).0.text, clause);
    }
}

#[test]
fn two_sources_that_disagree_are_both_shown() {
    let folder = Folder::new([
        ("a.md", "The garage rent is 900 euros."),
        ("b.md", "Since May the garage rent is 950 euros."),
        ("c.md", "Tea is 3 euros."),
    ]);
    let (answer, _) = run(&folder, "What is the garage rent?", &["The rent is 900 euros."]);
    assert_eq!(
        answer.text,
        "The rent is 900 euros.\n\nAnother source differs: Since May the garage rent is 950 euros."
    );
    assert_eq!(cited(&answer), [("a.md", 1), ("b.md", 1)]);
}

#[test]
fn a_paper_that_only_names_the_person_does_not_disagree() {
    let folder = Folder::new([
        ("card.txt", "Oskar Brandt\nWife: Helga Sommer"),
        ("berth.txt", "Kiel Sailing Club and Oskar Brandt"),
    ]);
    let said = "Oskar Brandt is married to Helga Sommer.";
    let (answer, events) = run(&folder, "Who is Oskar Brandt married to?", &[said]);
    assert!(answer.text == said && reading(&events).contains("Sailing"), "{answer:?}");
}

#[test]
fn an_invoice_does_not_answer_for_another_number() {
    let folder = Folder::new([("bill.txt", "Invoice KO-5520\nTotal: 605.00 EUR")]);
    let is_found = |number| run(&folder, &format!("What is the total of invoice {number}?"), &["605.00 EUR."]).0.found;
    assert_eq!(["KO-5520", "KO-5521"].map(is_found), [true, false]);
}

#[test]
fn a_bare_amount_is_a_cost_and_gets_no_currency_that_its_source_lacks() {
    let answer = |file, text: &str, words: &str, said: &str| {
        let reply = format!(" {words}\nSentence: The timing belt cost {said}.");
        run(&Folder::new([(file, text)]), "How much did the timing belt cost?", &[&reply]).0.text
    };
    for said in ["655.50", "655.50 euros", "$655.50", "655.50 USD"] {
        let table = "Item,Amount\nTyres,412\nTiming belt,655.50\n";
        assert_eq!(answer("car.csv", table, "655.50", said), "The timing belt cost 655.50.");
    }
    let bill = "Timing belt   655.50\nTotal: €710";
    assert_eq!(answer("bill.txt", bill, "655.50", "655.50 euros"), "The timing belt cost 655.50 euros.");
    assert_eq!(answer("log.txt", "New timing belt in 2019.", "2019", "2019"), "Not found in the archive.");
}

#[test]
fn a_comparison_of_two_people_shows_both_cards() {
    let folder = Folder::new([("ada.md", "# Ada Lang\n\nHeight: 170 cm"), ("tom.md", "# Tom Roth\n\nHeight: 182 cm")]);
    for question in ["Who is taller, Ada Lang or Roth?", "Compare Ada and Tom."] {
        let (answer, _) = run(&folder, question, &[]);
        assert_eq!(answer.text, "Ada Lang\nHeight: 170 cm\n\nTom Roth\nHeight: 182 cm");
        assert_eq!(cited(&answer), [("ada.md", 3), ("tom.md", 3)]);
    }
    assert_eq!(run(&folder, "Who is taller, Ada Lang or Eva?", &[" not found"]).0.calls[0].name, "search_archive");
}

#[test]
fn a_second_row_that_answers_as_well_is_shown() {
    let folder = Folder::new([("costs.csv", "Item,Amount\nPaint,84.50\nTiles,412\nPaint,31.20\n")]);
    let (answer, _) = run(&folder, "How much did I lose on paint?", &[" 84.50\nSentence: You spent 84.50 on paint."]);
    assert_eq!(answer.text, "You spent 84.50 on paint.\n\nAnother source differs: Item: Paint; Amount: 31.20");
}

#[test]
fn a_person_of_the_archive_is_not_described_from_memory() {
    let folder = Folder::new([("staff.csv", "Name,Department\nMei Tanaka,Legal\nPiotr Zajac,Accounts\n")]);
    let from_memory = |request| run(&folder, request, &[" not found"]).0.from_memory;
    assert_eq!(["Describe Mei Tanaka's lovely house.", "Describe a sunset in Rome."].map(from_memory), [false, true]);
}

#[test]
fn a_look_up_is_followed_by_the_calculation_that_needs_it() {
    let folder = Folder::new([("rent.md", "The garage rent is 85 euros.")]);
    let tools = archive_tools(&folder.open()).into_iter().chain([ruki::tools::calculate()]);
    let mut agent = anticipating(Script::new([&*sum("3 * 85"), "It is 255 euros."]), tools, Options::default());
    let (answer, _) = ask(&mut agent, "What is 3 times the garage rent?");
    assert!(results(&answer)[1] == "3 * 85 = 255" && answer.unsupported.is_empty(), "{answer:?}");
}

#[test]
fn the_date_does_not_stand_in_the_turn_of_a_plain_request() {
    let folder = Folder::new([("rent.md", "The garage rent is 85 euros.")]);
    let mut agent = anticipating(Script::new(["Hello."]), archive_tools(&folder.open()), Options::default());
    let prompt = reading(&ask(&mut agent, "Say hello.").1);
    assert!(prompt.contains("Today is") && prompt.contains("user\nSay hello."), "{prompt}");
}

#[test]
fn an_entry_is_dated_by_its_heading_or_the_line_above_it() {
    for diary in [
        "## 22 January\nFiled the tax return.\n\n## 27 February\nSpilled tea over the tablet.",
        "22 January\nFiled the tax return.\n\n27 February\nSpilled tea over the tablet.",
        "22 January\n\nFiled the tax return.\n\n27 February\n\nSpilled tea over the tablet.",
    ] {
        let folder = Folder::new([("diary.md", diary)]);
        let (answer, _) = run(&folder, "when did I spill tea on my tablet", &[]);
        assert!(answer.found && answer.text.ends_with("27 February\nSpilled tea over the tablet."), "{answer:?}");
        assert!(!run(&folder, "When did I sell the tablet?", &[" not found"]).0.found);
    }
    let folder = Folder::new([("diary.md", "## 3 May\nThe boiler is due on 9 June.")]);
    let (answer, _) = run(&folder, "When is the boiler due?", &[" 9 June\nSentence: It is due on 9 June."]);
    assert_eq!(answer.text, "It is due on 9 June.");
}

#[test]
fn an_address_book_shows_only_the_people_in_question() {
    let book =
        "# Contacts\n## Ada\nDentist\nPhone: 555 0101\n## Tom\nPlumber\n## Eva\nBirthday 8 November\n## Max\nVet";
    let (answer, _) =
        run(&Folder::new([("contacts.md", book)]), "Who is the dentist?", &[" Contacts / Ada\nSentence: She is."]);
    assert_eq!(answer.text, "Ada.");
    assert!(answer.calls[0].result.starts_with("Contacts / Ada\nDentist\nPhone: 555 0101\n\n("), "{answer:?}");
}

#[test]
fn a_figure_of_one_file_is_not_said_of_the_subject_of_another() {
    let folder = Folder::new([("a.txt", "Desk rent is 235 euros."), ("b.txt", "Our allotment is plot 41.")]);
    let (answer, _) = run(&folder, "allotment rent?", &[" 235 euros\nSentence: The allotment rent is 235 euros."]);
    assert_eq!(answer.text, "Desk rent is 235 euros.");
}
