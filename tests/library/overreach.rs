//! A reply that says more than the archive does is corrected, withdrawn, or gives way to its source.

use crate::answers::run;
use crate::archive::Folder;
use crate::support::reading;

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
fn a_count_or_a_date_bears_out_no_dose() {
    let reply = " with food\nSentence: Metformin is taken as 2 mg with food.";
    for (dose, expected) in [
        ("500 mg twice a day", Some("500 mg")),
        ("two tablets of 500 mg", Some("500 mg")),
        ("2 tablets of 500 mg", Some("500 mg")),
        ("2 tablets, 500 mg each", Some("500 mg")),
        ("from 2 May 2026", None),
        ("two mg", Some("2 mg")),
        ("2 through 5 mg", Some("2 mg")),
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
fn what_once_was_is_not_given_for_what_is() {
    let text = "The insurance was with Nordia until 2025; now it is with Helvet.";
    let answer = |question, reply| run(&Folder::new([("car.md", text)]), question, &[reply]).0.text;
    assert_eq!(answer("Who is the insurance with?", " Nordia\nSentence: It is with Nordia."), text);
    assert_eq!(answer("Who was the insurance with?", " Nordia\nSentence: It was with Nordia."), "It was with Nordia.");
}

#[test]
fn a_date_that_was_called_off_is_not_given_alone() {
    for text in [
        "The meeting with the carer, planned for 12 January, has been moved to 19 January.",
        "The meeting with the carer on 12 January is cancelled.",
    ] {
        let answer = |question, reply| run(&Folder::new([("care.md", text)]), question, &[reply]).0.text;
        assert_eq!(answer("Is the meeting with the carer on 12 January?", "Yes, it is on 12 January."), text);
        assert_eq!(answer("When is the meeting?", " 12 January\nSentence: It is on 12 January."), text);
    }
    let folder = Folder::new([("care.md", "The meeting of 12 January has been moved to 19 January.")]);
    let (answer, _) = run(&folder, "When is the meeting?", &[" 19 January\nSentence: It is on 19 January."]);
    assert_eq!(answer.text, "It is on 19 January.");
}

#[test]
fn one_step_is_not_given_for_two() {
    let text = "Bake at 250 °C for 15 minutes, then at 200 °C for 40 minutes.";
    let reply = " 40 minutes\nSentence: It is baked for 40 minutes.";
    assert_eq!(run(&Folder::new([("bread.md", text)]), "How long do I bake the bread?", &[reply]).0.text, text);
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
fn a_short_table_shows_only_the_rows_that_are_asked_about() {
    let log = "# Log\n\nKept by Ada.\n\n|Title|Finished|\n|-|-|\n|Emma|May|\n|Solaris|June|\n|Dune|July|\n|Ubik|July|";
    let result =
        run(&Folder::new([("log.md", log)]), "When did I finish Solaris?", &[" not found"]).0.calls[0].result.clone();
    assert!(result.starts_with("Log\nKept by Ada.\nTitle: Solaris; Finished: June\n\n"), "{result}");
}

#[test]
fn one_row_of_several_is_not_given_for_their_total() {
    let folder = Folder::new([("rides.csv", "Bike,Route,Elev\nGravel,Hills,720\nGravel,Coast,300\nRoad,Canal,40\n")]);
    let is_read = |bike| {
        let question = format!("What is the total ascent with the {bike} bike?");
        run(&folder, &question, &[" not found"]).0.calls[0].result.contains("Elev")
    };
    assert_eq!(["gravel", "road"].map(is_read), [false, true]);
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
