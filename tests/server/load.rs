//! Many clients, few caches, and clients that go away.

use std::io::{BufRead, BufReader};
use std::sync::mpsc;
use std::time::Duration;

use ruki::message::ToolSpec;
use ruki::model::random::RandomModel;
use ruki::server::ServerOptions;
use ruki::tools::{Tool, Toolbox};
use ruki::{Model, ModelOptions, Script};
use serde_json::{Value, json};

use crate::client::*;

/// It answers with the last word that was marked with `#`.
fn parrot() -> Model {
    Model::scripted(Script::from_fn(|prompt| {
        vec![prompt.rsplit('#').next().unwrap().split('<').next().unwrap().to_owned()]
    }))
}

fn text(reply: &Value) -> &str {
    reply["choices"][0]["message"]["content"].as_str().unwrap()
}

#[test]
fn each_of_many_clients_gets_its_own_answer_or_a_429() {
    let client = &Client::of(&parrot(), ServerOptions { queue: 8, ..ServerOptions::default() });
    let talk = |number: usize| {
        let answered = (0..12).filter(|round| {
            let request = asking(&format!("Say #{number}-{round}"), Value::Null);
            drop(client.open("POST", CHAT, &request.to_string()));
            let reply = client.post(CHAT, &request);
            match reply.status {
                200 => assert_eq!(text(&reply.json()), format!("{number}-{round}")),
                _ => reply.refuses(429, "try again"),
            }
            reply.status == 200
        });
        answered.count()
    };
    let answered: usize = std::thread::scope(|scope| {
        Vec::from_iter((0..32).map(|number| scope.spawn(move || talk(number))))
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    assert!(answered >= 8, "{answered}");
    client.wait_for(0, 0);
}

#[test]
fn conversations_that_take_turns_keep_their_caches_until_memory_runs_out() {
    let model = parrot().with_context(1000);
    for (cache_bytes, keeps) in [(None, true), (Some(model.cache_bytes(1000)), false)] {
        let client = Client::of(&model, ServerOptions { cache_bytes, ..ServerOptions::default() });
        let mut chats =
            ["a", "b"].map(|word| (asking(&format!("{} #{word}", word.repeat(500)), json!({"max_tokens": 9})), 0));
        for turn in 0..6 {
            let (request, known) = &mut chats[turn % 2];
            let reply = client.post(CHAT, request).json();
            let cached = reply["usage"]["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap();
            assert!(turn < 2 || (cached >= *known) == keeps, "{turn}: {cached} of {known}");
            *known = reply["usage"]["total_tokens"].as_u64().unwrap();
            let more = [reply["choices"][0]["message"].clone(), json!({"role": "user", "content": "#more"})];
            request["messages"].as_array_mut().unwrap().extend(more);
        }
    }
}

#[test]
fn a_full_budget_queues_a_full_queue_refuses_and_leaving_frees_a_tool() {
    let (ended, tool_ended) = mpsc::channel();
    let wait = Tool::new(ToolSpec::new("wait", "", Value::Null), move |_, context| {
        while context.cancel.check().is_ok() {
            std::thread::sleep(Duration::from_millis(5));
        }
        ended.send(()).is_ok()
    });
    let (model, tools) = (parrot(), Toolbox::new([wait.read_only().local()]).unwrap());
    let cache_bytes = Some(model.cache_bytes(model.context()));
    let client = Client::of(&model, ServerOptions { tools, cache_bytes, queue: 2, ..ServerOptions::default() });
    let request =
        asking("#", json!({"tools": [{"type": "ruki", "name": "wait"}], "tool_choice": "required", "stream": true}));
    let running = client.owner().open("POST", CHAT, &request.to_string());
    assert!(BufReader::new(&running).lines().any(|line| line.unwrap().starts_with(':')), "a keep-alive comes");
    let queued = client.open("POST", CHAT, &asking("#next", Value::Null).to_string());
    client.wait_for(1, 1);
    client.post(CHAT, &asking("#", Value::Null)).refuses(429, "2 request(s)");
    drop(running);
    tool_ended.recv_timeout(Duration::from_secs(20)).unwrap();
    assert_eq!(text(&finish(queued).json()), "next");
}

#[test]
fn leaving_stops_a_prefill_or_a_reply_and_no_prompt_reaches_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    RandomModel::default().write(&folder.path().join("model.gguf")).unwrap();
    let options = ModelOptions { cache: Some(folder.path().into()), ..ModelOptions::default() };
    let model = Model::load(folder.path().join("model.gguf"), &options).unwrap();
    let client = Client::of(&model, ServerOptions::default());
    let short = asking("Hi", json!({"max_tokens": 3, "tools": [{"name": "a", "description": "Private"}]}));
    let before = client.post(MESSAGES, &short).json();
    // Either would take this build many minutes.
    let endless = json!({"max_tokens": 8000, "stream": true, "logit_bias": {"97": 100}});
    for (request, lines) in [(asking(&"x".repeat(8000), Value::Null), 0), (asking("Hi", endless), 12)] {
        let stream = client.open("POST", CHAT, &request.to_string());
        client.wait_for(1, 0);
        assert_eq!(BufReader::new(stream).lines().take(lines).count(), lines);
        client.wait_for(0, 0);
    }
    assert_eq!(client.post(MESSAGES, &short).json()["content"], before["content"]);
    assert!(!folder.path().join("prefixes").exists());
}
