use ruki::message::ToolSpec;
use ruki::tools::{Tool, Toolbox};
use ruki::{Agent, Answer, Event, Model, Options, Script};
use serde_json::{Value, json};

/// A block of calls as a model writes it, from names and arguments in JSON.
pub fn calls(calls: &[(&str, &str)]) -> String {
    let calls = calls.iter().map(|(name, arguments)| format!(r#"{{"name": "{name}", "arguments": {arguments}}}"#));
    format!("<tool_call>[{}]</tool_call>", calls.collect::<Vec<_>>().join(", "))
}

pub fn call(name: &str, arguments: &str) -> String {
    calls(&[(name, arguments)])
}

pub fn sum(expression: &str) -> String {
    call("calculate", &format!(r#"{{"expression": "{expression}"}}"#))
}

/// A harmless tool that returns its arguments.
pub fn mirror(name: &str, parameters: Value) -> Tool {
    Tool::new(ToolSpec::new(name, "", parameters), |arguments, _| arguments.clone()).read_only().local()
}

pub fn echo() -> Tool {
    mirror("echo", json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}))
}

/// A harmless tool with no parameters that always says `text`.
pub fn saying(name: &str, text: impl Into<String>) -> Tool {
    let text = text.into();
    Tool::new(ToolSpec::new(name, "", Value::Null), move |_, _| text.clone()).read_only().local()
}

/// An agent in which only the model makes calls.
pub fn agent(script: Script, tools: impl IntoIterator<Item = Tool>, options: Options) -> Agent {
    anticipating(script, tools, Options { anticipate: false, ..options })
}

pub fn anticipating(script: Script, tools: impl IntoIterator<Item = Tool>, options: Options) -> Agent {
    Agent::new(&Model::scripted(script), Toolbox::new(tools).unwrap(), options).unwrap()
}

/// Also checks that the streamed text is the answer's.
pub fn ask(agent: &mut Agent, question: &str) -> (Answer, Vec<Event>) {
    let mut events = Vec::new();
    let answer = agent.ask(question, |event| events.push(event)).unwrap();
    let streamed = events.iter().filter_map(|event| if let Event::Text(text) = event { Some(&**text) } else { None });
    assert_eq!(streamed.collect::<String>(), answer.text);
    (answer, events)
}

/// The answer of a model that gives these replies.
pub fn play(replies: &[&str], tools: impl IntoIterator<Item = Tool>, options: Options) -> Answer {
    ask(&mut agent(Script::new(replies.iter().copied()), tools, options), "Go on.").0
}

pub fn results(answer: &Answer) -> Vec<&str> {
    answer.calls.iter().map(|call| call.result.as_str()).collect()
}

pub fn choosing(choice: &str) -> Options {
    Options { tool_choice: choice.into(), ..Options::default() }
}

/// All that the model was given to read.
pub fn reading(events: &[Event]) -> String {
    events
        .iter()
        .filter_map(|event| if let Event::Reading { text, .. } = event { Some(&**text) } else { None })
        .collect()
}

/// The streamed arguments of the call at `wanted`.
pub fn fragments(events: &[Event], wanted: usize) -> Vec<&str> {
    let fragment = |event| match event {
        &Event::CallArguments { index, ref fragment } if index == wanted => Some(fragment.as_str()),
        _ => None,
    };
    events.iter().filter_map(fragment).collect()
}
