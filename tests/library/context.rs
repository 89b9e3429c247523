//! The live cache, the limits of the context, and the caps on the loop.

use std::sync::{Arc, Mutex};

use ruki::agent::{Finish, Notice, SavedChat};
use ruki::tools::{Toolbox, calculate, get_time};
use ruki::{Agent, Error, Event, Model, Options, Script};

use crate::support::*;

fn in_context(tokens: usize, script: Script, tools: Toolbox) -> Agent {
    Agent::new(&Model::scripted(script).with_context(tokens), tools, Options::default()).unwrap()
}

#[test]
fn a_question_longer_than_the_context_is_refused_before_any_event() {
    let mut agent = in_context(512, Script::new(["4471"]), Toolbox::default());
    let question = format!("The gate code is 4471. {} What is the code?", "x".repeat(2000));
    let error = agent.ask(&question, |event| panic!("{event:?}")).unwrap_err();
    assert!(matches!(error, Error::ContextFull { needed: 2100..2300, limit: 512 }), "{error}");
    assert!(agent.messages().is_empty());
}

#[test]
fn dropped_turns_are_announced_and_the_system_prompt_and_tools_stay() {
    let model = Model::scripted(Script::from_fn(|_| vec!["Noted."])).with_context(1200);
    let options = Options { system: Some("Be brief.".into()), ..Options::default() };
    let mut agent = Agent::new(&model, Toolbox::new([echo()]).unwrap(), options).unwrap();
    let notices: Vec<_> =
        (0..4).map(|turn| ask(&mut agent, &format!("Turn {turn}: {}", "x".repeat(150))).0.notices).collect();
    assert!(notices[0].is_empty() && matches!(notices.concat()[..], [Notice::TurnsDropped { .. }, ..]), "{notices:?}");
    let seen = model.tokenizer().decode(agent.tokens());
    assert!(["Be brief.", "\"echo\"", "Turn 3", "Today is"].iter().all(|kept| seen.contains(kept)), "{seen}");
    assert!(!seen.contains("Turn 0") && agent.messages().len() == 8);
}

#[test]
fn a_huge_result_is_cut_and_both_model_and_user_are_told() {
    let script = Script::new([call("dump", "{}"), "It is long.".into(), "Yes.".into()]);
    let mut agent = in_context(2048, script, Toolbox::new([saying("dump", "щ".repeat(1 << 19))]).unwrap());
    let (answer, events) = ask(&mut agent, "Dump it.");
    assert!(matches!(answer.notices[0], Notice::ResultTrimmed { bytes: 1_048_576, kept_bytes: 500..=1024, .. }));
    assert!(reading(&events).contains("щ\n[The rest of this result was cut"));
    assert_eq!((&*answer.text, &*ask(&mut agent, "Sure?").0.text), ("It is long.", "Yes."));
}

#[test]
fn no_token_is_evaluated_twice() {
    let script = Script::new([format!("<think>Hm.</think>{}", sum("6*7")), "42.".into(), "Yes.".into(), "Bye.".into()]);
    let mut agent = agent(script, [calculate()], Options { system: Some("x".repeat(1500)), ..Options::default() });
    let turns = ["6*7?", "Sure?", "Thanks."].map(|question| ask(&mut agent, question).0.usage);
    assert!(turns[0].prompt_tokens > 1500 && turns[0].cached_tokens == 0 && turns[0].spliced_tokens < 150);
    for usage in turns {
        let new = usage.prompt_tokens - usage.cached_tokens + usage.spliced_tokens + usage.completion_tokens;
        assert_eq!(usage.evaluated_tokens, new, "{usage:?}");
    }
    assert!(turns[1].evaluated_tokens < 50 && turns[2].evaluated_tokens < 50, "{turns:?}");
    assert_eq!(turns.iter().map(|usage| usage.evaluated_tokens).sum::<usize>(), agent.tokens().len());
}

#[test]
fn midnight_changes_the_date_and_no_earlier_token() {
    let now = Arc::new(Mutex::new("2027-01-02T23:59[UTC]".parse::<jiff::ZonedDateTime>().unwrap()));
    let clock = Arc::clone(&now);
    let options = Options { clock: Arc::new(move || clock.lock().unwrap().clone()), ..Options::default() };
    let mut agent =
        agent(Script::new(["Hello.".into(), call("get_time", "{}"), "Sunday.".into()]), [get_time()], options);
    assert!(reading(&ask(&mut agent, "Hello.").1).contains("Today is Saturday 2 January 2027"));
    let before = agent.tokens().to_vec();
    *now.lock().unwrap() = "2027-01-03T00:01[UTC]".parse().unwrap();
    let (answer, events) = ask(&mut agent, "What day is it?");
    assert!(agent.tokens().starts_with(&before) && reading(&events).contains("Today is Sunday 3 January 2027"));
    assert_eq!(results(&answer), ["It is 00:01 on Sunday, 3 January 2027 (UTC)."]);
}

/// A model that calls for ever, with the expression that `next` gives for each round.
fn insisting(next: fn(usize) -> usize) -> Script {
    Script::from_fn(move |prompt| {
        vec![sum(&next(prompt.matches("<|im_start|>assistant").count()).to_string()), "Enough.".into()]
    })
}

#[test]
fn a_model_that_never_stops_calling_is_made_to_answer() {
    let capped = Options { max_rounds: 3, ..Options::default() };
    for (script, tool, options, calls, why) in [
        (insisting(|_| 1), calculate(), Options::default(), 2, "answered already"),
        (insisting(|round| round % 2), calculate(), Options::default(), 3, "answered already"),
        (insisting(|round| round), calculate(), capped, 4, "3 round(s)"),
        (insisting(|round| round), calculate().max_uses(2), Options::default(), 3, "2 use(s) of calculate"),
    ] {
        let (answer, events) = ask(&mut agent(script, [tool], options), "Count.");
        assert_eq!((&*answer.text, answer.finish, answer.calls.len()), ("Enough.", Finish::Stop, calls));
        assert!(matches!(&answer.notices[..], [Notice::ToolsStopped { reason }] if reason.contains(why)));
        assert!(answer.calls[calls - 1].error && reading(&events).contains(why));
    }
}

#[test]
fn a_model_that_repeats_a_failed_call_leaves_the_error_as_the_answer() {
    let script = Script::new([sum("7/0"), sum("7/0"), "I apologize.".into()]);
    let (answer, _) = ask(&mut anticipating(script, [calculate()], Options::default()), "Share 7 pies among 0 guests.");
    assert_eq!(answer.text, "The tool failed: cannot calculate 7/0: division by zero");
    assert!(!answer.found && !answer.from_memory && answer.calls.len() == 2);
}

#[test]
fn undo_takes_a_wrong_fact_out_of_the_context() {
    let script = Script::from_fn(|prompt| vec![if prompt.contains("178") { "Poisoned." } else { "Clean." }]);
    let mut agent = agent(script, [], Options::default());
    ask(&mut agent, "Hello.");
    assert_eq!(ask(&mut agent, "He was 178 cm.").0.text, "Poisoned.");
    assert_eq!(agent.undo().as_deref(), Some("He was 178 cm."));
    let (answer, _) = ask(&mut agent, "Well?");
    assert!(answer.text == "Clean." && answer.usage.evaluated_tokens < 30, "{answer:?}");
}

#[test]
fn a_saved_chat_comes_back_whole() {
    let folder = tempfile::tempdir().unwrap();
    let mut first = agent(Script::new([sum("6*7"), "42.".into()]), [calculate()], Options::default());
    let seen = reading(&ask(&mut first, "6*7?").1);
    SavedChat::new(None, first.messages().to_vec()).write(&folder.path().join("chat.json"), None).unwrap();
    let mut second = agent(Script::new(["Yes."]), [calculate()], Options::default());
    second.set_messages(SavedChat::read(&folder.path().join("chat.json")).unwrap().messages).unwrap();
    let (_, events) = ask(&mut second, "Sure?");
    assert!(
        seen.contains("6*7 = 42")
            && ["6*7 = 42", &sum("6*7"), "42."].iter().all(|part| reading(&events).contains(part))
    );
    assert!(matches!(events[0], Event::Reading { .. }));
}
