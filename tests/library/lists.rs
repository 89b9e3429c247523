//! Questions whose answer is a list of a document.

use crate::answers::run;
use crate::archive::Folder;
use crate::formats::{relations, zip};

const TRIP: &str = "# Scotland\n\n## Packing list\n- raincoats\n- walking boots\n- a thermos\n\n## Bookings\n- Hilton, two nights\n- car hire";
const RECIPE: &str =
    "# Pancakes\n\n## Ingredients\n* 2 eggs\n* milk\n\n## Method\n1. Whisk it all.\n2. Fry for 2 minutes.";
const TASKS: &str = "# Ноябрь\n\n- [x] Оплатить налог\n- [ ] Забрать пальто\n- [ ] Заказать вощину";

/// The answer, if it needs no model.
fn listed(folder: &Folder, question: &str) -> String {
    let (answer, _) = run(folder, question, &[" not found"]);
    if answer.found && answer.usage.forward_passes == 0 { answer.text } else { String::new() }
}

#[test]
fn a_list_is_given_whole_for_the_words_of_its_title() {
    let folder = Folder::new([("trip.md", TRIP), ("pancakes.md", RECIPE), ("дела.md", TASKS)]);
    let packing = "Scotland / Packing list\n- raincoats\n- walking boots\n- a thermos";
    for (question, answer) in [
        ("what do we need to pack for Scotland", packing),
        ("What should I take to Scotland?", packing),
        ("What do I need for pancakes?", "Pancakes / Ingredients\n* 2 eggs\n* milk"),
        ("How do I make pancakes?", "Pancakes / Method\n1. Whisk it all.\n2. Fry for 2 minutes."),
        ("Что ещё не сделано за ноябрь?", "Ноябрь\n- [ ] Забрать пальто\n- [ ] Заказать вощину"),
        ("Что уже сделано за ноябрь?", "Ноябрь\n- [x] Оплатить налог"),
        ("What do we need to pack for Spain?", ""),
        ("What is on the shopping list?", ""),
        ("What is on my to-do list for Scotland?", ""),
        ("How many eggs do pancakes need?", ""),
        ("What is the first step for pancakes?", ""),
        ("Write a poem about packing", ""),
    ] {
        assert_eq!(listed(&folder, question), answer, "{question}");
    }
    let (answer, _) = run(&folder, "Packing list", &[]);
    assert_eq!(
        Vec::from_iter(answer.sources.iter().map(|source| (source.place.line, source.place.end_line))),
        [(4, 6)]
    );
}

#[test]
fn a_list_is_neither_cut_short_nor_given_for_another_question() {
    let steps = "To change the code:\n1. Press A\nA light comes on.\n2. Press B";
    let warned = format!("To change a tyre:\n1. Jack up\n2. Unscrew\n{}\n3. Swap", "Take care. ".repeat(30).trim());
    let jobs = "- [x] Mow\n- [ ] Pond\n  - [x] liner\n  - [ ] hole";
    for (text, question, end) in [
        (steps, "How do I change the code?", steps),
        (steps, "What is the code?", ""),
        ("5. Cold start\n  1) Open\n  2) Pull\n\n6. Care", "How do I start from cold?", "start\n  1) Open\n  2) Pull"),
        ("Locking up:\n- lights\n- gate", "What do I do when locking up?", "- lights\n- gate"),
        (&warned, "How do I change a tyre?", &warned),
        ("Dad must not take:\n- aspirin\n- codeine", "What does Dad take?", ""),
        ("Invited:\n- Sam\n- Rita", "Who was not invited?", ""),
        ("Wedding venue:\n- Old Mill\n- Bath", "What should I take to the wedding?", ""),
        (
            "# Shopping\n- tea\n- jam\n## Chemist\n- soap",
            "What is on the shopping list?",
            "- jam\n\nShopping / Chemist\n- soap",
        ),
        ("To do:\nsweep\nmop", "What is left to do?", "To do:\nsweep\nmop"),
        (jobs, "What is on my to-do list?", jobs),
        (&format!("# Jobs\n{jobs}"), "Which jobs are done?", "- [x] Mow\n- [ ] Pond\n  - [x] liner"),
    ] {
        let answer = listed(&Folder::new([("a.md", text)]), question);
        assert!(answer.ends_with(end) && answer.is_empty() == end.is_empty(), "{question}\n{answer}");
    }
}

#[test]
fn a_list_is_found_in_every_format() {
    let paragraph = |marks: &str, text: &str| format!("<p><pPr>{marks}</pPr><r><t>{text}</t></r></p>");
    let item = |text| paragraph(r#"<numPr><numId val="1"/></numPr>"#, text);
    let word = format!(
        "<document>{}{}{}{}</document>",
        paragraph("", "Guests:"),
        item("Ada"),
        item("Tom"),
        paragraph("", "Bye")
    );
    let html = "<p>Guests:<ol><li>Ada<li><p>Tom</p><li></ol><p>Bye";
    let open = "<body><p>Guests:</p><list><list-item><p>Ada</p></list-item><list-item><p>Tom</p></list-item></list><p>Bye</p></body>";
    let files: [(&str, Vec<u8>); 7] = [
        ("b.eml", "Subject: Re: Hi\n\nOK\n\n> Guests:\n> - Ada\n> - Tom\n>\n>> Bye.".into()),
        ("a.txt", "Guests:\r\n\r\n- Ada\r\n- Tom\r\n\r\nBye".into()),
        ("a.html", html.into()),
        (
            "a.eml",
            format!("Subject: Hi\nContent-Type: text/html\nContent-Disposition: attachment; filename=b.html\n\n{html}")
                .into(),
        ),
        ("a.rtf", br"{\rtf1 Guests:\par {\listtext - }Ada\par {\listtext - }Tom\par Bye}".into()),
        ("a.docx", zip(&[("_rels/.rels", &relations(&[("officeDocument", "d.xml")])), ("d.xml", &word)])),
        ("a.odt", zip(&[("content.xml", open)])),
    ];
    for (name, bytes) in files {
        let answer = listed(&Folder::new([(name, bytes)]), "Who are the guests?");
        assert!(answer.ends_with("\nGuests:\n- Ada\n- Tom"), "{name}: {answer}");
    }
}

#[test]
fn an_item_that_the_model_copies_brings_those_that_answer_as_well() {
    let filler = "The weather there is changeable in any season. ".repeat(40);
    let minutes = "Agreed:\n- Ada will mend the roof\n- Tom will call the bank\n- Ada will paint the gate";
    let folder = Folder::new([("trip.md", format!("{TRIP}\n\n## Notes\n{filler}")), ("minutes.txt", minutes.into())]);
    for (question, reply, answer) in [
        (
            "What goes on the packing list?",
            " raincoats\nSentence: Raincoats do.",
            "Packing list\n- raincoats\n- walking boots\n- a thermos",
        ),
        (
            "What did Ada agree to?",
            " Ada will mend the roof\nSentence: Ada will mend the roof.",
            "Agreed:\n- Ada will mend the roof\n- Ada will paint the gate",
        ),
        (
            "What goes on the packing list?",
            " Packing list\nSentence: Raincoats do.",
            "Packing list\n- raincoats\n- walking boots\n- a thermos",
        ),
        ("Who agreed to call the bank?", " Tom\nSentence: Tom will call the bank.", "Tom will call the bank."),
        ("Which hotel is booked in Scotland?", " Hilton\nSentence: The Hilton is booked.", "The Hilton is booked."),
    ] {
        let (given, _) = run(&folder, question, &[reply]);
        assert_eq!((&*given.text, given.found, &given.unsupported[..]), (answer, true, &[][..]), "{question}");
    }
}

#[test]
fn items_far_apart_are_brought_together_and_lists_left_unread_are_mentioned() {
    let crates = (0..300).map(|at| format!("- crate {at} of {}\n", if at % 140 == 0 { "pears" } else { "old apples" }));
    let folder = Folder::new([("cellar.md", String::from_iter(crates))]);
    let (answer, _) = run(&folder, "Which crates hold pears?", &[" crate 0 of pears\nSentence: Crate 0 does."]);
    assert_eq!(answer.text, "- crate 0 of pears\n- crate 140 of pears\n- crate 280 of pears");
    let notices = |count| {
        let folder = Folder::new((0..count).map(|at| (format!("{at}.md"), "- [ ] mow\n- [ ] sow")));
        run(&folder, "What is left to do?", &[]).0.notices.len()
    };
    assert_eq!([2, 9].map(notices), [0, 1]);
}

#[test]
fn one_row_does_not_pass_for_several() {
    let cellar = "| Wine | Origin |\n|-|-|\n| Barolo | Italy |\n| Soave | Italy |\n| Rioja | Spain |";
    let (answer, _) = run(
        &Folder::new([("cellar.md", cellar)]),
        "Which Italian wines do I have?",
        &[" Barolo\nSentence: You have Barolo."],
    );
    assert!(!answer.found, "{answer:?}");
}

#[test]
fn a_question_needs_no_question_mark() {
    let folder = Folder::new([("trip.md", TRIP)]);
    for question in [
        "average cost of filling up the car",
        "Moira's phone number",
        "names of her children",
        "номер ветеринара",
        "можно ли держать кошку",
        "it shows C6, what does that mean",
        "во сколько обошлась кухня",
        "как звали учителя физики у деда",
    ] {
        assert_eq!(run(&folder, question, &["Much."]).0.calls.len(), 1, "{question}");
    }
    for request in ["Think of a number", "Let's play chess", "That's great"] {
        assert!(run(&folder, request, &["Fine."]).0.calls.is_empty(), "{request}");
    }
}
