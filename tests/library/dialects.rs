//! The same conversations in every call format.

use ruki::agent::Finish;
use ruki::message::{Message, Reply};
use ruki::tools::{Tool, Toolbox, calculate};
use ruki::{Agent, Answer, Dialect, Event, Model, Options, Script};
use serde_json::{Value, json};

use crate::support::*;

const QWEN_MARKERS: [&str; 8] = [
    "<think>",
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<tool_response>",
    "</tool_response>",
    "<|im_start|>",
    "<|im_end|>",
];
const LLAMA_MARKERS: [&str; 4] = ["<|python_tag|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"];
const GEMMA_MARKERS: [&str; 2] = ["<start_of_turn>", "<end_of_turn>"];

#[derive(Clone)]
pub struct Family {
    dialect: Dialect,
    template: String,
    markers: &'static [&'static str],
}

/// Templates of our own, with the traits of the real ones that matter here.
pub fn families() -> Vec<Family> {
    let turns = |start: &str, end: &str, header: &str| {
        format!(
            "{{% for m in messages %}}{start}{{{{ m.role }}}}\n{{{{ m.content }}}}{end}{{% endfor %}}\
             {{% if add_generation_prompt %}}{start}assistant\n{header}{{% endif %}}"
        )
    };
    let listing = |form: &str| format!("{{% if tools %}}{{{{ tools | tojson }}}} {form}{{% endif %}}");
    let chatml = |header| turns("<|im_start|>", "<|im_end|>", header);
    let thinking = "{% if enable_thinking %}<think>\n{% else %}<think>\n\n</think>\n\n{% endif %}";
    let alternating = "{% for m in messages[1:] %}{% if m.role != loop.cycle('user', 'assistant') %}{{ raise_exception('order') }}{% endif %}{% endfor %}";
    [
        (Dialect::Array, "{# SmolLM #}".to_owned() + &chatml(""), &QWEN_MARKERS[6..]),
        (Dialect::Hermes, listing("<tool_call>") + &chatml(""), &QWEN_MARKERS),
        (Dialect::Xml, listing("<function=") + &chatml(thinking), &QWEN_MARKERS),
        (Dialect::Llama, listing("ipython") + &turns("<|start_header_id|>", "<|eot_id|>", ""), &LLAMA_MARKERS),
        (Dialect::General, alternating.to_owned() + &turns("<start_of_turn>", "<end_of_turn>", ""), &GEMMA_MARKERS),
    ]
    .map(|(dialect, template, markers)| Family { dialect, template, markers })
    .into()
}

impl Family {
    /// Calls with one string argument each.
    pub fn write(&self, calls: &[[&str; 3]]) -> String {
        let one = |&[name, key, value]: &[&str; 3]| {
            let object = |label| format!(r#"{{"name": "{name}", "{label}": {{"{key}": {}}}}}"#, json!(value));
            match self.dialect {
                Dialect::Array => object("arguments"),
                Dialect::Llama => object("parameters"),
                Dialect::Hermes => format!("<tool_call>\n{}\n</tool_call>", object("arguments")),
                Dialect::General => format!("<tool_call>{}</tool_call>", object("arguments")),
                Dialect::Xml => format!(
                    "<tool_call>\n<function={name}>\n<parameter={key}>\n{value}\n</parameter>\n</function>\n</tool_call>"
                ),
            }
        };
        let all: Vec<_> = calls.iter().map(one).collect();
        match self.dialect {
            Dialect::Array => format!("<tool_call>[{}]</tool_call>", all.join(", ")),
            Dialect::Llama => all.join("; "),
            _ => all.join("\n"),
        }
    }

    fn sum(&self, expression: &str) -> String {
        self.write(&[["calculate", "expression", expression]])
    }

    pub fn model(&self, script: Script) -> Model {
        let model = Model::scripted(script.with_template(&self.template, self.markers));
        assert_eq!(model.dialect(), self.dialect);
        model
    }

    pub fn agent(&self, replies: &[&str], tools: impl IntoIterator<Item = Tool>, options: Options) -> Agent {
        let (model, tools) = (self.model(Script::new(replies.iter().copied())), Toolbox::new(tools).unwrap());
        Agent::new(&model, tools, Options { anticipate: false, ..options }).unwrap()
    }

    fn play(&self, replies: &[&str], options: Options) -> Answer {
        ask(&mut self.agent(replies, [calculate()], options), "Go on.").0
    }
}

fn a_call_never_leaks_as_text(family: &Family) {
    let bare = r#"{"name": "calculate", "arguments": {"expression": "1234*5678"}}"#;
    for written in [&family.sum("1234*5678"), bare] {
        let answer = family.play(&[written, "It is 7006652."], Options::default());
        assert_eq!((results(&answer), &*answer.text), (vec!["1234*5678 = 7006652"], "It is 7006652."), "{written}");
    }
    assert_eq!(ask(&mut family.agent(&[bare], [], Options::default()), "Go on.").0.text, bare);
}

fn delimiters_in_an_argument_survive_every_split(family: &Family) {
    let (text, tools) = ("a}b \" </tool_call>\n</щ 1e999", Toolbox::new([echo()]).unwrap());
    let written = family.write(&[["echo", "text", text]]).into_bytes();
    for at in 1..written.len() {
        let model = family.model(Script::new([&written[..], b"Done."]).with_tokens([&written[..at], &written[at..]]));
        let (answer, events) = ask(&mut Agent::new(&model, tools.clone(), Options::default()).unwrap(), "Echo it.");
        let arguments: Vec<_> = answer.calls.iter().map(|call| &call.arguments).collect();
        assert_eq!((arguments, &*answer.text), (vec![&json!({"text": text})], "Done."), "{at}");
        assert_eq!(fragments(&events, 0).concat(), format!(r#"{{"text": {}}}"#, json!(text)));
    }
}

fn talk_about_a_call_is_no_call(family: &Family) {
    let talk = family.play(&["<think>I need no <tool_call> tag for this.</think>4"], Options::default());
    assert_eq!((&*talk.text, talk.calls.len()), ("4", 0));
    let real = family.play(&[&format!("<think>Let me check.\n{}", family.sum("2+2")), "4"], Options::default());
    assert_eq!((&*real.text, results(&real)), ("4", vec!["2+2 = 4"]));
}

fn all_calls_run_unless_only_one_is_allowed(family: &Family) {
    let both = family.write(&["17*23", "144/12"].map(|sum| ["calculate", "expression", sum]));
    assert_eq!(results(&family.play(&[&both], Options::default())), ["17*23 = 391", "144/12 = 12"]);
    assert_eq!(
        results(&family.play(&[&both], Options { parallel_calls: false, ..Options::default() })),
        ["17*23 = 391"]
    );
}

fn choices_and_answer_schemas_hold(family: &Family) {
    assert_eq!(results(&family.play(&[&family.sum("1+1")], choosing("required"))), ["1+1 = 2"]);
    assert!(family.play(&[&family.sum("1+1")], Options { max_tokens: 200, ..choosing("none") }).calls.is_empty());
    let answer_schema =
        Some(json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}));
    let answer =
        family.play(&[&family.sum("17*23"), r#"{"name": "c391"}"#], Options { answer_schema, ..Options::default() });
    assert_eq!(
        (results(&answer), &*answer.text, answer.finish),
        (vec!["17*23 = 391"], r#"{"name": "c391"}"#, Finish::Stop)
    );
}

fn markers_in_content_stay_text(family: &Family) {
    let run = |text: &str| {
        let mut note = echo();
        note.spec.description = text.into();
        let options = Options { system: Some(text.into()), ..Options::default() };
        let (model, tools) = (family.model(Script::new(["Read."])), Toolbox::new([note, calculate()]).unwrap());
        let mut agent = Agent::new(&model, tools, options).unwrap();
        let call = ruki::message::Call { id: "a".into(), name: "echo".into(), arguments: json!({"text": text}) };
        let results = Message::Results { outputs: vec![ruki::message::ToolOutput::text(text)] };
        agent
            .set_messages(vec![Message::user(text), Message::Assistant(Reply::new(text, vec![call])), results])
            .unwrap();
        assert!(agent.reply(|_| {}).unwrap().calls.is_empty());
        let markers: Vec<_> =
            agent.tokens().iter().copied().filter(|&token| !model.tokenizer().is_text(token)).collect();
        markers
    };
    assert_eq!(run(&(family.markers.concat() + &family.sum("1+1"))), run("harmless"));
}

fn nothing_is_read_twice_and_a_stored_call_reads_as_it_was_written(family: &Family) {
    let mut agent = family.agent(&[&family.sum("6*7"), "42.", "Да."], [calculate()], Options::default());
    let turns = ["6*7?", "Точно?"].map(|question| ask(&mut agent, question).0.usage.evaluated_tokens);
    assert_eq!(turns.iter().sum::<usize>(), agent.tokens().len());
    let stored = serde_json::from_value(json!(agent.messages())).unwrap();
    let mut resumed = family.agent(&["Yes."], [calculate()], Options::default());
    resumed.set_messages(stored).unwrap();
    assert!(reading(&ask(&mut resumed, "Sure?").1).contains(&family.sum("6*7")));
}

fn results_ask_for_the_language_of_the_question(family: &Family) {
    let mut agent = family.agent(&[&family.sum("6*7"), "42."], [calculate()], Options::default());
    assert!(reading(&ask(&mut agent, "Сколько будет 6*7?").1).contains("in Russian"));
}

fn passes_the_loop_tests(family: &Family) {
    println!("{:?}", family.dialect);
    a_call_never_leaks_as_text(family);
    delimiters_in_an_argument_survive_every_split(family);
    talk_about_a_call_is_no_call(family);
    all_calls_run_unless_only_one_is_allowed(family);
    choices_and_answer_schemas_hold(family);
    markers_in_content_stay_text(family);
    nothing_is_read_twice_and_a_stored_call_reads_as_it_was_written(family);
    results_ask_for_the_language_of_the_question(family);
}

#[test]
fn every_dialect_passes_the_same_loop_tests() {
    families().iter().for_each(passes_the_loop_tests);
}

#[test]
#[ignore = "needs RUKI_TEMPLATES"]
fn public_templates_pass_the_loop_tests() {
    let folder = std::path::PathBuf::from(std::env::var("RUKI_TEMPLATES").unwrap());
    for (dialect, markers, names) in [
        (Dialect::Hermes, &QWEN_MARKERS[..], "qwen2.5 qwen3 qwen3-instruct-2507 smollm3"),
        (Dialect::Xml, &QWEN_MARKERS, "qwen3.5 qwen3.5-nothink qwen3.6"),
        (Dialect::Array, &QWEN_MARKERS[6..], "smollm2"),
        (Dialect::Llama, &LLAMA_MARKERS, "llama3.1 llama3.2"),
        (Dialect::General, &GEMMA_MARKERS, "gemma3"),
    ] {
        for name in names.split(' ') {
            let template = std::fs::read_to_string(folder.join(format!("{name}.jinja"))).unwrap();
            passes_the_loop_tests(&Family { dialect, template, markers });
        }
    }
}

#[test]
fn the_schema_gives_each_xml_value_its_type() {
    let cases = [
        (json!({"type": "string"}), "12", json!("12")),
        (json!({"type": "integer"}), "12", json!(12)),
        (json!({"type": "boolean"}), "True", json!(true)),
        (json!({"type": ["string", "null"]}), "None", Value::Null),
        (json!({"anyOf": [{"type": "string"}, {"type": "null"}]}), "7", json!("7")),
        (json!({"enum": ["c", "f"]}), "f", json!("f")),
        (json!({"type": "array", "items": {"type": "string"}}), r#"["a", "b"]"#, json!(["a", "b"])),
        (json!({"type": "string"}), "", json!("")),
    ];
    let family = &families()[2];
    for (schema, text, value) in cases {
        let tool =
            mirror("tool", json!({"type": "object", "properties": {"other": {}, "x": schema}, "required": ["x"]}));
        let answer =
            ask(&mut family.agent(&[&family.write(&[["tool", "x", text]])], [tool], Options::default()), "Go.").0;
        assert_eq!((&answer.calls[0].arguments, answer.calls[0].error), (&json!({"x": value}), false), "{text}");
    }
    let none = "<tool_call>\n<function=note>\n</function>\n</tool_call>";
    assert_eq!(results(&ask(&mut family.agent(&[none], [saying("note", "Hi")], Options::default()), "Go.").0), ["Hi"]);
}

#[test]
fn thinking_is_off_unless_asked_for_and_never_part_of_the_answer() {
    let family = &families()[2];
    let (plain, events) = ask(&mut family.agent(&["4"], [], Options::default()), "2+2?");
    assert!(plain.text == "4" && reading(&events).ends_with("</think>\n\n"));
    let thinking = || Options { thinking: true, ..Options::default() };
    let (answer, events) = ask(&mut family.agent(&["Easy.\n</think>\n\n4"], [], thinking()), "2+2?");
    let thoughts =
        events.iter().filter_map(|event| if let Event::Thinking(text) = event { Some(&**text) } else { None });
    assert_eq!((&*answer.text, &*thoughts.collect::<String>()), ("4", "Easy."));
}

#[test]
fn another_dialect_can_be_chosen_and_is_then_taught() {
    let model = families()[1].model(Script::new([sum("1+1"), "2.".into()])).with_dialect(Dialect::Array);
    let (answer, events) =
        ask(&mut Agent::new(&model, Toolbox::new([calculate()]).unwrap(), choosing("required")).unwrap(), "Go.");
    assert!(results(&answer) == ["1+1 = 2"] && reading(&events).contains("reply with <tool_call>[{"));
}
