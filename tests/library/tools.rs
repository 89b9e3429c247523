//! Tools written in Rust, and the ways in which a caller steers an agent.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Barrier, Mutex, mpsc};

use ruki::agent::Finish;
use ruki::message::{ToolOutput, ToolSpec};
use ruki::tools::{Tool, Toolbox, calculate};
use ruki::{Agent, Cancel, Error, Event, Model, Options, Script};
use serde_json::{Value, json};

use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Amount {
    amount: u32,
}

fn counter() -> Tool {
    let total = AtomicU32::new(0);
    Tool::from_fn("add", "Adds to the total.", move |Amount { amount }| {
        total.fetch_add(amount, Ordering::SeqCst) + amount
    })
}

fn allowing_all() -> Options {
    Options { approve: Arc::new(|_| true), ..Options::default() }
}

ruki::tool! {
    /// Divides two integers.
    fn divide(
        a: i32,
        /// Not zero.
        b: i32,
    ) -> Result<i32, &'static str> {
        assert!(a != 13, "an unlucky number");
        a.checked_div(b).ok_or("division by zero")
    }
}

ruki::tool! {
    /// Greets someone.
    async fn greet(name: Option<String>) -> String {
        std::future::ready(format!("Hello, {}.", name.as_deref().unwrap_or("stranger"))).await
    }
}

#[test]
fn a_function_gives_its_schema() {
    let ToolSpec { name, description, parameters, .. } = divide().spec;
    assert_eq!((&*name, &*description), ("divide", "Divides two integers."));
    assert_eq!(
        (&parameters["required"], &parameters["properties"]["b"]["description"]),
        (&json!(["a", "b"]), &json!("Not zero."))
    );
}

#[test]
fn tools_hold_state_and_may_be_async() {
    let written = calls(&[("add", r#"{"amount": 2}"#), ("greet", "{}"), ("add", r#"{"amount": 3}"#)]);
    assert_eq!(results(&play(&[&written], [counter(), greet()], allowing_all())), ["2", "Hello, stranger.", "5"]);
}

#[test]
fn a_failure_or_a_panic_is_a_result_that_the_model_can_correct() {
    let replies = [r#"{"a": 6, "b": 0}"#, r#"{"a": 13, "b": 1}"#, r#"{"a": 6, "b": 2}"#]
        .map(|arguments| call("divide", arguments));
    let (answer, events) = ask(&mut agent(Script::new(replies), [divide()], allowing_all()), "Divide.");
    assert_eq!(results(&answer), ["division by zero", "divide crashed", "3"]);
    assert_eq!(Vec::from_iter(answer.calls.iter().map(|call| call.error)), [true, true, false]);
    assert!(reading(&events).contains("Error: division by zero"));
}

#[test]
fn read_only_calls_run_side_by_side() {
    let both = Barrier::new(2);
    let meet = Tool::from_fn("meet", "", move |Amount { amount }| (both.wait(), amount).1).read_only().local();
    let written = calls(&[("meet", r#"{"amount": 1}"#), ("meet", r#"{"amount": 2}"#)]);
    assert_eq!(results(&play(&[&written], [meet], Options::default())), ["1", "2"]);
}

#[test]
fn only_a_tool_that_is_both_read_only_and_local_runs_unasked() {
    let written = call("add", r#"{"amount": 2}"#);
    for (tool, runs) in [
        (counter(), false),
        (counter().read_only(), false),
        (counter().local(), false),
        (counter().read_only().local(), true),
    ] {
        assert_eq!(play(&[&written], [tool], Options::default()).calls[0].error, !runs);
    }
    let asked = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&asked);
    let approve = move |call: &ruki::message::Call| {
        record.lock().unwrap().push(call.arguments["amount"].clone());
        call.arguments["amount"] != 100
    };
    let written = calls(&[("add", r#"{"amount": 100}"#), ("add", r#"{"amount": 1}"#)]);
    let answer = play(&[&written], [counter()], Options { approve: Arc::new(approve), ..Options::default() });
    assert_eq!(results(&answer), ["the user did not allow add to run", "1"]);
    assert_eq!(*asked.lock().unwrap(), [100, 1]);
}

#[test]
fn a_caller_can_run_the_calls_itself() {
    let mut agent =
        agent(Script::new([sum("6*7"), "It is 42.".into()]), [Tool::declared(calculate().spec)], Options::default());
    let (paused, _) = ask(&mut agent, "6*7?");
    assert_eq!((paused.finish, &paused.pending[0].arguments), (Finish::ToolCalls, &json!({"expression": "6*7"})));
    assert!(agent.submit(Vec::new(), |_| {}).is_err() && agent.ask("Hello?", |_| {}).is_err());
    let answer = agent.submit(vec![ToolOutput::text("42")], |_| {}).unwrap();
    assert!(answer.text == "It is 42." && answer.usage.evaluated_tokens < 150, "{answer:?}");
}

#[test]
fn events_come_in_order() {
    let (_, events) =
        ask(&mut agent(Script::new([sum("1+1"), "Two.".into()]), [calculate()], Options::default()), "1+1?");
    let mut kinds: Vec<String> = events
        .iter()
        .map(|event| format!("{event:?}").chars().take_while(char::is_ascii_alphabetic).collect())
        .collect();
    kinds.dedup();
    assert_eq!(kinds.join(" "), "Reading CallStarted CallArguments Replied Call Result Reading Text Replied");
}

#[test]
fn cancelling_stops_reading_writing_and_tools_and_the_next_answer_is_right() {
    let stops: [fn(&Event) -> bool; 3] =
        [|event| matches!(event, Event::Reading { .. }), |event| matches!(event, Event::Text(_)), |_| false];
    for stop_at in stops {
        let (cancel, (release, released)) = (Cancel::default(), mpsc::channel::<()>());
        let (inside, released) = (cancel.clone(), Mutex::new(released));
        let stuck = Tool::new(ToolSpec::new("stuck", "", Value::Null), move |_, _| {
            inside.cancel();
            released.lock().unwrap().recv().is_ok()
        });
        let script = Script::from_fn(|prompt| match prompt.contains("Second") && !prompt.contains("First") {
            true => vec!["Right.".into()],
            false => vec![format!("One moment, please. {}", call("stuck", "{}"))],
        });
        let (mut agent, mut late) = (agent(script, [stuck], Options { cancel: cancel.clone(), ..allowing_all() }), 0);
        let outcome = agent.ask("First", |event| {
            late += usize::from(cancel.check().is_err());
            if stop_at(&event) {
                cancel.cancel();
            }
        });
        assert!(matches!(outcome, Err(Error::Cancelled)) && late == 0, "{outcome:?} {late}");
        cancel.reset();
        assert_eq!(ask(&mut agent, "Second").0.text, "Right.");
        drop(release);
    }
}

#[test]
fn threads_share_one_model() {
    let model =
        Model::scripted(Script::from_fn(|prompt| vec![if prompt.contains("left") { "Left." } else { "Right." }]));
    let answer = |side| ask(&mut Agent::new(&model, Toolbox::default(), Options::default()).unwrap(), side).0.text;
    let answers = std::thread::scope(|scope| {
        ["left", "right"].map(|side| scope.spawn(move || answer(side))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(answers, ["Left.", "Right."]);
}

#[test]
fn a_follow_up_goes_on_from_the_last_calculation() {
    let mut agent = anticipating(Script::new(["Done."; 8]), [calculate()], Options::default());
    for (question, expected, goes_on) in [
        ("What is 17 times 23?", Some("17 * 23 = 391"), false),
        ("And minus 400?", Some("391 - 400 = -9"), true),
        ("What is the square of that?", Some("((-9))^2 = 81"), true),
        ("Thank you.", None, false),
        ("Is that it?", None, false),
        ("Convert 3 km to m", Some("3 km to m = 3000 m"), false),
        ("What is that in cm?", Some("3000 m to cm = 300000 cm"), true),
    ] {
        let answer = ask(&mut agent, question).0;
        assert_eq!(results(&answer).first().copied(), expected, "{question}");
        // A follow-up's result is shown as it is, and any other goes to the model.
        assert_eq!(Some(&*answer.text) == expected, goes_on, "{question}");
    }
}

#[test]
fn a_calculation_on_made_up_numbers_is_taken_back_unseen() {
    let run = |question| {
        let script = Script::new([&*sum("8 - 2"), "Eight."]);
        ask(&mut anticipating(script, [calculate(), echo()], Options::default()), question)
    };
    let (answer, events) = run("How many legs does a spider have?");
    assert!(answer.calls.is_empty() && fragments(&events, 0).is_empty());
    assert_eq!(results(&run("A spider loses two of its eight legs. Count the rest.").0), ["8 - 2 = 6"]);
}
