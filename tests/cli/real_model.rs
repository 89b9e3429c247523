//! SmolLM2 on the sample archive. These use the model in the user's own cache.

use std::process::Command;

use serde_json::Value;

fn ask(question: &str) -> Value {
    let mut command = Command::new(std::env::var("RUKI_RELEASE_BINARY").unwrap());
    command.args(["ask", "--model", "smollm2", "--offline", "--max-tokens", "60", "--json", "--", question]);
    serde_json::from_slice(&command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap().stdout).unwrap()
}

/// Each line of the file is the tools that a question should go through, as labelled by a model, and the question.
#[test]
#[ignore = "needs RUKI_RELEASE_BINARY, SmolLM2 and Stockfish"]
fn nine_in_ten_questions_take_the_right_route() {
    let cases: Vec<_> = include_str!("routes.tsv").lines().filter_map(|line| line.split_once('\t')).collect();
    let is_right = |(route, question): &&(&str, &str)| {
        let answer = ask(question);
        let taken: Vec<_> =
            answer["calls"].as_array().unwrap().iter().filter_map(|call| call["name"].as_str()).collect();
        println!(
            "{} {question} {taken:?} {}",
            if taken.join(" ") == *route { "right" } else { "WRONG" },
            answer["answer"]
        );
        taken.join(" ") == *route
    };
    let right = cases.iter().filter(is_right).count();
    println!("{right} of {} routes are right", cases.len());
    assert!(right * 10 >= cases.len() * 9);
}

#[test]
#[ignore = "needs RUKI_RELEASE_BINARY and SmolLM2"]
fn facts_are_found_chained_or_reported_missing() {
    for (question, part) in [
        ("What was Gumilev's weight?", "Not found"),
        ("What is 48213 times 7919?", "381798747"),
        ("What is 4 times the cost of the last boiler service?", "738"),
    ] {
        let answer = ask(question)["answer"].to_string().replace(',', "");
        assert!(answer.contains(part), "{question} {answer}");
    }
}
