//! Questions to an archive, with a scripted model that copies what it has been shown.

use ruki::agent::Notice;
use ruki::tools::{Context, Toolbox, archive_tools};
use ruki::{Agent, Answer, Event, Model, Options, Script};
use serde_json::json;

use crate::archive::{Folder, invoices};
use crate::support::*;

fn run(folder: &Folder, question: &str, replies: &[&str]) -> (Answer, Vec<Event>) {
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
fn a_yes_or_a_no_stays_only_where_a_sentence_bears_it_out() {
    let folder = Folder::new([
        (
            "inn.md",
            "# Lakeside Inn\nThe sauna is heated. The lift is not working.\nRuth paid Jonas. Depth of the pond: 176 cm.",
        ),
        ("staff.csv", "Name,Department\nMei Tanaka,Legal\nPiotr Zajac,Accounts\n"),
        ("dom.txt", "Крыша дачи не течёт."),
    ]);
    let none = "Not found in the archive.";
    for (question, reply, expected) in [
        ("Is the sauna heated?", "Yes, it is.", "Yes, it is."),
        ("Is the sauna heated?", "No, it is not.", "The sauna is heated."),
        ("Is the lift working?", "Yes, the lift is working.", "The lift is not working."),
        ("Has Ruth paid Jonas?", "Yes, Ruth paid Jonas.", "Yes, Ruth paid Jonas."),
        ("Has Jonas paid Ruth?", "Yes, Jonas paid Ruth.", "Ruth paid Jonas."),
        ("Did Jonas pay Ruth?", "Yes, Jonas paid Ruth.", "Ruth paid Jonas."),
        ("Does the Lakeside Inn have a pool?", "Yes, it has a pool.", none),
        ("Does the Lakeside Inn allow dogs?", "No, it does not allow dogs.", none),
        ("Is the Lakeside pond 178 cm deep?", "Yes, it is 178 cm deep.", "Depth of the pond: 176 cm."),
        ("Is Mei Tanaka in sales?", "Yes, in the sales department.", "Name: Mei Tanaka; Department: Legal."),
        ("Течёт ли крыша дачи?", "Да, течёт.", "Крыша дачи не течёт."),
    ] {
        let answer = run(&folder, question, &[reply]).0;
        assert_eq!((&*answer.text, answer.sources.is_empty()), (expected, expected == none), "{question}");
    }
}

#[test]
fn a_long_sentence_in_place_of_a_yes_is_cut_to_its_point_and_keeps_a_denial() {
    let aside = "After a long and wet autumn that kept all of us indoors for the better part of six weeks";
    let answer = |rest: &str, question| {
        run(
            &Folder::new([("letter.txt", format!("All is well here. {aside}, {rest}"))]),
            question,
            &["Yes, that is so."],
        )
        .0
        .text
    };
    let sold = "Ada sold the old Volvo to a dentist.";
    assert_eq!(answer(sold, "Was the old Volvo sold by Ada to a dealer?"), sold);
    let unsold = format!("Ada sold the old Volvo, or so she told us {aside}, which was not true.");
    assert!(answer(&unsold, "Was the old Volvo sold by Ada?").ends_with("not true."));
}

#[test]
fn a_person_of_the_archive_is_not_described_from_memory() {
    let folder = Folder::new([("staff.csv", "Name,Department\nMei Tanaka,Legal\nPiotr Zajac,Accounts\n")]);
    let from_memory = |request| run(&folder, request, &[" not found"]).0.from_memory;
    assert_eq!(["Describe Mei Tanaka's lovely house.", "Describe a sunset in Rome."].map(from_memory), [false, true]);
}

#[test]
fn a_fields_name_need_not_stand_in_the_sentence() {
    let folder = Folder::new([("things.csv", "Name,Width (cm)\nOak wardrobe,120\nPiano,148\n")]);
    let reply = " Width (cm): 120\nSentence: The oak wardrobe is 120 cm wide.";
    assert_eq!(run(&folder, "How wide is the oak wardrobe?", &[reply]).0.text, "The oak wardrobe is 120 cm wide.");
}

#[test]
fn the_copied_words_decide_and_a_sentence_that_drops_them_gives_way_to_the_source() {
    let text =
        "The garage was let to Maria Holm, a surveyor from Tarvin who had lived nearby for years, after a long search.";
    let folder = Folder::new([("garage.md", text)]);
    for (reply, expected) in [
        (" Maria Holm\nSentence: The garage was let to Maria Holm. She is nice.", "The garage was let to Maria Holm."),
        (
            " Maria Holm\nSentence: It was let to Mary.",
            "The garage was let to Maria Holm, a surveyor from Tarvin who had lived nearby for years.",
        ),
        ("\u{a0} Maria Holm\nSentence: It was let to Maria Holm.\u{a0}", "It was let to Maria Holm."),
        (" not found", "Not found in the archive."),
    ] {
        assert_eq!(run(&folder, "Who was the garage let to?", &[reply]).0.text, expected);
    }
}

#[test]
fn the_clause_that_stands_in_keeps_the_denial_or_condition_that_governs_it() {
    let aside = "as the clerk of the little office by the old bridge wrote down in the spring";
    for text in [
        format!("This is not true, {aside}: the garage was let to Maria Holm."),
        format!("If the council agreed, {aside}, the garage was let to Maria Holm."),
        format!("The garage was let to Maria Holm, {aside}, unless the council objected."),
    ] {
        let (folder, reply) =
            (Folder::new([("garage.md", text.as_str())]), " Maria Holm\nSentence: It was let to Mary.");
        assert_eq!(run(&folder, "Who was the garage let to?", &[reply]).0.text, text);
    }
}

#[test]
fn a_length_of_time_is_counted_from_today_only_if_its_source_does_so() {
    let reply = " 7 years\nSentence: The warranty ends in 7 years.";
    let installed = "Installed in October 2019, with a warranty of 7 years.";
    for (text, expected) in
        [(installed, installed), ("The warranty runs out in 7 years.", "The warranty ends in 7 years.")]
    {
        assert_eq!(run(&Folder::new([("boiler.md", text)]), "When does the warranty end?", &[reply]).0.text, expected);
    }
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
fn a_count_or_a_date_bears_out_no_dose() {
    let reply = " with food\nSentence: Metformin is taken as 2 mg with food.";
    for (dose, expected) in [
        ("500 mg twice a day", Some("500 mg")),
        ("two tablets of 500 mg", Some("500 mg")),
        ("2 tablets of 500 mg", Some("500 mg")),
        ("from 2 May 2026", None),
        ("two mg", Some("2 mg")),
    ] {
        let text = format!("Metformin is taken with food, {dose}.");
        let (answer, _) = run(&Folder::new([("meds.txt", text.as_str())]), "How is metformin taken?", &[reply]);
        assert_eq!(answer.text, expected.map_or(text, |dose| format!("Metformin is taken as {dose} with food.")));
    }
}

#[test]
fn a_title_does_not_stand_in_for_a_yes() {
    let folder = Folder::new([("meds.txt", "Grandmother's medicines\n\nStopped in November: warfarin 5 mg.")]);
    let (answer, _) = run(&folder, "Is grandmother on warfarin?", &["Yes, she is."]);
    assert_eq!(answer.text, "Stopped in November: warfarin 5 mg.");
}

#[test]
fn a_second_row_that_answers_as_well_is_shown() {
    let folder = Folder::new([("costs.csv", "Item,Amount\nPaint,84.50\nTiles,412\nPaint,31.20\n")]);
    let (answer, _) = run(&folder, "How much did I spend on paint?", &[" 84.50\nSentence: You spent 84.50 on paint."]);
    assert_eq!(answer.text, "You spent 84.50 on paint.\n\nAnother source differs: Item: Paint; Amount: 31.20");
}

#[test]
fn what_once_was_is_not_given_for_what_is() {
    let text = "The insurance was with Nordia until 2025; now it is with Helvet.";
    let answer = |question, reply| run(&Folder::new([("car.md", text)]), question, &[reply]).0.text;
    assert_eq!(answer("Who is the insurance with?", " Nordia\nSentence: It is with Nordia."), text);
    assert_eq!(answer("Who was the insurance with?", " Nordia\nSentence: It was with Nordia."), "It was with Nordia.");
}

#[test]
fn a_card_is_not_made_to_say_what_only_the_question_says() {
    let folder = Folder::new([("ada.md", "# Ada Lang\n\n- Spouse: Tom Roth\n- **Doctor:** Eva Holm")]);
    for (role, name, expected) in [
        ("husband", "Tom Roth", "Ada's husband is Tom Roth."),
        ("brother", "Tom Roth", "Not found in the archive."),
        ("dentist", "Eva Holm", "Doctor: Eva Holm."),
    ] {
        let reply = format!(" {name}\nSentence: Ada's {role} is {name}.");
        assert_eq!(run(&folder, &format!("Who is Ada Lang's {role}?"), &[&reply]).0.text, expected);
    }
}

#[test]
fn a_card_lends_nothing_of_its_own_to_a_relative() {
    let card = "Ada Lang\nHeight: 164 cm\nMobile: 555 0100\nHusband: Tom Lang\nHe lives in Perth.";
    let read = |question| reading(&run(&Folder::new([("1.txt", card)]), question, &[" not found"]).1);
    for (question, is_whole) in [
        ("What is Tom Lang's mobile number?", false),
        ("What is Ada Lang's mobile number?", true),
        ("What is the mobile number of Tom's wife?", true),
    ] {
        let read = read(question);
        assert!(read.contains("555 0100") == is_whole && read.contains("lives in Perth"), "{question} {read}");
    }
}

#[test]
fn another_cards_height_makes_no_height_of_a_weight() {
    let folder =
        Folder::new([("tom-roth.md", "Tom Roth\nWeight: 79 kg"), ("2.md", "A gate by Tom Roth\nHeight: 164 cm")]);
    let (answer, events) = run(&folder, "How tall is Tom Roth?", &[" 79 kg\nSentence: Tom Roth is 79 kg."]);
    assert!(!answer.found && ["79 kg", "164 cm"].iter().all(|part| reading(&events).contains(part)), "{events:?}");
}

#[test]
fn a_letters_short_lines_keep_no_card_from_being_read() {
    let letter = "Gdynia\n\nDear Zosia,\n\nAll is well.\n\nYour father";
    let folder = Folder::new([("letter-marek.txt", letter), ("1.md", "# Marek Sobol\n\nOccupation: crane operator")]);
    assert!(reading(&run(&folder, "What does Marek do?", &[" not found"]).1).contains("crane operator"));
}

#[test]
fn a_name_from_elsewhere_in_a_letter_does_not_answer_who() {
    let letter = "The gutter fell, and our neighbour Mr Kowal fixed it. I retire in May. The Fiat has been bought.";
    let reply = " Mr Kowal\nSentence: It was Mr Kowal.";
    let is_found = |question| run(&Folder::new([("1.txt", letter)]), question, &[reply]).0.found;
    assert_eq!(["Who fixed the gutter?", "Who bought the Fiat?"].map(is_found), [true, false]);
}

#[test]
fn a_signature_answers_only_for_what_its_writer_did() {
    let folder = Folder::new([("1.txt", "The cabin was bought. I will sell the boat. Rain at last.\n\nLove,\nMum")]);
    let is_found = |question| run(&folder, question, &[" Mum\nSentence: It was Mum."]).0.found;
    assert_eq!(["Who will sell the boat?", "Who bought the cabin?"].map(is_found), [true, false]);
}

#[test]
fn a_row_lends_its_manager_neither_a_salary_nor_a_surname() {
    let folder = Folder::new([("staff.csv", "Name,Manager,Salary\nWen Li,Priya Nair,580\nAda Lang,Priya Nair,750\n")]);
    let answer = |question| run(&folder, question, &[" 750\nSentence: Ada Nair's salary is 750."]).0;
    assert!(!answer("What is Priya Nair's salary?").found);
    let own = answer("What is Ada Lang's salary?").text;
    assert!(own.contains("750") && !own.contains("Ada Nair"), "{own}");
}

#[test]
fn a_managers_own_row_does_not_say_who_reports_to_her() {
    let folder = Folder::new([("staff.csv", "Name,Reports to,Desk\nWen Li,Priya Nair,4\nPriya Nair,Ada Lang,7\n")]);
    let read = |question| run(&folder, question, &[" not found"]).0.calls[0].result.clone();
    let (below, above) = (read("Who reports to Priya Nair?"), read("Whom does Priya Nair report to?"));
    assert!(below.contains("Wen Li") && !below.contains("Ada Lang") && above.contains("Ada Lang"), "{below} {above}");
}

#[test]
fn a_width_is_no_height() {
    for line in ["Width: 120 cm", "It is 120 cm wide.", "Oak, 120 cm wide, 4 cm deep"] {
        let folder = Folder::new([("gate.md", format!("Garden gate\n{line}"))]);
        let is_found = |question| run(&folder, question, &[" 120 cm\nSentence: It is 120 cm."]).0.found;
        assert_eq!(["How wide is the garden gate?", "How tall is the garden gate?"].map(is_found), [true, false]);
    }
}

#[test]
fn a_date_does_not_answer_where() {
    let folder = Folder::new([("ada.md", "# Ada Lang\n\nBorn: 14 March 1958")]);
    let answer =
        |question| run(&folder, question, &[" 14 March 1958\nSentence: She was born on 14 March 1958."]).0.text;
    assert_eq!(answer("Where was Ada Lang born?"), "Not found in the archive.");
    assert_eq!(answer("When was Ada Lang born?"), "She was born on 14 March 1958.");
}

#[test]
fn a_files_name_answers_only_a_question_about_files() {
    let folder = Folder::new([("camp-letter.md", "Summer camp\n\nThe camp begins in July. Keep this file.")]);
    let answer = |question| run(&folder, question, &[" camp-letter.md\nSentence: It is camp-letter.md."]).0.text;
    assert_eq!(answer("Who runs the summer camp?"), "Not found in the archive.");
    assert_eq!(answer("Which file is about the summer camp?"), "It is camp-letter.md.");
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
