//! JSON Schemas as grammars, and as the check before a tool runs.

use ruki::agent::Finish;
use ruki::message::{Call, ToolSpec};
use ruki::tools::{Context, Tool, Toolbox, calculate};
use ruki::{Agent, Model, Options, Script};
use serde_json::{Value, json};

use crate::support::*;

/// The arguments that come out when a model tries to write `wanted`.
fn produced(schema: &Value, wanted: &str) -> Value {
    let tool = Tool::declared(ToolSpec::new("tool", "", schema.clone()));
    play(&[&call("tool", wanted)], [tool], choosing("tool")).pending.remove(0).arguments
}

fn refusal(schema: Value) -> String {
    Toolbox::new([mirror("tool", schema)]).err().expect("a refusal").to_string()
}

#[test]
fn references_are_followed_and_never_fetched() {
    let unit = json!({"properties": {"unit": {"$ref": "#/$defs/U"}}, "required": ["unit"], "$defs": {"U": {"enum": ["c", "f"]}}});
    assert!(["c", "f"].map(|unit| json!({"unit": unit})).contains(&produced(&unit, r#"{"unit": "kelvin"}"#)));
    let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}});
    let tree = json!({"properties": {"root": {"$ref": "#/$defs/Node"}}, "$defs": {"Node": node}});
    assert_eq!(produced(&tree, r#"{"root": {"next": {}}}"#), json!({"root": {"next": {}}}));
    let a = json!({"anyOf": [{"type": "integer"}, {"type": "null"}]});
    let pointer = json!({"properties": {"a": a, "b": {"$ref": "#/properties/a/anyOf/0"}}});
    assert_eq!(produced(&pointer, r#"{"a": null, "b": 5}"#), json!({"a": null, "b": 5}));
    for target in ["#/$defs/Missing", "https://example.invalid/unit.json"] {
        let refusal = refusal(json!({"properties": {"unit": {"$ref": target}}}));
        assert!(refusal.contains(target.trim_start_matches('#')), "{refusal}");
    }
}

#[test]
fn bounds_and_enums_hold_against_the_model() {
    let properties = json!({
        "depth": {"type": "integer", "minimum": 1, "maximum": 20}, "level": {"enum": [1, 2, 3]},
        "tag": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["depth", "level", "tag"]});
    for wanted in [r#"{"depth": 99, "level": 7}"#, r#"{"level": 7, "depth": 99}"#, r#"{"depth": 9, "level": 1}"#] {
        assert!(jsonschema::is_valid(&schema, &produced(&schema, wanted)), "{wanted}");
    }
}

#[test]
fn what_the_grammar_cannot_enforce_is_named_and_checked_before_the_run() {
    let schema = json!({"properties": {"ids": {"type": "array", "items": {"type": "integer"}, "uniqueItems": true}}});
    let tool = mirror("tool", schema);
    assert!(Toolbox::new([tool.clone()]).unwrap().unenforced("tool").concat().contains("uniqueItems"));
    let replies = [call("tool", r#"{"ids": [1, 1]}"#), call("tool", r#"{"ids": [1, 2]}"#)];
    let answer = play(&[&replies[0], &replies[1]], [tool], Options::default());
    assert!(answer.calls[0].error && answer.calls[0].result.contains("non-unique"), "{:?}", answer.calls);
    assert_eq!(answer.calls[1].result, r#"{"ids":[1,2]}"#);
}

#[test]
fn properties_come_in_any_order_once_each() {
    let properties = json!({"path": {"type": "string"}, "offset": {"type": "integer"}, "limit": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["path"]});
    let members = [r#""path": "a""#, r#""offset": 1"#, r#""limit": 2"#];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let wanted = format!("{{{}}}", order.map(|at| members[at]).join(", "));
        assert_eq!(produced(&schema, &wanted), json!({"path": "a", "offset": 1, "limit": 2}));
    }
    assert_eq!(produced(&schema, r#"{"path": "a", "path": "b"}"#)["path"], "a");
    assert!(produced(&schema, r#"{"limit": 2}"#)["path"].is_string());
    let wide: serde_json::Map<_, _> = (0..48).map(|at| (format!("f{at}"), json!({"type": "integer"}))).collect();
    assert_eq!(produced(&json!({"properties": wide}), r#"{"f47": 1, "f3": 2}"#), json!({"f47": 1, "f3": 2}));
}

#[test]
fn a_tool_may_have_no_parameters() {
    for parameters in [Value::Null, json!({}), json!({"type": "object"}), json!({"type": "object", "properties": {}})] {
        let script = Script::new([call("clock", r#"{"zone": "x"}"#)]);
        let (answer, events) = ask(&mut agent(script, [mirror("clock", parameters)], Options::default()), "Time?");
        assert_eq!((fragments(&events, 0).concat(), results(&answer)), ("{}".into(), vec!["{}"]));
    }
    assert_eq!(Call::parse("call_0", "clock", "").unwrap().arguments, json!({}));
}

#[test]
fn one_awkward_schema_among_sixty_breaks_nothing() {
    let nested = |field: Value| json!({"properties": {"outer": {"type": "object", "properties": {"inner": field}}}});
    let awkward = mirror("awkward", nested(json!({"type": "string", "maxLength": 65536, "pattern": "\\S"})));
    let tools: Vec<_> = (0..59).map(|at| saying(&format!("tool{at}"), "ok")).chain([awkward]).collect();
    let written = call("awkward", r#"{"outer": {"inner": " a "}}"#);
    let answer = play(&[&written, "Hello."], tools, Options::default());
    assert_eq!((results(&answer), &*answer.text), (vec![r#"{"outer":{"inner":" a "}}"#], "Hello."));
    let refusal = refusal(nested(json!({"type": "string", "pattern": "("})));
    assert!(["tool tool", "outer", "inner"].iter().all(|part| refusal.contains(part)), "{refusal}");
}

#[test]
fn an_answer_schema_leaves_the_tools_usable() {
    let schema = json!({"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]});
    let options = Options { answer_schema: Some(schema), ..Options::default() };
    let answer = play(&[&sum("17*23"), r#"{"total": 391}"#], [calculate()], options);
    assert_eq!((results(&answer), &*answer.text), (vec!["17*23 = 391"], r#"{"total": 391}"#));
}

#[test]
fn a_schema_of_another_type_becomes_a_parameter_and_no_number_arrives_altered() {
    let list = json!({"type": "array", "items": {"$ref": "#/$defs/N"}, "$defs": {"N": {"type": "number"}}});
    assert_eq!(produced(&list, r#"{"value": [1e300]}"#), json!({"value": [1e300]}));
    assert!(produced(&list, r#"{"value": [1e999]}"#)["value"][0].is_f64());
    let long = call("tool", r#"{"value": [123456789012345678901234567890]}"#);
    assert!(play(&[&long], [mirror("tool", list)], Options::default()).calls[0].error);
}

#[test]
fn whitespace_cannot_run_on() {
    let schema = json!({"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]});
    let json = r#"{"ok": true}"#;
    let newlines = move |_: &str| (0..=json.len()).map(|at| json[..at].to_owned() + &"\n".repeat(999)).collect();
    let options = Options { answer_schema: Some(schema), ..Options::default() };
    let (answer, _) = ask(&mut agent(Script::from_fn(newlines), [], options), "Well?");
    assert_eq!((&*answer.text, answer.finish, answer.usage.completion_tokens), (json, Finish::Stop, json.len()));
}

/// `RUKI_SCHEMAS` names a file with one `{"id", "schema"}` a line. Each finished walk is printed.
#[test]
#[ignore = "needs RUKI_SCHEMAS"]
fn public_schemas_compile_and_random_walks_fit_them() {
    let text = std::fs::read_to_string(std::env::var("RUKI_SCHEMAS").unwrap()).unwrap();
    let (model, mut compiled, mut walks, mut valid) = (Model::scripted(Script::new([""])), 0, 0, 0);
    for line in text.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let tool = Tool::new(ToolSpec::new("tool", "", case["schema"].clone()), |_, _| "ran").read_only().local();
        let Ok(tools) = Toolbox::new([tool]).inspect_err(|error| println!("refused {}: {error}", case["id"])) else {
            continue;
        };
        compiled += 1;
        let validator = jsonschema::options().should_validate_formats(true).build(&case["schema"]).unwrap();
        // So hot that the model is all but random, and only leans to closing what is open.
        let options = Options {
            sampling: ruki::Sampling { temperature: 8.0, ..Default::default() },
            max_tokens: 2000,
            drafts: false,
            ..choosing("tool")
        };
        let declared = Toolbox::new([Tool::declared(ToolSpec::new("tool", "", case["schema"].clone()))]).unwrap();
        let mut agent = Agent::new(&model, declared, Options { parallel_calls: false, ..options }).unwrap();
        for _ in 0..3 {
            let answer = agent.ask("Walk.", |_| {}).inspect_err(|error| println!("failed {}: {error}", case["id"]));
            agent.undo();
            let Some(Call { name, arguments, .. }) = answer.ok().and_then(|mut answer| answer.pending.pop()) else {
                continue;
            };
            let ran = !tools.call(&name, &arguments, &Context::default()).error;
            let arguments = arguments.as_str().map_or(Ok(arguments.clone()), serde_json::from_str).unwrap();
            let is_wrapped = tools.get("tool").unwrap().spec.parameters != case["schema"];
            let arguments =
                if is_wrapped && case["schema"] != json!({}) { arguments["value"].clone() } else { arguments };
            let fits = validator.is_valid(&arguments);
            println!("walk {}", json!({"id": case["id"], "arguments": arguments, "ran": ran}));
            assert!(fits || !ran, "{}", case["id"]);
            (walks, valid) = (walks + 1, valid + usize::from(fits));
        }
    }
    let total = text.lines().count();
    println!("{compiled} of {total} schemas compile; {valid} of {walks} finished walks are valid");
    assert!(compiled * 100 >= total * 97 && valid * 100 >= walks * 95 && walks > total);
}

#[test]
fn a_schema_past_a_limit_is_refused_by_name() {
    let wide = json!({"properties": Value::from_iter((0..5001).map(|at| (at.to_string(), json!({}))))});
    let deep = (0..130).fold(json!({}), |inner, _| json!({"items": inner}));
    for schema in [wide, deep, json!({"description": "x".repeat(1 << 20)})] {
        let refusal = Toolbox::new([mirror("big", schema)]).err().unwrap().to_string();
        assert!(refusal.starts_with("tool big: a schema may be at most 1 MiB and 5000 objects"), "{refusal}");
    }
}
